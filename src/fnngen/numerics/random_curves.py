"""Sufficient statistics of mixed models in which each individual has a random curve.

Individual i has yᵢ = Zᵢuᵢ + …, where Z holds a few functions at its own times. Every such model
sees the data only through products such as ZᵢᵀZᵢ and Zᵢᵀyᵢ.
"""

import numpy as np
from scipy.sparse import csr_array


def compute_individual_products(
    individuals: np.ndarray, individual_count: int, left: np.ndarray, *rights: np.ndarray
) -> list[np.ndarray]:
    """Sum leftᵀ·right over each individual's observations, for each of `rights`.

    Args:
        individuals: Each observation's individual, counted from 0.
        individual_count: The number of individuals, of whom some may have no observation.
        left: Observations × columns.
        *rights: Each is observations × columns of its own.

    Returns:
        For each of `rights`, individuals × columns of `left` × its columns.
    """
    indices = (individuals, np.arange(len(individuals)))
    shape = (individual_count, len(individuals))
    summations = [csr_array((column, indices), shape) for column in left.T]
    return [np.stack([summation @ right for summation in summations], axis=1) for right in rights]
