"""An even sample of a genome's common variants, taken in one pass and in bounded memory."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from fnngen.genetics.imputation import impute_mean
from fnngen.numerics.chunks import iter_chunks

MIN_MINOR_FREQUENCY = 0.05
MIN_CALL_RATE = 0.8
MIN_STANDARD_DEVIATION = 0.1  # of the dosages
UNITS_PER_DEVIATION = 16  # the value of a stored int8 at one standard deviation
CHUNK_CALLS = 2**24
MIN_CHUNK_MARKERS = 64


class MarkerSample(NamedTuple):
    calls: np.ndarray  # markers × samples: standardised dosages, quantised to int8
    chroms: np.ndarray
    positions: np.ndarray

    @property
    def sample_count(self) -> int:
        return self.calls.shape[1]

    def decode_calls(self, indices: np.ndarray) -> np.ndarray:
        """Markers × samples in float32, each marker with the mean 0 and the variance 1."""
        return np.multiply(self.calls[indices], 1 / UNITS_PER_DEVIATION, dtype=np.float32)

    def iter_decoded_chunks(self, mask: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the indices and the decoded calls of the markers under `mask`, in chunks."""
        indices = np.flatnonzero(mask)
        chunk_size = max(MIN_CHUNK_MARKERS * self.sample_count, CHUNK_CALLS)
        for chunk in iter_chunks(len(indices), self.sample_count, chunk_size):
            yield indices[chunk], self.decode_calls(indices[chunk])


class MarkerSampler:
    """Stores the common variants whose index in the file is a multiple of a stride.

    The stride doubles whenever the sample holds `capacity` markers, which drops about half of them.
    """

    def __init__(self, sample_count: int, capacity: int) -> None:
        # The operating system allocates these pages only as they are written.
        self._calls = np.empty((capacity, sample_count), np.int8)
        self._chroms = np.empty(capacity, object)
        self._positions = np.empty(capacity, int)
        self._file_indices = np.empty(capacity, int)
        self._marker_count = 0
        self._variant_count = 0
        self._stride = 1

    def add_batch(
        self, variants: pd.DataFrame, read_dosages: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        """Take the file's next batch of variants.

        Args:
            variants: A row for each variant, with the columns `chrom` and `position`.
            read_dosages: Maps row indices of `variants` to their diploid dosages, as variants ×
                samples in float32 with NaN for a missing call. The result is overwritten.
        """
        candidates = np.arange(-self._variant_count % self._stride, len(variants), self._stride)
        is_common, calls = _quantise_common_variants(read_dosages(candidates))
        indices = candidates[is_common]
        locations = variants[["chrom", "position"]].iloc[indices].to_numpy(object)
        for index, row, (chrom, position) in zip(indices, calls, locations, strict=True):
            self._add_marker(self._variant_count + index, row, chrom, position)
        self._variant_count += len(variants)

    def get_sample(self) -> MarkerSample:
        count = self._marker_count
        return MarkerSample(self._calls[:count], self._chroms[:count], self._positions[:count])

    def _add_marker(self, file_index: int, calls: np.ndarray, chrom: str, position: int) -> None:
        while self._marker_count == len(self._calls) and file_index % self._stride == 0:
            self._double_stride()
        if file_index % self._stride == 0:
            self._calls[self._marker_count] = calls
            self._chroms[self._marker_count] = chrom
            self._positions[self._marker_count] = position
            self._file_indices[self._marker_count] = file_index
            self._marker_count += 1

    def _double_stride(self) -> None:
        self._stride *= 2
        retained = np.flatnonzero(self._file_indices % self._stride == 0)
        self._marker_count = len(retained)
        for destination, source in enumerate(retained):  # row by row, since a copy would be large
            self._calls[destination] = self._calls[source]
        for labels in (self._chroms, self._positions, self._file_indices):
            labels[: len(retained)] = labels[retained]


def _quantise_common_variants(dosages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A mask of the variants that pass the filters, and their `MarkerSample.calls`."""
    sample_count = dosages.shape[1]
    centred, means, call_counts = impute_mean(dosages, overwrite=True)
    centred -= means[:, None].astype(np.float32)
    deviations = np.sqrt(np.vecdot(centred, centred) / sample_count)
    is_common = np.abs(means - 1) <= 1 - 2 * MIN_MINOR_FREQUENCY
    is_common &= deviations > MIN_STANDARD_DEVIATION
    is_common &= call_counts >= MIN_CALL_RATE * sample_count
    scaled = centred[is_common]
    scaled *= UNITS_PER_DEVIATION / deviations[is_common, None]
    return is_common, np.rint(scaled, out=scaled).clip(-127, 127, out=scaled).astype(np.int8)
