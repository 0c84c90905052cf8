"""PLINK's file sets: bed, bim and fam, or pgen, pvar and psam.

Pgenlib would load the whole variant list, so it reads only the calls. A bed is decoded through a
lookup table, which is several times as fast as bed-reader, whose speed would limit a scan.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pgenlib import PgenReader, PvarReader

from fnngen.data.dataset import Dataset
from fnngen.errors import InputError
from fnngen.genetics.variant_identity import trim_alleles
from fnngen.io.genotypes.file import MULTI_ALLELIC, GenotypeFile, tabulate_variants
from fnngen.io.genotypes.formats import list_genotype_files
from fnngen.io.genotypes.packed import PackedCalls
from fnngen.io.genotypes.pedigree import read_pedigree
from fnngen.io.genotypes.pgen_header import read_provisional_flags
from fnngen.io.genotypes.variant_lists import iter_variant_chunks
from fnngen.validation.genotypes import check_bed_padding

VARIANT_MAJOR_MAGIC = b"\x6c\x1b\x01"  # the bytes before a bed's first variant
SAMPLE_MAJOR_MAGIC = b"\x6c\x1b\x00"
MAX_CHECKED_PADDINGS = 200
NEGATIVE_POSITION = "with a negative position"  # PLINK's mark of a variant to ignore


class PlinkFileSet(GenotypeFile):
    """Calls that are fetched by their variants' indices in the variant list."""

    def _open(self) -> Sequence[str]:
        _, self.variant_path, self.sample_path = list_genotype_files(self.path)
        samples, self.family_ids, self.sex = read_pedigree(self.sample_path)
        self.samples = np.array(samples, object)
        return samples

    @abstractmethod
    def _read_calls(self, variants: pd.DataFrame) -> Dataset:
        """Read the calls of `variants`, whose index holds their indices in the variant list."""

    def _iter_raw_blocks(self, block_size: int | None) -> Iterator[Dataset]:
        pending = []
        listed_count = 0
        for chunk in iter_variant_chunks(self.variant_path):
            listed_count += len(chunk)
            selected = self._select_variants(chunk)
            if (is_ignored := selected & (chunk.position.to_numpy() < 0)).any():
                self.skipped[NEGATIVE_POSITION] += int(is_ignored.sum())
                selected = selected & ~is_ignored
            variants = self._make_biallelic(chunk if selected.all() else chunk[selected])
            if block_size is not None:
                for start in range(0, len(variants), block_size):
                    yield self._read_calls(variants.iloc[start : start + block_size])
            elif len(variants):
                pending.append(variants)
                self.enforce_size_limit(len(self.samples) * sum(map(len, pending)))
        if listed_count != self.variant_count:
            raise self._make_mismatch_error(listed_count)
        if block_size is None:
            yield self._read_calls(pd.concat(pending or [tabulate_variants([])]))

    def _make_biallelic(self, variants: pd.DataFrame) -> pd.DataFrame:
        return variants

    def _scan_chroms(self) -> list[str]:
        chunks = iter_variant_chunks(self.variant_path)
        return [chrom for chunk in chunks for chrom in chunk.chrom.unique()]

    def _make_mismatch_error(self, listed_count: int | None = None) -> InputError:
        variants = "" if listed_count is None else f" and {listed_count:,} variants"
        return InputError(
            f"{self.path} is not a PLINK file of the {len(self.samples):,} samples{variants} that "
            f"its {self.sample_path.suffix} and {self.variant_path.suffix} files list."
        )


