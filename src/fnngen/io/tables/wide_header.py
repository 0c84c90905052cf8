"""The times in the header of a wide curve."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from fnngen.errors import InputError, format_names
from fnngen.io.tables.cells import is_number, normalise_label, parse_date_candidates
from fnngen.io.tables.table import Table
from fnngen.io.tables.time_labels import (
    TimeLabel,
    find_numbered_series,
    parse_standard_label,
    parse_standard_labels,
    resolve_signs,
)
from fnngen.io.tables.values import make_decimal_mark_error, parse_dates, parse_numbers
from fnngen.validation.table_layout import CURVE_OR_TRAITS, HYPHEN_SIGN, TIME_HEADER

VISIT_NAMES = ("baseline", "bl", "pre", "post")
_POSITION_PREFIX = re.compile(r"v|(.*[\W_])?(pos|position|bp|base|bin|chr[\dxy]+)[\W_]*")


class HeaderTimes(NamedTuple):
    """The columns of a wide curve, and the time that each is named for."""

    columns: list[int]
    times: np.ndarray
    are_dates: bool
    are_positions: bool = False  # the names are a count matrix's, such as pos1, bin_1 or V1


def find_header_times(table: Table, columns: list[int]) -> HeaderTimes | None:
    """Those of the `columns` that are named for times, if there are at least two."""
    if table.options.wide == "traits":
        return None
    header = _read_standard_names(table, columns) or _read_date_names(table, columns)
    if header is not None:
        _require_one_format(table, columns, header, r"^\d")
    elif table.options.wide:
        header = _read_numbered_names(table, columns)
        _require_one_format(table, columns, header, r"\d")
    else:
        return None
    if len(set(header.times)) < len(header.times) or np.isnan(header.times).any():
        raise InputError(f"{table.source}: the header's times repeat, or differ in format.")
    return header


def _read_standard_names(table: Table, columns: list[int]) -> HeaderTimes | None:
    columns = [column for column in columns if parse_standard_label(table.names[column])]
    labels = parse_standard_labels([table.names[column] for column in columns])
    if labels is None or len(labels) < 2:
        return None
    header = _convert_labels(table, columns, labels)
    if header.are_dates or table.options.wide:
        return header
    number_texts = [label.number for label in labels]
    return None if _are_trait_codes(table, columns, number_texts, header.times) else header


def _read_date_names(table: Table, columns: list[int]) -> HeaderTimes | None:
    names = table.names
    columns = [column for column in columns if _is_date(names[column], table.options.date_format)]
    days = parse_dates(table, [names[column] for column in columns], "header")
    return None if days is None or len(days) < 2 else HeaderTimes(columns, days, True)


def _read_numbered_names(table: Table, columns: list[int]) -> HeaderTimes:
    names = {column: table.names[column] for column in columns}
    series = find_numbered_series(names)
    if not series:
        raise InputError(
            f"{table.source}: {format_names(names.values())} are not times in one format. The "
            "columns of a curve have names that differ in one number or date."
        )
    if len(series) > 1:
        raise InputError(
            f"{table.source} has several curves, which start in the columns "
            f"{format_names(names[min(labels)] for labels in series)}. Name the columns of one "
            "with --value."
        )
    return _convert_labels(table, list(series[0]), list(series[0].values()))


def _convert_labels(table: Table, columns: list[int], labels: list[TimeLabel]) -> HeaderTimes:
    if (days := parse_dates(table, [label.number for label in labels], "header")) is not None:
        return HeaderTimes(columns, days, True)
    signed = resolve_signs(labels)
    times = parse_numbers(table, signed.texts)
    if np.isinf(times).any():
        text = signed.texts[np.isinf(times).argmax()]
        raise make_decimal_mark_error(f"{table.source}: '{text}' in the header")
    order = np.argsort(columns)  # --value may name them in any order
    alternatives = parse_numbers(table, signed.alternatives)[order]
    if (np.diff(alternatives) > 0).all() and (np.diff(times[order]) < 0).any():
        HYPHEN_SIGN.report(
            f"{table.source}: a hyphen in {format_names(table.names[i] for i in columns)} could be "
            f"a minus sign or a separator. They would be read as {format_names(signed.texts)}, "
            "but ascend only under the other reading. Name them like 'day 7' or 'day -7'.",
            table.options.skip_check,
        )
    return HeaderTimes(columns, times, False, bool(_POSITION_PREFIX.fullmatch(labels[0].prefix)))


def _require_one_format(
    table: Table, columns: list[int], header: HeaderTimes, time_pattern: str
) -> None:
    """Refuse another of the `columns` that is named for a visit, or matches `time_pattern`."""
    for column in sorted(set(columns) - set(header.columns)):
        name = table.names[column]
        if table.get_column_key(column) in VISIT_NAMES or re.search(time_pattern, name):
            raise TIME_HEADER.make_error(
                f"{table.source}: the column '{name}' seems to be a time, but is not in the format "
                f"of '{table.names[header.columns[0]]}'. Rename it or, if it is no part of the "
                "curve, name the curve's columns with --value."
            )


def _are_trait_codes(
    table: Table, columns: list[int], number_texts: list[str], times: np.ndarray
) -> bool:
    """Whether names without a word for time, such as X250.2, D50 or T4, stand for traits."""
    names = [table.names[column] for column in columns]
    match = re.fullmatch(r"(?:.*[\W_])?([a-z]?)[\s_.]*[\d.,]+", normalise_label(names[0]))
    if match is None or times.min() <= 1:  # a curve's first time is usually 0 or 1
        return False
    letter = match[1]
    head_cells = pd.Series(table.cells[columns].head(1000).to_numpy(object).ravel()).dropna()
    levels = {normalise_label(str(cell)) for cell in set(head_cells)} - table.missing_codes - {"-9"}
    is_binary = len(levels) <= 3 < len(head_cells)
    steps = np.diff(np.sort(times))
    is_even_grid = len(steps) > 1 and np.allclose(steps, steps[0]) and letter in ("", "x")
    may_be_diagnoses = is_binary and not is_even_grid
    are_phecodes = all(re.fullmatch(r"\d{3,4}(\.\d\d?)?", text) for text in number_texts)
    if (
        may_be_diagnoses
        and are_phecodes
        and any(re.search(r"^0|\.", text) for text in number_texts)
    ):
        return True
    # A spreadsheet turns the phecode 008 into 8.
    has_phecode = any(re.fullmatch(r"\d{3}\.\d\d?", text) for text in number_texts)
    is_lettered_pair = len(names) == 2 and letter in ("t", "d", "m")
    if is_lettered_pair or (may_be_diagnoses and (letter or are_phecodes or has_phecode)):
        raise CURVE_OR_TRAITS.make_error(
            f"{table.source}: the columns {format_names(names)} could be the times of a curve, or "
            "separate traits. Pass --wide=curve or --wide=traits."
        )
    return False


def _is_date(text: str, date_format: str | None) -> bool:
    if is_number(text):
        return False
    return bool(np.isfinite(np.array(parse_date_candidates([text], date_format))).any())
