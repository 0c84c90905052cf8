"""The base class of every genotype format. A format implements `_open` and `_iter_raw_blocks`."""

import logging
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from fnngen.data.dataset import Dataset
from fnngen.data.regions import (
    Region,
    RegionSelector,
    RowsByChrom,
    group_rows_by_chrom,
    label_regions,
    make_empty_region_error,
)
from fnngen.data.variants import VARIANT_COLUMNS
from fnngen.errors import InputError, format_names
from fnngen.genetics.chromosomes import (
    Chromosomes,
    list_possible_names,
    list_possible_region_names,
    normalize_chromosome_name,
)
from fnngen.genetics.variant_identity import is_unplaced
from fnngen.io.genotypes.filters import drop_failed_records
from fnngen.io.genotypes.sites import ModelSites
from fnngen.io.tables.options import TableOptions
from fnngen.validation.genotypes import check_not_merged, report_no_map

logger = logging.getLogger(__name__)

MAX_CALLS = 10**9  # that are read at once: 4 GB of dosages
DEFAULT_BLOCK_CALLS = 2**22
DEFAULT_OPTIONS = TableOptions()
MULTI_ALLELIC = "multi-allelic"

type VariantFields = tuple[str, int, str, str, str]  # the values of `VARIANT_COLUMNS`


