"""Tests of all the variants of a gene together. docs/score-test.md has the algorithm.

"Empirical" marks a tuning constant with no derivation.
"""

import numpy as np

from fnngen.association.score import p_values
from fnngen.association.score.null_model import NullModel, combine_parts
from fnngen.genetics.imputation import impute_mean

GENE_TESTS = ("burden", "variance", "smooth")
WEIGHT_EXPONENT = 24  # the Beta(1, 25) density is proportional to (1 − frequency)²⁴
# Variants with at most this minor allele count are collapsed into one for the variance-component
# test. The collapsing follows SAIGE-GENE+; the count is empirical.
MAX_COLLAPSED_ALLELE_COUNT = 5
SMOOTH_FUNCTION_COUNT = 5  # empirical
# Empirical: below this p-value, the variants' own corrected statistics must confirm the result.
CONFIRMATION_LOG_P = np.log(0.002)
MIN_VARIANCE_FACTOR = 0.5  # empirical
# Empirical: the fraction of the sandwich's reduction in variance that is applied. All of it rejects
# too often where the carriers are few.
SANDWICH_REDUCTION = 0.5
# Numerical guards, relative to the largest eigenvalue.
SMOOTH_RANK_TOLERANCE = 1e-4
MIXTURE_RANK_TOLERANCE = 1e-6


def compute_gene_p_values(
    null: NullModel, dosages: np.ndarray, positions: np.ndarray
) -> dict[str, float]:
    """The p-value of each of `GENE_TESTS` and their joint `p`, for variants × samples of one gene.

    Each is combined over the level, the slope and the curve. The burden test and the
    variance-component test (SKAT; Wu et al. 2011) weight variants by the Beta(1, 25) density of
    their frequency. The smooth test is that of the functional linear model (Fan et al. 2013), whose
    effect is a sum of a few cosines along the gene.
    """
    dosages, means, _ = impute_mean(dosages)
    dosages = np.where(means[:, None] > 1, 2 - dosages, dosages)
    frequencies = np.minimum(means, 2 - means) / 2
    weights = ((1 - frequencies) ** WEIGHT_EXPONENT).astype(np.float32)
    weights /= weights.max()

    log_p = np.array(
        [
            null.test((weights @ dosages)[None]).joint_log_p[0],
            _test_sum_of_squares(null, _collapse_rare_variants(dosages, weights, frequencies)),
            _test_sum_of_squares(null, _project_on_cosines(null, dosages, positions)),
        ]
    )
    valid = log_p[~np.isnan(log_p), None]
    joint = p_values.combine_cauchy(valid, np.ones(len(valid)))[0] if len(valid) else np.nan
    names = ["p", *(f"p_{name}" for name in GENE_TESTS)]
    values = p_values.exponentiate_log_p(np.append(joint, log_p)).tolist()
    return dict(zip(names, values, strict=True))


def _collapse_rare_variants(
    dosages: np.ndarray, weights: np.ndarray, frequencies: np.ndarray
) -> np.ndarray:
    """The weighted variants, with the rarest summed into one last row."""
    rare = 2 * frequencies * dosages.shape[1] <= MAX_COLLAPSED_ALLELE_COUNT + 0.5
    separate = dosages[~rare] * weights[~rare, None]
    return np.vstack([separate, weights[rare] @ dosages[rare]]) if rare.any() else separate


