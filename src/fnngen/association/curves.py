"""The matrix of curves that `associate` takes."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from fnngen.errors import InputError

# Visits are stored on a shared grid if they occupy at least this fraction of its cells.
MIN_GRID_OCCUPANCY = 0.5


class Curves:
    """One or more curves of each individual.

    Args:
        values: Curves × points, NaN where missing.
        points: The times or positions that all curves share (0, 1, … by default), or curves ×
            points if each curve has its own.
        individuals: Each curve's row index in the predictors. By default, curve i has row i.
        depths: Each curve's library size. Values are normalised to the mean depth.

    Attributes:
        values: The normalised values, with shared points in ascending order.
        points: Their times or positions.
        curve_counts: The number of curves of each individual.

    Examples:
        >>> from fnngen.association import Curves
        >>> Curves([[2, 4], [3, 9]], points=[10, 20], depths=[1, 3]).values.tolist()
        [[4.0, 8.0], [2.0, 6.0]]
    """

    def __init__(
        self,
        values: ArrayLike,
        points: ArrayLike | None = None,
        individuals: ArrayLike | None = None,
        depths: ArrayLike | None = None,
    ) -> None:
        matrix = np.asarray(values, dtype=float)
        if matrix.ndim != 2 or np.isinf(matrix).any():
            raise InputError("`values` must be a curves × points matrix of finite numbers or NaN.")
        grid = np.arange(matrix.shape[1]) if points is None else np.asarray(points)
        if grid.shape not in (matrix.shape, matrix.shape[1:]):
            raise InputError(
                f"`values` has the shape {matrix.shape}, but `points` has the shape {grid.shape}."
            )
        if not (np.isfinite(grid) | np.isnan(matrix)).all():
            raise InputError("`points` must be finite wherever `values` is not NaN.")
        if grid.ndim == 1:
            order = np.argsort(grid, kind="stable")
            order = order[~np.isnan(matrix).all(axis=0)[order]]
            grid = grid[order]
            matrix = matrix[:, order]
        self.raw_values = matrix
        self.points = grid
        self.distinct_points = np.unique(grid if self.is_on_grid else grid[~np.isnan(matrix)])
        if len(self.distinct_points) < 2:
            raise InputError("A curve needs values at two or more times or positions.")
        self.individuals = _validate_individuals(individuals, len(matrix))
        self.curve_counts = np.bincount(self.individuals)
        self.relative_depths = _normalise_depths(depths, len(matrix))
        self.values = matrix if depths is None else matrix / self.relative_depths[:, None]
        if not np.nanstd(self.values - np.nanmin(self.values, axis=0 if self.is_on_grid else None)):
            raise InputError("The curves do not differ, so there is nothing to test.")

    @classmethod
    def from_visits(
        cls,
        curve: ArrayLike,
        times: ArrayLike,
        values: ArrayLike,
        individuals: ArrayLike | None = None,
        depths: ArrayLike | None = None,
    ) -> Self:
        """Build curves from data in long format.

        Args:
            curve: Each observation's curve index, from 0.
            times: Each observation's time.
            values: Each observation's value.
            individuals: Each curve's row index in the predictors.
            depths: Each curve's library size.

        Examples:
            >>> from fnngen.association import Curves
            >>> Curves.from_visits([0, 0, 1], [60, 65, 60], [1.0, 2.0, 4.0]).values.tolist()
            [[1.0, 2.0], [4.0, nan]]
        """
        rows = np.asarray(curve)
        points, columns = np.unique(np.asarray(times), return_inverse=True)
        curve_count = rows.max() + 1
        column_count = len(points)
        is_sparse = len(rows) < MIN_GRID_OCCUPANCY * curve_count * column_count
        if is_sparse or np.bincount(rows * column_count + columns).max() > 1:
            order = np.argsort(rows, kind="stable")
            columns[order] = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
            column_count = int(columns.max()) + 1
            points = np.full((curve_count, column_count), np.nan)
            points[rows, columns] = times
        matrix = np.full((curve_count, column_count), np.nan)
        matrix[rows, columns] = values
        return cls(matrix, points, individuals, depths)

    def get_observations(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the curve index, the point and the value of each observation."""
        is_observed = ~np.isnan(self.values)
        points = np.broadcast_to(self.points, is_observed.shape)
        return is_observed.nonzero()[0], points[is_observed], self.values[is_observed]

    @property
    def is_on_grid(self) -> bool:
        return self.points.ndim == 1

    @cached_property
    def is_complete(self) -> bool:
        return self.is_on_grid and not np.isnan(self.raw_values).any()

    @cached_property
    def has_counts(self) -> bool:
        """Multiples of 0.5 are accepted, since reads are often averaged over the two strands."""
        values = self.raw_values
        return self.is_complete and bool((values >= 0).all() and not (values % 0.5).any())

    @cached_property
    def membership(self) -> sparse.csr_array:
        """Individuals × curves: multiplying by it sums over each individual's curves."""
        curve_count = len(self.individuals)
        return sparse.csr_array((np.ones(curve_count), (self.individuals, np.arange(curve_count))))

    @cached_property
    def individual_means(self) -> np.ndarray:
        """Individuals × points: each individual's mean curve, NaN where it has no value."""
        totals = self.membership @ np.nan_to_num(self.values)
        with np.errstate(invalid="ignore"):
            return totals / (self.membership @ ~np.isnan(self.raw_values))


def _validate_individuals(individuals: ArrayLike | None, curve_count: int) -> np.ndarray:
    rows = np.arange(curve_count) if individuals is None else np.asarray(individuals)
    is_index = rows.shape == (curve_count,) and rows.dtype.kind in "iu"
    if not is_index or rows.min() != 0 or rows.max() >= len(np.unique(rows)):
        raise InputError(
            "`individuals` must give each curve's row index in the predictors, and skip no row."
        )
    return rows.astype(int)


def _normalise_depths(depths: ArrayLike | None, curve_count: int) -> np.ndarray:
    array = np.ones(curve_count) if depths is None else np.asarray(depths, dtype=float)
    if array.shape != (curve_count,) or not (np.isfinite(array) & (array > 0)).all():
        raise InputError("`depths` must give every curve a finite depth above zero.")
    return array / array.mean()
