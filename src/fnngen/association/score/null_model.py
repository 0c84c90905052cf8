"""The score test of many variants against one null model. docs/score-test.md has the algorithm.

A variant g has the score U = Σ gᵢsᵢ, the information I = Σ g̃ᵢ²Aᵢ and the variance V = Σ g̃ᵢ²Ωᵢ,
where g̃ is its residual on the covariates. Its effect curve has the coefficients I⁻¹U. Variants lie
along the last axis of every small array, so that one operation serves a whole batch.

"Empirical" marks a tuning constant with no derivation.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from fnngen.association.effect import Effect
from fnngen.association.kinship.spectrum import Spectrum
from fnngen.association.score import p_values
from fnngen.association.score.batched import (
    compute_covariance_scaling,
    solve_systems,
    transform_covariances,
)
from fnngen.association.score.curve_model import Scores
from fnngen.association.score.moments import PARTS, ScoreMoments
from fnngen.association.score.polygenic import average_over_spectrum, fit_polygenic
from fnngen.association.score.saddlepoint import Saddlepoint, needs_saddlepoint
from fnngen.association.score.sandwich import (
    OVERDISPERSED,
    bound_variance_ratios,
    classify_carriers,
    compute_sandwich_variances,
)
from fnngen.association.score.variances import fit_variances
from fnngen.association.score.variant_sums import Dosages, VariantSummer, VariantSums
from fnngen.genetics.imputation import impute_mean

# Empirical: the weights of PARTS in the joint p-value. Most known variants shift the level.
PART_WEIGHTS = np.array([0.5, 0.3, 0.2])
# Empirical: the number of leading kinship eigenvectors on which the variances may depend.
VARIANCE_EIGENVECTORS = 3
# Numerical guard: a sample with one visit has information of rank 1. Shrinking each Aᵢ by this
# fraction towards a multiple of the identity keeps every sum of them invertible.
INFORMATION_SHRINKAGE = 0.002
# Empirical: before a saddlepoint, a statistic is capped at 1 + carriers / POOLED_CAP_CARRIERS times
# its value under the pooled variance, since few carriers cannot show that their variance is small.
POOLED_CAP_CARRIERS = 200
# Numerical guard: Wilks's Λ = 1 − T/ν must stay positive, although V is not always the sample
# covariance that would keep T below ν.
MAX_PILLAI_TRACE = 0.99  # T/ν
# Numerical guard: below this χ², a ratio of statistics is unstable, so errors are not rescaled.
MIN_RESCALED_STATISTIC = 0.01
# Numerical guards against division by zero.
MIN_SAMPLE_WEIGHT = 1e-6
MIN_SUM_OF_SQUARES = 1e-12


class VariantTests(NamedTuple):
    """Results for a batch of variants. A part is the level, the slope or the whole curve."""

    mean: np.ndarray  # the mean dosage
    call_counts: np.ndarray  # the number of samples with a call
    varies: np.ndarray
    tested: np.ndarray  # false if the covariates explain the variant; later fields are then invalid
    normal_statistics: np.ndarray  # parts × variants: χ² without the saddlepoint correction
    statistics: np.ndarray  # parts × variants: the final χ²
    log_p: np.ndarray  # parts × variants: natural logarithms of the p-values
    coefficients: np.ndarray  # functions × variants
    covariance: np.ndarray  # functions × functions × variants

    @property
    def joint_log_p(self) -> np.ndarray:
        """The logarithm of the p-value for any effect, or NaN for a variant that is not tested."""
        return np.where(self.tested, combine_parts(self.log_p), np.nan)


class _Estimates(NamedTuple):
    contrasts: np.ndarray  # functions × axes × variants: each coefficient's weights on the score
    coefficients: np.ndarray  # functions × variants
    covariance: np.ndarray  # functions × functions × variants
    statistics: np.ndarray  # parts × variants: the quadratic forms T, uncorrected


def combine_parts(log_p: np.ndarray) -> np.ndarray:
    """The joint log p-value of the parts along the first axis."""
    return p_values.combine_cauchy(log_p, PART_WEIGHTS[: len(log_p)])


class NullModel:
    """A trait with its covariates and kinship, fitted once and then tested against any variant.

    Attributes:
        axes: Functions × axes. On the axes, the samples' mean information is the identity.
        scores: Samples × axes, adjusted for the kinship and the covariates.
        residual_df: The number of samples less the number of covariates, ν.
        part_df: The degrees of freedom of each part's χ².
    """

    def __init__(self, curves: Scores, kinship: Spectrum | None = None) -> None:
        covariates = curves.covariates
        self.curves = curves
        self.sample_count, self.function_count = curves.scores.shape
        self.residual_df = self.sample_count - covariates.shape[1]

        self.axes = np.linalg.inv(np.linalg.cholesky(curves.information.mean(axis=0))).T
        scores = curves.scores @ self.axes
        self.polygenic = None
        eigenvectors = None
        variance_features = covariates
        if kinship is not None:
            self.polygenic = fit_polygenic(scores, kinship, self.residual_df)
            self.axes = self.axes @ self.polygenic.rotation
            scores = self.polygenic.scores
            eigenvectors = self.polygenic.eigenvectors
            if isinstance(eigenvectors, np.ndarray):  # the sparse ones each indicate a family
                variance_features = np.hstack([covariates, eigenvectors[:, :VARIANCE_EIGENVECTORS]])

        information, self._sample_weights = _shrink_information(
            self.axes.T @ curves.information @ self.axes
        )
        weighted = covariates * self._sample_weights[:, None]
        projection = weighted @ np.linalg.inv(covariates.T @ weighted)
        self.scores = scores - projection @ (covariates.T @ scores)

        leverages = np.vecdot(projection, covariates)
        self.variances = fit_variances(
            self.scores, information, leverages, variance_features, curves.binary
        )
        self.moments = ScoreMoments(self.scores, self.variances, self.axes)
        self.part_df = self.moments.part_df
        self._summer = VariantSummer(
            covariates, projection, self.scores, information, self.variances, eigenvectors
        )

    def test(self, dosages: Dosages, sandwich: bool = True) -> VariantTests:
        """Test a batch of variants.

        Args:
            dosages: Variants × samples. A missing call is imputed with its variant's mean.
            sandwich: Whether over- or underdispersed carriers get their own variance.
        """
        sums = self._summer.compute_sums(dosages)
        carrier_classes = self._classify_carriers(sums) * (sums.tested & sandwich)
        self._apply_sandwich(dosages, sums, carrier_classes)
        kinship_scaling = self._apply_kinship(sums)
        estimates = self._estimate_effects(sums)
        normal_statistics = self._apply_bartlett(estimates.statistics)
        statistics, log_p = self._apply_saddlepoint(
            dosages, sums, estimates, normal_statistics, carrier_classes, kinship_scaling
        )
        return VariantTests(
            mean=sums.mean,
            call_counts=sums.call_counts,
            varies=sums.varies,
            tested=sums.tested,
            normal_statistics=normal_statistics,
            statistics=statistics,
            log_p=log_p,
            coefficients=estimates.coefficients,
            covariance=self._rescale_covariance(estimates, statistics),
        )

    def estimate_effect(self, tests: VariantTests, variant: int, sign: float = 1) -> Effect:
        """The effect curve of the variant at an index. `sign` is −1 to count the other allele."""
        functions = self.curves.functions
        variance = np.vecdot(functions @ tests.covariance[:, :, variant], functions)
        estimate = sign * functions @ tests.coefficients[:, variant]
        return Effect.from_variance(self.curves.points, estimate, variance, np.inf)

    def tabulate_parts(self, tests: VariantTests, signs: np.ndarray) -> dict[str, np.ndarray]:
        """Columns of each part's effect, standard error and p-value, with effects times `signs`."""
        effects = tests.coefficients * signs
        variances = np.diagonal(tests.covariance).T
        values = np.full((len(PARTS), 3, len(signs)), np.nan)
        values[0, :2] = [effects[0], np.sqrt(variances[0])]
        if self.function_count > 1:
            values[1, :2] = np.array([effects[1], np.sqrt(variances[1])]) / self.curves.time_sd
            values[2, :2] = np.sqrt([(effects**2).sum(axis=0), variances.sum(axis=0)])
        values[: len(tests.log_p), 2] = p_values.exponentiate_log_p(tests.log_p)
        values[:, :, ~tests.tested] = np.nan
        names = (f"{quantity}_{part}" for part in PARTS for quantity in ("effect", "se", "p"))
        return dict(zip(names, values.reshape(-1, len(signs)), strict=True))

    def compute_inflation(self, dosages: np.ndarray) -> np.ndarray:
        """The factor by which ignoring the kinship would inflate each variant's χ²."""
        if self.polygenic is None:
            return np.ones(len(dosages))
        adjusted = self.adjust_dosages(dosages)
        squares = np.vecdot(adjusted, adjusted).clip(MIN_SUM_OF_SQUARES)
        fractions = (adjusted @ self.polygenic.eigenvectors).T ** 2 / squares
        return average_over_spectrum(self.polygenic.inflation_factors, fractions).max(axis=0)

    def adjust_dosages(self, dosages: np.ndarray) -> np.ndarray:
        """g̃: the residuals of variants × samples on the covariates."""
        return self._summer.adjust_dosages(dosages)

    def is_heteroscedastic(self, sample_weights: np.ndarray, carrier_count: np.ndarray) -> bool:
        """Whether the samples with high weights are over- or underdispersed."""
        dispersion = self._summer.sum_dispersions(sample_weights)
        weight_squares = sample_weights @ sample_weights
        return bool(
            classify_carriers(
                dispersion, sample_weights.sum(), weight_squares, carrier_count, self.moments
            )
        )

    def compute_log_p(self, statistics: np.ndarray) -> np.ndarray:
        """The log p-values of parts × variants of χ² statistics."""
        pairs = zip(statistics, self.part_df.tolist(), strict=True)
        return np.array([p_values.compute_chi_square_log_p(row, df) for row, df in pairs])

    def _classify_carriers(self, sums: VariantSums) -> np.ndarray:
        return classify_carriers(
            sums.dispersion, sums.squares, sums.fourth_powers, sums.carrier_counts, self.moments
        )

    def _apply_sandwich(
        self, dosages: Dosages, sums: VariantSums, carrier_classes: np.ndarray
    ) -> None:
        """Rescale `sums.variance` in place, for variants with over- or underdispersed carriers."""
        selected = np.flatnonzero(carrier_classes)
        if not len(selected):
            return
        observed = compute_sandwich_variances(
            self.adjust_dosages(dosages[selected]), self.scores, self._sample_weights
        )
        modelled = np.diagonal(sums.variance[:, :, selected]).T
        factors = bound_variance_ratios(
            observed / modelled, carrier_classes[selected], sums.carrier_counts[selected]
        )
        sums.variance[:, :, selected] *= compute_covariance_scaling(factors)

    def _apply_kinship(self, sums: VariantSums) -> np.ndarray:
        """Rescale `sums.information` and `sums.variance` in place; return the latter's factors."""
        if self.polygenic is None:
            return np.ones((1, 1, len(sums.mean)))
        information = average_over_spectrum(self.polygenic.information, sums.kinship_fractions)
        variances = average_over_spectrum(self.polygenic.variances, sums.kinship_fractions)
        scaling = compute_covariance_scaling(variances / self.variances.pooled.diagonal()[:, None])
        sums.information[...] *= compute_covariance_scaling(information)
        sums.variance[...] *= scaling
        return scaling

    def _estimate_effects(self, sums: VariantSums) -> _Estimates:
        """The coefficients I⁻¹U on the functions, their covariance I⁻¹VI⁻¹, and each part's T."""
        contrasts = solve_systems(sums.information, self.axes.T[:, :, None]).swapaxes(0, 1)
        coefficients = np.einsum("fav,av->fv", contrasts, sums.scores)
        covariance = transform_covariances(contrasts, sums.variance)
        statistics = _compute_statistics(sums.scores, sums.variance, coefficients, covariance)
        return _Estimates(contrasts, coefficients, covariance, statistics * sums.tested)

    def _apply_bartlett(self, statistics: np.ndarray) -> np.ndarray:
        """Allow for V being estimated from scores that include the variant's effect.

        In a regression of k responses on one predictor, Wilks's Λ is 1 − T/ν and the error has
        ν − 1 degrees of freedom. Bartlett's approximation is then that −(ν − 1 − k/2) log Λ is χ²ₖ.
        """
        explained = (statistics / self.residual_df).clip(0, MAX_PILLAI_TRACE)
        return -(self.residual_df - self.part_df[:, None] / 2 - 1) * np.log1p(-explained)

    def _apply_saddlepoint(
        self,
        dosages: Dosages,
        sums: VariantSums,
        estimates: _Estimates,
        normal_statistics: np.ndarray,
        carrier_classes: np.ndarray,
        kinship_scaling: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The final statistics and log p-values, corrected where the normal tail is inaccurate."""
        statistics = normal_statistics.copy()
        log_p = self.compute_log_p(normal_statistics)
        needed = needs_saddlepoint(log_p, sums.carrier_counts, self.moments)
        selected = np.flatnonzero(needed.any(axis=0))
        if not len(selected):
            return statistics, log_p

        caps = self._compute_pooled_caps(sums, estimates, kinship_scaling, selected)
        # Overdispersion may be due to outliers, which the saddlepoint covers, or to a group, which
        # the sandwich covers. The two corrections are not stacked: the smaller statistic is used.
        overdispersed = carrier_classes[selected] == OVERDISPERSED
        capped = np.where(overdispersed, caps, np.minimum(estimates.statistics[:, selected], caps))
        upper_bounds = np.where(overdispersed, normal_statistics[:, selected], np.inf)
        for part, mask in enumerate(needed[:, selected]):
            variants = selected[mask]
            if not len(variants):
                continue
            directions = self.moments.compute_directions(part, estimates.contrasts[:, :, variants])
            factors = self._saddlepoint.compute_factors(
                impute_mean(dosages[variants])[0], directions
            )
            corrected = capped[part, mask] * factors
            statistics[part, variants] = np.minimum(corrected, upper_bounds[part, mask])
        log_p[:, selected] = self.compute_log_p(statistics[:, selected])
        return statistics, log_p

    def _compute_pooled_caps(
        self,
        sums: VariantSums,
        estimates: _Estimates,
        kinship_scaling: np.ndarray,
        selected: np.ndarray,
    ) -> np.ndarray:
        """Parts × selected variants: T if every Ωᵢ were the pooled one, times an allowance."""
        variance = self.variances.pooled[:, :, None] * sums.squares[selected]
        variance = variance * kinship_scaling[:, :, selected]
        covariance = transform_covariances(estimates.contrasts[:, :, selected], variance)
        statistics = _compute_statistics(
            sums.scores[:, selected], variance, estimates.coefficients[:, selected], covariance
        )
        return statistics * (1 + sums.carrier_counts[selected] / POOLED_CAP_CARRIERS)

    def _rescale_covariance(self, estimates: _Estimates, statistics: np.ndarray) -> np.ndarray:
        """Make the standard errors agree with the final p-values, as SAIGE does.

        The level and the slope take their own part's factor, and later functions the curve's.
        """
        ratios = estimates.statistics / statistics.clip(MIN_RESCALED_STATISTIC)
        factors = np.where(statistics > MIN_RESCALED_STATISTIC, ratios, 1)
        part_of_function = np.minimum(np.arange(self.function_count), len(factors) - 1)
        estimates.covariance[...] *= compute_covariance_scaling(factors[part_of_function])
        return estimates.covariance

    @cached_property
    def _saddlepoint(self) -> Saddlepoint:
        return Saddlepoint(self.scores @ self.moments.whitening)


def _shrink_information(information: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's information with full rank, and its weight: the mean of the diagonal."""
    size = information.shape[1]
    weights = (np.trace(information, axis1=1, axis2=2) / size).clip(MIN_SAMPLE_WEIGHT)
    ridge = INFORMATION_SHRINKAGE * weights[:, None, None] * np.eye(size)
    return (1 - INFORMATION_SHRINKAGE) * information + ridge, weights


def _compute_statistics(
    scores: np.ndarray, variance: np.ndarray, coefficients: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    """Parts × variants: β²/var β for the level and for the slope, and UᵀV⁻¹U for the curve."""
    single = coefficients[:2] ** 2 / np.diagonal(covariance).T[:2]
    if len(scores) == 1:
        return single
    whole_curve = (scores * solve_systems(variance, scores[:, None])[:, 0]).sum(axis=0)
    return np.vstack([single, whole_curve])
