"""The marker sample of a `Dataset` that is read in batches."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from fnngen.data.dataset import Dataset
from fnngen.genetics.markers import MarkerSample, MarkerSampler

MAX_MARKER_COUNT = 2**15
MAX_STORED_CALLS = 2**30  # of one byte each


def sample_markers(batches: Iterable[Dataset], rows: np.ndarray) -> MarkerSample:
    """An even sample of the common variants, for the samples in `rows`."""
    sampler = MarkerSampler(len(rows), min(MAX_MARKER_COUNT, MAX_STORED_CALLS // len(rows)))
    for batch in batches:
        sampler.add_batch(batch.variants, partial(_read_dosages, batch, rows))
    return sampler.get_sample()


def _read_dosages(batch: Dataset, rows: np.ndarray, variants: np.ndarray) -> np.ndarray:
    genotypes = batch.take_variants(variants).diploid().genotypes
    return genotypes.T.take(rows, axis=1).astype(np.float32, copy=False)
