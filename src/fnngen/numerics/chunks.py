"""Bounded pieces of arrays that are too large to process whole."""

from collections.abc import Iterator

import numpy as np

CHUNK_SIZE = 2**22  # values that are converted to floating point at a time


def iter_chunks(count: int, width: int, chunk_size: int = CHUNK_SIZE) -> Iterator[slice]:
    """Slices of `count` rows or columns, each of `width` values, with `chunk_size` in a slice."""
    step = max(1, chunk_size // width)
    return (slice(start, start + step) for start in range(0, count, step))


def subsample_evenly(rows: np.ndarray, max_count: int) -> np.ndarray:
    """At most `max_count` rows, evenly spaced."""
    if len(rows) <= max_count:
        return rows
    return rows[np.arange(max_count) * len(rows) // max_count]
