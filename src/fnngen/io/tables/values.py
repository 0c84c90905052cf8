"""Conversion of a table's cells to numbers and dates."""

import re
from collections.abc import Container, Sequence
from contextlib import suppress
from shlex import quote

import numpy as np
import pandas as pd

from fnngen.errors import InputError
from fnngen.io.tables.cells import (
    detect_decimal_marks,
    factorize_texts,
    format_cell,
    is_number,
    list_date_formats,
    parse_date_candidates,
    parse_number,
)
from fnngen.io.tables.table import NUMERIC_DTYPES, Table
from fnngen.validation.missing_codes import PLINK_MISSING
from fnngen.validation.table_cells import NumericCells
from fnngen.validation.table_layout import DATE_ORDER, DECIMAL_MARK, NOT_A_NUMBER

PLINK_MISSING_CODE = -9


def parse_numeric_columns(table: Table, columns: Sequence[int]) -> NumericCells:
    """The numbers in the columns of one variable, NaN where missing."""
    cells = table.cells[list(columns)]
    is_numeric = cells.dtypes.map(NUMERIC_DTYPES.__contains__).to_numpy(bool)
    values = np.empty(cells.shape)
    values[:, is_numeric] = cells.loc[:, is_numeric]
    if not is_numeric.all():
        values[:, ~is_numeric] = _parse_text_cells(
            table, cells.loc[:, ~is_numeric], table.list_missing_codes(columns)
        )
    parsed = locate_values(table, columns, values)
    if (is_invalid := np.isinf(values)).any():
        text = format_cell(cells.iloc[divmod(int(is_invalid.argmax()), len(columns))])
        if is_number(text) and not table.options.decimal and re.search(r"[.,]", text):
            raise make_decimal_mark_error(parsed.describe_first(is_invalid))
        if re.fullmatch(r"[<>≤≥]=? ?[-\d.,]+|[\d.,]+\+", text):
            raise NOT_A_NUMBER.make_error(
                f"{parsed.describe_first(is_invalid)} is not a number, but a censored value. "
                "Replace it with an estimate: --missing would drop the most extreme values, and "
                "bias the result."
            )
        raise NOT_A_NUMBER.make_error(
            f"{parsed.describe_first(is_invalid)} is not a number. Correct it or, if it stands for "
            "a missing value, name it with --missing."
        )
    for code in (*table.options.missing, *table.list_column_codes(columns)):
        values[values == parse_number(code, ".")] = np.nan
    return parsed


def parse_measurements(table: Table, columns: Sequence[int]) -> NumericCells:
    """The numbers of a trait or covariate, with PLINK's code for a missing value as NaN."""
    cells = parse_numeric_columns(table, columns)
    applies_plink_code = table.is_plink and not table.options.keeps_all_numbers
    if applies_plink_code and (is_missing := cells.values == PLINK_MISSING_CODE).any():
        PLINK_MISSING.report(f"{table.source}: -9 is read as missing, as in PLINK.")
        cells.values[is_missing] = np.nan
    return cells


def locate_values(table: Table, columns: Sequence[int], values: np.ndarray) -> NumericCells:
    """The `values`, rows × `columns`, with the location of each in the table."""
    return NumericCells(
        values,
        lambda row, index: table.describe_cell(row, columns[index]),
        lambda index: table.get_column_key(columns[index]),
    )


def parse_numbers(table: Table, texts: Sequence[str] | np.ndarray) -> np.ndarray:
    """NaN where a text is not a number, and ∞ where its decimal mark is ambiguous."""
    if mark := table.options.decimal:
        return np.array([parse_number(text, mark) for text in texts])
    if "." in detect_decimal_marks(texts[:100]) or "." not in "".join(texts):
        with suppress(ValueError):  # plain numbers are converted at once
            return np.array(texts, dtype=float)
    with_point = np.array([parse_number(text, ".") for text in texts])
    with_comma = np.array([parse_number(text, ",") for text in texts])
    values = np.where(np.isnan(with_point), with_comma, with_point)
    if (is_ambiguous := np.abs(with_point - with_comma) > 0).any():
        readings = {".": with_point, ",": with_comma}
        marks = _infer_decimal_marks(table, texts)
        values[is_ambiguous] = readings[marks.pop()][is_ambiguous] if len(marks) == 1 else np.inf
    return values


def parse_dates(table: Table, texts: list[str], location: str) -> np.ndarray | None:
    """Days since 1970, or None if the texts are not dates. `location` is for messages."""
    date_format = table.options.date_format
    are_compact = all(re.fullmatch(r"(19|20)\d\d(0\d|1[012])[0-3]\d", text) for text in texts)
    if not texts or (is_number(texts[0]) and not are_compact and not date_format):
        return None
    try:
        candidates = parse_date_candidates(texts, date_format)
    except (ValueError, re.error) as error:
        raise InputError(f"The date format cannot be used: {error}.") from error
    for days in candidates[1:]:
        if (differs := np.abs(days - candidates[0]) > 0).any():
            text = texts[differs.argmax()]
            options = " or ".join(
                f"--date-format={quote(each)}" for each in list_date_formats(text)
            )
            raise DATE_ORDER.make_error(
                f"{table.source}, {location}: '{text}' could have the day or the month first. "
                f"Pass {options}, or write the year first, as in 2024-02-01."
            )
    return candidates[0] if candidates else None


def make_decimal_mark_error(subject: str) -> InputError:
    return DECIMAL_MARK.make_error(
        f"{subject} could hold a decimal mark or a thousands mark. Pass --decimal=. or --decimal=,"
    )


def _parse_text_cells(
    table: Table, cells: pd.DataFrame, missing_codes: Container[str]
) -> np.ndarray:
    """NaN where a cell is missing, and ∞ where it is invalid. Each text is parsed once."""
    flat_cells = cells.iloc[:, 0] if cells.shape[1] == 1 else cells.to_numpy(object).ravel()
    codes, texts = factorize_texts(pd.Series(flat_cells, dtype=flat_cells.dtype))
    is_missing = np.array([text.casefold() in missing_codes for text in texts])
    values = np.full(len(texts), np.nan)
    values[~is_missing] = np.nan_to_num(
        parse_numbers(table, texts[~is_missing]), nan=np.inf, posinf=np.inf, neginf=np.inf
    )
    return values[codes].reshape(cells.shape)


def _infer_decimal_marks(table: Table, texts: Sequence[str] | np.ndarray) -> set[str]:
    """The marks that the `texts` show or, failing that, the table's other columns."""
    if marks := detect_decimal_marks(texts):
        return marks
    for column in set(table.list_unassigned_columns()) & set(table.all_cells):
        marks |= detect_decimal_marks(factorize_texts(table.all_cells[column].head(10_000))[1])
    # Only beside a number such as 950 is 1.050 likely to mean one thousand and fifty.
    if not marks and not any(re.search(r",|^-?\d{3}$", text) for text in texts):
        return {"."}
    return marks
