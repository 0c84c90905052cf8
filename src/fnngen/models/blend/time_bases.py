"""Orthonormal bases of smooth functions on a line or a surface, in order of roughness."""

from functools import reduce

import numpy as np

from fnngen.models.blend.interpolation import interpolate_at_times
from fnngen.numerics.chunks import subsample_evenly
from fnngen.numerics.demmler_reinsch import balance_penalty, compute_smooth_modes
from fnngen.numerics.splines import DEGREE, Basis, Splines, scale_to_unit

HISTOGRAM_BINS = 64
MAX_TIMES = 20_000  # the subsample over which a basis for visits is orthonormal
MIN_MODE_FRACTION = 1e-7  # below this, the times do not determine a mode
# For each axis, keyed by the number of axes.
VISIT_INTERVAL_COUNTS = {1: 24, 2: 7}
NODES_PER_INTERVAL = {1: 8, 2: 3}
MAX_GRID_SPLINES = {1: 60, 2: 16}


def build_visit_basis(times: np.ndarray, max_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return nodes, and functions × nodes that are orthonormal over `times`, the constant first.

    The nodes derive from a histogram over a rounded range, so that none reveals a visit's time.
    """
    coordinates = times.reshape(len(times), -1).T
    axis_count = len(coordinates)
    interval_count = VISIT_INTERVAL_COUNTS[axis_count]
    axis_breaks = [_compute_breaks(values, interval_count) for values in coordinates]
    node_count = interval_count * NODES_PER_INTERVAL[axis_count] + 1
    fractional_indices = np.linspace(0, interval_count, node_count)
    axis_nodes = [
        np.interp(fractional_indices, np.arange(len(breaks)), breaks) for breaks in axis_breaks
    ]
    grid = np.stack(np.meshgrid(*axis_nodes), axis=-1).reshape(-1, axis_count)
    splines = [Splines(scale_to_unit(breaks, breaks[0], breaks[-1])) for breaks in axis_breaks]
    table = Basis(*splines)(scale_to_unit(grid, grid[0], grid[-1])).T
    nodes = grid if axis_count > 1 else grid[:, 0]
    design = interpolate_at_times(nodes, table, subsample_evenly(times, MAX_TIMES))
    coefficients = _compute_mode_coefficients(design, axis_count)[:, :max_size]
    return nodes, coefficients.T @ table * np.sqrt(len(design))


def build_grid_basis(points: np.ndarray) -> np.ndarray:
    """Return functions × points, as orthonormal rows from the constant to the roughest spline."""
    coordinates = points.reshape(len(points), -1).T
    axis_count = len(coordinates)
    points_per_axis = len(points) ** (1 / axis_count)
    size = int(np.clip(points_per_axis + 2, DEGREE + 1, MAX_GRID_SPLINES[axis_count]))
    axis_ranks = [np.unique(values, return_inverse=True)[1] for values in coordinates]
    unit_ranks = np.column_stack([scale_to_unit(ranks, 0, ranks.max()) for ranks in axis_ranks])
    design = Basis(*[Splines.from_size(size)] * axis_count)(unit_ranks)
    return (design @ _compute_mode_coefficients(design, axis_count)).T


def _compute_mode_coefficients(design: np.ndarray, axis_count: int) -> np.ndarray:
    """Return splines × modes: the Demmler–Reinsch basis of `design` under a difference penalty."""
    size = round(design.shape[1] ** (1 / axis_count))
    identity = np.eye(size)
    first_differences = np.diff(identity, 1, axis=0)
    second_differences = np.diff(identity, 2, axis=0)
    axis_penalty = (
        second_differences.T @ second_differences
        + first_differences.T @ first_differences / size**2
    )
    penalty = sum(
        reduce(np.kron, [axis_penalty if k == axis else identity for k in range(axis_count)])
        for axis in range(axis_count)
    )
    gram = design.T @ design
    modes = compute_smooth_modes(gram, balance_penalty(gram, penalty))
    return modes.drop_null_modes(MIN_MODE_FRACTION).orthonormal_vectors


def _compute_breaks(times: np.ndarray, interval_count: int) -> np.ndarray:
    """Return breaks that are denser where `times` are, over their range rounded outwards."""
    step = 10 ** np.floor(np.log10(np.ptp(times) or 1)) / 10
    low = step * np.floor(times.min() / step - 0.01)
    high = step * np.ceil(times.max() / step + 0.01)
    counts, edges = np.histogram(times, HISTOGRAM_BINS, (low, high))
    cumulative = np.cumsum([0, *(counts + counts.mean() / 2)])
    return np.interp(np.linspace(0, cumulative[-1], interval_count + 1), cumulative, edges)
