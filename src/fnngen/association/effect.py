"""The effect curve that every method of association estimates."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

TAIL_PROBABILITY = 0.025  # on each side of a confidence band


@dataclass(frozen=True)
class Effect:
    """The change in the curve per unit of a predictor, with a 95% pointwise band.

    `Scan.effect` returns one.

    Attributes:
        points: The times or positions.
        estimate: The change at each point, in the units of the data.
        lower: The band's lower limit.
        upper: The band's upper limit.
        details: Other parameters that the method estimated, by name.

    Examples:
        >>> from fnngen.association import Curves, associate
        >>> rng = np.random.default_rng(1)
        >>> dosages = rng.binomial(2, 0.4, 200)
        >>> values = np.outer(dosages, [1, 2, 3]) + rng.normal(size=(200, 3))
        >>> effect = associate(Curves(values, points=[60, 70, 80]), dosages).effect()
        >>> effect.estimate.round().tolist(), bool((effect.lower > 0).all())
        ([1.0, 2.0, 3.0], True)
        >>> effect.table().columns.tolist()
        ['time', 'effect', 'lower', 'upper']
    """

    points: np.ndarray
    estimate: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    details: dict[str, float] = field(default_factory=dict)

    @classmethod
    def from_variance(
        cls,
        points: np.ndarray,
        estimate: np.ndarray,
        variance: np.ndarray,
        df: ArrayLike,
        **details: float,
    ) -> Self:
        """Build the band from Student's t distribution with `df` degrees of freedom."""
        half_width = stdtrit(df, 1 - TAIL_PROBABILITY) * np.sqrt(variance)
        return cls(points, estimate, estimate - half_width, estimate + half_width, details)

    def table(self) -> pd.DataFrame:
        """Return a row for each point, with the columns `time`, `effect`, `lower` and `upper`."""
        return pd.DataFrame(
            {"time": self.points, "effect": self.estimate, "lower": self.lower, "upper": self.upper}
        )
