"""The SNPs of a VCF as haplotypes, for samples that are phased, haploid or inbred."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from cyvcf2 import Variant as Record

from fnngen.errors import InputError, format_names
from fnngen.genetics.variant_identity import normalize_allele
from fnngen.io.genotypes.file import GenotypeFile, VariantFields
from fnngen.io.genotypes.filters import FAILED_FILTER, has_failed_filter
from fnngen.io.genotypes.vcf_calls import (
    MISSING_ALLELE,
    NO_ALLELE,
    UNSPECIFIED_ALTS,
    make_reference_calls,
    mask_no_calls,
    read_alleles,
)
from fnngen.validation.genotypes import INBRED_LINES, is_inbred

BASES = frozenset("ACGTacgt")
INCOMPLETE = "with missing calls"
NOT_SNPS = "that are not biallelic SNPs"
MAX_UNPHASED_SNPS = 2000  # that are read before samples that are not inbred are refused
PHASING_ADVICE = "Recombination shows only in haplotypes: phase the file, with Beagle or SHAPEIT."


def read_haplotypes(
    file: GenotypeFile, records: Iterable[Record], samples: Sequence[str] | None
) -> tuple[np.ndarray, np.ndarray, list[VariantFields], pd.DataFrame]:
    """Return each haplotype's sample, haplotypes × SNPs, those SNPs, and the uncalled intervals.

    An interval has a `chrom`, `start` and `end`. It is a SNP with a missing call if `is_snp`, and
    otherwise a run of invariant sites at which most samples have none.
    """
    uncalled: list[tuple[str, int, int, bool]] = []
    parser = HaplotypeParser(file.path, file.samples, samples)
    snps_by_site: dict[tuple[str, int], tuple[VariantFields, np.ndarray | None]] = {}
    multi_allelic_sites = set()
    for record in records:
        if UNSPECIFIED_ALTS.issuperset(record.ALT) and parser.is_mostly_uncalled(record):
            start = record.start + 1
            if uncalled and uncalled[-1][::2] == (record.CHROM, record.start):
                start = uncalled.pop()[1]
            uncalled.append((record.CHROM, start, record.end, False))
        if has_failed_filter(record.FILTER or ""):
            file.skipped[FAILED_FILTER] += 1
            continue
        if len(record.ALT) != 1 or not {record.REF, *record.ALT} <= BASES:
            file.skipped[NOT_SNPS] += 1
            continue
        site = (record.CHROM, record.start + 1)
        snp = (*site, "", normalize_allele(record.REF), normalize_allele(record.ALT[0]))
        if site not in snps_by_site:
            alleles = parser.parse_record(record) if "GT" in record.FORMAT else None
            snps_by_site[site] = (snp, alleles)
            file.enforce_size_limit(2 * len(parser.samples) * len(snps_by_site))
        elif set(snps_by_site[site][0][3:]) == set(snp[3:]):
            file.skipped["that repeat an earlier one"] += 1
        else:  # a split multi-allelic site, whose first record is excluded too
            file.skipped[NOT_SNPS] += 1 if site in multi_allelic_sites else 2
            multi_allelic_sites.add(site)
    biallelic = [entry for site, entry in snps_by_site.items() if site not in multi_allelic_sites]
    complete_snps = [snp for snp, alleles in biallelic if alleles is not None]
    incomplete_snps = [snp for snp, alleles in biallelic if alleles is None]
    if incomplete_snps:
        file.skipped[INCOMPLETE] = len(incomplete_snps)
    names = parser.samples.repeat(1 if parser.ploidy is None else parser.ploidy)
    rows = [alleles for _, alleles in biallelic if alleles is not None]
    haplotypes = np.array(rows, bool).reshape(-1, len(names)).T
    if parser.has_inbred_samples():
        INBRED_LINES.report(
            f"{file.path}: the samples are inbred lines, so each gives one haplotype."
        )
        names = names[::2]
        haplotypes = _collapse_pairs(haplotypes)
    elif parser.phase_error:
        raise parser.phase_error
    uncalled += [(chrom, position, position, True) for chrom, position, *_ in incomplete_snps]
    table = pd.DataFrame(uncalled, columns=["chrom", "start", "end", "is_snp"])
    return (
        names,
        haplotypes,
        complete_snps,
        table.astype({"start": int, "end": int, "is_snp": bool}),
    )


def _collapse_pairs(haplotypes: np.ndarray) -> np.ndarray:
    """An unphased call lists REF first, so SNPs alternate between a sample's two haplotypes."""
    return np.where(np.arange(haplotypes.shape[1]) % 2, haplotypes[1::2], haplotypes[::2])


