"""Experimental crosses, and the csv file in which R/qtl stores their calls, map and traits."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import dropwhile, islice
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from fnngen.data.dataset import Dataset
from fnngen.errors import InputError, format_names
from fnngen.genetics.ploidy import FEMALE, MALE
from fnngen.io.genotypes.columns import CHROM_COLUMNS
from fnngen.io.genotypes.cross_calls import (
    CallEncoder,
    convert_x_calls,
    encode_cross_sex,
    infer_coding,
    is_missing_call,
)
from fnngen.io.genotypes.file import tabulate_variants
from fnngen.io.genotypes.positions import (
    MAP_SCALE,
    MAX_MEGABASES,
    parse_chroms,
    scale_map_positions,
)
from fnngen.io.genotypes.table import GridFile, LoadedFile
from fnngen.io.tables.cells import MISSING_CODES, is_number, normalise_column_name
from fnngen.io.tables.grid import Grid, strip_cells
from fnngen.io.tables.headers import SAMPLE_COLUMNS, find_column
from fnngen.validation.crosses import (
    check_diploid_cross,
    check_two_parents,
    check_unlisted_calls,
)

MAX_MAP_POSITION = 10**9
TWO_PARENT_CODES = (
    "A cross has two parents: write A, H and B, or their letters as in BB, BD and DD, and pass a "
    "code for a missing call as --missing=genotypes:CODE. Four-way crosses and polyploids are "
    "not read."
)
_X_CHROMOSOME = re.compile(r"(chr(omosome)?)?x", re.I)  # the only names that R/qtl takes for X
_CHROMOSOME = re.compile(r"(chr)?(\d+\w?|x|un)", re.I)

type CrossTables = tuple[pd.DataFrame, pd.DataFrame | None]  # traits and covariates


class Cross(LoadedFile):
    """Counts of the second parent's allele, at markers that are identified by name."""

    cross = True

    def _tabulate_markers(
        self,
        names: Sequence[str],
        chroms: Sequence[str],
        alleles: Sequence[str],
        **maps: np.ndarray,
    ) -> pd.DataFrame:
        """Positions are bases if `maps` has `mb`, and otherwise millionths of a `cm`."""
        if duplicates := list(pd.Index(names)[pd.Index(names).duplicated()]):
            raise InputError(f"{self.path} repeats the markers {format_names(duplicates)}.")
        map_positions = maps.get("mb", maps.get("cm", np.arange(len(names)) + 1.0))
        if maps and np.nanmax(np.abs(map_positions), initial=0) > MAX_MEGABASES:
            map_positions = map_positions / MAP_SCALE  # a physical map in bases
        if not np.nanmax(np.abs(map_positions), initial=0) < MAX_MAP_POSITION:
            raise InputError(f"The map of {self.path} has a position that is out of range.")
        scaled_positions = scale_map_positions(np.nan_to_num(map_positions))
        table = tabulate_variants([]).assign(
            chrom=list(parse_chroms(np.array(chroms, object))),
            position=np.where(np.isnan(map_positions), 0, scaled_positions),
            id=list(names),
            other=alleles[0],
            counted=alleles[1],
            approximate=True,
        )
        return self._apply_map(table.assign(cm=maps["cm"]) if "cm" in maps else table)


class _EncodedCalls(NamedTuple):
    encoder: CallEncoder
    codes: np.ndarray  # samples × selected markers
    on_x: np.ndarray  # for each selected marker
    autosomal_codes: np.ndarray  # the distinct codes on all autosomes, whatever the regions


