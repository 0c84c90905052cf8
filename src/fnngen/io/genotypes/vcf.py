"""VCF and BCF files, with or without an index."""

import gzip
import re
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from cyvcf2 import VCF
from cyvcf2 import Variant as Record
from cyvcf2.cyvcf2 import set_htslib_log_level

from fnngen.data.dataset import Dataset
from fnngen.data.regions import MAX_POSITION
from fnngen.errors import InputError
from fnngen.genetics.variant_identity import normalize_allele, trim_alleles
from fnngen.io.genotypes.file import MULTI_ALLELIC, GenotypeFile, VariantFields, tabulate_variants
from fnngen.io.genotypes.filters import has_failed_filter
from fnngen.io.genotypes.formats import find_index
from fnngen.io.genotypes.phase import read_haplotypes
from fnngen.io.genotypes.sites import ModelSites
from fnngen.io.genotypes.vcf_calls import (
    UNSPECIFIED_ALTS,
    decode_calls,
    encode_calls,
    isolate_alt,
    make_reference_calls,
    mask_no_calls,
    read_alleles,
)
from fnngen.io.genotypes.vcf_dosages import DosageReader, RecordDosages

BATCH_CALLS = 2**18  # that are encoded at a time
BUILD_PATTERNS = {
    "GRCh37": r"GRCh37|hg19|hs37|[bv]37\b",
    "GRCh38": r"GRCh38|hg38|hs38|assembly38",
}
CONTIG_NAME = re.compile(r'(<)?[^\\,"\s<>\[\]]+(?(1)>)')
BGZF_START = b"\x1f\x8b\x08\x04"
BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")

# One biallelic variant of a record: its fields, the result of `read_alleles`, its dosages, FILTER,
# and whether REF is provisional.
type VariantCalls = tuple[VariantFields, np.ndarray | None, RecordDosages | None, str | None, bool]


