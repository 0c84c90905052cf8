"""Detection of close relatives, in a kinship matrix or among too many samples for one.

The thresholds are empirical tuning constants.
"""

import numpy as np
from scipy import sparse

from fnngen.genetics.markers import UNITS_PER_DEVIATION, MarkerSample
from fnngen.numerics.chunks import iter_chunks
from fnngen.numerics.low_rank import decompose_gram

NORMAL_MEDIAN_DEVIATION = 0.6745  # the median of |z| for a standard normal z
# A pair is close if its entry of a matrix exceeds MATRIX_DEVIATIONS robust standard deviations of
# the entries. That threshold is kept between the two bounds below.
MATRIX_DEVIATIONS = 3
MIN_THRESHOLD = 0.05
MAX_THRESHOLD = 0.4  # under the 0.5 of siblings
DEVIATION_ROW_COUNT = 200  # at most this many rows estimate the standard deviation
# A component is population structure if its variance exceeds this multiple of the lower quartile.
STRUCTURE_VARIANCE_RATIO = 2.5
SCREEN_MARKER_COUNT = 512
SCREEN_DEVIATIONS = 4
MIN_CORRELATION = 0.1  # of relatives' genotypes: siblings have 0.5, and first cousins 0.125
TILE_SIZE = 2048  # samples or pairs at a time
MARKER_CHUNK_SIZE = 256


def select_close_relatives(kinship: np.ndarray) -> sparse.csr_array:
    """The entries of a dense kinship that stand out from its noise. Its mean diagonal must be 1."""
    deviation = _estimate_deviation(kinship[:: 1 + len(kinship) // DEVIATION_ROW_COUNT])
    threshold = np.clip(MATRIX_DEVIATIONS * deviation, MIN_THRESHOLD, MAX_THRESHOLD)
    return sparse.csr_array(kinship * (kinship > threshold))


def find_close_relatives(
    markers: MarkerSample, mask: np.ndarray, loadings: np.ndarray, scores: np.ndarray
) -> sparse.csr_array:
    """The genotype correlations of close relatives, adjusted for population structure.

    All pairs are screened on a few markers, and the candidates are then measured on all.

    Args:
        markers: The marker sample.
        mask: The markers to use.
        loadings: Markers × principal components.
        scores: Samples × principal components.

    Returns:
        A symmetric matrix of samples × samples, with a unit diagonal.
    """
    variances, rotation = decompose_gram(scores.T @ scores)
    structure = rotation[:, variances > STRUCTURE_VARIANCE_RATIO * variances[len(variances) // 4]]
    structure_scores = scores @ structure
    indices = np.flatnonzero(mask)
    first, second = _screen_pairs(markers, indices, loadings @ structure, structure_scores)

    products = _compute_pair_products(markers, indices, first, second)
    for component in structure_scores.T:
        products -= component[first] * component[second]
    squared_norms = np.ones(markers.sample_count)
    squared_norms[first[first == second]] = products[first == second].clip(1e-6)
    correlations = products / np.sqrt(squared_norms[first] * squared_norms[second])

    is_close = (first < second) & (correlations > MIN_CORRELATION)
    shape = (markers.sample_count, markers.sample_count)
    upper = sparse.csr_array((correlations[is_close], (first[is_close], second[is_close])), shape)
    return upper + upper.T + sparse.eye_array(markers.sample_count)


def _screen_pairs(
    markers: MarkerSample, indices: np.ndarray, loadings: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The sample indices i ≤ j of the pairs correlated on `SCREEN_MARKER_COUNT` markers."""
    ranks = np.linspace(0, len(indices) - 1, min(SCREEN_MARKER_COUNT, len(indices)))
    screen_indices = indices[ranks.astype(int)]
    residuals = markers.decode_calls(screen_indices).T
    tiles = list(iter_chunks(len(residuals), 1, TILE_SIZE))
    for tile in tiles:
        residuals[tile] -= scores[tile] @ loadings[screen_indices].T
        residuals[tile] /= np.linalg.norm(residuals[tile], axis=1, keepdims=True).clip(1e-6)
    subsample = residuals[:: max(1, len(residuals) // TILE_SIZE)]
    threshold = min(SCREEN_DEVIATIONS * _estimate_deviation(subsample @ subsample.T), MAX_THRESHOLD)

    pairs = []
    for tile_index, row_tile in enumerate(tiles):
        for column_tile in tiles[tile_index:]:
            correlations = residuals[row_tile] @ residuals[column_tile].T
            flat_indices = np.flatnonzero(correlations > threshold)
            rows, columns = np.divmod(flat_indices, correlations.shape[1])
            pairs.append(np.stack([row_tile.start + rows, column_tile.start + columns]))
    del residuals, subsample
    first, second = np.hstack(pairs)
    return first[first <= second], second[first <= second]


def _compute_pair_products(
    markers: MarkerSample, indices: np.ndarray, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """The inner product of the standardised calls of each pair of samples."""
    products = np.zeros(len(first))
    for marker_chunk in iter_chunks(len(indices), 1, MARKER_CHUNK_SIZE):
        calls = np.ascontiguousarray(markers.calls[indices[marker_chunk]].T)
        for pairs in iter_chunks(len(first), 1, TILE_SIZE):
            products[pairs] += np.vecdot(calls[first[pairs]], calls[second[pairs]], dtype="f4")
    return products / UNITS_PER_DEVIATION**2


def _estimate_deviation(values: np.ndarray) -> float:
    """A robust standard deviation of values that are centred on 0."""
    return np.median(np.abs(values)) / NORMAL_MEDIAN_DEVIATION
