"""Functions on a line or a surface, stored as tables of their values at a set of nodes."""

import numpy as np
from scipy.interpolate import LinearNDInterpolator, NearestNDInterpolator

from fnngen.data.dataset import Dataset, Visits
from fnngen.numerics.splines import scale_to_unit


def interpolate_at_times(nodes: np.ndarray, table: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return times × functions from `table`, functions × nodes.

    Interpolation is linear between the nodes. Beyond them it takes the nearest node's value.
    """
    distinct_nodes, first_indices = np.unique(nodes, axis=0, return_index=True)
    values = table.T[first_indices]
    if nodes.ndim == 1:
        fractional_index = np.interp(times, distinct_nodes, np.arange(len(distinct_nodes)))
        below = values[np.floor(fractional_index).astype(int)]
        above = values[np.ceil(fractional_index).astype(int)]
        return below + (fractional_index % 1)[:, None] * (above - below)
    bounds = nodes.min(axis=0), nodes.max(axis=0)
    unit_nodes = scale_to_unit(distinct_nodes, *bounds)
    unit_times = scale_to_unit(times, *bounds)
    nearest = NearestNDInterpolator(unit_nodes, values)(unit_times)
    if np.linalg.matrix_rank(unit_nodes - unit_nodes[0]) < 2:  # collinear: no triangulation
        return nearest
    linear = LinearNDInterpolator(unit_nodes, values)(unit_times)
    return np.where(np.isnan(linear), nearest, linear)


def interpolate_at_visits(nodes: np.ndarray, table: np.ndarray, visits: Visits) -> np.ndarray:
    """Return visits × functions. For changes, the values at the baseline times are subtracted."""
    values = interpolate_at_times(nodes, table, visits.times)
    if visits.baseline is None:
        return values
    return values - interpolate_at_times(nodes, table, visits.baseline)


def combine_functions(
    nodes: np.ndarray, table: np.ndarray, weights: np.ndarray, data: Dataset
) -> np.ndarray:
    """Return the sum of the functions under each row's `weights`, shaped as `data.phenotypes`."""
    if data.visits is None:
        return weights @ table
    values = interpolate_at_visits(nodes, table, data.visits)
    return np.einsum("ij,ij->i", values, weights)[:, None]