class QtlCross(Cross, GridFile):
    """R/qtl's csv: traits, then markers, with their chromosomes and cM in the next two rows."""

    def _open(self) -> Sequence[str]:
        row_indices = _find_header_rows(self.grid)
        header, chrom_row, third_row = (self.grid.head[index] for index in row_indices)
        trait_count = _count_trait_columns(chrom_row)
        columns = [column for column in range(trait_count, len(header)) if header[column]]
        has_equal_widths = len(header) == len(chrom_row) == len(third_row)
        if not has_equal_widths or not all(chrom_row[column] for column in columns):
            raise InputError(f"{self.path}: the second row must give each marker's chromosome.")
        names, chroms, position_texts = (
            [row[column] for column in columns] for row in (header, chrom_row, third_row)
        )
        has_map = not any(third_row[:trait_count])
        maps = {"cm": parse_map_positions(position_texts, self.path)} if has_map else {}
        markers = self._tabulate_markers(names, chroms, "AB", **maps)
        self._check_map_coverage()
        selected = self._select_variants(markers)
        on_x = np.array([bool(_X_CHROMOSOME.fullmatch(chrom)) for chrom in chroms])
        encoder = CallEncoder(str(self.path))
        trait_chunks = [np.empty((0, trait_count), object)]
        call_chunks = [np.empty((0, selected.sum()), np.uint8)]
        is_autosomal_code = np.zeros(256, bool)
        for _, cells in self.grid.iter_row_batches(row_indices[2] + has_map, header):
            trait_chunks.append(strip_cells(cells[:, :trait_count]))
            codes = encoder.encode_cells(cells[:, columns])
            is_autosomal_code[codes[:, ~on_x]] = True
            call_chunks.append(codes[:, selected])
            self.enforce_size_limit(sum(chunk.size for chunk in call_chunks))
        self.variants = markers[selected]
        self._encoded: _EncodedCalls | None = _EncodedCalls(
            encoder, np.concatenate(call_chunks), on_x[selected], np.flatnonzero(is_autosomal_code)
        )
        self.traits = pd.DataFrame(np.concatenate(trait_chunks), columns=header[:trait_count])
        ids = self._pop_column([*SAMPLE_COLUMNS, "line"])
        self.sex = encode_cross_sex(self._pop_column(["sex"]))
        self.pgm = self._pop_column(["pgm"])
        digits = len(str(len(self.traits)))
        return ids or [f"row{number:0{digits}}" for number in range(1, len(self.traits) + 1)]

    def clone(self) -> Self:
        self._decode_calls()
        return super().clone()

    def _iter_raw_blocks(self, block_size: int | None) -> Iterator[Dataset]:
        self._decode_calls()
        return super()._iter_raw_blocks(block_size)

    def _decode_calls(self) -> None:
        """Set `dosages` on first use: a cross that is opened for its traits is never decoded."""
        if self._encoded is None:
            return
        encoder, codes, on_x, autosomal_codes = self._encoded
        source = str(self.path)
        skip_check = self.options.skip_check
        # --missing also applies to the phenotypes, where 0 may be a code for a missing value.
        declared_missing = set(self.options.missing_calls) - set("012")
        counts = encoder.count_calls({*filter(is_missing_call, encoder.codes), *declared_missing})
        check_diploid_cross(counts, source, skip_check)
        alleles, dosage_by_call = infer_coding(counts)
        check_unlisted_calls(counts, dosage_by_call, source, TWO_PARENT_CODES, skip_check)
        dosages = encoder.decode_dosages(codes, dosage_by_call)
        partial_codes = [
            encoder.codes[text] for text, dosage in dosage_by_call.items() if np.isnan(dosage)
        ]
        if partial_codes:
            check_two_parents(dosages, np.isin(codes, partial_codes), source, skip_check)
        if self.sex is not None and on_x.any():
            directions = self.read_cross_directions()
            autosomal_dosages = set(encoder.decode_dosages(autosomal_codes, dosage_by_call))
            if directions is None and autosomal_dosages & {0, 1, 2} == {0, 1}:  # a backcross
                directions = np.full(len(dosages), "0", object)
            dosages[:, on_x] = convert_x_calls(dosages[:, on_x], self.sex, directions, source)
        self.dosages = dosages
        self.variants = self.variants.assign(other=alleles[0], counted=alleles[1])
        self._encoded = None

    def read_cross_directions(self) -> np.ndarray | None:
        return None if self.pgm is None else np.array(self.pgm, object)

    def read_tables(self, covariates: Collection[str] = ()) -> CrossTables:
        traits = self.traits.mask(self.traits == "*", "").set_axis(self.samples)
        return split_covariates(traits, None, self.sex, covariates)

    def _pop_column(self, names: Sequence[str]) -> list[str] | None:
        """Remove from `traits` the column that has one of `names`, and return its cells."""
        if (column := find_column(list(self.traits), names)) is None:
            return None
        cells = self.traits.iloc[:, column].tolist()
        self.traits = self.traits.iloc[:, np.arange(self.traits.shape[1]) != column]
        return cells


