"""Principal components of a marker sample, without a samples × samples matrix."""

import numpy as np

from fnngen.genetics.markers import MarkerSample
from fnngen.numerics.low_rank import iterate_subspace
from fnngen.seeds import make_generator

COMPONENT_COUNT = 64
POWER_STEPS = 3


def compute_marker_loadings(markers: MarkerSample, mask: np.ndarray) -> np.ndarray:
    """Markers × components: an orthonormal basis near the leading principal axes.

    Only the markers under `mask` are used, and the others have zeros.
    """
    marker_count = mask.sum()
    loadings = np.zeros((len(mask), min(COMPONENT_COUNT, marker_count)), np.float32)

    def multiply_gram(basis: np.ndarray) -> np.ndarray:
        loadings[mask] = basis
        scores = compute_component_scores(markers, mask, loadings)
        return np.vstack([calls @ scores for _, calls in markers.iter_decoded_chunks(mask)])

    start = make_generator(0, "kinship").standard_normal((marker_count, loadings.shape[1]))
    loadings[mask] = iterate_subspace(multiply_gram, start, POWER_STEPS, np.linalg.qr)
    return loadings


def compute_component_scores(
    markers: MarkerSample, mask: np.ndarray, loadings: np.ndarray
) -> np.ndarray:
    """Samples × components: the contribution of the markers under `mask`."""
    scores = np.zeros((markers.sample_count, loadings.shape[1]), np.float32)
    for indices, calls in markers.iter_decoded_chunks(mask):
        scores += calls.T @ loadings[indices]
    return scores
