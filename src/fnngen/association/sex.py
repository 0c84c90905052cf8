"""The adjustment for sex that a test on a sex chromosome needs."""

import re
from collections.abc import Callable

import numpy as np

from fnngen.data.dataset import Dataset
from fnngen.genetics.ploidy import FEMALE, MALE, count_heterozygous_calls, has_hemizygous_samples
from fnngen.io.genotypes.file import GenotypeFile

MIN_HETEROZYGOUS_CALLS = 5  # in the median sample, for a sample with none to count as male
UNKNOWN_SEX_MESSAGE = (
    "A test on a sex chromosome must adjust for sex, which cannot be inferred from these calls. "
    "Give it in a column `sex` of the covariates."
)
_SEX_COVARIATE = re.compile(r"(.*[^a-z])?(sex|gender|(fe)?male)([^a-z].*)?")


def make_sex_linkage_predicate(file: GenotypeFile) -> Callable[[str, Dataset], bool]:
    """Return a predicate that recognises a sex chromosome by its name or by a block of its calls.

    PLINK numbers the X of a non-human species after its autosomes, so there only the calls show
    it. Once they have, the predicate is true for every later block of that chromosome.
    """
    detected: set[str] = set()

    def is_sex_linked(chrom: str, block: Dataset) -> bool:
        if chrom not in detected and (
            file.chromosomes.is_sex_chromosome(chrom)
            or has_hemizygous_samples(block.genotypes, block.haploid, block.sex)
        ):
            detected.add(chrom)
        return chrom in detected

    return is_sex_linked


def has_sex_covariate(cohort: Dataset) -> bool:
    """Return whether one of the cohort's covariates is named for sex."""
    names = (name.partition("=")[0].casefold() for name in cohort.covariate_names)
    return any(map(_SEX_COVARIATE.fullmatch, names))


def build_sex_covariates(cohort: Dataset, block: Dataset) -> np.ndarray | None:
    """Return samples × the further covariates that adjust for sex, or None if sex is unknown.

    `block` holds the cohort's calls on the sex chromosome.
    """
    haploid: np.ndarray = np.empty((len(cohort), 0))
    if block.haploid is not None and block.haploid.any():
        haploid = np.max(block.haploid, axis=1, keepdims=True)
    if has_sex_covariate(cohort):
        return haploid.astype(float)
    if cohort.sex is not None and (cohort.sex > 0).mean() > 0.9:
        return np.column_stack([cohort.sex == MALE, cohort.sex == FEMALE, haploid]).astype(float)
    if haploid.any():
        return haploid.astype(float)
    counts = count_heterozygous_calls(block.genotypes)
    # If no sample is heterozygous, the lines are inbred. If nearly all are, they are of one sex.
    if not counts.any() or np.mean(counts > 0) > 0.95:
        return np.empty((len(cohort), 0))
    if np.median(counts[counts > 0]) >= MIN_HETEROZYGOUS_CALLS:
        return (counts == 0)[:, None].astype(float)
    return None
