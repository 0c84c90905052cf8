"""The calls of a bed, four to a byte."""

from functools import cache

import numpy as np

from fnngen.numerics.chunks import iter_chunks

CHUNK_PAIRS = 2**15  # byte pairs at a time, since `take` first widens each index to eight bytes

type Index = slice | np.ndarray


class PackedCalls:
    """Samples × variants of dosages, which are decoded only when they are indexed.

    A scan that indexes a few variants at a time thus keeps their dosages in the CPU cache.
    """

    def __init__(self, rows: np.ndarray, sample_count: int) -> None:
        self.rows = rows
        self.shape = (sample_count, len(rows))
        self.size = sample_count * len(rows)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Index | tuple[Index, Index]) -> np.ndarray:
        samples, variants = index if isinstance(index, tuple) else (index, slice(None))
        rows = self.rows[variants]
        padded_bytes = rows.ravel() if rows.size % 2 == 0 else np.append(rows, np.uint8(0))
        pairs = padded_bytes.view("<u2")
        decoded = np.empty((len(pairs), 8), np.float32)
        for chunk in iter_chunks(len(pairs), 1, CHUNK_PAIRS):
            _build_lookup_table().take(pairs[chunk], 0, decoded[chunk], "clip")
        dosages = decoded.ravel()[: 4 * rows.size].reshape(len(rows), 4 * rows.shape[1])
        return dosages[:, : len(self)].T[samples]


@cache
def _build_lookup_table() -> np.ndarray:
    """Return the eight dosages of each pair of bytes."""
    codes = np.arange(2**16)[:, None] >> np.arange(0, 16, 2) & 3
    return np.array([2, np.nan, 1, 0], np.float32)[codes]
