"""Repeated rows of large matrices, so that work is done once for each distinct row."""

from typing import NamedTuple

import numpy as np


class DistinctRows(NamedTuple):
    """The distinct rows of a matrix, which equals `matrix[first_indices][labels]`."""

    first_indices: np.ndarray  # for each distinct row, where it first occurs
    labels: np.ndarray  # for each row, its distinct row
    counts: np.ndarray  # for each distinct row, how often it occurs


def find_distinct_rows(*matrices: np.ndarray) -> DistinctRows:
    """Find the distinct rows of matrices that stand side by side, and that hold no NaN.

    Rows that differ have different random projections, and numbers sort faster than rows. `einsum`
    needs no floating-point copy of the whole matrix.
    """
    rng = np.random.default_rng(0)
    keys = sum(
        np.einsum("ij,j->i", matrix, rng.standard_normal(matrix.shape[1])) for matrix in matrices
    )
    # `return_index` would select a stable sort, which takes twice as long.
    _, labels, counts = np.unique(keys, return_inverse=True, return_counts=True)
    first_indices = np.full(len(counts), len(labels))
    np.minimum.at(first_indices, labels, np.arange(len(labels)))
    return DistinctRows(first_indices, labels, counts)
