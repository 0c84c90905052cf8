"""The estimator's input features, a larger set than the statistics of Lee (2010).

No feature depends on which allele is ancestral, on the order of the haplotypes or on the direction
of the sequence, so a VCF needs no outgroup.
"""

import numpy as np

from fnngen.popgen.pairs import SitePairs
from fnngen.popgen.samples import HaplotypeSamples

FREQUENCY_BIN_COUNT = 10
MIN_COMMON_FREQUENCY = 0.2  # pairs of sites with this MAF or more are most informative about ρ
DISTANCE_BIN_EDGES = np.array([0.1, 0.25, 0.5])
SEGMENT_COUNTS = (1, 2, 4)  # haplotypes are counted in the whole sequence, halves and quarters


def compute_features(samples: HaplotypeSamples) -> np.ndarray:
    """Return samples × features."""
    chunks = [_compute_chunk_features(chunk) for chunk in samples.iter_chunks()]
    return np.vstack(chunks, dtype=np.float32)


def _compute_chunk_features(samples: HaplotypeSamples) -> np.ndarray:
    allele_counts = samples.alleles.sum(axis=1)
    minor_counts = np.minimum(allele_counts, samples.haplotype_count - allele_counts)
    pairs = SitePairs(samples)
    return np.column_stack(
        [
            *_compute_spectrum_features(samples, minor_counts),
            *_compute_haplotype_features(samples),
            *_compute_ld_features(pairs, minor_counts),
            *_compute_recombination_features(pairs, minor_counts),
        ]
    )


def _compute_spectrum_features(
    samples: HaplotypeSamples, minor_counts: np.ndarray
) -> list[np.ndarray]:
    """Compute S, nucleotide diversity and the folded site frequency spectrum.

    The bins are geometric, since rare alleles are most informative about θ.
    """
    n = samples.haplotype_count
    edges = np.geomspace(1, n / 2 + 1, FREQUENCY_BIN_COUNT + 1)[1:-1]
    bins = np.searchsorted(np.unique(np.ceil(edges)), minor_counts, side="right")
    spectrum = _sum_by_bin(samples.locus_indices, bins, len(samples), FREQUENCY_BIN_COUNT)
    heterozygosity = 2 * minor_counts * (n - minor_counts) / (n * (n - 1))
    diversity = np.bincount(samples.locus_indices, heterozygosity, len(samples))
    return [
        np.sqrt(samples.site_counts),
        np.log1p(samples.site_counts),
        np.sqrt(diversity),
        np.sqrt(spectrum),
    ]


def _compute_haplotype_features(samples: HaplotypeSamples) -> list[np.ndarray]:
    """Compute the number of distinct haplotypes, the number that occur once, and their evenness."""
    # A haplotype's hash is the sum of a fixed random key for each of its mutations, so the hash of
    # any segment is a difference of two prefix sums.
    max_site_count = samples.site_counts.max()
    keys = np.random.default_rng(0).integers(2**64, size=max_site_count, dtype=np.uint64)
    prefix_sums = np.zeros((len(samples.site_ranks) + 1, samples.haplotype_count), np.uint64)
    np.cumsum(samples.alleles * keys[samples.site_ranks, None], axis=0, out=prefix_sums[1:])
    columns = []
    for segment_count in SEGMENT_COUNTS:
        segments = np.minimum((samples.positions * segment_count).astype(int), segment_count - 1)
        ends = np.cumsum(_sum_by_bin(samples.locus_indices, segments, len(samples), segment_count))
        hashes = np.sort(np.diff(prefix_sums[np.append(0, ends)], axis=0), axis=1)
        is_first = np.ones(hashes.shape, bool)
        is_first[:, 1:] = hashes[:, 1:] != hashes[:, :-1]
        copy_counts = np.diff(np.flatnonzero(is_first), append=is_first.size)
        locus_indices = np.flatnonzero(is_first) // (segment_count * samples.haplotype_count)
        for weights in (None, copy_counts == 1, copy_counts * np.log(copy_counts)):
            columns.append(np.bincount(locus_indices, weights, len(samples)) / segment_count)
    return columns


