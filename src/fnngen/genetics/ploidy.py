"""The scale of haploid calls, and what calls show about ploidy.

A reader counts a haploid call once, as 0 or 1, and marks it in a boolean mask `haploid`. Models
count it twice. `Chromosomes.get_ploidy` gives the ploidy that a chromosome's name implies.
"""

import re

import numpy as np

MALE = 1  # PLINK's codes, in which 0 is unknown sex
FEMALE = 2
MIN_EXPECTED_HETEROZYGOTES = 10  # in one sex, for their absence to show hemizygosity
DOSAGE_TOLERANCE = 0.1  # by which rounding or imputation may put a dosage out of its range
MAX_SAMPLED_CALLS = 2**15  # that are searched for heterozygotes
_HUMAN_AUTOSOME = re.compile(r"(chr)?0*1?\d|(chr)?2[012]", re.I)


def scale_to_diploid(dosages: np.ndarray, haploid: np.ndarray | None) -> np.ndarray:
    """Return the dosages with haploid calls as 0 or 2, as a PLINK file stores them."""
    return dosages if haploid is None else dosages * (1 + haploid.view("i1"))


def has_constant_ploidy(chrom: str) -> bool:
    """Return whether a reader may infer a whole chromosome's ploidy from its first record.

    A number above 22 may be PLINK's code for an X, which starts with a diploid PAR.
    """
    return bool(_HUMAN_AUTOSOME.fullmatch(chrom))


def count_heterozygous_calls(dosages: np.ndarray) -> np.ndarray:
    """Return each sample's number of dosages that round to 1."""
    return (np.abs(dosages - 1) < 0.5).sum(axis=1)


def has_hemizygous_samples(
    dosages: np.ndarray, haploid: np.ndarray | None, sex: np.ndarray | None
) -> bool:
    """Return whether some calls are haploid and others not, or one sex lacks heterozygotes."""
    if haploid is not None and 0.05 < haploid.mean() < 0.95:
        return True
    if sex is None or not ((sex == MALE).any() and (sex == FEMALE).any()):
        return False
    step = 1 + dosages.size // MAX_SAMPLED_CALLS
    counts = count_heterozygous_calls(dosages[:, ::step])
    lower, higher = sorted((counts[sex == code] for code in (MALE, FEMALE)), key=np.mean)
    expected = higher.mean() * len(lower)
    is_informative = min(expected, higher.sum()) >= MIN_EXPECTED_HETEROZYGOTES
    return bool(is_informative and lower.sum() < expected / 10)