class BedFileSet(PlinkFileSet):
    """Counts of the allele in the bim's fifth column."""

    def _open(self) -> Sequence[str]:
        samples = super()._open()
        if not samples:
            return samples
        self.row_bytes = -(-len(samples) // 4)
        with self.path.open("rb") as bed:
            magic = bed.read(len(VARIANT_MAJOR_MAGIC))
        if magic == SAMPLE_MAJOR_MAGIC:
            raise InputError(
                f"{self.path} is in sample-major order, as before PLINK 1.0. Rewrite it with "
                "plink --make-bed."
            )
        data_bytes = self.path.stat().st_size - len(VARIANT_MAJOR_MAGIC)
        self.variant_count, remainder = divmod(data_bytes, self.row_bytes)
        if remainder or magic != VARIANT_MAJOR_MAGIC:
            raise self._make_mismatch_error()
        check_bed_padding(
            self._read_paddings(),
            len(samples),
            str(self.path),
            str(self.sample_path),
            self.options.skip_check,
        )
        return samples

    def _read_paddings(self) -> list[int]:
        """Return the unused bits in the last byte of each of the first variants."""
        used_bits = 2 * (len(self.samples) % 4)
        if not used_bits:
            return []
        paddings = []
        with self.path.open("rb", buffering=0) as bed:
            for index in range(min(self.variant_count or 0, MAX_CHECKED_PADDINGS)):
                bed.seek(len(VARIANT_MAJOR_MAGIC) + (index + 1) * self.row_bytes - 1)
                paddings.append(bed.read(1)[0] >> used_bits)
        return paddings

    def _iter_raw_blocks(self, block_size: int | None) -> Iterator[Dataset]:
        """Packed calls need little memory, and longer blocks reduce the overhead of pandas."""
        if block_size and self.keep_packed:
            block_size *= 2
        return super()._iter_raw_blocks(block_size)

    def _read_calls(self, variants: pd.DataFrame) -> Dataset:
        indices = variants.index.to_numpy(int)
        if (indices >= (self.variant_count or 0)).any():
            raise self._make_mismatch_error(sum(map(len, iter_variant_chunks(self.variant_path))))
        rows = np.empty((len(indices), self.row_bytes), np.uint8)
        run_starts = np.flatnonzero(np.diff(indices, prepend=-2) != 1)  # one read for each run
        with self.path.open("rb") as bed:
            for start, stop in pairwise([*run_starts, len(indices)]):
                bed.seek(len(VARIANT_MAJOR_MAGIC) + indices[start] * self.row_bytes)
                if bed.readinto(rows[start:stop].data) < (stop - start) * self.row_bytes:
                    raise self._make_mismatch_error()
        calls: Any = PackedCalls(rows, len(self.samples))
        return self._make_block(calls if self.keep_packed else calls[:], variants)


class PgenFileSet(PlinkFileSet):
    """Dosages of ALT, or its counts where there are no dosages."""

    def _open(self) -> Sequence[str]:
        samples = super()._open()
        with self._translate_errors():
            try:
                self.pgen = PgenReader(bytes(self.path), len(samples))
            except RuntimeError:  # multi-allelic variants, whose allele counts are in the pvar
                self.pgen = self._multi_allelic_reader
        self.variant_count = self.pgen.get_variant_ct()
        self._is_provisional = read_provisional_flags(self.path, self.variant_count)
        return samples

    def _make_biallelic(self, variants: pd.DataFrame) -> pd.DataFrame:
        """Drop multi-allelic variants or, for a model, split them into a variant for each ALT.

        The column `allele_index` then holds the ALT's index, or 0 for a biallelic record.
        """
        multi_allelic = np.array(["," in alts for alts in variants.counted.to_numpy(object)], bool)
        if not multi_allelic.any():
            return variants
        if self.sites is None:
            self.skipped[MULTI_ALLELIC] += int(multi_allelic.sum())
            return variants[~multi_allelic]
        split = variants.assign(counted=variants.counted.str.split(",")).explode("counted")
        if (split.counted == "").any():
            raise InputError(f"{self.variant_path} has a list of ALTs with an empty one.")
        trimmed = map(trim_alleles, split.position, split.other, split.counted, strict=True)
        split[["position", "other", "counted"]] = pd.DataFrame(trimmed, split.index)
        allele_indices = (split.groupby(level=0).cumcount() + 1) * split.index.duplicated(False)
        if "ref" in split:
            split["ref"] = split.other.where(split.ref != "", "")
        return split.assign(allele_index=allele_indices)

    def _read_calls(self, variants: pd.DataFrame) -> Dataset:
        indices = variants.index.to_numpy(np.uint32)
        dosages = np.empty((len(indices), len(self.samples)), np.float32)
        with self._translate_errors():
            self.pgen.read_dosages_list(indices, dosages)
            if "allele_index" in variants:
                counts = np.empty(len(self.samples), np.int8)
                for row in np.flatnonzero(variants.allele_index > 0):
                    allele_index = int(variants.allele_index.iloc[row])
                    self._multi_allelic_reader.read(indices[row], counts, allele_index)
                    dosages[row] = counts
                variants = variants.drop(columns="allele_index")
        np.putmask(dosages, dosages < 0, np.nan)
        if "ref" in variants and (is_provisional := self._is_provisional[indices]).any():
            variants = variants.assign(ref=variants.ref.mask(is_provisional, ""))
        return self._make_block(dosages.T, variants)

    @cached_property
    def _multi_allelic_reader(self) -> PgenReader:
        """A reader that distinguishes a variant's ALTs, for which it loads the whole pvar."""
        pvar = PvarReader(bytes(self.variant_path), omit_chrom=True, omit_pos=True)
        return PgenReader(bytes(self.path), len(self.samples), pvar=pvar)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            raise self._make_mismatch_error() from error