class HaplotypeParser:
    """Converts records to alleles, and verifies that each haplotype continues across records.

    Inbred lines need no phase, so the first phase error is kept in `phase_error` until it is known
    whether the samples are inbred.
    """

    def __init__(
        self, path: Path, file_samples: np.ndarray, requested: Sequence[str] | None
    ) -> None:
        if absent := sorted(set(requested or ()) - set(file_samples)):
            raise InputError(f"{path} lacks the samples {format_names(absent)}.")
        self.path = path
        self.indices = np.flatnonzero(np.isin(file_samples, requested or file_samples))
        self.samples = file_samples[self.indices]
        self.ploidy: np.ndarray | None = None
        self.phase_sets: dict[str, np.ndarray] = {}
        self.phase_error: InputError | None = None
        self.snp_count = 0
        self.heterozygous_count = 0
        self.expected_heterozygous = 0.0

    def parse_record(self, record: Record) -> np.ndarray | None:
        """Return an allele for each haplotype, or None if one is missing."""
        genotypes = record.genotype.array()
        mask_no_calls(record, record.FORMAT, genotypes)
        genotypes = genotypes[self.indices]
        calls = genotypes[:, :-1]
        heterozygous = (calls == 0).any(axis=1) & (calls == 1).any(axis=1)
        if not self.phase_error:
            self.phase_error = self._find_phase_error(record, heterozygous, genotypes[:, -1] == 1)
        if (
            self.phase_error
            and self.snp_count > MAX_UNPHASED_SNPS
            and not self.has_inbred_samples()
        ):
            raise self.phase_error
        if (calls == MISSING_ALLELE).any():
            return None
        present = calls != NO_ALLELE
        ploidy = present.sum(axis=1)
        if self.ploidy is None:
            self.ploidy = ploidy
        if (changed := ploidy != self.ploidy).any():
            advice = "Analyse such regions separately."
            raise self._make_error(changed, record, "changes ploidy", advice)
        if (unlisted := (calls > 1).any(axis=1)).any():
            advice = "Correct the record."
            raise self._make_error(unlisted, record, "has an unlisted allele", advice)
        alleles = calls[present] == 1
        alt_count = np.count_nonzero(alleles)
        if 0 < alt_count < len(alleles):
            self.snp_count += 1
            self.heterozygous_count += int(heterozygous.sum())
            ref_count = len(alleles) - alt_count
            self.expected_heterozygous += alt_count * ref_count / (len(alleles) - 1)
        return alleles

    def is_mostly_uncalled(self, record: Record) -> bool:
        """Return whether over half of the samples have no call in a record without an ALT."""
        if (alleles := read_alleles(record, self.path)) is None:
            return False
        first_alleles = make_reference_calls(record, alleles)[self.indices, 0]
        return 2 * np.count_nonzero(first_alleles == MISSING_ALLELE) > len(self.indices)

    def has_inbred_samples(self) -> bool:
        if self.ploidy is None or (self.ploidy != 2).any():
            return False
        return is_inbred(
            self.heterozygous_count, self.expected_heterozygous, self.snp_count, len(self.samples)
        )

    def _find_phase_error(
        self, record: Record, heterozygous: np.ndarray, phased: np.ndarray
    ) -> InputError | None:
        if (unphased := heterozygous & ~phased).any():
            return self._make_error(unphased, record, "is unphased", PHASING_ADVICE)
        if "PS" not in record.FORMAT:
            return None
        # Phase from reads holds only within a phase set.
        current = record.format("PS").reshape(-1)[self.indices].astype(str).astype(object)
        previous = self.phase_sets.setdefault(record.CHROM, np.full(len(current), "", object))
        changed = heterozygous & (previous != "") & (previous != current)
        previous[heterozygous] = current[heterozygous]
        if changed.any():
            return self._make_error(changed, record, "starts a new phase set (PS)", PHASING_ADVICE)
        return None

    def _make_error(
        self, affected: np.ndarray, record: Record, problem: str, advice: str
    ) -> InputError:
        return InputError(
            f"Sample '{self.samples[affected.argmax()]}' of {self.path} {problem} at "
            f"{record.CHROM}:{record.start + 1}. {advice}"
        )
