"""BGEN files, with or without a bgenix index."""

import logging
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from bgen import BgenReader

from fnngen.data.dataset import Dataset
from fnngen.errors import InputError
from fnngen.genetics.chromosomes import UNPLACED_CODE
from fnngen.io.genotypes.file import MULTI_ALLELIC, GenotypeFile, VariantFields, tabulate_variants
from fnngen.io.genotypes.formats import find_index, list_genotype_files
from fnngen.io.genotypes.pedigree import read_pedigree
from fnngen.io.genotypes.probabilities import compute_expected_dosages


class BgenFile(GenotypeFile):
    """Dosages of the second allele. Ids come from a .sample file beside it, or from its header."""

    def _open(self) -> Sequence[str]:
        with self._translate_errors():
            self.bgen = _open_reader(self.path)
            header = self.bgen.header
            samples: Sequence[str] = self.bgen.samples if header.has_sample_ids else []
        self.variant_count = header.nvariants
        for sample_path in list_genotype_files(self.path)[1:]:
            samples, self.family_ids, self.sex = read_pedigree(sample_path)
            if len(samples) != header.nsamples:
                raise InputError(
                    f"{sample_path} lists {len(samples):,} samples, but {self.path} holds "
                    f"{header.nsamples:,}."
                )
        if header.nsamples and not samples:
            raise InputError(
                f"{self.path} does not name its samples. Put their list in the same directory, as "
                f"{self.path.with_suffix('.sample').name}."
            )
        return samples

    def _iter_raw_blocks(self, block_size: int | None) -> Iterator[Dataset]:
        records = self._iter_dosages()
        while True:
            rows: list[np.ndarray] = []
            variants = []
            haploid_by_row = {}
            for variant, dosages, haploid_samples in islice(records, block_size):
                if haploid_samples.any():
                    haploid_by_row[len(rows)] = haploid_samples
                variants.append(variant)
                rows.append(dosages)
                self.enforce_size_limit(len(rows) * len(dosages))
            matrix = np.array(rows, np.float32).reshape(len(rows), len(self.samples))
            haploid = None
            if haploid_by_row:
                haploid = np.zeros(matrix.shape, bool).T
                haploid.T[list(haploid_by_row)] = list(haploid_by_row.values())
            yield self._make_block(matrix.T, tabulate_variants(variants), haploid)
            if len(variants) != block_size:
                return

    def _iter_dosages(self) -> Iterator[tuple[VariantFields, np.ndarray, np.ndarray]]:
        """Yield each selected variant, with its dosages and a mask of its haploid calls."""
        with self._translate_errors():
            has_null_probability = self.bgen.header.layout == 1
            for record in self._iter_records():
                chrom = record.chrom
                position = record.pos
                if not self._is_selected(chrom, position):
                    continue
                alleles = record.alleles
                if len(alleles) != 2:
                    self.skipped[MULTI_ALLELIC] += 1
                    continue
                variant_id = record.rsid if record.rsid not in ("", ".") else record.varid
                variant = (chrom or UNPLACED_CODE, position, variant_id, alleles[0], alleles[1])
                if has_null_probability:  # in BGEN 1.1, the three may sum to less than 1
                    dosages = compute_expected_dosages(record.probabilities)[:, 0]
                else:
                    dosages = record.alt_dosage
                yield variant, dosages, record.ploidy == 1

    def _is_selected(self, chrom: str, position: int) -> bool:
        intervals = self.selector.get_intervals(chrom)
        if not any(interval.start <= position <= interval.end for interval in intervals):
            return False
        if self.sites is None or not self.sites.regions:
            return True
        return bool(self.sites.find_sites(chrom, position, position))

    def _scan_chroms(self) -> list[str]:
        with self._translate_errors():
            if index := find_index(self.path, ".bgi"):
                return _list_indexed_chroms(index)
            with closing(_open_reader(self.path)) as reader:
                return list(dict.fromkeys(record.chrom for record in reader))

    def _iter_records(self) -> Iterator[Any]:
        if not self.selector.regions or not (index := find_index(self.path, ".bgi")):
            yield from self.bgen
            return
        for chrom in _list_indexed_chroms(index):
            for start, end in self.selector.list_disjoint_intervals(chrom, min_position=0):
                yield from self.bgen.fetch(chrom, start, end)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, RuntimeError, IndexError, MemoryError, sqlite3.Error) as error:
            raise InputError(f"{self.path} is not a readable BGEN file: {error}.") from error


def _open_reader(path: Path) -> BgenReader:
    """The library calls `logging.debug`, which gives the root logger a handler if it has none."""
    handler = logging.NullHandler()
    logging.root.addHandler(handler)
    try:
        return BgenReader(str(path), delay_parsing=True)
    finally:
        logging.root.removeHandler(handler)


def _list_indexed_chroms(index: Path) -> list[str]:
    """Return the names in the file's order. The library would list one for every variant."""
    query = "SELECT file_start_position, chromosome FROM Variant WHERE chromosome > ? ORDER BY 2"
    offsets = [(0, "")]
    with closing(sqlite3.connect(f"{index.resolve().as_uri()}?mode=ro", uri=True)) as database:
        while next_row := database.execute(f"{query} LIMIT 1", offsets[-1][1:]).fetchone():
            offsets.append(next_row)
    return [chrom for _, chrom in sorted(offsets[1:])]
