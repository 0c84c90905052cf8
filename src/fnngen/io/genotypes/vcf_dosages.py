"""The imputed dosages of a VCF, from its field DS or GP."""

import re
from collections.abc import Collection, Sequence
from math import isnan
from typing import NamedTuple

import numpy as np
from cyvcf2 import Variant as Record

from fnngen.data.regions import group_rows_by_chrom
from fnngen.genetics.chromosomes import ChromosomeKind, Chromosomes, normalize_chromosome_name
from fnngen.genetics.dosage_ploidy import CallPloidy, ChromosomePloidy, find_haploid_evidence
from fnngen.genetics.ploidy import has_constant_ploidy
from fnngen.io.genotypes.file import VariantFields
from fnngen.io.genotypes.probabilities import compute_expected_dosages
from fnngen.io.genotypes.vcf_calls import MISSING_ALLELE, NO_ALLELE, UNSPECIFIED_ALTS
from fnngen.validation.genotypes import check_dosage_range, report_haploid_dosages

DOSAGE_DECLARATION = r"##FORMAT=<ID=(DS|GP),(?:Number=[\w.]+,)?Type=(?:Float|Integer)[,>]"
MAX_PROBABILITY = 1.01  # a GP with a larger value is Phred-scaled, as before VCF 4.3
HAPLOID_NAMES = ("Y", "W", "MT")  # not PLINK's numbers, which may be a sheep's autosomes


class RecordDosages(NamedTuple):
    values: np.ndarray  # samples × ALTs or, for one biallelic variant, a vector
    ploidies: np.ndarray | None = None  # each sample's `CallPloidy`, if GP shows it

    def select_alt(self, alt_index: int) -> RecordDosages:
        return RecordDosages(self.values[:, alt_index], self.ploidies)


