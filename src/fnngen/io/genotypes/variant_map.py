"""The file of `--map`: the chromosome and position of each variant of a table, by id."""

import re
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from fnngen.errors import InputError, format_names
from fnngen.genetics.chromosomes import UNPLACED_CODE
from fnngen.io.genotypes.columns import CHROM_COLUMNS, MARKER_COLUMNS, POSITION_COLUMNS
from fnngen.io.genotypes.positions import parse_chroms, parse_positions
from fnngen.io.tables.cells import is_number, normalise_column_name
from fnngen.io.tables.grid import Grid, open_grid, strip_cells
from fnngen.io.tables.headers import find_column, find_header
from fnngen.io.tables.options import TableOptions
from fnngen.validation.genotype_tables import check_map_coverage

MAP_ID_COLUMNS = (*MARKER_COLUMNS, "markers", "snpname", "snpnames", "locus", "name", "id")
MAP_CHROM_COLUMNS = (*CHROM_COLUMNS, "lg", "linkagegroup", "contig", "scaffold")
MAP_POSITION_COLUMNS = (
    *POSITION_COLUMNS,
    "physicalposition",
    "mapinfo",
    "cm",
    "poscm",
    "positioncm",
)
PLINK_MAP_HEADER = ["chrom", "id", "cm", "bp", "a1", "a2"]  # a .map lacks the alleles of a .bim
_R_INVALID_CHARACTER = re.compile(r"[^\w.]")


class VariantMap:
    """Places variants batch by batch, and records those that it does not list."""

    def __init__(self, path: Path, options: TableOptions) -> None:
        grid = open_grid(path, separator=options.separator, names=MAP_CHROM_COLUMNS)
        header, start = _find_map_header(grid)
        columns = _find_map_columns(header, grid.source)
        chunks = [cells[:, columns] for _, cells in grid.iter_row_batches(start, header)]
        if not chunks:
            raise InputError(f"{path} has a header, but no rows below it.")
        ids, chroms, position_texts = strip_cells(np.concatenate(chunks)).T
        self.source = grid.source
        positions, self.is_approximate = parse_positions(
            position_texts, self.source, header[columns[2]], options.skip_check
        )
        table = pd.DataFrame({"id": ids, "chrom": parse_chroms(chroms), "position": positions})
        table = table[table.id != ""].drop_duplicates()
        self._ambiguous_ids = set(table.id[table.id.duplicated()])
        self._table = table.drop_duplicates("id").set_index("id")
        self._variant_count = 0
        self._unlisted_ids: list[str] = []

    def find_rows(self, ids: Collection[str]) -> np.ndarray:
        """Return each id's row of the map, or −1. R may have altered an id in either file."""
        index = pd.Index(ids, dtype=str)
        rows = self._table.index.get_indexer(index)
        if (is_absent := rows < 0).any():
            rows[is_absent] = index[is_absent].map(_make_r_name).map(self._row_by_r_name).fillna(-1)
        return rows

    def place_variants(self, variants: pd.DataFrame) -> pd.DataFrame:
        """Replace `chrom` and `position`. A variant that the map lacks becomes unplaced."""
        if ambiguous := self._ambiguous_ids.intersection(variants.id):
            raise InputError(
                f"{self.source} gives several positions for {format_names(sorted(ambiguous))}."
            )
        rows = self.find_rows(variants.id)
        self._variant_count += len(rows)
        self._unlisted_ids.extend(variants.id[rows < 0])
        placed = variants.assign(
            chrom=np.append(self._table.chrom, UNPLACED_CODE)[rows],
            position=np.append(self._table.position, 0)[rows],
        )
        return placed.assign(approximate=True) if self.is_approximate else placed

    def check_coverage(self, source: str, skip_check: Collection[str]) -> None:
        """Check all variants that were placed so far, which came from the table `source`."""
        check_map_coverage(self._unlisted_ids, self._variant_count, source, self.source, skip_check)

    @cached_property
    def _row_by_r_name(self) -> pd.Series:
        rows = pd.Series(range(len(self._table)), self._table.index.map(_make_r_name))
        return rows[~rows.index.duplicated(keep=False)]


def _make_r_name(name: str) -> str:
    """Return the name as R's `make.names` writes it, as `read.csv` does for a header."""
    return ("" if name[:1].isalpha() else "X") + _R_INVALID_CHARACTER.sub(".", name)


def _find_map_header(grid: Grid) -> tuple[list[str], int]:
    """Return the header and the index of the row below it. PLINK's .map and .bim have none."""
    start, cells = next(
        ((index, cells) for index, cells in enumerate(grid.head) if sum(map(bool, cells)) > 2),
        (0, []),
    )
    if len(cells) in (4, 6) and is_number(cells[2]) and is_number(cells[3]):
        header = PLINK_MAP_HEADER[: len(cells)]
        rows = [row for row in grid.head[start:] if len(row) == len(cells)]
        if {row[3] for row in rows} == {"0"} and len({row[2] for row in rows}) > 1:
            header[3] = ""  # a genetic map, whose positions in bases are unknown
        return header, start
    return find_header(grid, MAP_CHROM_COLUMNS)


def _find_map_columns(header: list[str], source: str) -> list[int]:
    """Return the columns of the id, the chromosome and the position, preferring bases to cM."""
    chrom = find_column(header, MAP_CHROM_COLUMNS)
    positions = [
        column
        for column, name in enumerate(header)
        if normalise_column_name(name) in MAP_POSITION_COLUMNS
    ]
    others = [column for column in range(len(header)) if column not in (chrom, *positions)]
    if chrom is None or not positions or not others:
        raise InputError(
            f"{source} has the columns {format_names(header)}. A map needs the columns `marker`, "
            "`chrom` and `pos`, or the layout of PLINK's .map."
        )
    position = min(
        positions,
        key=lambda column: ("cm" in header[column].lower(), "bp" not in header[column].lower()),
    )
    if (marker := find_column(header, MAP_ID_COLUMNS)) is None:  # row numbers may precede the ids
        marker = max((column for column in others if column < chrom), default=others[0])
    return [marker, chrom, position]
