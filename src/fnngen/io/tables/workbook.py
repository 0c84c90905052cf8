"""A sheet of an Excel workbook, as the text that Excel displays."""

import csv
import io
from collections.abc import Collection, Iterator
from contextlib import closing
from itertools import takewhile
from typing import Any
from zipfile import ZipFile

from fnngen.errors import InputError, format_names, make_unknown_name_error
from fnngen.io.compression import compute_decompressed_size, require_size_limit
from fnngen.io.tables.cells import format_cell, normalise_column_name
from fnngen.validation.table_layout import SHEET

HEADER_SEARCH_ROW_COUNT = 100
MAX_WORKBOOK_BYTES = 2 * 10**9  # of XML, which takes about 40 bytes for each cell
MAX_SHEET_CELLS = 10**8  # rows × columns, including the empty cells between those with a value

type SparseRow = tuple[int, dict[int, str]]  # a row's number, and its texts by column number


def read_sheet_as_tsv(data: bytes, source: str, names: Collection[str], title: str | None) -> str:
    """The sheet with this `title`, or else the fullest of those with one of the column `names`."""
    from openpyxl import load_workbook

    try:
        with ZipFile(io.BytesIO(data)) as archive:
            require_size_limit(compute_decompressed_size(archive), source, MAX_WORKBOOK_BYTES)
        with closing(load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as book:
            sheets = {sheet.title: sheet for sheet in book.worksheets}
            title = title or _choose_sheet(sheets, names, source)
            if title not in sheets:
                raise make_unknown_name_error(f"sheet of {source}:", title, sheets)
            rows = dict(_iter_sparse_rows(sheets[title]))
    except InputError, MemoryError:
        raise
    except Exception as error:  # the zip, XML and cell layers each raise their own types
        raise InputError(f"{source} is not an Excel workbook, or is damaged or locked.") from error
    return _format_tsv({number: texts for number, texts in rows.items() if texts}, source)


def _choose_sheet(sheets: dict[str, Any], names: Collection[str], source: str) -> str:
    head_keys = {title: _list_head_keys(sheet) for title, sheet in sheets.items()}
    candidates = [title for title, keys in head_keys.items() if any(key in names for key in keys)]
    if len(candidates) > 1:
        raise SHEET.make_error(
            f"{source} has a table on each of the sheets {format_names(candidates)}. Name one with "
            "--sheet or --covariate-sheet."
        )
    return max(candidates or sheets, key=lambda title: len(head_keys[title]))


def _list_head_keys(sheet: Any) -> list[str]:
    rows = takewhile(lambda row: row[0] <= HEADER_SEARCH_ROW_COUNT, _iter_sparse_rows(sheet))
    return [normalise_column_name(text) for _, texts in rows for text in texts.values()]


def _iter_sparse_rows(sheet: Any) -> Iterator[SparseRow]:
    """The stored rows, with only the cells that have a value.

    This calls the parser behind `iter_rows`, which pads each row up to its last formatted cell.
    """
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import WorkSheetParser

    book = sheet.parent
    with sheet._get_source() as xml:
        parser = WorkSheetParser(
            xml,
            sheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        for row_number, cells in parser.parse():
            texts = {
                cell["column"]: _format_displayed_value(ReadOnlyCell(sheet, **cell))
                for cell in cells
                if cell["value"] not in (None, "")
            }
            yield row_number, texts


def _format_tsv(rows: dict[int, dict[int, str]], source: str) -> str:
    """Empty columns are left out. Empty rows stay, so that line numbers are the sheet's."""
    columns = sorted(set().union(*rows.values()))
    row_count = max(rows, default=0)
    if row_count * len(columns) > MAX_SHEET_CELLS:
        raise InputError(
            f"{source} has values in {len(columns):,} columns and down to row {row_count:,}, which "
            f"exceeds the limit of {MAX_SHEET_CELLS:,} cells."
        )
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter="\t", lineterminator="\n")
    for row_number in range(1, row_count + 1):
        texts = rows.get(row_number, {})
        writer.writerow([texts.get(column, "") for column in columns])
    return buffer.getvalue()


def _format_displayed_value(cell: Any) -> str:
    """Excel holds the id 007 as the number 7 with the format 000."""
    text = " ".join(format_cell(cell.value).splitlines())
    is_zero_padded = text.isdigit() and set(cell.number_format or "") == {"0"}
    return text.zfill(len(cell.number_format)) if is_zero_padded else text
