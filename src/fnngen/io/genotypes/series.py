"""Several genotype files, each with other variants of the same samples, read as one."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from fnngen.data.dataset import Dataset
from fnngen.data.regions import Region
from fnngen.errors import InputError, format_names
from fnngen.genetics.chromosomes import Chromosomes
from fnngen.io.genotypes.file import GenotypeFile
from fnngen.io.genotypes.paths import GenotypePath, require_own_chroms, select_paths
from fnngen.io.genotypes.sites import ModelSites
from fnngen.io.genotypes.table import GenotypeTable, LoadedFile
from fnngen.io.tables.options import TableOptions
from fnngen.validation.genotype_series import OverlapDetector, report_unshared_samples
from fnngen.validation.genotype_tables import require_one_scale

MIN_SHARED_FRACTION = 0.5  # of a file's samples, or of the earlier files' if those are fewer


class SeriesHeader(NamedTuple):
    """What the files of a series say about all its variants and samples."""

    samples: np.ndarray
    family_ids: np.ndarray | None
    sex: np.ndarray | None
    build: str | None


class GenotypeSeries(GenotypeFile):
    """The variants of the files in turn, for every sample that any of them has.

    One file is open at a time, and a pattern's file only if the regions may lie in it.

    Args:
        name: The series in messages.
        paths: The files.
        open_file: Opens one of them, for the same regions and `sites`.
        header: That of an earlier pass, so that the rows do not depend on the regions.
    """

    def __init__(
        self,
        name: Path,
        regions: Sequence[Region],
        sites: ModelSites | None,
        options: TableOptions,
        paths: Sequence[GenotypePath],
        open_file: Callable[[Path, Chromosomes | None], GenotypeFile],
        header: SeriesHeader | None = None,
    ) -> None:
        self._paths = paths
        self._open_file = open_file
        self._given_header = header
        self._loaded: dict[Path, LoadedFile] = {}
        super().__init__(name, regions, sites, options)

    def clone(self) -> Self:
        """Return a reader for another pass, which parses no table again."""
        clone = copy(self)
        clone.skipped = self.skipped.copy()
        return clone

    def read_haplotypes(self, samples: Sequence[str] | None = None) -> tuple[Dataset, pd.DataFrame]:
        blocks = []
        excluded_tables = []
        path_by_chrom: dict[str, Path] = {}
        for file in self._iter_files():
            block, excluded = file.read_haplotypes(samples)
            excluded_tables.append(excluded)
            for chrom in map(self.chromosomes.get_canonical_name, block.variants.chrom.unique()):
                if path_by_chrom.setdefault(chrom, file.path) != file.path:
                    raise InputError(
                        f"Chromosome {chrom} is in both {path_by_chrom[chrom]} and {file.path}, "
                        "and phase may not continue between files. Run `bcftools concat` first."
                    )
            ranks = pd.Index(self.samples).get_indexer(block.samples)
            blocks.append(block.take(np.argsort(ranks, kind="stable")))
        blocks = _drop_empty_blocks(blocks)
        for block in blocks[1:]:
            if not np.array_equal(block.samples, blocks[0].samples):
                raise InputError(
                    f"{blocks[0].source} and {block.source} differ in their samples or their "
                    "ploidy. Select shared samples with --samples, or read the files separately."
                )
        self.samples = blocks[0].samples
        return self._join_blocks(blocks), pd.concat(excluded_tables, ignore_index=True)

    def _open(self) -> Sequence[str]:
        self._selected_paths = select_paths(self._paths, self.selector.regions)
        self.header = self._given_header or self._read_header()
        _, self.family_ids, self.sex, self.build = self.header
        return list(self.header.samples)

    def _read_header(self) -> SeriesHeader:
        labels = pd.DataFrame(columns=["family_id", "sex"], dtype=object)
        file_rows = {}
        path_by_build = {}
        variant_counts = []
        for path, _ in self._selected_paths:
            file = self._get_file(path)
            columns = {"family_id": file.family_ids, "sex": file.sex}
            file_labels = pd.DataFrame(columns, pd.Index(file.samples, object), dtype=object)
            is_new = ~file_labels.index.isin(labels.index)
            if (~is_new).sum() < MIN_SHARED_FRACTION * min(len(labels), len(is_new)):
                raise InputError(
                    f"{path} has other samples than {self._selected_paths[0].path}: "
                    f"{format_names(file.samples[is_new], 3)}, against "
                    f"{format_names(labels.index, 3)}. Several files must hold different variants "
                    "of the same samples. Correct the ids, or merge the cohorts into one file."
                )
            known_labels = file_labels.mask(file_labels.isin(["", 0]))
            labels = labels.reindex(labels.index.append(file_labels.index[is_new]))
            labels = labels.where(labels.notna(), known_labels)
            file_rows[str(path)] = labels.index.isin(file_labels.index)
            if file.build:
                path_by_build[file.build] = path
            variant_counts.append(file.variant_count)
        require_one_scale(
            {
                str(path): file.parser.is_halved
                for path, file in self._loaded.items()
                if isinstance(file, GenotypeTable) and file.parser.has_unit_range
            }
        )
        if len(path_by_build) > 1:
            builds = ", ".join(f"{path} is on {build}" for build, path in path_by_build.items())
            raise InputError(f"The genotype files are on different genome builds: {builds}.")
        if None not in variant_counts and len(variant_counts) == len(self._paths):
            self.variant_count = sum(filter(None, variant_counts))
        samples = labels.index.to_numpy(object)
        report_unshared_samples(
            {
                source: np.delete(samples, np.flatnonzero(is_present))
                for source, is_present in file_rows.items()
                if is_present.sum() < len(samples)
            }
        )
        family_ids = labels.family_id.fillna("").to_numpy(object)
        sex = labels.sex.fillna(0).to_numpy(np.int8)
        return SeriesHeader(
            samples,
            family_ids if any(family_ids) else None,
            sex if sex.any() else None,
            next(iter(path_by_build), None),
        )

    def _get_file(self, path: Path) -> GenotypeFile:
        """Open a file. A table is parsed whole when it is opened, so it is cached."""
        if path in self._loaded:
            return self._loaded[path].clone()
        file = self._open_file(path, self.chromosomes)
        if file.cross:
            raise InputError(f"{path} is a cross, which cannot be read together with other files.")
        if isinstance(file, LoadedFile):
            self._loaded[path] = file.clone()
        return file

    def _iter_files(self) -> Iterator[GenotypeFile]:
        """Yield the selected files, which share the series' selector."""
        for path, _ in self._selected_paths:
            file = self._get_file(path)
            for chrom in file.selector.regions_by_chrom:
                self.selector.get_intervals(chrom)
            file.selector = self.selector
            yield file
            self.skipped.update(file.skipped)

    def _list_all_chroms(self) -> list[str]:
        """Open files without `chromosomes`, which waits for this list."""
        files = (self._loaded.get(path) or self._open_file(path, None) for path, _ in self._paths)
        return [chrom for file in files for chrom in file._list_all_chroms()]

    def _iter_raw_blocks(self, block_size: int | None) -> Iterator[Dataset]:
        if block_size is not None:
            yield from self._iter_aligned_blocks(block_size)
            return
        blocks = []
        call_count = 0
        for block in self._iter_aligned_blocks(None):
            call_count += block.genotypes.size
            self.enforce_size_limit(call_count)
            blocks.append(block)
        yield self._join_blocks(_drop_empty_blocks(blocks))

    def _iter_aligned_blocks(self, block_size: int | None) -> Iterator[Dataset]:
        """Yield the blocks of every file, with a row for each sample of the series."""
        overlap_detector = OverlapDetector(self.options.skip_check)
        path_by_map_kind: dict[str, Path] = {}
        variant_count = 0
        for path, file in zip(self._selected_paths, self._iter_files(), strict=True):
            rows = pd.Index(file.samples).get_indexer(self.samples)
            is_aligned = np.array_equal(file.samples, self.samples)
            file.keep_packed = self.keep_packed and is_aligned
            earlier_count = variant_count
            for raw_block in file._iter_raw_blocks(block_size):
                dosages = raw_block.genotypes
                haploid = raw_block.haploid
                variants = raw_block.variants
                if not is_aligned:
                    dosages = _take_rows(dosages, rows, np.nan)
                    haploid = None if haploid is None else _take_rows(haploid, rows, False)
                del raw_block
                if len(variants) and not variants.chrom.iloc[0]:  # positions only give the order
                    variants = variants.assign(position=variants.position + earlier_count)
                require_own_chroms(path, variants.chrom.unique().tolist(), self._paths)
                block = self._make_block(dosages, variants, haploid)
                if len(variants) and variant_count == earlier_count:
                    path_by_map_kind[_describe_map(variants)] = file.path
                    _require_one_map_kind(path_by_map_kind)
                    overlap_detector.check_file(block.variants, str(file.path))
                variant_count += len(variants)
                yield block

    def _join_blocks(self, blocks: Sequence[Dataset]) -> Dataset:
        """Concatenate variants. An optional column that a file lacks is empty or false there."""
        defaults = {
            name: False if column.dtype == bool else ""
            for block in blocks
            for name, column in block.variants.items()
            if not pd.api.types.is_any_real_numeric_dtype(column)
        }
        tables = [
            block.variants.assign(
                **{name: value for name, value in defaults.items() if name not in block.variants}
            )
            for block in blocks
        ]
        haploid = None
        if any(block.haploid is not None for block in blocks):
            masks = [
                np.zeros(block.genotypes.shape, bool) if block.haploid is None else block.haploid
                for block in blocks
            ]
            haploid = np.hstack(masks)
        dosages = np.concatenate([block.genotypes.T for block in blocks]).T
        return self._make_block(dosages, pd.concat(tables), haploid)


def _take_rows(values: np.ndarray, rows: np.ndarray, fill_value: float) -> np.ndarray:
    """Return `values[rows]` in the readers' column-major order, with `fill_value` for row −1."""
    taken = values.T.take(rows, axis=1).T
    taken[rows < 0] = fill_value
    return taken


def _drop_empty_blocks(blocks: list[Dataset]) -> list[Dataset]:
    return [block for block in blocks if len(block.variants)] or blocks[:1]


def _describe_map(variants: pd.DataFrame) -> str:
    if not variants.chrom.iloc[0]:
        return "no positions"
    return "positions in cM or Mb" if "approximate" in variants else "positions in bases"


def _require_one_map_kind(path_by_map_kind: dict[str, Path]) -> None:
    if len(path_by_map_kind) > 1:
        kinds = ", but ".join(f"{path} has {kind}" for kind, path in path_by_map_kind.items())
        raise InputError(f"The genotype files cannot be read together: {kinds}.")
