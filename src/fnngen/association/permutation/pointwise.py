"""Function-on-scalar regression at each point separately (Ramsay and Silverman 2005)."""

import numpy as np

from fnngen.association.curves import Curves
from fnngen.association.effect import Effect
from fnngen.association.least_squares import Regressions
from fnngen.association.permutation.method import PermutationMethod
from fnngen.association.predictors import Predictors


class Pointwise(PermutationMethod):
    """Least squares on each individual's mean curve. The statistic is the largest t²."""

    name = "pointwise"

    def __init__(self, curves: Curves, covariates: np.ndarray) -> None:
        super().__init__(curves, covariates)
        self.check_requirement(curves.is_on_grid, "curves at shared points, with one value at each")
        is_observed = ~np.isnan(curves.individual_means)
        weights = None if is_observed.all() else is_observed.astype(float)
        self.regressions = Regressions(np.nan_to_num(curves.individual_means), covariates, weights)

    def compute_statistics(self, predictors: Predictors) -> np.ndarray:
        sxx, sxy = self.regressions.compute_sums(predictors)
        return self.regressions.compute_t_squared(sxx, sxy).max(axis=0)

    def estimate_effect(self, predictor: np.ndarray, rng: np.random.Generator) -> Effect:
        slopes, variances = self.regressions.estimate_slopes(predictor)
        return Effect.from_variance(self.curves.points, slopes, variances, self.regressions.df - 1)
