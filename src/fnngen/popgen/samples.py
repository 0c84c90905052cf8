"""Haplotype samples of many loci in three flat arrays, so that statistics are vectorised."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fnngen.errors import InputError

CHUNK_SIZE = 2**17  # in pairs of sites plus alleles


@dataclass(frozen=True)
class HaplotypeSamples:
    """A sample of equally many haplotypes for each locus, with the loci's sites concatenated."""

    alleles: np.ndarray  # sites × haplotypes, true for the mutant or ALT allele
    positions: np.ndarray  # of each site, increasing from 0 to 1 within a locus
    site_counts: np.ndarray  # of each locus: the statistic S

    @classmethod
    def from_sites(
        cls,
        alleles: ArrayLike,
        positions: ArrayLike,
        locus_indices: ArrayLike = 0,
        locus_count: int = 1,
    ) -> Self:
        """Build samples from sites × haplotypes in any order, dropping monomorphic sites.

        The sites form one locus, unless `locus_indices` assigns each to one of `locus_count`.
        """
        calls = np.asarray(alleles)
        unit_positions = np.asarray(positions, float)
        if calls.ndim != 2 or unit_positions.shape != calls.shape[:1]:
            raise InputError("`alleles` must be sites × haplotypes, with a position for each site.")
        if calls.dtype != bool and not np.isin(calls, (0, 1)).all():
            raise InputError("`alleles` must be 0 or 1, without missing values.")
        if not ((unit_positions >= 0) & (unit_positions <= 1)).all():
            raise InputError("`positions` must be fractions of the sequence, from 0 to 1.")
        loci = np.broadcast_to(locus_indices, unit_positions.shape)
        order = np.lexsort((unit_positions, loci))
        allele_counts = calls.sum(axis=1)[order]
        rows = order[(allele_counts > 0) & (allele_counts < calls.shape[1])]
        site_counts = np.bincount(loci[rows], minlength=locus_count)
        return cls(calls[rows].astype(bool, copy=False), unit_positions[rows], site_counts)

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([batch.alleles for batch in batches]),
            np.concatenate([batch.positions for batch in batches]),
            np.concatenate([batch.site_counts for batch in batches]),
        )

    def __len__(self) -> int:
        return len(self.site_counts)

    def __getitem__(self, loci: slice | np.ndarray | list[int]) -> Self:
        rows = concatenate_ranges(self.offsets[loci], self.site_counts[loci])
        return type(self)(self.alleles[rows], self.positions[rows], self.site_counts[loci])

    @property
    def haplotype_count(self) -> int:
        return self.alleles.shape[1]

    @cached_property
    def offsets(self) -> np.ndarray:
        """The index of each locus's first site."""
        return np.cumsum(self.site_counts) - self.site_counts

    @cached_property
    def locus_indices(self) -> np.ndarray:
        """The index of each site's locus."""
        return np.repeat(np.arange(len(self)), self.site_counts)

    @cached_property
    def site_ranks(self) -> np.ndarray:
        """The index of each site within its locus."""
        return np.arange(len(self.locus_indices)) - self.offsets[self.locus_indices]

    def take_haplotypes(self, columns: np.ndarray) -> Self:
        alleles = self.alleles[:, columns]
        return self.from_sites(alleles, self.positions, self.locus_indices, len(self))

    def iter_chunks(self) -> Iterator[Self]:
        """Yield consecutive loci whose pairs of sites fit in the CPU cache."""
        costs = self.site_counts * (self.site_counts // 2 + self.haplotype_count)
        chunk_indices = np.cumsum(costs) // CHUNK_SIZE
        for loci in np.split(np.arange(len(self)), np.flatnonzero(np.diff(chunk_indices)) + 1):
            yield self[loci]


def concatenate_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate `range(start, start + length)` for each start and length."""
    return np.arange(lengths.sum()) + np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
