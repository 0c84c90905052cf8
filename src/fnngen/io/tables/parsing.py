"""A file or DataFrame as named columns of cells, before its rows are matched to samples."""

import os
import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fnngen.errors import InputError, format_names
from fnngen.files import StrPath
from fnngen.io.compression import make_memory_error
from fnngen.io.tables.cells import (
    MISSING_CODES,
    detect_decimal_marks,
    format_cell,
    normalise_column_name,
    normalise_label,
)
from fnngen.io.tables.grid import Grid, open_grid
from fnngen.io.tables.headers import (
    FAMILY_COLUMNS,
    LINE_COLUMNS,
    ROW_NUMBER_COLUMNS,
    SAMPLE_COLUMNS,
    find_column,
    find_header,
)
from fnngen.io.tables.options import TableOptions
from fnngen.io.tables.plink import make_plink_header, read_oxford_types
from fnngen.io.tables.row_numbers import is_row_counter
from fnngen.io.tables.tassel import read_tassel_header

type TableSource = StrPath | pd.DataFrame | pd.Series

MAX_TEXT_PARSE_BYTES = 2**20  # in a larger file, columns of plain numbers are never held as text
COMMON_MISSING_CODES = ("", ".", "-", "NA", "N/A", "NaN", "nan", "#N/A")


