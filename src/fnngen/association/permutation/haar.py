"""The Haar transform of a curve of any length."""

from functools import lru_cache

import numpy as np
from scipy import sparse


@lru_cache(maxsize=2)
def build_haar_transform(length: int) -> tuple[sparse.csr_array, np.ndarray]:
    """Return the orthonormal matrix, coefficients × points, and each coefficient's scale.

    Scale 0 is the total. Each later scale halves the blocks of the previous one, and contrasts the
    right half with the left. The halves of an odd block differ by one point, so the curve is
    neither padded nor truncated.
    """
    points = np.arange(length)
    edges = np.array([0, length])
    matrices = [sparse.csr_array(np.full((1, length), length**-0.5))]
    while len(edges) <= length:
        sizes = np.diff(edges)
        left_sizes = sizes // 2
        right_sizes = sizes - left_sizes
        midpoints = edges[:-1] + left_sizes
        blocks = np.repeat(np.arange(len(sizes)), sizes)
        contrasts = np.where(points < midpoints[blocks], -right_sizes[blocks], left_sizes[blocks])
        norms = np.sqrt(np.maximum(1.0 * left_sizes * right_sizes * sizes, 1))
        matrix = sparse.csr_array((contrasts / norms[blocks], (blocks, points)))
        matrices.append(matrix[left_sizes > 0])
        edges = np.union1d(edges, midpoints)
    row_counts = [matrix.shape[0] for matrix in matrices]
    return sparse.vstack(matrices, format="csr"), np.repeat(np.arange(len(matrices)), row_counts)
