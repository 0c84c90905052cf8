"""Dosages from genotype probabilities, as in a VCF's GP or a BGEN 1.1 file."""

from functools import cache
from itertools import combinations_with_replacement

import numpy as np


def compute_expected_dosages(
    probabilities: np.ndarray, alt_count: int = 1, ploidy: int = 2
) -> np.ndarray:
    """Return samples × ALTs from samples × genotypes, which are in the VCF specification's order.

    Each sample's probabilities are divided by their sum, as in PLINK 2. A sum of 0 gives NaN.
    """
    totals = probabilities.sum(axis=1, keepdims=True)
    return probabilities @ _count_alts(alt_count, ploidy) / np.where(totals > 0, totals, np.nan)


@cache
def _count_alts(alt_count: int, ploidy: int) -> np.ndarray:
    """Return genotypes × ALTs of allele counts, for 0/0, 0/1, 1/1, 0/2, 1/2, 2/2 and so on."""
    genotypes = combinations_with_replacement(range(alt_count + 1), ploidy)
    ordered = sorted(genotypes, key=lambda genotype: genotype[::-1])
    alts = range(1, alt_count + 1)
    return np.array([[genotype.count(alt) for alt in alts] for genotype in ordered], np.float32)