class DosageReader:
    """Reads the dosages of a file's records, and merges each block of them with its GT calls."""

    def __init__(
        self, header: str, source: str, chromosomes: Chromosomes, skip_check: Collection[str]
    ) -> None:
        self.declared_fields = frozenset(re.findall(DOSAGE_DECLARATION, header))
        self._source = source
        self._chromosomes = chromosomes
        self._skip_check = skip_check
        self._diploid_chroms: set[str] = set()
        self._ploidy_by_chrom: dict[str, ChromosomePloidy] = {}

    def read_dosages(self, record: Record, fields: Sequence[str]) -> RecordDosages | None:
        """Return None for a record that was not imputed.

        Beside genotype likelihoods, DS and GP only restate a call that was made from reads.
        """
        available = self.declared_fields.intersection(fields)
        if not available or ("GT" in fields and ("GL" in fields or "PL" in fields)):
            return None
        alts = record.ALT
        if not alts or not UNSPECIFIED_ALTS.isdisjoint(alts):
            return None
        if "DS" not in available:
            return _convert_probabilities(_read_floats(record, "GP"), len(alts), "GT" in fields)
        dosages = _read_floats(record, "DS")
        if dosages is None or dosages.shape[1:] != (len(alts),):
            return None
        if "GP" in available and "GT" not in fields and not has_constant_ploidy(record.CHROM):
            converted = _convert_probabilities(_read_floats(record, "GP"), len(alts), False)
            return RecordDosages(dosages, converted and converted.ploidies)
        return RecordDosages(dosages)

    def needs_genotypes(self, chrom: str, dosages: RecordDosages) -> bool:
        """GT is needed only for haploid calls and missing dosages, and is slow to read."""
        return chrom not in self._diploid_chroms or isnan(dosages.values.min())

    def add_ploidies(
        self, chrom: str, dosages: RecordDosages, alleles: np.ndarray | None
    ) -> RecordDosages:
        """Return `dosages` with the ploidies that the record's GT shows."""
        if chrom in self._diploid_chroms:
            return dosages
        ploidies = np.zeros(len(dosages.values), np.int8)
        if alleles is not None:
            is_single = alleles[:, 1] == NO_ALLELE
            is_missing = alleles[:, 0] == MISSING_ALLELE
            ploidies[is_single] = CallPloidy.MISSING_SINGLE
            ploidies[~is_missing] = CallPloidy.DIPLOID
            ploidies[is_single & ~is_missing] = CallPloidy.HAPLOID
        if dosages.ploidies is not None:
            ploidies = np.where(dosages.ploidies, dosages.ploidies, ploidies)
        is_single = np.isin(ploidies, (CallPloidy.HAPLOID, CallPloidy.MISSING_SINGLE))
        if has_constant_ploidy(chrom) and not is_single.any():
            self._diploid_chroms.add(chrom)
        return RecordDosages(dosages.values, ploidies)

    def merge_calls(
        self,
        variants: list[VariantFields],
        dosages_by_row: dict[int, RecordDosages],
        genotype_rows: list[int],
        allele_counts: np.ndarray,
        single_allele: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return variants × samples of dosages, or of GT where none is given, and the haploid mask.

        PLINK 2 omits a DS that equals GT. `allele_counts` and `single_allele` describe GT in the
        `genotype_rows`. `dosages_by_row` is emptied, to free its memory.
        """
        matrix = np.full((len(variants), allele_counts.shape[1]), np.nan, np.float32)
        ploidies = np.zeros(matrix.shape, np.int8)
        if single_allele is None:
            single_allele = np.zeros(allele_counts.shape, bool)
        ploidies[genotype_rows] = (2 - single_allele.view(np.int8)) * ~np.isnan(allele_counts)
        while dosages_by_row:
            row, dosages = dosages_by_row.popitem()
            matrix[row] = dosages.values
            if dosages.ploidies is not None:
                ploidies[row] = dosages.ploidies
        check_dosage_range(matrix, variants, self._source, self._skip_check)
        haploid = np.zeros(matrix.shape, bool)
        chroms = np.array([variant[0] for variant in variants], object)
        positions = np.array([variant[1] for variant in variants])
        for chrom, rows in group_rows_by_chrom(chroms).items():
            if chrom in self._diploid_chroms:
                continue
            counts = np.full((len(rows), matrix.shape[1]), np.nan, np.float32)
            _, has_genotypes, indices = np.intersect1d(rows, genotype_rows, return_indices=True)
            counts[has_genotypes] = allele_counts[indices]
            haploid[rows] = self._find_haploid(
                chrom, matrix[rows], ploidies[rows], counts, positions[rows]
            )
        lacks_dosage = np.isnan(matrix[genotype_rows])
        matrix[genotype_rows] = np.where(lacks_dosage, allele_counts, matrix[genotype_rows])
        haploid[genotype_rows] = np.where(lacks_dosage, single_allele, haploid[genotype_rows])
        if not haploid.any():
            return matrix, None
        return np.minimum(matrix, 1, out=matrix, where=haploid), haploid

    def _find_haploid(
        self,
        chrom: str,
        dosages: np.ndarray,
        ploidies: np.ndarray,
        allele_counts: np.ndarray,
        positions: np.ndarray,
    ) -> np.ndarray:
        """Return a mask of one chromosome's dosages that are haploid, and run from 0 to 1."""
        state = self._ploidy_by_chrom.setdefault(chrom, ChromosomePloidy(dosages.shape[1]))
        kind = self._chromosomes.get_kind(chrom)
        single_allele = state.find_single_alleles(
            ploidies, self._chromosomes.is_sex_chromosome(chrom)
        )
        if not state.has_calls and not single_allele.any():
            if normalize_chromosome_name(chrom) in HAPLOID_NAMES:
                single_allele[:] = True
            elif kind in (ChromosomeKind.X, ChromosomeKind.Z):
                if evidence := find_haploid_evidence(dosages, positions):
                    report_haploid_dosages(evidence, chrom, self._source, self._skip_check)
                if evidence and evidence.is_decisive:
                    single_allele = np.outer(evidence.variants, evidence.samples)
        return state.find_haploid_dosages(dosages, single_allele, allele_counts)


def _read_floats(record: Record, field: str) -> np.ndarray | None:
    """Return samples × values, with NaN for a missing value and after a shorter vector."""
    values = record.format(field)
    if values is None or values.dtype == np.float32:
        return values
    # The field is declared as integers, whose missing value is negative.
    return np.where(values < -2, np.nan, values).astype(np.float32)


def _convert_probabilities(
    values: np.ndarray | None, alt_count: int, has_genotypes: bool
) -> RecordDosages | None:
    """A haploid call has a probability for each allele, and a diploid call one for each pair."""
    if values is None:
        return None
    if (values > MAX_PROBABILITY).any():
        if has_genotypes:  # a variant caller's posterior, which restates GT
            return None
        values = np.where(np.nansum(values, axis=1, keepdims=True), 10 ** (-values / 10), 0)
    value_counts = (values >= 0).sum(axis=1)
    dosages = np.full((len(values), alt_count), np.nan, np.float32)
    ploidies = np.zeros(len(values), np.int8)
    for ploidy, width in ((1, alt_count + 1), (2, (alt_count + 1) * (alt_count + 2) // 2)):
        if (samples := value_counts == width).any():
            dosages[samples] = compute_expected_dosages(values[samples, :width], alt_count, ploidy)
            ploidies[samples] = ploidy
    return RecordDosages(dosages, ploidies) if ploidies.any() or not has_genotypes else None
