"""Operations on many small matrices, with the variants along the last axis."""

import numpy as np


def build_triangle_index(size: int) -> np.ndarray:
    """For each entry of a symmetric matrix, its index in the `np.triu_indices` order."""
    rows, columns = np.triu_indices(size)
    index = np.empty((size, size), int)
    index[rows, columns] = np.arange(len(rows))
    index[columns, rows] = np.arange(len(rows))
    return index


def compute_covariance_scaling(variance_factors: np.ndarray) -> np.ndarray:
    """The entrywise factors √(fᵢfⱼ) that multiply variance i by fᵢ and keep the correlations."""
    roots = np.sqrt(variance_factors)
    return roots[:, None] * roots


def transform_covariances(transforms: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """C V Cᵀ for each variant's transform C and covariance V."""
    products = np.einsum("fav,abv->fbv", transforms, covariances)
    return np.einsum("fbv,gbv->fgv", products, transforms)


def solve_systems(matrices: np.ndarray, right_sides: np.ndarray) -> np.ndarray:
    """Gauss–Jordan elimination without pivoting, for positive definite matrices.

    It is many times as fast as LAPACK on thousands of tiny matrices.
    """
    size, _, variant_count = matrices.shape
    shape = (size, right_sides.shape[1], variant_count)
    augmented = np.hstack([matrices, np.broadcast_to(right_sides, shape)])
    for k in range(size):
        pivot_row = augmented[k, k + 1 :] / augmented[k, k]
        augmented[:, k + 1 :] -= augmented[:, k, None] * pivot_row
        augmented[k, k + 1 :] = pivot_row
    return augmented[:, size:]
