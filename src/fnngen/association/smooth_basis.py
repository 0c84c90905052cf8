"""Splines rotated so that the roughness penalty is diagonal (the Demmler–Reinsch basis)."""

import numpy as np

from fnngen.errors import InputError
from fnngen.numerics.demmler_reinsch import SmoothModes, balance_penalty, compute_smooth_modes
from fnngen.numerics.splines import DEGREE, Splines, scale_to_unit

MAX_FUNCTIONS = 200


class SmoothBasis:
    """Functions that are orthonormal over `points`: a constant, a line, then by roughness.

    Attributes:
        roughness: ∫f″² of each function, relative to that of the first nonlinear one.
    """

    def __init__(self, points: np.ndarray, size: int) -> None:
        if not isinstance(size, int) or not 2 <= size <= MAX_FUNCTIONS:
            raise InputError(f"`functions` must be an integer from 2 to {MAX_FUNCTIONS}.")
        self._range = (points.min(), points.max())
        unit_points = scale_to_unit(points, *self._range)
        self._mean = unit_points.mean()
        self._sd = unit_points.std()
        self._splines = Splines.from_quantiles(unit_points, max(size, DEGREE + 1))
        values = self._splines(unit_points)
        gram = values.T @ values / len(points)
        modes = compute_smooth_modes(gram, balance_penalty(gram, self._splines.compute_gram(2)))
        nonlinear = slice(2, min(size, len(points)))  # there may be more splines than points
        modes = SmoothModes(modes.fractions[nonlinear], modes.vectors[:, nonlinear])
        modes = modes.drop_null_modes(1e-12)
        self._rotation = modes.orthonormal_vectors
        roughness = np.maximum(modes.roughness, 1e-14)
        self.roughness = np.concatenate([[0, 0], roughness / roughness[:1]])

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Evaluate the functions, which form the last axis of the result."""
        unit_points = scale_to_unit(points, *self._range)
        linear = np.stack([np.ones_like(unit_points), (unit_points - self._mean) / self._sd], -1)
        return np.concatenate([linear, self._splines(unit_points) @ self._rotation], axis=-1)