class GenotypeFile(ABC):
    """An open file, whose biallelic variants in the regions can be iterated over once.

    Args:
        path: The file or, of a file set, the one with the calls.
        regions: The regions to read. If there are none, the whole file is read.
        sites: If given, only these sites of a model are read, from records of any kind.
        options: Of these, `missing` and `map` apply to tables, and `skip_check` to every format.
        chromosomes: Those of all files, if this is one of several.

    Attributes:
        samples: The sample ids.
        sex: 1 for a male, 2 for a female and 0 if unknown, if the file gives sex.
        family_ids: PLINK's FIDs, if the file has them.
        variant_count: The number of records in the whole file, if it is known before reading.
        skipped: The number of records excluded so far, by reason.
        leave_packed: Whether a block may hold `PackedCalls`, for a caller that only indexes them.
    """

    build: str | None = None
    sex: np.ndarray | None = None
    family_ids: np.ndarray | None = None
    variant_count: int | None = None
    cross = False
    keep_packed = False

    def __init__(
        self,
        path: Path,
        regions: Sequence[Region] = (),
        sites: ModelSites | None = None,
        options: TableOptions = DEFAULT_OPTIONS,
        chromosomes: Chromosomes | None = None,
    ) -> None:
        if chromosomes is not None:
            self.chromosomes = chromosomes
        self.path = path
        self.options = options
        self.sites = sites
        self.selector = RegionSelector(regions if self.sites is None else self.sites.regions)
        self.skipped: Counter[str] = Counter()
        self._spellings: dict[str, str] = {}  # the first spelling of each chromosome in a block
        self._was_read = False
        self.samples = np.array(self._open(), object)
        if not len(self.samples):
            raise InputError(f"{path} holds no genotypes: it has no samples.")
        if len(set(self.samples)) < len(self.samples):
            duplicates = [name for name, count in Counter(self.samples).items() if count > 1]
            raise InputError(f"{path} repeats the sample ids {format_names(duplicates)}.")

    @abstractmethod
    def _open(self) -> Sequence[str]:
        """Prepare to read, and return the sample ids."""

    @abstractmethod
    def _iter_raw_blocks(self, block_size: int | None) -> Iterator[Dataset]:
        """Yield the selected variants, at most `block_size` at a time, or all in one block."""

    @cached_property
    def chromosomes(self) -> Chromosomes:
        """The kind, canonical name and ploidy of the file's chromosomes, whatever the regions."""
        return Chromosomes(self._list_all_chroms)

    @property
    def chroms(self) -> list[str]:
        """The chromosome names seen so far. After reading, these are all that the file has."""
        return list(self._get_spellings().values())

    def blocks(self, max_calls: int = DEFAULT_BLOCK_CALLS) -> Iterator[Dataset]:
        """Yield the usable variants in the file's order, in blocks of about `max_calls` calls."""
        is_first = True
        for raw_block in self._iter_raw_blocks(max(1, max_calls // len(self.samples))):
            block = drop_failed_records(self._restrict_to_regions(raw_block), self.skipped)
            del raw_block  # it may be a second copy of the calls
            if len(block.variants):
                if is_first:
                    check_not_merged(block, self.options.skip_check)
                is_first = False
                yield block

    def read(self, allow_empty: bool = False, keep_failed: bool = False) -> Dataset:
        """Read all variants at once.

        Args:
            allow_empty: Accept a region that has no variants.
            keep_failed: Keep the records that failed a filter, and mark them in a column.
        """
        (data,) = self._iter_raw_blocks(None)
        self._was_read = True
        if not keep_failed:
            data = drop_failed_records(data, self.skipped)
        if not allow_empty and self.sites is None:
            self._require_variants(data)
        data = self._replace_null_map(self._restrict_to_regions(data))
        check_not_merged(data, self.options.skip_check)
        chroms, positions = _get_coordinates(data)
        logger.info("%s: %s samples, %s variants.", self.path, f"{len(data):,}", f"{len(chroms):,}")
        if self.skipped:
            logger.info("Records left out: %s.", self.format_skipped())
        has_dense_map = not self.cross and "approximate" not in data.variants
        data.variants["region"] = label_regions(
            self.group_rows(chroms), positions, self.resolve_regions(), has_dense_map
        )
        return data

    def read_haplotypes(self, samples: Sequence[str] | None = None) -> tuple[Dataset, pd.DataFrame]:
        """Read the fully called SNPs with a row for each haplotype, and list the other SNPs."""
        raise InputError(f"{self.path} is not read as haplotypes. Give a phased VCF or BCF file.")

    def read_cross_directions(self) -> np.ndarray | None:
        """Return a label of each sample's cross direction, if the file is a cross that has them."""
        return None

    def resolve_regions(self) -> list[Region]:
        """Return the requested regions in the file's spelling, or none if it has no positions."""
        if "" in self.selector.regions_by_chrom or self.sites is not None:
            return []
        spellings = self._get_spellings() if self.selector.regions else {}
        return [
            region._replace(chrom=self._find_spelling(region.chrom, spellings))
            for region in self.selector.regions
        ]

    def group_rows(self, chroms: np.ndarray) -> RowsByChrom:
        """Return the indices of each chromosome's variants, for `Region.find_rows`.

        If a region names X, the rows of X include those of its pseudoautosomal regions.
        """
        rows_by_chrom = group_rows_by_chrom(chroms)
        for name in {region.chrom for region in self.resolve_regions()}:
            if parts := [chrom for chrom in self.list_parts(name) if chrom in rows_by_chrom]:
                rows = [rows_by_chrom[chrom] for chrom in {name, *parts} & rows_by_chrom.keys()]
                rows_by_chrom[name] = np.sort(np.concatenate(rows))
        return rows_by_chrom

    def list_parts(self, name: str) -> list[str]:
        """Return the pseudoautosomal chromosomes seen so far if `name` is X, and otherwise none."""
        candidates = list_possible_region_names(name) - list_possible_names(name)
        spellings = self._get_spellings() if candidates else {}
        get_sequence_name = self.chromosomes.get_sequence_name
        return [
            spellings[candidate]
            for candidate in sorted(candidates & spellings.keys())
            if get_sequence_name(candidate) == get_sequence_name(name)
        ]

    def find_region_rows(self, data: Dataset) -> list[np.ndarray]:
        """Return the indices of the variants of `data` in each of `resolve_regions`."""
        if not (regions := self.resolve_regions()):
            return []
        chroms, positions = _get_coordinates(data)
        rows_by_chrom = self.group_rows(chroms)
        return [region.find_rows(rows_by_chrom, positions) for region in regions]

    def format_skipped(self) -> str:
        """Format `skipped` for a message."""
        return ", ".join(f"{count:,} {reason}" for reason, count in self.skipped.items())

    def _list_declared_chroms(self) -> list[str]:
        """Return the chromosome names in the file's header, if it has any."""
        return []

    def _scan_chroms(self) -> list[str]:
        """Return all chromosome names, from a pass that does not disturb the reading."""
        return []

    def _list_all_chroms(self) -> list[str]:
        names = self._list_declared_chroms()
        if not names and not self._was_read:
            names = self._scan_chroms()
        return [*names, *self.selector.regions_by_chrom]

    def _get_spellings(self) -> dict[str, str]:
        """Return the file's spelling of each chromosome seen so far, by its normalized name."""
        seen = {normalize_chromosome_name(name): name for name in self.selector.regions_by_chrom}
        return seen | self._spellings

    def _find_spelling(self, name: str, spellings: dict[str, str]) -> str:
        if spelling := spellings.get(normalize_chromosome_name(name)):
            return spelling
        for alias in list_possible_names(name) & spellings.keys():
            get_canonical_name = self.chromosomes.get_canonical_name
            if get_canonical_name(alias) == get_canonical_name(name):
                return spellings[alias]
        return name

    def _select_variants(self, variants: pd.DataFrame) -> np.ndarray:
        """Return a mask of the variants to read."""
        chroms = variants.chrom.to_numpy(object)
        selected = self.selector.select_variants(chroms, variants.position.to_numpy())
        return selected if self.sites is None else self.sites.select_variants(variants, selected)

    def _make_block(
        self, dosages: np.ndarray, variants: pd.DataFrame, haploid: np.ndarray | None = None
    ) -> Dataset:
        spellings = {
            name: self._spellings.setdefault(normalize_chromosome_name(name), name)
            for name in variants.chrom.unique()
        }
        if any(name != spelling for name, spelling in spellings.items()):  # `chr1` beside `1`
            variants = variants.assign(chrom=variants.chrom.map(spellings))
        return Dataset(
            dosages,
            variants=variants.reset_index(drop=True),
            samples=self.samples,
            sex=self.sex,
            family_ids=self.family_ids,
            haploid=haploid,
            cross=self.cross,
            build=self.build,
            source=str(self.path),
        )

    def enforce_size_limit(self, call_count: int) -> None:
        if call_count > MAX_CALLS:
            raise InputError(
                f"{self.path} holds more than {MAX_CALLS:,} calls, the maximum that is read at "
                "once. Name a smaller region."
            )

    def _restrict_to_regions(self, data: Dataset) -> Dataset:
        """Narrow the selector's choice, which includes both X and 23 for either name."""
        if rows := self.find_region_rows(data):
            inside = np.zeros(len(data.variants), bool)
            inside[np.concatenate(rows)] = True
            if not inside.all():
                return data.take_variants(inside)
        return data

    def _replace_null_map(self, data: Dataset) -> Dataset:
        """PLINK writes chromosome 0, or position 0, for every variant of a file without a map."""
        chroms, positions = _get_coordinates(data)
        if not len(chroms) or not is_unplaced(chroms, positions).all() or self.resolve_regions():
            return data
        report_no_map(str(self.path))
        return data.with_variant_columns(chrom="", position=np.arange(len(chroms)) + 1)

    def _require_variants(self, data: Dataset) -> None:
        has_regions = bool(self.selector.regions)
        if not len(data.variants) and (self.skipped or not has_regions):
            cause = (
                f"only excluded records ({self.format_skipped()})"
                if self.skipped
                else "no variants"
            )
            raise InputError(
                f"{self.path} holds no genotypes{' there' if has_regions else ''}: it has {cause}."
            )
        if has_regions and "" in self.chroms:
            raise InputError(f"{self.path} gives no variant positions, so it has no regions.")
        for region, rows in zip(self.resolve_regions(), self.find_region_rows(data), strict=True):
            if not len(rows):
                raise make_empty_region_error(str(self.path), region, self.chroms)


def tabulate_variants(variants: Sequence[VariantFields], **columns: object) -> pd.DataFrame:
    """Return the variant table of records that were collected one by one."""
    if not variants:
        table = pd.DataFrame(columns=[*VARIANT_COLUMNS, *columns], dtype=str)
        return table.astype({"position": int})
    return pd.DataFrame(
        dict(zip(VARIANT_COLUMNS, zip(*variants, strict=True), strict=True)) | columns
    )


def _get_coordinates(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    return data.variants.chrom.to_numpy(object), np.asarray(data.positions)
