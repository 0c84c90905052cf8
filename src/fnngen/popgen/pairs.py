"""Linkage disequilibrium in every pair of sites of the same locus."""

from functools import cached_property

import numpy as np

from fnngen.popgen.samples import HaplotypeSamples, concatenate_ranges


class SitePairs:
    """Each array has an entry for each pair, and the pairs are sorted by their right site."""

    def __init__(self, samples: HaplotypeSamples) -> None:
        self.samples = samples
        self.left = concatenate_ranges(samples.offsets[samples.locus_indices], samples.site_ranks)
        self.right = np.repeat(np.arange(len(samples.site_ranks)), samples.site_ranks)
        self.locus_indices = samples.locus_indices[self.right]

        n = samples.haplotype_count
        allele_counts = samples.alleles.sum(axis=1)
        left_counts = allele_counts[self.left]
        right_counts = allele_counts[self.right]
        joint_counts = sum(
            np.bitwise_count(word[self.left] & word[self.right]).astype(int)
            for word in _pack_alleles(samples.alleles)
        )
        min_joint_counts = np.maximum(left_counts + right_counts - n, 0)
        max_joint_counts = np.minimum(left_counts, right_counts)
        self._left_frequencies = left_counts / n
        self._right_frequencies = right_counts / n
        self.d = (joint_counts * n - left_counts * right_counts) / n**2
        self.has_four_gametes = (min_joint_counts < joint_counts) & (
            joint_counts < max_joint_counts
        )

    @cached_property
    def r(self) -> np.ndarray:
        p = self._left_frequencies
        q = self._right_frequencies
        return self.d / np.sqrt(p * (1 - p) * q * (1 - q))

    @property
    def d_prime(self) -> np.ndarray:
        """D divided by the largest magnitude, for its sign, that the allele frequencies allow."""
        p = self._left_frequencies
        q = self._right_frequencies
        max_positive_d = np.minimum(p, q) - p * q
        return self.d / np.where(self.d > 0, max_positive_d, p * q - np.maximum(p + q - 1, 0))

    @property
    def is_adjacent(self) -> np.ndarray:
        return self.right - self.left == 1

    @property
    def is_in_perfect_ld(self) -> np.ndarray:
        return np.abs(self.r) > 1 - 1e-9

    def sum_by_locus(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.locus_indices, values, len(self.samples))

    def average_by_locus(self, values: np.ndarray) -> np.ndarray:
        """Return the mean of `values` in each locus, or 0 for a locus without pairs."""
        site_counts = self.samples.site_counts
        return self.sum_by_locus(values) / np.maximum(site_counts * (site_counts - 1) // 2, 1)


def _pack_alleles(alleles: np.ndarray) -> np.ndarray:
    """Pack sites × haplotypes into words × sites, with 64 haplotypes in the bits of a word."""
    padded = np.pad(alleles, ((0, 0), (0, -alleles.shape[1] % 64)))
    return np.ascontiguousarray(np.packbits(padded, axis=1)).view(np.uint64).T
