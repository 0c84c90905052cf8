"""A few loci of large effect, in addition to the polygenic term.

Each is a single-effect regression, as in SuSiE (Wang et al. 2020, JRSS B 82:1273): at most one
variant or interacting pair, with an effect on each axis of the trait.
"""

import numpy as np
from scipy.special import expit, softmax

from fnngen.data.privacy_limits import MIN_GROUP_SIZE

LOCUS_COUNT = 5
# The prior grid of the share of an axis's variance that one locus explains.
VARIANCE_SHARES = np.array([0.003, 0.01, 0.03, 0.1, 0.3])


def select_pairs(
    dosages: np.ndarray, duals: np.ndarray, reliability: np.ndarray
) -> tuple[np.ndarray, int]:
    """Pair each variant with the one whose product with it has the largest score statistic.

    Args:
        dosages: Samples × variants, centred.
        duals: V⁻¹·y, samples × axes.
        reliability: The weight of each axis in the statistic.

    Returns:
        The distinct pairs of column indices, and the number of pairs that were eligible.
    """
    squares = np.square(dosages)
    fourth_powers = np.square(squares)
    squared_norms = squares.T @ squares
    # The effect of a product that a few samples dominate would reveal their phenotypes.
    is_eligible = np.square(squared_norms) > MIN_GROUP_SIZE * (fourth_powers.T @ fourth_powers)
    # Nor may an effect be extrapolated to a combination of alleles that is rare in training.
    is_eligible &= _count_rarest_combination(dosages) >= MIN_GROUP_SIZE
    statistics = np.zeros_like(squared_norms)
    for dual, weight in zip(duals.T, reliability, strict=True):
        statistics += weight * np.square((dosages.T * dual) @ dosages)
    statistics = np.where(is_eligible, statistics / squared_norms.clip(1e-12), -1)
    pairs = np.column_stack([np.arange(len(statistics)), statistics.argmax(axis=1)])
    return np.unique(np.sort(pairs[is_eligible.any(axis=1)]), axis=0), is_eligible.sum() // 2


def _count_rarest_combination(dosages: np.ndarray) -> np.ndarray:
    """Return, for each pair of variants, the smallest cell of the 2 × 2 table of dosage > 0."""
    is_above_mean = (dosages > 0).astype(dosages.dtype)
    both = is_above_mean.T @ is_above_mean
    margins = is_above_mean.sum(axis=0)
    neither = len(dosages) - margins - margins[:, None] + both
    return np.minimum.reduce([both, margins - both, margins[:, None] - both, neither])


class SingleEffects:
    """The current effects of `LOCUS_COUNT` loci, in the basis of the kernel's eigenvectors.

    Args:
        dosages: Eigenvectors × candidates, which are variants and products of pairs.
        degrees_of_freedom: The number of samples minus the rank of the fixed effects.
        prior_odds: Each candidate's prior odds against there being no locus.
        reliability: The share of each axis that is not measurement error.
    """

    def __init__(
        self,
        dosages: np.ndarray,
        degrees_of_freedom: int,
        prior_odds: np.ndarray,
        reliability: np.ndarray,
    ) -> None:
        self.dosages = dosages
        self.squared_dosages = np.square(dosages)
        self.log_prior_odds = np.log(prior_odds)
        variances = self.squared_dosages.sum(axis=0) / degrees_of_freedom
        # A variant that is collinear with the covariates has no residual variance, and no effect.
        variances = np.where(variances > 1e-6 * variances.max() + 1e-12, variances, np.inf)
        self.prior_variances = VARIANCE_SHARES[:, None, None] / variances[:, None] * reliability
        self.locus_effects = np.zeros((LOCUS_COUNT, dosages.shape[1], len(reliability)))

    @property
    def effects(self) -> np.ndarray:
        """Candidates × axes: the sum over the loci."""
        return self.locus_effects.sum(axis=0)

    @property
    def fitted_values(self) -> np.ndarray:
        """Eigenvectors × axes."""
        return self.dosages @ self.effects

    def update_effects(self, scores: np.ndarray, precision: np.ndarray) -> None:
        """Refit each locus to the residuals of the others. `precision` is the diagonal of V⁻¹."""
        residuals = scores - self.fitted_values
        information = self.compute_information(precision)
        for effects in self.locus_effects:
            residuals += self.dosages @ effects
            effects[:] = self.fit_single_effect(residuals, precision, information)[0]
            residuals -= self.dosages @ effects

    def compute_information(self, precision: np.ndarray) -> np.ndarray:
        """Return xᵀ·V⁻¹·x, candidates × axes."""
        return self.squared_dosages.T @ precision

    def fit_single_effect(
        self, scores: np.ndarray, precision: np.ndarray, information: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Return the posterior mean effects, and the log posterior odds of one locus to none."""
        gradients = self.dosages.T @ (precision * scores)
        shrinkage = 1 / (1 + self.prior_variances * information)
        means_by_share = self.prior_variances * shrinkage * gradients
        exponents = means_by_share * gradients / 2
        max_exponents = exponents.max(axis=0)
        bayes_factors = np.sqrt(shrinkage) * np.exp(exponents - max_exponents)
        totals = bayes_factors.sum(axis=0)
        log_bayes_factors = (np.log(totals / len(VARIANCE_SHARES)) + max_exponents).sum(axis=1)
        candidate_log_odds = log_bayes_factors + self.log_prior_odds
        log_odds = np.logaddexp.reduce(candidate_log_odds)
        means = (bayes_factors * means_by_share).sum(axis=0) / totals
        return expit(log_odds) * softmax(candidate_log_odds)[:, None] * means, log_odds
