"""The summary statistics of Lee (2010): S, S4 to S10, and the padded encodings S1 to S3."""

from collections.abc import Sequence

import numpy as np

from fnngen.popgen.pairs import SitePairs
from fnngen.popgen.samples import HaplotypeSamples

STATISTICS = ("S", "S4", "S5", "S6", "S7", "S8", "S9", "S10")
ENCODINGS = ("S1", "S2", "S3")
MAX_ENCODED_SITES = 100  # later sites are dropped


def compute_statistics(samples: HaplotypeSamples, names: Sequence[str] = STATISTICS) -> np.ndarray:
    """Return samples × the statistics in `names`."""
    table = np.vstack([_compute_chunk_statistics(chunk) for chunk in samples.iter_chunks()])
    return table[:, [STATISTICS.index(name) for name in names]]


def _compute_chunk_statistics(samples: HaplotypeSamples) -> np.ndarray:
    pairs = SitePairs(samples)
    mean_d = pairs.average_by_locus(pairs.d)  # S6 and S7 are two formulas for D
    adjacent_pair_counts = np.maximum(samples.site_counts - 1, 1)
    return np.column_stack(
        [
            samples.site_counts,
            pairs.average_by_locus(pairs.r),
            pairs.average_by_locus(pairs.d_prime),
            mean_d,
            mean_d,
            pairs.average_by_locus(pairs.r**2),
            pairs.average_by_locus(pairs.has_four_gametes),
            pairs.sum_by_locus(pairs.has_four_gametes & pairs.is_adjacent) / adjacent_pair_counts,
        ]
    )


def encode_samples(samples: HaplotypeSamples, name: str) -> np.ndarray:
    """Return samples × inputs in the encoding `name`, zero-padded to `MAX_ENCODED_SITES`.

    S1 is the positions, and S2 the concatenated haplotypes. S3 is S2 written as the words "zero"
    and "one", which a network reads as a one-hot encoding.
    """
    values = samples.positions[:, None] if name == "S1" else samples.alleles
    padded = np.zeros((len(samples), values.shape[1], MAX_ENCODED_SITES), np.float32)
    included = samples.site_ranks < MAX_ENCODED_SITES
    padded[samples.locus_indices[included], :, samples.site_ranks[included]] = values[included]
    flattened = padded.reshape(len(samples), -1)
    return np.hstack([1 - flattened, flattened]) if name == "S3" else flattened
