"""A text table or workbook as rows of cells, before anything is known of their meaning."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd

from fnngen.errors import InputError
from fnngen.io.compression import read_file
from fnngen.io.tables.text import decode_text
from fnngen.io.tables.workbook import read_sheet_as_tsv

HEAD_ROW_COUNT = 100  # rows that show the separator, the header and the type of each column
SEPARATORS = "\t;,| "  # in order of preference; a space stands for any run of whitespace
BATCH_SIZE = 2**20  # cells, or bytes
MAX_SNIFFED_CHARACTERS = 2**14  # of each line
BLANK_CHARACTERS = SEPARATORS + '"\n'
UNSUPPORTED_SUFFIXES = (".xls", ".ods", ".numbers", ".sav", ".dta", ".rds", ".rdata", ".parquet")

type RowBatches = Iterator[tuple[list[int], np.ndarray]]  # batches of line numbers and their cells


def open_grid(
    file: Path | bytes,
    source: str | None = None,
    separator: str | None = None,
    names: Collection[str] = (),
    sheet: str | None = None,
) -> Grid:
    """The table in a file. In a workbook, it is on `sheet`, or on the one with any of `names`."""
    if isinstance(file, bytes):
        return Grid(decode_text(file, source or "the table"), source or "the table", separator)
    name, data = read_file(file)
    suffix = PurePath(name).suffix.lower()
    if suffix in UNSUPPORTED_SUFFIXES:
        raise InputError(f"{suffix} files are not read. Save {file} as .csv or .xlsx.")
    if suffix in (".xlsx", ".xlsm"):
        return Grid(read_sheet_as_tsv(data, str(file), names, sheet), source or str(file), "\t")
    text = decode_text(data, str(file))
    del data  # the grid makes its own copy
    if text.startswith("##fileformat=VCF"):
        raise InputError(f"{file} is a VCF file. As genotypes, its name must end in .vcf.")
    return Grid(text, source or str(file), " " if suffix in (".fam", ".sample") else separator)


class Grid:
    """The cells of a delimited text. Its DataFrames are indexed by line number.

    Attributes:
        source: The table's name in messages.
        separator: The detected separator.
        byte_count: The size of the text in UTF-8.
        head: The first rows, including blank ones, each with as many cells as its line has.
    """

    def __init__(self, text: str, source: str, separator: str | None = None) -> None:
        if not text or text.isspace():
            raise InputError(f"{source} is empty.")
        self.source = source
        self._data = (text if text[-1] == "\n" else text + "\n").encode()
        self.byte_count = len(self._data)
        self.separator = self._detect_separator(separator)
        self._line_widths, self._has_open_quote = self._scan_lines()
        self._max_width = int(self._line_widths.max())
        if self._max_width * len(self._line_widths) > 10 * self._line_widths.sum() + 10**7:
            raise InputError(
                f"{source}, line {self._line_widths.argmax() + 1}: {self._max_width:,} cells, "
                "which is far more than the other lines have."
            )
        self.head: list[list[str]] = []
        self._head_line_numbers = [1]  # where each row of `head`, and the next, starts
        self._read_head(int(np.clip(2**18 // self._max_width, 10, HEAD_ROW_COUNT)))

    def iter_row_batches(self, start: int, header: Sequence[str]) -> RowBatches:
        """The rows from `head[start]` on, in batches as wide as the header. Cells are not stripped.

        This is for tables with thousands of columns, where pandas has a large overhead for each.
        Blank rows, comments and repeated headers are skipped.
        """
        first_line = int(self._head_line_numbers[start])
        if (open_quotes := np.flatnonzero(self._has_open_quote[first_line - 1 :])).size:
            raise self._make_open_quote_error(first_line + int(open_quotes[0]))
        lines = islice(enumerate(self._iter_lines(), 1), first_line - 1, None)
        data_lines = (
            (number, text)
            for number, text in lines
            if text.strip(BLANK_CHARACTERS) and not text.startswith("# ")
        )
        for width, group in groupby(data_lines, lambda line: self._line_widths[line[0] - 1]):
            while width > 1 and (batch := dict(islice(group, 1 + BATCH_SIZE // int(width)))):
                line_numbers, cells = self._parse_batch(batch, header)
                if len(cells):
                    yield line_numbers.tolist(), cells

    def transpose_cells(self) -> Grid:
        """A grid whose rows are the columns of this one."""
        start = next(index for index, cells in enumerate(self.head) if any(cells))
        header = [""] * len(self.head[start])
        cells = np.concatenate([batch for _, batch in self.iter_row_batches(start, header)])
        buffer = io.StringIO()
        csv.writer(buffer, lineterminator="\n").writerows(cells.T.tolist())
        return Grid(buffer.getvalue(), self.source, ",")

    def read_columns(
        self,
        start: int,
        numeric_columns: Collection[int],
        missing_codes: Collection[str],
        decimal_mark: str,
    ) -> pd.DataFrame:
        """All rows from `head[start]` on.

        Each of the `numeric_columns` gets a numeric dtype, which is faster and smaller, unless it
        has a text that is not among the `missing_codes`.
        """
        text_columns = [
            column for column in range(self._max_width) if column not in numeric_columns
        ]
        return self._read_csv(
            self._head_line_numbers[start],
            dtype=dict.fromkeys(text_columns, object),
            na_values=dict.fromkeys(numeric_columns, missing_codes),
            decimal=decimal_mark,
        )

    def require_row_widths(self, rows: pd.DataFrame, header: Sequence[str]) -> None:
        """Refuse a row whose cells cannot be assigned to columns. A single cell may be a note."""
        line_indices = rows.index.to_numpy() - 1
        widths = self._line_widths[line_indices]
        named_width = np.flatnonzero(np.array(header, bool)).max() + 1
        is_invalid = (widths > 1) & (widths < named_width) & ~self._has_open_quote[line_indices]
        for column in rows.columns[len(header) :]:
            extra_texts = rows[column].astype(object).fillna("").astype(str).str.strip()
            is_invalid |= (extra_texts != "").to_numpy()
        if is_invalid.any():
            row = is_invalid.argmax()
            raise InputError(
                f"{self.source}, line {line_indices[row] + 1}: {widths[row]} cells under a header "
                f"of {len(header)}. Quote a value that contains the separator, and write NA for a "
                f"missing one. If the separator is not {self.separator!r}, pass --separator."
            )

    def _iter_lines(self) -> Iterator[str]:
        return map(bytes.decode, io.BytesIO(self._data))

    def _detect_separator(self, requested: str | None) -> str:
        """Detect it in the simplest typical line, away from titles, notes and totals.

        One separator is `requested` for all of a command's tables, and applies if a table has it.
        """
        head_lines = islice(self._iter_lines(), HEAD_ROW_COUNT)
        head = "\n".join(line[:-1][:MAX_SNIFFED_CHARACTERS] for line in head_lines)
        # Quoted text contains no separator.
        unquoted = re.sub(r"""(?<![^\s;,|])(?:"[^"]*")+|["']""", "x", head)
        lines = [line.strip(" ") for line in unquoted.split("\n") if line.strip()]
        if requested and 2 * sum(requested in line for line in lines) >= len(lines):
            return requested
        count = int(np.clip(len(lines) // 3, 1, 10))
        middle_lines = lines[(len(lines) - count + 1) // 2 :][:count]
        signatures = ["".join(mark for mark in SEPARATORS if mark in line) for line in middle_lines]
        ranks = [
            (not signature, signatures.count(signature) < count / 4, len(signature))
            for signature in signatures
        ]
        sniffer = csv.Sniffer()
        sniffer.preferred = list(SEPARATORS)
        try:
            return sniffer.sniff(middle_lines[ranks.index(min(ranks))], SEPARATORS).delimiter
        except csv.Error as error:
            raise InputError(
                f"{self.source} has only one column. Make it a table, or name its separator with "
                "--separator."
            ) from error

    def _scan_lines(self) -> tuple[np.ndarray, np.ndarray]:
        """For each line, an upper bound of its cell count, and whether it leaves a quote open.

        The counts cannot come from pandas, which pads short lines.
        """
        file = io.BytesIO(self._data)
        widths = []
        quote_counts = []
        while chunk := file.read(BATCH_SIZE) + file.readline():
            if self.separator == " ":
                widths.append(_count_words(chunk))
            else:
                widths.append(1 + _count_character(self.separator, chunk))
            quote_counts.append(
                _count_character('"', chunk) if b'"' in chunk else np.zeros_like(widths[-1], "i1")
            )
        return np.concatenate(widths), (np.concatenate(quote_counts) & 1).astype(bool)

    def _read_head(self, row_count: int) -> None:
        lines = self._iter_lines()
        if self.separator == " ":
            lines = (line.replace("\t", " ").rstrip() + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        try:
            for cells in islice(reader, row_count):
                if reader.line_num > self._head_line_numbers[-1]:
                    self._require_closed_quotes([self._head_line_numbers[-1]])
                self.head.append(list(map(str.strip, cells)) or [""])
                self._head_line_numbers.append(reader.line_num + 1)
        except csv.Error as error:
            raise self._make_parse_error(error) from error

    def _parse_batch(
        self, lines: dict[int, str], header: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The line numbers and cells of equally wide lines, without any repeated header."""
        line_numbers = np.array(list(lines))
        cells = self._split_lines(lines)
        width = cells.shape[1]
        if any(header[width:]) or (extra_cells := strip_cells(cells[:, len(header) :])).any():
            row = extra_cells.any(axis=1).argmax() if width > len(header) else 0
            raise InputError(
                f"{self.source}, line {line_numbers[row]}: {width:,} cells under a header of "
                f"{len(header):,}. Write NA for a missing call."
            )
        if width < len(header):
            cells = np.pad(cells, [(0, 0), (0, len(header) - width)], constant_values="")
        header_rows = [
            row for row in np.flatnonzero(cells[:, 0] == header[0]) if [*cells[row]] == header
        ]
        if header_rows:
            line_numbers = np.delete(line_numbers, header_rows)
            cells = np.delete(cells, header_rows, axis=0)
        return line_numbers, cells[:, : len(header)]

    def _split_lines(self, lines: dict[int, str]) -> np.ndarray:
        separator = None if self.separator == " " else self.separator
        # For np.loadtxt, a quotation mark after a space does not open a quoted cell.
        padded_quote = re.compile(rf'(?<![^{re.escape(self.separator)}]) +"')
        texts = [
            padded_quote.sub('"', text) if separator and ' "' in text else text
            for text in lines.values()
        ]
        try:
            return np.loadtxt(texts, object, None, separator, ndmin=2, quotechar='"')
        except ValueError as error:
            raise InputError(
                f"{self.source}: the lines from {min(lines)} on differ in their number of cells."
            ) from error

    def _read_csv(self, first_line: int, **conversions: Any) -> pd.DataFrame:
        file = io.BytesIO(self._data)
        file.seek(sum(map(len, islice(file, first_line - 1))))
        try:
            frame = pd.read_csv(
                file,
                sep=r"\s+" if self.separator == " " else self.separator,
                names=range(self._max_width),
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                low_memory=False,
                **conversions,
            )
        except pd.errors.ParserError as error:
            raise self._make_parse_error(error) from error
        line_counts = np.ones(len(frame), int)
        if self._has_open_quote.any():  # a quoted cell may contain line breaks
            line_counts += frame.map(lambda cell: str(cell).count("\n")).to_numpy(int).sum(axis=1)
        frame.index = first_line + np.cumsum(line_counts) - line_counts
        self._require_closed_quotes(frame.index[line_counts > 1].tolist())
        return frame

    def _require_closed_quotes(self, line_numbers: list[int]) -> None:
        """Check the rows that span lines: two stray quotes would merge all rows between them."""
        typical_width = np.median(self._line_widths) if line_numbers else 0
        for line in line_numbers:
            if self._line_widths[line - 1 : line + 1].min() >= typical_width:
                raise self._make_open_quote_error(line)

    def _make_parse_error(self, error: Exception) -> InputError:
        if self._has_open_quote.any():
            return self._make_open_quote_error(int(np.flatnonzero(self._has_open_quote)[-1]) + 1)
        return InputError(f"{self.source} cannot be read as a table: {error}")

    def _make_open_quote_error(self, line: int) -> InputError:
        return InputError(f"{self.source}, line {line}: a quotation mark is not closed.")


def strip_cells(cells: np.ndarray) -> np.ndarray:
    return np.array([cell.strip() for cell in cells.flat], object).reshape(cells.shape)


def _count_character(character: str, lines: bytes) -> np.ndarray:
    """The number of occurrences in each line."""
    other_bytes = bytes(set(range(256)) - {ord(character), ord("\n")})
    return _compute_line_lengths(lines.translate(None, other_bytes))


def _count_words(lines: bytes) -> np.ndarray:
    data = np.frombuffer(lines, np.uint8)
    is_space = (data == ord(" ")) | (data == ord("\t")) | (data == ord("\n"))
    word_starts = np.compress((data == ord("\n")) | (~is_space & np.roll(is_space, 1)), data)
    return np.maximum(1, _compute_line_lengths(word_starts.tobytes()))


def _compute_line_lengths(data: bytes) -> np.ndarray:
    return np.diff(np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")), prepend=-1) - 1
