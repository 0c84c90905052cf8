"""The ploidy of imputed dosages, which a dosage itself does not state.

Imputation programs write a haploid dosage from 0 to 1 or from 0 to 2, beside a genotype that may be
called, missing or absent. Arrays here are variants × samples, on one chromosome.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, pdtr

from fnngen.genetics.ploidy import DOSAGE_TOLERANCE

MAX_HAPLOID_DOSAGE = 1 + DOSAGE_TOLERANCE
THINNING_WINDOW = 100_000  # bases; one variant in each counts as independent of the others
MIN_EXCESS_RATIO = 1.5  # of the observed to the expected samples; inbreeding explains less
MAX_P_VALUE = 1e-4
MAX_EXPECTED_ERRORS = 1e-3  # the diploid samples that an inference may take for haploid
MAX_PAR_FRACTION = 0.15  # of the variants, and so of a diploid sample's homozygotes
MEAN_RATIO_RANGE = (0.35, 0.65)  # of the haploid to the diploid samples' mean dosage


class CallPloidy(IntEnum):
    """What the fields beside a dosage show."""

    UNKNOWN = 0  # no genotype, or `./.`
    HAPLOID = 1
    DIPLOID = 2
    MISSING_SINGLE = 3  # `.`, which some programs write for a missing diploid call too


class ChromosomePloidy:
    """Accumulates what the blocks of one chromosome show about its samples and its scale."""

    def __init__(self, sample_count: int) -> None:
        self.has_haploid_call = np.zeros(sample_count, bool)
        self.has_diploid_call = np.zeros(sample_count, bool)
        self.has_diploid_scale = False

    @property
    def has_calls(self) -> bool:
        return bool(self.has_haploid_call.any() or self.has_diploid_call.any())

    def find_single_alleles(self, ploidies: np.ndarray, is_sex_chromosome: bool) -> np.ndarray:
        """Return a mask of the haploid calls, including those whose `CallPloidy` is not stated.

        These take the ploidy of their sample's other calls, except at a variant where a sample that
        is haploid elsewhere is diploid, as in a pseudoautosomal region.
        """
        is_haploid = ploidies == CallPloidy.HAPLOID
        is_diploid = ploidies == CallPloidy.DIPLOID
        is_missing_single = ploidies == CallPloidy.MISSING_SINGLE
        self.has_haploid_call |= is_haploid.any(axis=0)
        self.has_diploid_call |= is_diploid.any(axis=0)
        is_pseudoautosomal = (is_diploid & self.has_haploid_call).any(axis=1, keepdims=True)
        is_inferred = ~is_diploid & self.has_haploid_call
        if is_sex_chromosome or self.has_haploid_call.any():
            is_inferred |= is_missing_single & ~self.has_diploid_call
        return is_haploid | (is_inferred & ~is_pseudoautosomal)

    def find_haploid_dosages(
        self, dosages: np.ndarray, single_allele: np.ndarray, allele_counts: np.ndarray
    ) -> np.ndarray:
        """Return a mask of the dosages under `single_allele` that run from 0 to 1.

        One such dosage above 1 shows that the chromosome is on the diploid scale. A variant is
        exempt if a haploid call of ALT in `allele_counts` has a dosage of at most 1.
        """
        exceeds_one = (single_allele & (dosages > MAX_HAPLOID_DOSAGE)).any(axis=1, keepdims=True)
        self.has_diploid_scale |= bool(exceeds_one.any())
        if not self.has_diploid_scale:
            return single_allele
        shows_haploid_scale = single_allele & (allele_counts == 1) & (dosages <= 1)
        return single_allele & ~exceeds_one & shows_haploid_scale.any(axis=1, keepdims=True)


class HaploidEvidence(NamedTuple):
    """More samples than chance explains have no dosage above 1 in an interval of variants."""

    variants: np.ndarray  # a mask
    samples: np.ndarray  # a mask
    is_decisive: bool  # whether all of those samples, and only they, must be haploid


def find_haploid_evidence(dosages: np.ndarray, positions: np.ndarray) -> HaploidEvidence | None:
    """Test the dosages of X or Z, which have no genotypes, for samples on the scale 0 to 1.

    A diploid sample's number of homozygotes of ALT is taken to be Poisson. A haploid sample has
    none, except in the pseudoautosomal regions at the ends of the chromosome.
    """
    homozygosities = _estimate_homozygosities(dosages)
    order = np.argsort(-homozygosities)
    thinned = order[np.unique(positions[order] // THINNING_WINDOW, return_index=True)[1]]
    exceeds_one = dosages > MAX_HAPLOID_DOSAGE
    counts = (dosages[thinned] > 1.5).sum(axis=0)
    max_count = int(MAX_PAR_FRACTION * np.quantile(counts, 0.95))
    lower, upper = np.quantile(positions, (MAX_PAR_FRACTION, 1 - MAX_PAR_FRACTION))
    is_central = (lower <= positions) & (positions <= upper)
    samples = (counts <= max_count) & ~exceeds_one[is_central].any(axis=0)
    expected_counts = homozygosities[thinned] @ ~np.isnan(dosages[thinned])
    probabilities = pdtr(max_count, expected_counts)
    p_value = bdtrc(samples.sum() - 1, len(samples), probabilities.mean())
    if samples.sum() <= MIN_EXCESS_RATIO * probabilities.sum() or p_value >= MAX_P_VALUE:
        return None
    diploid_positions = np.sort(positions[exceeds_one[:, samples].any(axis=1)])
    intervals = np.searchsorted(diploid_positions, positions)
    variants = (intervals == np.bincount(intervals).argmax()) & ~np.isin(
        positions, diploid_positions
    )
    sums = np.nansum(dosages[variants], axis=0)
    # In a backcross, no diploid sample has a dosage above 1 either. An F1 has a diploid's mean.
    is_decisive = (
        not samples.all()
        and pdtr(counts[samples].max(), expected_counts[samples]).sum() < MAX_EXPECTED_ERRORS
        and MEAN_RATIO_RANGE[0] < sums[samples].mean() / sums[~samples].mean() < MEAN_RATIO_RANGE[1]
    )
    return HaploidEvidence(variants, samples, bool(is_decisive))


def _estimate_homozygosities(dosages: np.ndarray) -> np.ndarray:
    """Return each variant's probability of a dosage above 1, under Hardy–Weinberg proportions.

    Uncertain dosages shrink towards their mean, so it is scaled by the fraction of the dosages
    that are nearly integers.
    """
    call_counts = (~np.isnan(dosages)).sum(axis=1).clip(1)
    frequencies = np.nansum(dosages, axis=1) / call_counts / 2
    certainties = (np.abs(dosages - np.rint(dosages)) < DOSAGE_TOLERANCE).sum(axis=1) / call_counts
    return frequencies**2 * certainties
