"""The score test on arrays, as `associate` offers it beside the permutation methods."""

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from fnngen.association.curves import Curves
from fnngen.association.effect import Effect
from fnngen.association.kinship.spectrum import Spectrum
from fnngen.association.score.curve_model import DEFAULT_FUNCTION_COUNT, Observations, fit_curves
from fnngen.association.score.null_model import NullModel, VariantTests
from fnngen.errors import InputError

SYMMETRY_TOLERANCE = 1e-5


class ScoreMethod:
    """The null model of some curves. A `kinship` matrix takes precedence over `families`."""

    name = "score"

    def __init__(
        self,
        curves: Curves,
        covariates: np.ndarray,
        kinship: ArrayLike | None,
        families: ArrayLike | None,
        functions: int = DEFAULT_FUNCTION_COUNT,
    ) -> None:
        spectrum = None
        if kinship is not None:
            spectrum = Spectrum.from_matrix(_check_kinship(kinship, len(covariates)), covariates)
        elif families is not None:
            spectrum = Spectrum.from_families(np.asarray(families), covariates)
        curve_indices, times, values = curves.get_observations()
        trait = Observations(
            curves.individuals[curve_indices],
            values,
            times,
            depths=curves.relative_depths[curve_indices],
            binary=bool(np.isin(values, (0, 1)).all()),
        )
        self.null = NullModel(fit_curves(trait, covariates, functions), spectrum)

    def test(self, predictors: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The joint log p-value of each column of `predictors`, and the columns of the parts."""
        tests = self._test_rescaled(predictors)
        return tests.joint_log_p, self.null.tabulate_parts(tests, np.ones(predictors.shape[1]))

    def estimate_effect(self, predictor: np.ndarray, rng: np.random.Generator) -> Effect:
        return self.null.estimate_effect(self._test_rescaled(predictor[:, None]), 0)

    def _test_rescaled(self, predictors: np.ndarray) -> VariantTests:
        """Scale each predictor to [−1, 1] for float32, and scale its effect back afterwards."""
        scales = np.where(predictors.any(axis=0), np.abs(predictors).max(axis=0), 1)
        with threadpool_limits(1):  # NumPy's and SciPy's BLAS would oversubscribe the cores
            tests = self.null.test((predictors / scales).T.astype(np.float32, order="C"))
        return tests._replace(
            coefficients=tests.coefficients / scales, covariance=tests.covariance / scales**2
        )


def _check_kinship(kinship: ArrayLike, individual_count: int) -> np.ndarray:
    matrix = np.asarray(kinship, float)
    is_square = matrix.shape == (individual_count, individual_count)
    if not is_square or not np.allclose(matrix, matrix.T, atol=SYMMETRY_TOLERANCE):
        raise InputError(f"`kinship` must be a symmetric matrix of {individual_count} individuals.")
    return matrix
