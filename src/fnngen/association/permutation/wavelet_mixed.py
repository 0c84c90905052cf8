"""The wavelet-based functional mixed model of Morris and Carroll (2006, JRSS B 68:179)."""

import numpy as np
import pywt

from fnngen.association.curves import Curves
from fnngen.association.effect import TAIL_PROBABILITY, Effect
from fnngen.association.least_squares import Regressions, divide_or_zero
from fnngen.association.permutation.mcmc import Sampler
from fnngen.association.permutation.method import PermutationMethod
from fnngen.association.permutation.mixing_proportion import (
    compute_log_ratio,
    compute_marginal_inclusion,
    estimate_proportion,
    log_mean_exp,
    split_by_scale,
)
from fnngen.association.predictors import Predictors

WAVELET_OPTIONS = {"wavelet": "sym4", "mode": "periodization"}
# Slab variances Υ, as multiples of a coefficient's sampling variance.
TEST_SLABS = np.array([2, 8, 32, 128])[:, None, None]
EFFECT_SLABS = np.geomspace(1, 1e7, 57)
MAX_POINTS = 2**16  # the MCMC draws of a longer curve need several gigabytes


class WaveletMixed(PermutationMethod):
    """Each wavelet coefficient has its own variances between and within individuals.

    The effect on a coefficient is normal with probability π, and otherwise zero. The statistic is
    the log likelihood ratio of that prior, maximised over each scale's π. Only the effect needs
    MCMC.
    """

    name = "wavelet"

    def __init__(self, curves: Curves, covariates: np.ndarray) -> None:
        super().__init__(curves, covariates)
        self.check_requirement(curves.is_complete)
        self.check_requirement(len(curves.points) <= MAX_POINTS, f"at most {MAX_POINTS:,} points")
        levels = pywt.wavedec(curves.values, **WAVELET_OPTIONS)
        self.scale_sizes = [level.shape[1] for level in levels]
        self.scales = np.repeat(np.arange(len(levels)), self.scale_sizes)
        coefficients = np.hstack(levels)
        self.means = curves.membership @ coefficients / curves.curve_counts[:, None]
        self.within_squares = ((coefficients - self.means[curves.individuals]) ** 2).sum(axis=0)
        self.regressions = Regressions(self.means, covariates)
        if np.ptp(curves.curve_counts):
            self.regressions = Regressions(self.means, covariates, self._estimate_weights())

    def compute_statistics(self, predictors: Predictors) -> np.ndarray:
        t_squared = self.regressions.compute_t_squared(*self.regressions.compute_sums(predictors))
        log_factors = log_mean_exp(_compute_log_factors(t_squared, TEST_SLABS))
        return compute_log_ratio(log_factors * (self.regressions.syy[:, None] > 0), self.scales)

    def estimate_effect(self, predictor: np.ndarray, rng: np.random.Generator) -> Effect:
        slopes, variances = self.regressions.estimate_slopes(predictor)
        has_variance = variances > 0
        proportions, slabs = _estimate_prior(
            slopes[has_variance] ** 2 / variances[has_variance], self.scales[has_variance]
        )
        sampler = Sampler(
            self.regressions.residuals[:, has_variance],
            self.within_squares[has_variance],
            self.curves.curve_counts,
            np.column_stack([self.covariates, predictor]),
        )
        slab_variances = slabs * variances[has_variance]
        draws, r_hat = sampler.sample_until_converged(proportions, slab_variances, rng)
        coefficients = np.tile(slopes.astype(draws.dtype), (len(draws), 1))
        coefficients[:, has_variance] = draws
        levels = np.split(coefficients, np.cumsum(self.scale_sizes)[:-1], axis=1)
        curve_draws = pywt.waverec(levels, **WAVELET_OPTIONS)[:, : len(self.curves.points)]
        lower, upper = np.quantile(curve_draws, [TAIL_PROBABILITY, 1 - TAIL_PROBABILITY], axis=0)
        estimate = curve_draws.mean(axis=0, dtype=float)
        return Effect(self.curves.points, estimate, lower, upper, {"r_hat": r_hat})

    def _estimate_weights(self) -> np.ndarray:
        """Return the precision of each individual's mean, from moment estimates of variances."""
        curve_counts = self.curves.curve_counts[:, None]
        within = self.within_squares / (curve_counts - 1).sum()
        total = self.regressions.syy / self.regressions.df
        between = (total - within * (1 / curve_counts).mean()).clip(0)
        variances = between + within / curve_counts
        return np.where(variances > 0, divide_or_zero(variances.mean(axis=0), variances), 1)


def _compute_log_factors(t_squared: np.ndarray, slabs: np.ndarray) -> np.ndarray:
    return (t_squared * slabs / (1 + slabs) - np.log1p(slabs)) / 2


def _estimate_prior(t_squared: np.ndarray, scales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each coefficient's π and Υ, by empirical Bayes within each scale but the coarsest."""
    proportions = np.ones(len(scales))
    slabs = np.full(len(scales), EFFECT_SLABS[-1])
    for scale in split_by_scale(scales):
        if scales[scale.start] > 0:
            log_factors = _compute_log_factors(t_squared[scale, None], EFFECT_SLABS)
            best_index = estimate_proportion(log_factors)[1].argmax()
            proportions[scale] = compute_marginal_inclusion(log_factors.T[[best_index]]).mean()
            slabs[scale] = EFFECT_SLABS[best_index]
    return proportions, slabs
