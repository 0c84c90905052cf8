"""Function-on-scalar regression with a roughness penalty (Ramsay and Silverman 2005)."""

import numpy as np

from fnngen.association.curves import Curves
from fnngen.association.effect import Effect
from fnngen.association.least_squares import ROUNDING_TOLERANCE, Regressions, divide_or_zero
from fnngen.association.permutation.method import PermutationMethod
from fnngen.association.predictors import Predictors
from fnngen.association.smooth_basis import SmoothBasis

PENALTY_COUNT = 25


class Penalised(PermutationMethod):
    """Minimises Σᵢ‖yᵢ − xᵢβ‖² + λ∫β″², which shrinks each coefficient of β by its own factor.

    The statistic is the decrease in that criterion, in null standard deviations, maximised over λ.
    Every permutation therefore selects its own λ.
    """

    name = "penalised"

    def __init__(self, curves: Curves, covariates: np.ndarray, functions: int = 40) -> None:
        super().__init__(curves, covariates)
        point_count = len(curves.points)
        self.check_requirement(curves.is_complete and point_count == len(curves.distinct_points))
        basis = SmoothBasis(curves.points, functions)
        self.basis_values = basis(curves.points)
        coefficients = curves.individual_means @ self.basis_values / point_count
        self.regressions = Regressions(coefficients, covariates)
        penalties = np.geomspace(10, 0.1 / max(basis.roughness[-1], 1), PENALTY_COUNT)
        self.shrinkage = 1 / (1 + np.outer(penalties, basis.roughness))  # penalties × functions
        residuals = self.regressions.residuals
        covariance = residuals.T @ residuals / self.regressions.df[0]
        self._null_mean = self.shrinkage @ covariance.diagonal()
        self._null_sd = np.sqrt(2 * (self.shrinkage @ covariance**2 * self.shrinkage).sum(axis=1))

    @property
    def elements_per_predictor(self) -> int:
        return self.basis_values.shape[1]

    def compute_statistics(self, predictors: Predictors) -> np.ndarray:
        sxx, sxy = self.regressions.compute_sums(predictors)
        decrease = self.shrinkage @ divide_or_zero(sxy**2, sxx)
        return divide_or_zero(decrease.T - self._null_mean, self._null_sd).max(axis=1)

    def estimate_effect(self, predictor: np.ndarray, rng: np.random.Generator) -> Effect:
        """Estimate the effect at the λ that minimises the leave-one-individual-out error."""
        slopes, _ = self.regressions.estimate_slopes(predictor)
        sxx = predictor @ predictor
        df = self.regressions.df[0] - 1
        covariate_leverages = (self.covariates**2).sum(axis=1, keepdims=True)

        def compute_leave_one_out_error(shrinkage: np.ndarray) -> float:
            residuals = self.regressions.residuals - np.outer(predictor, shrinkage * slopes)
            divisors = 1 - covariate_leverages - np.outer(predictor**2 / sxx, shrinkage)
            return (
                divide_or_zero(residuals, divisors * (divisors > ROUNDING_TOLERANCE)) ** 2
            ).sum()

        shrinkage = min(self.shrinkage, key=compute_leave_one_out_error)
        residuals = self.regressions.residuals - np.outer(predictor, slopes)
        # As in Wahba's band, the square root of the shrinkage allows for the smoothing bias.
        loadings = self.basis_values * np.sqrt(shrinkage)
        variances = (loadings @ (residuals.T @ residuals) * loadings).sum(axis=1) / (df * sxx)
        return Effect.from_variance(
            self.curves.points,
            self.basis_values @ (shrinkage * slopes),
            np.maximum(variances, 0),
            df,
            degrees_of_freedom=shrinkage.sum(),
        )