class VcfFile(GenotypeFile):
    """Counts of ALT or, for an imputed record, its dosages."""

    def _open(self) -> Sequence[str]:
        _require_bgzf_end(self.path)
        set_htslib_log_level(0)  # it warns of every field that a header does not declare
        try:
            self.vcf = VCF(str(self.path))
            self.header = self.vcf.raw_header
            samples = self.vcf.samples
        except Exception as error:
            raise InputError(
                f"{self.path} is not a readable VCF or BCF file: its header is missing or "
                "damaged, is not in UTF-8 or separated by tabs, or repeats a sample id."
            ) from error
        if "\ufffd" in "".join(samples):  # cyvcf2's replacement for a byte that it cannot decode
            raise InputError(f"The sample ids in {self.path} are not in UTF-8, as VCF requires.")
        self.build = _detect_build(self.header)
        self._dosage_reader = DosageReader(
            self.header, str(self.path), self.chromosomes, self.options.skip_check
        )
        self._has_depths = bool(re.search("##FORMAT=<ID=(DP|AD),", self.header))
        self._has_provisional_refs = "##INFO=<ID=PR,Number=0," in self.header  # PLINK's flag
        return samples

    def read_haplotypes(self, samples: Sequence[str] | None = None) -> tuple[Dataset, pd.DataFrame]:
        self.samples, alleles, complete_snps, uncalled = read_haplotypes(
            self, self._iter_records(), samples
        )
        return self._make_block(alleles, tabulate_variants(complete_snps)), uncalled

    def _iter_raw_blocks(self, block_size: int | None) -> Iterator[Dataset]:
        calls = self._iter_biallelic() if self.sites is None else self._iter_at_sites(self.sites)
        while True:
            block = self._collect_block(islice(calls, block_size))
            yield block
            if len(block.variants) != block_size:
                return

    def _collect_block(self, calls: Iterator[VariantCalls]) -> Dataset:
        variants: list[VariantFields] = []
        refs = []
        failed_rows = []
        genotype_rows = []
        imputed_dosages = {}
        batch = []
        batch_size = 1 + BATCH_CALLS // len(self.samples)
        encoded = [np.empty((0, len(self.samples)), np.uint8)]
        for row, (variant, alleles, dosages, filters, is_provisional) in enumerate(calls):
            variants.append(variant)
            refs.append("" if is_provisional else variant[3])
            if filters and has_failed_filter(filters):
                failed_rows.append(row)
            if dosages is not None:
                imputed_dosages[row] = dosages
            if alleles is not None:
                genotype_rows.append(row)
                batch.append(alleles)
            if not (row + 1) % batch_size:
                self.enforce_size_limit(len(self.samples) * len(variants))
                if batch:
                    encoded.append(encode_calls(batch, self.path))
                batch = []
        if batch:
            encoded.append(encode_calls(batch, self.path))
        encoded = [np.concatenate(encoded)]
        matrix, haploid = decode_calls(encoded.pop())  # popped, so that it is freed on return
        if imputed_dosages:
            matrix, haploid = self._dosage_reader.merge_calls(
                variants, imputed_dosages, genotype_rows, matrix, haploid
            )
        table = tabulate_variants(variants, ref=refs)
        if failed_rows:
            table["failed"] = table.index.isin(failed_rows)
        return self._make_block(matrix.T, table, None if haploid is None else haploid.T)

    def _iter_biallelic(self) -> Iterator[VariantCalls]:
        """Yield the records that have exactly one ALT."""
        for record in self._iter_records():
            alts = record.ALT
            if len(alts) != 1:
                self.skipped[MULTI_ALLELIC if alts else "without an ALT allele"] += 1
                continue
            alleles, dosages = self._read_calls(record)
            if alleles is None and dosages is None:
                self.skipped["without GT, or a DS that the header declares"] += 1
            else:
                variant = (record.CHROM, record.start + 1, record.ID or "", record.REF, alts[0])
                alt_dosages = dosages and dosages.select_alt(0)
                yield variant, alleles, alt_dosages, record.FILTER, self._is_provisional(record)

    def _is_provisional(self, record: Record) -> bool:
        return self._has_provisional_refs and bool(record.INFO.get("PR"))

    def _iter_at_sites(self, sites: ModelSites) -> Iterator[VariantCalls]:
        """Yield a variant for each ALT, as `bcftools norm -m-` does, and for each site without."""
        for record in self._iter_records():
            chrom = record.CHROM
            start = record.start + 1
            if sites.regions and not sites.find_sites(chrom, start, record.end):
                continue
            alleles, dosages = self._read_calls(record)
            if alleles is None and dosages is None:
                continue
            alts = record.ALT
            is_multi_allelic = len(alts) > 1
            listed = set()
            for allele_index, record_alt in enumerate(alts, 1):
                if record_alt in UNSPECIFIED_ALTS:
                    continue
                site = (start, record.REF, record_alt)
                position, ref, alt = trim_alleles(*site) if is_multi_allelic else site
                listed.add((position, normalize_allele(ref), normalize_allele(alt)))
                alt_calls = alleles
                if is_multi_allelic and alleles is not None:
                    alt_calls = isolate_alt(alleles, allele_index)
                yield (
                    (chrom, position, record.ID or "", ref, alt),
                    alt_calls,
                    dosages and dosages.select_alt(allele_index - 1),
                    record.FILTER,
                    self._is_provisional(record),
                )
            if alleles is None:
                continue
            if not listed and not sites.regions:  # the model identifies its variants by id
                variant = (chrom, start, record.ID or "", record.REF, ".")
                yield variant, make_reference_calls(record, alleles), None, record.FILTER, False
            elif not listed or not UNSPECIFIED_ALTS.isdisjoint(alts):
                end = start if listed else record.end
                calls = make_reference_calls(record, alleles)
                for site in sites.iter_unlisted_variants(chrom, start, end, record.REF):
                    position, ref, alt = site
                    if site not in listed and not (listed and alt == "."):
                        yield (chrom, position, "", ref, alt), calls, None, record.FILTER, False

    def _read_calls(self, record: Record) -> tuple[np.ndarray | None, RecordDosages | None]:
        """Return a record's alleles and, if it was imputed, its dosages."""
        reader = self._dosage_reader
        fields = record.FORMAT if reader.declared_fields or self._has_depths else ()
        dosages = reader.read_dosages(record, fields) if fields else None
        if dosages is not None and not reader.needs_genotypes(record.CHROM, dosages):
            return None, dosages
        alleles = read_alleles(record, self.path)
        if dosages is not None:
            return alleles, reader.add_ploidies(record.CHROM, dosages, alleles)
        if alleles is not None and self._has_depths:
            mask_no_calls(record, fields, alleles)
        return alleles, None

    def _iter_records(self) -> Iterator[Record]:
        """Yield the records that start in the regions or, for a model, overlap them."""
        index = find_index(self.path, ".csi", ".tbi")
        uses_index = bool(self.selector.regions and index)
        if not index:  # htslib takes the contigs from an index
            self._declare_contigs()
        get_intervals = self.selector.get_intervals
        include_overlaps = self.sites is not None
        last_record = None
        record_count = 0
        try:
            for record in self._query_index() if uses_index else self.vcf:
                if chrom := record.CHROM:  # htslib parses a blank line as a record
                    last_record = record
                    record_count += 1
                    position = record.start + 1  # POS overflows at 2³¹
                    for _, start, end, _ in get_intervals(chrom):
                        if position <= end and start <= (
                            record.end if include_overlaps else position
                        ):
                            yield record
                            break
        except Exception as error:  # cyvcf2 raises no narrower type
            if last_record and not uses_index and record_count == self._count_records().total():
                return  # only blank lines remained
            raise self._make_parse_error(last_record, uses_index) from error

    def _make_parse_error(self, last_record: Record | None, uses_index: bool) -> InputError:
        location = "at its first record"
        if last_record:
            location = f"after {last_record.CHROM}:{last_record.start + 1}"
        if re.match(r"##fileformat=VCFv4\.[4-9]", self.header):
            return InputError(
                f"{self.path} cannot be read {location}. It is in VCF 4.4 or later, where a call "
                "may start with a phase mark, as in |0|1. Remove those marks, with "
                "`sed -E 's#\\t[|/]#\\t#g'`."
            )
        cause = "or its index is damaged" if uses_index else "has blank lines, is damaged"
        return InputError(f"{self.path} {cause} or is truncated {location}.")

    def _query_index(self) -> Iterator[Record]:
        for chrom in self.vcf.seqnames:
            previous_end = 0  # a long record may overlap two intervals, and is yielded once
            for start, end in self.selector.list_disjoint_intervals(chrom, min_position=1):
                records = self.vcf(f"{chrom}:{start}-{end if end < MAX_POSITION else ''}")
                with warnings.catch_warnings(action="ignore"):  # that the region is empty
                    record = next(records, None)
                while record is not None:
                    if record.start >= previous_end:
                        yield record
                    record = next(records, None)
                previous_end = end

    def _list_declared_chroms(self) -> list[str]:
        return self.vcf.seqnames if "##contig=" in self.header else []

    def _scan_chroms(self) -> list[str]:
        return [ascii(name)[2:-1] for name in self._count_records()]

    def _declare_contigs(self) -> None:
        """cyvcf2 crashes on an invalid call in the first record of an undeclared contig."""
        declared = set(re.findall("##contig=<ID=([^,>]*)", self.header))
        for name in self._scan_chroms():
            if not CONTIG_NAME.fullmatch(name):
                raise InputError(
                    f"{self.path} is damaged or not separated by tabs: '{name[:60]}' is not a "
                    "valid chromosome name."
                )
            if name not in declared:
                self.vcf.add_to_header(f"##contig=<ID={name}>")

    def _count_records(self) -> Counter[bytes]:
        """Count the records of a text file, by chromosome."""
        if ".bcf" in map(str.lower, self.path.suffixes):
            return Counter()
        try:
            with (gzip.open if _is_gzipped(self.path) else open)(self.path, "rb") as lines:
                records = (line for line in lines if line[:1] != b"#" and not line.isspace())
                return Counter(line[: line.find(b"\t")] for line in records)
        except OSError, EOFError, zlib.error:
            return Counter()


def _detect_build(header: str) -> str | None:
    lines = "".join(re.findall(r"^##(?:reference|contig).*\n", header, re.M))
    builds = [name for name, pattern in BUILD_PATTERNS.items() if re.search(pattern, lines, re.I)]
    return builds[0] if len(builds) == 1 else None


def _is_gzipped(path: Path) -> bool:
    """Decide by the magic number, as htslib does."""
    with path.open("rb") as file:
        return file.read(2) == BGZF_START[:2]


def _require_bgzf_end(path: Path) -> None:
    """htslib reads a bgzip file that is truncated between two blocks as if it ended there."""
    with path.open("rb") as file:
        start = file.read(len(BGZF_END))
        if start.startswith(BGZF_START) and start[12:14] == b"BC":
            file.seek(-len(start), 2)
            if file.read() != BGZF_END:
                raise InputError(f"{path} is truncated: it lacks bgzip's end-of-file marker.")