def transpose_if_rotated(grid: Grid) -> Grid:
    """R/qtl's rotated layout has rows of traits, which lack a chromosome, above the markers'."""
    rows = [cells for cells in grid.head if any(cells)]
    if not rows or min(map(len, rows)) < 5 or not rows[0][0] or rows[0][1] or not rows[0][3]:
        return grid
    marker_rows = list(dropwhile(lambda cells: not cells[1], rows))
    is_rotated = marker_rows and all(_CHROMOSOME.fullmatch(cells[1]) for cells in marker_rows)
    return grid.transpose_cells() if is_rotated else grid


def is_qtl_csv(grid: Grid) -> bool:
    """Return whether a table's second row is empty under some columns, then has chromosomes."""
    rows = [grid.head[index] for index in _find_header_rows(grid)]
    if len(rows) < 3:
        return False
    header, chrom_row, third_row = rows
    trait_count = _count_trait_columns(chrom_row)
    if not trait_count or not any(header[:trait_count]):
        return False
    if normalise_column_name(header[trait_count]) in CHROM_COLUMNS:
        return False  # a row for each variant, of which the first has no id
    has_map = not any(third_row[:trait_count]) and any(map(is_number, third_row[trait_count:]))
    return has_map or all(map(_CHROMOSOME.fullmatch, filter(None, chrom_row[trait_count:])))


def _find_header_rows(grid: Grid) -> list[int]:
    """Return the indices of the first three rows that are not titles or comments."""
    indices = (
        index for index, cells in enumerate(grid.head) if any(cells) and cells[0][:2] != "# "
    )
    return list(islice(dropwhile(lambda index: sum(map(bool, grid.head[index])) < 2, indices), 3))


def _count_trait_columns(chrom_row: Sequence[str]) -> int:
    return next((column for column, chrom in enumerate(chrom_row) if chrom), 0)


def parse_map_positions(texts: Sequence[str], path: Path) -> np.ndarray:
    numbers = [
        "nan" if text.casefold() in MISSING_CODES else text.replace(",", ".") for text in texts
    ]
    try:
        return np.array(numbers, float)
    except ValueError as error:
        raise InputError(f"The map of {path} has a non-numeric position: {error}.") from error


def split_covariates(
    traits: pd.DataFrame,
    covariate_table: pd.DataFrame | None,
    sex: np.ndarray | None,
    covariate_names: Collection[str],
) -> CrossTables:
    """Return the traits, and as covariates the named columns of either table, or by default sex.

    Both input tables are indexed by sample id. Both results have a column `sample`.
    """
    columns = {}
    if sex is not None and {MALE, FEMALE} <= set(sex):
        columns["sex"] = np.array(["", "male", "female"], object)[sex]
    if requested := set(map(normalise_column_name, covariate_names)):
        for table in (covariate_table, traits):
            if table is not None:
                for name, column in table.items():
                    columns.setdefault(name, traits.index.map(column.to_dict()).to_numpy())
        columns = {
            name: column
            for name, column in columns.items()
            if normalise_column_name(name) in requested
        }
    covariates = pd.DataFrame(columns, traits.index).fillna("")
    traits = traits.drop(columns=list(columns), errors="ignore")
    traits, covariates = (
        table.rename_axis("sample").reset_index(allow_duplicates=True)
        for table in (traits, covariates)
    )
    return traits, covariates if columns or covariate_names else None
