"""WaveQTL (Shim and Stephens 2015, Annals of Applied Statistics 9:665)."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fnngen.association.curves import Curves
from fnngen.association.effect import Effect
from fnngen.association.least_squares import Regressions, divide_or_zero
from fnngen.association.permutation.haar import build_haar_transform
from fnngen.association.permutation.method import PermutationMethod
from fnngen.association.permutation.mixing_proportion import (
    compute_log_ratio,
    compute_marginal_inclusion,
    compute_plug_in_inclusion,
    estimate_proportion,
    log_mean_exp,
    split_by_scale,
)
from fnngen.association.predictors import Predictors
from fnngen.numerics.projection import project_out

# Equally likely prior standard deviations of an effect, relative to that of the noise.
PRIOR_SDS = np.array([0.05, 0.1, 0.2, 0.4])[:, None, None]
READ_THRESHOLD = 2  # a coefficient is used if its block has more reads per individual


class WaveQTL(PermutationMethod):
    """A Bayes factor for each Haar coefficient; the statistic is their log likelihood ratio.

    The test uses rank-normalised coefficients, and the effect uses the untransformed ones. The
    published prior shrinks a strong effect until its band excludes the true value, so by default
    the effect's prior is estimated for each scale. The test always uses the published prior.
    """

    name = "waveqtl"

    def __init__(
        self, curves: Curves, covariates: np.ndarray, published_prior: bool = False
    ) -> None:
        super().__init__(curves, covariates)
        self.published_prior = published_prior
        self.check_requirement(curves.is_complete)
        transform, scales = build_haar_transform(len(curves.points))
        self.is_used = np.full(len(scales), True)
        if curves.has_counts:
            read_counts = (transform != 0) @ curves.raw_values.sum(axis=0)
            self.is_used = read_counts > READ_THRESHOLD * len(covariates)
            self.check_requirement(
                bool(self.is_used.any()), f"more than {READ_THRESHOLD} reads per individual"
            )
        self.transform = transform[self.is_used]
        self.scales = scales[self.is_used]
        self.coefficients = curves.individual_means @ self.transform.T

    @cached_property
    def test_regressions(self) -> Regressions:
        residuals = project_out(compute_normal_scores(self.coefficients), self.covariates)
        return Regressions(compute_normal_scores(residuals), self.covariates)

    def fit_effect_regressions(self, predictor: np.ndarray) -> Regressions:
        return Regressions(self.coefficients, self.covariates)

    @property
    def elements_per_predictor(self) -> int:
        return len(self.scales) * len(PRIOR_SDS)

    def compute_statistics(self, predictors: Predictors) -> np.ndarray:
        log_factors = compute_log_bayes_factors(self.test_regressions, predictors)
        return compute_log_ratio(log_factors, self.scales)

    def estimate_effect(self, predictor: np.ndarray, rng: np.random.Generator) -> Effect:
        """Estimate the effect, whose `details` hold the test's π at each scale."""
        means, variances = compute_posterior(
            self.fit_effect_regressions(predictor), predictor, self.scales, self.published_prior
        )
        log_factors = compute_log_bayes_factors(
            self.test_regressions, Predictors.from_array(predictor)
        )
        proportions = {
            f"pi_{self.scales[scale.start]}": estimate_proportion(log_factors[scale])[0].item()
            for scale in split_by_scale(self.scales)
        }
        return Effect.from_variance(
            self.curves.points,
            means @ self.transform,
            variances @ self.transform**2,
            np.inf,
            **proportions,
        )


def compute_normal_scores(values: np.ndarray) -> np.ndarray:
    """Return each column's ranks as normal quantiles. Values equal up to rounding are tied."""
    rounded = divide_or_zero(values, np.abs(values).max()).round(12)
    return ndtri((pd.DataFrame(rounded).rank().to_numpy() - 0.5) / len(values))


def compute_log_bayes_factors(regressions: Regressions, predictors: Predictors) -> np.ndarray:
    """Return natural logarithms, coefficients × predictors, under the published prior."""
    sxx, sxy = regressions.compute_sums(predictors)
    return log_mean_exp(_compute_log_factors_by_prior(regressions, sxx, sxy, PRIOR_SDS))


def compute_posterior(
    regressions: Regressions, predictor: np.ndarray, scales: np.ndarray, published_prior: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and variance of the effect on each coefficient, mixed over the priors."""
    sxx, sxy = regressions.compute_sums(Predictors.from_array(predictor))
    syy = regressions.syy[:, None]
    df = regressions.df[:, None]
    if published_prior:
        prior_sds = PRIOR_SDS
        compute_inclusion = compute_plug_in_inclusion
    else:
        # The grid runs from the standard error to above the largest effect.
        min_sd = 1 / np.sqrt(sxx.max())
        max_sd = 2 * np.sqrt(divide_or_zero(sxy**2 * df, sxx**2 * syy).max()) + 2 * min_sd
        prior_sds = np.geomspace(min_sd, max_sd, 8)[:, None, None]
        compute_inclusion = compute_marginal_inclusion
    log_factors = _compute_log_factors_by_prior(regressions, sxx, sxy, prior_sds)[:, :, 0]
    probabilities = np.hstack(
        [compute_inclusion(log_factors[:, scale]) for scale in split_by_scale(scales)]
    )
    precisions = sxx + prior_sds**-2
    first_moments = sxy / precisions
    second_moments = first_moments**2 + (syy - first_moments * sxy) / ((df - 1) * precisions)
    means = (probabilities * first_moments[:, :, 0]).sum(axis=0)
    return means, (probabilities * second_moments[:, :, 0]).sum(axis=0) - means**2


def _compute_log_factors_by_prior(
    regressions: Regressions, sxx: np.ndarray, sxy: np.ndarray, prior_sds: np.ndarray
) -> np.ndarray:
    """Return log Bayes factors, priors × coefficients × predictors.

    Each covariate reduces the sample size by one.
    """
    syy = regressions.syy[:, None]
    sample_size = regressions.df[:, None] + 1
    explained = divide_or_zero(sxy**2, syy) / (sxx + prior_sds**-2)
    return -(sample_size * np.log1p(-explained) + (syy > 0) * np.log1p(prior_sds**2 * sxx)) / 2