def _project_on_cosines(null: NullModel, dosages: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Combinations of the variants that are smooth along the gene and have uncorrelated scores."""
    # Ranks keep a gap between two exons from using up the functions.
    ranks = (positions.argsort(kind="stable").argsort() + 0.5) / len(positions)
    orders = np.arange(min(SMOOTH_FUNCTION_COUNT, len(ranks)))
    projections = np.cos(np.pi * np.outer(orders, ranks)).astype(np.float32) @ dosages
    factor = _compute_covariance_factor(null, projections)
    eigenvalues, eigenvectors = np.linalg.eigh((factor @ factor.T).astype(float))
    retained = eigenvalues > SMOOTH_RANK_TOLERANCE * eigenvalues[-1]
    whitening = eigenvectors[:, retained] / np.sqrt(eigenvalues[retained])
    return whitening.T.astype(np.float32) @ projections


def _test_sum_of_squares(null: NullModel, predictors: np.ndarray) -> float:
    """The log p-value of the sum of squared scores of predictors × samples."""
    tests = null.test(predictors, sandwich=False)
    if not tests.tested.any():
        return np.nan
    predictors = predictors[tests.tested]
    if len(predictors) == 1:
        return null.test(predictors).joint_log_p[0]

    factor = _compute_covariance_factor(null, predictors)
    variances = np.vecdot(factor, factor)
    eigenvalues = _compute_gram_eigenvalues(factor)
    squares = np.square(factor, dtype=float)
    sample_weights = squares.sum(axis=0)
    carrier_count = np.median(variances**2 / np.vecdot(squares, squares))
    # All the predictors together detect heteroscedasticity far better than any one of them.
    heteroscedastic = null.is_heteroscedastic(sample_weights, carrier_count)

    part_df = null.part_df.tolist()
    log_p = np.empty(len(part_df))
    for part, df in enumerate(part_df):
        if heteroscedastic:
            mixture_weights, variance_factor = _compute_sandwich_mixture(null, part, factor)
        else:
            mixture_weights = eigenvalues
            variance_factor = _compute_variance_factor(null, part, sample_weights, eigenvalues)
        statistic = variances @ tests.normal_statistics[part, tests.tested]
        # Scaling the weights by c and the degrees of freedom by 1/c keeps the mixture's mean and
        # multiplies its variance by c.
        log_p[part] = p_values.compute_mixture_log_p(
            statistic, mixture_weights * variance_factor, df / variance_factor
        )
    if log_p.min() < CONFIRMATION_LOG_P:
        corrected_statistics = null.test(predictors).statistics @ variances
        corrected_log_p = [
            p_values.compute_mixture_log_p(corrected, eigenvalues, df)
            for corrected, df in zip(corrected_statistics, part_df, strict=True)
        ]
        log_p = np.maximum(log_p, np.minimum(corrected_log_p, CONFIRMATION_LOG_P))
    return combine_parts(log_p[:, None])[0]


def _compute_variance_factor(
    null: NullModel, part: int, sample_weights: np.ndarray, eigenvalues: np.ndarray
) -> float:
    """The variance of the sum of squares, relative to that of the χ² mixture.

    Excess kurtosis raises it. The part of `sample_weights` that lies in the span of the variance
    model's features lowers it, since the variances were fitted to the same scores.
    """
    df = int(null.part_df[part])
    fitted_squares = ((sample_weights @ null.variances.features) ** 2).sum()
    kurtosis_term = null.moments.cumulants.excess_kurtosis[part] * sample_weights.var()
    excess = null.sample_count * (kurtosis_term - 2 * df * fitted_squares / null.residual_df)
    return max(1 + excess / (2 * df * eigenvalues @ eigenvalues), MIN_VARIANCE_FACTOR)


def _compute_sandwich_mixture(
    null: NullModel, part: int, factor: np.ndarray
) -> tuple[np.ndarray, float]:
    """The mixture's weights and variance factor, with each squared score in place of its variance.

    Those squares are also terms of the statistic, which reduces its variance.
    """
    rescaled = factor * np.sqrt(null.moments.compute_variance_ratios(part)).astype(np.float32)
    eigenvalues = _compute_gram_eigenvalues(rescaled)
    sample_weights = (rescaled**2).sum(axis=0, dtype=float)
    reduction = sample_weights @ sample_weights / (eigenvalues @ eigenvalues)
    return eigenvalues, 1 - SANDWICH_REDUCTION * reduction


def _compute_gram_eigenvalues(rows: np.ndarray) -> np.ndarray:
    """The positive eigenvalues of `rows @ rows.T`, from the smaller of the two Gram matrices."""
    gram = rows @ rows.T if len(rows) <= rows.shape[1] else rows.T @ rows
    eigenvalues = np.linalg.eigvalsh(gram.astype(float))
    return eigenvalues[eigenvalues > MIXTURE_RANK_TOLERANCE * eigenvalues[-1]]


def _compute_covariance_factor(null: NullModel, predictors: np.ndarray) -> np.ndarray:
    """Rows whose inner products are proportional to the covariances of the predictors' scores."""
    adjusted = null.adjust_dosages(predictors)
    if null.polygenic is not None:
        variances = null.polygenic.variances
        eigenvectors = null.polygenic.eigenvectors
        shrinkage = np.sqrt((variances[:-1] / variances[-1]).mean(axis=1)).astype(np.float32)
        adjusted += (adjusted @ eigenvectors * (shrinkage - 1)) @ eigenvectors.T
    traces = np.tensordot(null.variances.covariances, np.linalg.inv(null.variances.pooled))
    return adjusted * np.sqrt(traces / null.function_count).astype(np.float32)