class ParsedTable:
    """All rows of a table. A column is identified by its index in `names`.

    Args:
        source: A file or a DataFrame.
        options: How to read it.
        content: What the table holds, such as "phenotypes" or "covariates".
        sample_ids: The genotypes' ids, which distinguish a data row from a header.

    Attributes:
        source: The table's name in messages.
        names: The header.
        cells: Text, or numbers where those are certain. The index holds the line numbers.
        missing_codes: The texts, in lower case, that stand for a missing value.
        column_types: Oxford's code for each column's type, if the file declares types.
        is_headerless: Whether `names` are PLINK's defaults for a table without a header.
    """

    names: list[str]
    cells: pd.DataFrame

    def __init__(
        self, source: TableSource, options: TableOptions, content: str, sample_ids: Container[str]
    ) -> None:
        self.options = options
        self.content = content
        self.missing_codes = MISSING_CODES | set(map(normalise_label, options.missing))
        self.column_types: Sequence[str] = ()
        self.is_headerless = False
        self._grid_cells: tuple[Grid, pd.DataFrame] | None = None
        if isinstance(source, pd.DataFrame | pd.Series):
            self.source = f"the table of {content}"
            self._parse_frame(pd.DataFrame(source))
        elif isinstance(source, str | os.PathLike):
            self.source = str(source)
            try:
                self._parse_file(Path(source).expanduser(), sample_ids)
            except MemoryError as error:
                raise make_memory_error(self.source) from error
        else:
            raise InputError(f"The {content} must be a file or a DataFrame with the samples' ids.")
        if self.cells.empty:
            raise InputError(f"{self.source} has a header, but no rows below it.")

    def find_named_column(self, names: Iterable[str]) -> int | None:
        """The column of the first of the `names` that the header has."""
        column = find_column(self.names, names)
        if column is not None:
            self.require_unique_names([column], range(len(self.names)))
        return column

    def require_column(self, name: str) -> int:
        column = (
            self.names.index(name)
            if self.names.count(name) == 1
            else self.find_named_column([name])
        )
        if column is None:
            raise InputError(
                f"{self.source} has no column '{name}', only {format_names(self.names, 20)}."
            )
        return column

    def require_unique_names(self, columns: Iterable[int], among: Iterable[int]) -> None:
        counts = Counter(normalise_label(self.names[column]) for column in among)
        for name in (self.names[column] for column in columns):
            if counts[normalise_label(name)] > 1:
                raise InputError(f"{self.source} has more than one column named '{name}'.")

    def get_column_key(self, column: int) -> str:
        """The column's name in the form that the lists of `headers` have."""
        return normalise_column_name(self.names[column])

    def list_column_codes(self, columns: Iterable[int]) -> list[str]:
        """The codes that `--missing=COLUMN:CODE` gives for the `columns` of one variable."""
        pairs = [entry.rpartition(":") for entry in self.options.missing if ":" in entry]
        keys = set(map(self.get_column_key, columns)) if pairs else set()
        return [code for name, _, code in pairs if normalise_column_name(name) in keys]

    def list_missing_codes(self, columns: Iterable[int]) -> frozenset[str]:
        """`missing_codes`, and those that apply only to the `columns` of one variable."""
        return self.missing_codes.union(map(normalise_label, self.list_column_codes(columns)))

    def keeps_all_numbers(self, columns: Iterable[int]) -> bool:
        """Whether `--missing=NA` or `--missing=COLUMN:NA` accepts their codes and outliers."""
        codes = map(normalise_label, self.list_column_codes(columns))
        return self.options.keeps_all_numbers or not MISSING_CODES.isdisjoint(codes)

    def describe_cell(self, row: int | np.integer, column: int) -> str:
        """The cell's location and text, as the subject of a message."""
        text = format_cell(self.cells[column].iloc[row])[:60]
        line = self.cells.index[row]
        return f"{self.source}, line {line}, column '{self.names[column]}': '{text}'"

    def require_row_widths(self, mask: np.ndarray) -> None:
        """Refuse a row in `mask` with too many or too few cells. This releases the file's text."""
        if self._grid_cells is not None:
            grid, cells = self._grid_cells
            self._grid_cells = None
            grid.require_row_widths(cells if mask.all() else cells[mask], self.names)

    def _parse_file(self, path: Path, sample_ids: Container[str]) -> None:
        options = self.options
        id_keys = {normalise_column_name(options.sample or "id"), *SAMPLE_COLUMNS, *LINE_COLUMNS}
        sheet = options.covariate_sheet if self.content == "covariates" else options.sheet
        grid = open_grid(path, self.source, options.separator, id_keys - {*LINE_COLUMNS}, sheet)
        start = self._read_header(grid, id_keys, sample_ids)
        numeric_columns: list[int] = []
        decimal_mark = "."
        if grid.byte_count > MAX_TEXT_PARSE_BYTES:
            numeric_columns, decimal_mark = self._find_numeric_columns(
                grid, start, id_keys | {*FAMILY_COLUMNS}, sample_ids
            )
        missing_codes = [*COMMON_MISSING_CODES, *options.missing]
        cells = grid.read_columns(start, numeric_columns, missing_codes, decimal_mark)
        self.cells = cells.iloc[:, : len(self.names)]
        self._grid_cells = (grid, cells)

    def _read_header(self, grid: Grid, id_keys: set[str], sample_ids: Container[str]) -> int:
        """Set the columns' names and types, and return the index of the first row of values."""
        if tassel_header := read_tassel_header(grid):
            self.names = tassel_header.names
            self.column_types = tassel_header.column_types
            return tassel_header.start
        self.names, start = find_header(grid, id_keys, sample_ids, optional=True)
        if not self.names:
            self.names = make_plink_header(grid, start, self.content)
            self.is_headerless = True
        self.column_types = read_oxford_types(grid, start)
        return start + bool(self.column_types)

    def _find_numeric_columns(
        self, grid: Grid, start: int, id_keys: Container[str], sample_ids: Container[str]
    ) -> tuple[list[int], str]:
        """The columns whose first rows hold only plain numbers and no ids, and the decimal mark."""
        width = len(self.names)
        rows = [(cells + [""] * width)[:width] for cells in grid.head[start:]]
        head = pd.DataFrame(rows[: max(10, 10_000 // width)], dtype=object)
        numeric = [
            column
            for column in head
            if self.get_column_key(column) in ROW_NUMBER_COLUMNS
            and is_row_counter(self.names[column], head[column])
        ]
        head_columns = head.to_numpy().T
        # Beside a semicolon or a number such as 950, the point of 1.050 may separate thousands.
        may_group_thousands = grid.separator == ";" or (
            grid.separator != ","
            and any(re.fullmatch(r"-?\d{3}", text) for text in head_columns[1:].flat)
        )
        if self.options.decimal:
            marks = {self.options.decimal}
        else:
            default_marks = set() if may_group_thousands else {"."}
            marks = detect_decimal_marks(head_columns.flat) or default_marks
        if len(marks) != 1 or (mark := min(marks)) == grid.separator:
            return numeric, "."
        plain_number = re.compile(rf"[-+]?(0|[1-9]\d{{0,8}})([{mark}]\d+)?([eE][-+]?\d+)?")
        for column, texts in enumerate(head_columns[1:], 1):
            values = [text for text in texts if text.casefold() not in self.missing_codes]
            has_ids = self.get_column_key(column) in id_keys or any(
                mark in text and text in sample_ids for text in values
            )
            if values and not has_ids and all(map(plain_number.fullmatch, values)):
                numeric.append(column)
        return numeric, mark

    def _parse_frame(self, frame: pd.DataFrame) -> None:
        is_default_index = frame.index.names == [None] and pd.api.types.is_integer_dtype(
            frame.index
        )
        id_column = find_column(list(map(format_cell, frame.columns)), SAMPLE_COLUMNS)
        if id_column is None and not is_default_index:
            index_names = ["" if name is None else name for name in frame.index.names]
            frame = frame.rename_axis(index_names).reset_index(allow_duplicates=True)
        self.names = list(map(format_cell, frame.columns))
        if len(self.names) < 2:
            raise InputError(f"In {self.source}, the samples' ids must be a column or the index.")
        line_numbers = range(2, len(frame) + 2)
        self.cells = frame.set_axis(line_numbers).set_axis(range(len(self.names)), axis=1)
