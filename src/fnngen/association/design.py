"""Validation of the predictors and covariates of a test."""

import numpy as np
from numpy.typing import ArrayLike

from fnngen.association.least_squares import build_covariate_basis
from fnngen.errors import InputError
from fnngen.genetics.imputation import compute_observed_means

MIN_RESIDUAL_DF = 4


def prepare_covariates(covariates: ArrayLike | None, individual_count: int) -> np.ndarray:
    """Return an orthonormal basis of the covariates, whose first column is constant."""
    if covariates is None:
        covariates = np.empty((individual_count, 0))
    matrix = _convert_to_matrix(covariates, individual_count, "covariates")
    if np.isnan(matrix).any():
        raise InputError("The covariates have missing values. Impute them, or drop those rows.")
    basis = build_covariate_basis(matrix)
    rank = basis.shape[1]
    if individual_count - rank < MIN_RESIDUAL_DF:
        raise InputError(
            f"{individual_count} individuals are too few: with {rank - 1} covariates, "
            f"a test needs {rank + MIN_RESIDUAL_DF}."
        )
    return basis


def prepare_predictors(predictors: ArrayLike, individual_count: int) -> np.ndarray:
    """Return the mean-imputed, centred predictors. A constant one is exactly zero."""
    matrix = _convert_to_matrix(predictors, individual_count, "predictors")
    means, _ = compute_observed_means(matrix)
    is_variable = np.fmax.reduce(matrix) > np.fmin.reduce(matrix)
    return np.nan_to_num(matrix - means) * is_variable


def _convert_to_matrix(values: ArrayLike, row_count: int, name: str) -> np.ndarray:
    array = np.asarray(values, dtype=float)
    if array.ndim not in (1, 2) or len(array) != row_count:
        raise InputError(f"The {name} have the shape {array.shape}, for {row_count} individuals.")
    if np.isinf(array).any():
        raise InputError(f"The {name} contain an infinite value.")
    return array[:, None] if array.ndim == 1 else array
