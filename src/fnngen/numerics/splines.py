"""Cubic B-spline bases on [0, 1] and the penalties that belong to them."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import BSpline

DEGREE = 3
# Roughness grows as the gap between breaks to the power −3, until rounding swamps all else.
MIN_GAP = 1e-5
# Four Gauss points an interval integrate a product of two cubics exactly.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(DEGREE + 1)


def compute_midpoints(count: int) -> np.ndarray:
    """The midpoints of `count` equal parts of [0, 1]."""
    return (np.arange(count) + 0.5) / count


def scale_to_unit(x: np.ndarray, low: ArrayLike, high: ArrayLike) -> np.ndarray:
    """Map [low, high] to [0, 1]; a range of no width maps to 0."""
    width = np.asarray(high, dtype=float) - np.asarray(low, dtype=float)
    return (x - np.asarray(low, dtype=float)) / np.where(width > 0, width, 1)


@dataclass(frozen=True, eq=False)
class Splines:
    """The cubic B-splines with the given breaks, which run from 0 to 1."""

    breaks: np.ndarray

    @classmethod
    def from_size(cls, size: int) -> Self:
        """`size` functions on evenly spaced breaks."""
        return cls(np.linspace(0, 1, size - DEGREE + 1))

    @classmethod
    def from_quantiles(cls, points: np.ndarray, size: int, gap: float = MIN_GAP) -> Self:
        """At most `size` functions, with about as many distinct points between any two breaks.

        A break within `gap` of the one before it, or of the end, is left out.
        """
        distinct = np.unique(points)
        count = min(size - DEGREE, len(distinct))
        # Rounding keeps a whole rank from being pushed up by an error in its last digit.
        ranks = np.ceil(np.linspace(1, len(distinct), count).round(9)).astype(int)
        chosen = distinct[ranks - 1]
        breaks = [0.0]
        for midpoint in (chosen[1:] + chosen[:-1]) / 2:
            if breaks[-1] + gap <= midpoint <= 1 - gap:
                breaks.append(midpoint)
        return cls(np.array([*breaks, 1.0]))

    @property
    def size(self) -> int:
        return len(self.breaks) + DEGREE - 1

    def __call__(self, x: np.ndarray, derivative: int = 0) -> np.ndarray:
        """Values, points × functions."""
        return self._spline(x, derivative)

    @cached_property
    def mass(self) -> np.ndarray:
        """∫BBᵀ."""
        return self.compute_gram()

    @cached_property
    def roughness(self) -> np.ndarray:
        """∫B″B″ᵀ."""
        return self.compute_gram(2)

    def compute_gram(self, derivative: int = 0) -> np.ndarray:
        half = np.diff(self.breaks)[:, None] / 2
        values = self((self.breaks[:-1, None] + half * (1 + _NODES)).ravel(), derivative)
        return values.T @ (values * (half * _WEIGHTS).reshape(-1, 1))

    @cached_property
    def _spline(self) -> BSpline:
        knots = np.concatenate([[0] * DEGREE, self.breaks, [1] * DEGREE])
        return BSpline.construct_fast(knots, np.eye(self.size), DEGREE)


class Basis:
    """The FNN's basis on a line or a surface: K splines, each times √c.

    The scale `norm` has c = K / trace(∫BBᵀ), for a mean square norm of one; `size` has c = K.
    On a surface it is the tensor product, with the first axis's index running fastest.
    """

    def __init__(self, *axes: Splines, scale: str = "norm") -> None:
        self.axes = axes
        self.size = int(np.prod([axis.size for axis in axes]))
        grams = [axis.mass for axis in axes]
        self._scales = [len(gram) / (np.trace(gram) if scale == "norm" else 1) for gram in grams]
        self._masses = [c * gram for c, gram in zip(self._scales, grams, strict=True)]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Values, points × functions, at `x` (points, or points × axes)."""
        coordinates = x.reshape(len(x), -1).T
        values = [
            np.sqrt(scale) * axis(coordinate)
            for scale, axis, coordinate in zip(self._scales, self.axes, coordinates, strict=True)
        ]
        return reduce(lambda a, b: (b[:, :, None] * a[:, None, :]).reshape(len(x), -1), values)

    @cached_property
    def mass(self) -> np.ndarray:
        """P₀: a function with coefficients w has the squared norm wᵀP₀w."""
        return reduce(np.kron, self._masses[::-1])

    @cached_property
    def roughness(self) -> np.ndarray:
        """P₂: the squared second derivative along each axis, in the published program's units."""
        total = np.zeros((self.size, self.size))
        for index, axis in enumerate(self.axes):
            factors = list(self._masses)
            factors[index] = self._scales[index] * axis.roughness / (1e5 * axis.size)
            total += reduce(np.kron, factors[::-1])
        return total