def _compute_ld_features(pairs: SitePairs, minor_counts: np.ndarray) -> list[np.ndarray]:
    """Compute four-gamete counts and r², binned by distance and by the rarer site's frequency."""
    samples = pairs.samples
    is_shared = minor_counts > 1
    is_common = is_shared & (minor_counts >= MIN_COMMON_FREQUENCY * samples.haplotype_count)
    frequency_bins = is_shared.astype(int) + is_common
    distances = samples.positions[pairs.right] - samples.positions[pairs.left]
    shape = (len(samples), 3, len(DISTANCE_BIN_EDGES) + 1)
    bins = np.minimum(frequency_bins[pairs.left], frequency_bins[pairs.right]) * shape[2]
    bins += sum(distances > edge for edge in DISTANCE_BIN_EDGES)
    pair_counts, four_gamete_counts, r2_sums, perfect_ld_counts = (
        _sum_by_bin(pairs.locus_indices, bins, shape[0], shape[1] * shape[2], weights).reshape(
            shape
        )
        for weights in (None, pairs.has_four_gametes, pairs.r**2, pairs.is_in_perfect_ld)
    )
    # A singleton never shows four gametes. Adding 1 shrinks the means of bins with few pairs.
    blocks = [
        np.log1p(pair_counts[:, 1:]),
        (four_gamete_counts / (pair_counts + 1))[:, 1:],
        r2_sums / (pair_counts + 1),
        np.log1p(four_gamete_counts.sum(axis=1)),
        np.log1p(perfect_ld_counts),
    ]
    return [block.reshape(len(samples), -1) for block in blocks]


def _compute_recombination_features(pairs: SitePairs, minor_counts: np.ndarray) -> list[np.ndarray]:
    """Compute Hudson and Kaplan's (1985) minimum number of recombinations, and related counts."""
    samples = pairs.samples
    left = pairs.left[pairs.has_four_gametes]
    right = pairs.right[pairs.has_four_gametes]
    previous_incompatible_site = np.full(len(minor_counts), -1)
    np.maximum.at(previous_incompatible_site, right, left)
    min_recombinations = np.zeros(len(samples))
    last_breakpoint = np.zeros(len(samples), int)
    for rank in range(1, samples.site_counts.max()):
        loci = np.flatnonzero(samples.site_counts > rank)
        sites = samples.offsets[loci] + rank
        is_breakpoint = previous_incompatible_site[sites] >= last_breakpoint[loci]
        min_recombinations[loci] += is_breakpoint
        last_breakpoint[loci[is_breakpoint]] = sites[is_breakpoint]

    is_incompatible = np.zeros(len(minor_counts), bool)
    is_incompatible[left] = True
    is_incompatible[right] = True
    # A site is novel if it partitions the haplotypes as no earlier site does.
    is_novel = np.ones(len(minor_counts), bool)
    is_novel[pairs.right[pairs.is_in_perfect_ld]] = False
    masks = (is_incompatible, is_incompatible & is_novel, is_novel, is_novel & (minor_counts > 1))
    counts = [np.bincount(samples.locus_indices, mask, len(samples)) for mask in masks]
    return [
        min_recombinations,
        min_recombinations > 0,
        *np.sqrt(counts),
        np.sqrt(pairs.sum_by_locus(pairs.d**2)),
    ]


def _sum_by_bin(
    locus_indices: np.ndarray,
    bins: np.ndarray,
    locus_count: int,
    bin_count: int,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Return counts, or sums of `weights`, as loci × bins."""
    sums = np.bincount(locus_indices * bin_count + bins, weights, locus_count * bin_count)
    return sums.reshape(locus_count, bin_count)
