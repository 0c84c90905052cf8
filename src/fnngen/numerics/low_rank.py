"""Eigendecompositions of Gram matrices, and truncated principal components."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh

from fnngen.errors import InputError

MAX_MATRIX_ORDER = 20_000  # a square matrix of this order takes 3.2 GB


def check_matrix_order(model_name: str, order: int, unit: str) -> None:
    """Refuse a model that would decompose a matrix of more than `MAX_MATRIX_ORDER` rows."""
    if order > MAX_MATRIX_ORDER:
        raise InputError(f"{model_name} takes at most {MAX_MATRIX_ORDER:,} {unit}, not {order:,}.")


def decompose_gram(gram: np.ndarray, overwrite: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues in ascending order, as doubles clipped at 0, and eigenvectors as columns."""
    values, vectors = eigh(gram, overwrite_a=overwrite, driver="evd", check_finite=False)
    return values.astype(float).clip(0), vectors


def compute_positive_spectrum(
    gram: np.ndarray,
    relative_tolerance: float = 1e-10,
    absolute_tolerance: float = 1e-10,
    overwrite: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """`decompose_gram`, less the eigenvalues that are not above both tolerances.

    `relative_tolerance` is a fraction of the largest eigenvalue.
    """
    values, vectors = decompose_gram(gram, overwrite)
    threshold = max(relative_tolerance * values.max(initial=0), absolute_tolerance)
    is_positive = values > threshold
    return values[is_positive], vectors[:, is_positive]


def compute_gram_axes(gram: np.ndarray, max_count: int) -> tuple[np.ndarray, np.ndarray]:
    """From XᵀX, the largest nonzero singular values of X, and their right vectors as rows.

    Both keep the dtype of `gram`. A matrix of zeros gives one axis.
    """
    values, vectors = decompose_gram(gram)
    values = values.astype(gram.dtype)
    rounding_error = 100 * np.finfo(gram.dtype).eps * values[-1]
    count = max(1, min(max_count, np.sum(values > rounding_error)))
    return np.sqrt(values[::-1][:count]), vectors.T[::-1][:count]


def compute_principal_axes(matrix: np.ndarray, max_count: int) -> tuple[np.ndarray, np.ndarray]:
    """`compute_gram_axes` of a matrix, exactly, through the smaller of XᵀX and XXᵀ."""
    if len(matrix) >= matrix.shape[1]:
        return compute_gram_axes(matrix.T @ matrix, max_count)
    singular_values, left_vectors = compute_gram_axes(matrix @ matrix.T, max_count)
    return singular_values, left_vectors @ matrix / singular_values[:, None].clip(1e-30)


def iterate_subspace[Array](
    multiply_gram: Callable[[Array], Array],
    start: Array,
    step_count: int,
    qr: Callable[[Array], tuple[Array, Array]],
) -> Array:
    """An orthonormal basis near the leading eigenvectors of XᵀX, by subspace iteration.

    This is Algorithm 4.4 of Halko, Martinsson and Tropp (2011, SIAM Review 53:217). X is never
    formed here, so it may be streamed in chunks, or be a batch of tensors on a GPU.

    Args:
        multiply_gram: Maps columns V to XᵀXV, or to any matrix with that span.
        start: The first columns, usually random.
        step_count: The number of multiplications.
        qr: The array library's reduced QR decomposition.
    """
    basis = start
    for _ in range(step_count):
        basis = qr(multiply_gram(basis))[0]
    return basis
