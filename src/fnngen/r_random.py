"""The random numbers of R before version 3.6, from which the dissertation drew its replicates."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import ndtri


class RGenerator(np.random.Generator):
    """A NumPy generator that draws as R does after `set.seed(seed)`.

    The methods below are R's `runif`, `rnorm` and `sample`. Every other method, and any option
    that R lacks, is NumPy's own on the same stream, so that any trait function can use it.
    """

    def __init__(self, seed: int) -> None:
        bits = np.random.MT19937(0)
        bits.state = {
            "bit_generator": "MT19937",
            "state": {"key": _compute_initial_state(seed), "pos": 624},
        }
        super().__init__(bits)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        width = np.subtract(high, low)
        if size is None and width.ndim:
            size = width.shape
        return low + width * (self.bit_generator.random_raw(size) / 2**32)

    def standard_normal(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        if out is not None:
            return super().standard_normal(size, dtype, out)
        shape = () if size is None else np.atleast_1d(size)
        pairs = self.uniform(size=(*shape, 2))  # one uniform has too few digits for the tails
        return ndtri((np.floor(2**27 * pairs[..., 0]) + pairs[..., 1]) / 2**27).astype(dtype)

    def integers(
        self, low: Any, high: Any = None, size: Any = None, *rest: Any, **options: Any
    ) -> Any:
        if rest or options:
            return super().integers(low, high, size, *rest, **options)
        low, high = (0, low) if high is None else (low, high)
        return np.floor(self.uniform(low, high, size)).astype(int)

    def choice(
        self, a: Any, size: Any = None, replace: Any = True, *rest: Any, **options: Any
    ) -> Any:
        if replace or rest or options or not isinstance(size, int):
            return super().choice(a, size, replace, *rest, **options)
        population = np.arange(a) if np.ndim(a) == 0 else np.asarray(a)
        remaining = list(range(len(population)))
        drawn = []
        for fraction in self.uniform(size=size).tolist():
            index = int(fraction * len(remaining))
            drawn.append(remaining[index])
            remaining[index] = remaining[-1]
            remaining.pop()
        return population[drawn]


@lru_cache(maxsize=8)
def _compute_initial_state(seed: int) -> np.ndarray:
    """R scrambles a seed with a congruential generator, and keeps its last 624 values."""
    values = [seed := (69069 * seed + 1) % 2**32 for _ in range(675)]
    return np.array(values[-624:], np.uint32)
