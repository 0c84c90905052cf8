"""The columns that hold a table's times, or the two coordinates of a surface."""

import re
from collections.abc import Sequence

import numpy as np

from fnngen.errors import InputError, format_names
from fnngen.io.tables.cells import is_number, normalise_column_name
from fnngen.io.tables.headers import (
    LIKELY_TIME_COLUMNS,
    PLOT_COORDINATE_COLUMNS,
    SEASON_TIME_COLUMNS,
    TIME_COLUMNS,
)
from fnngen.io.tables.table import Table, find_replicate_columns
from fnngen.io.tables.time_labels import parse_standard_labels, resolve_signs
from fnngen.io.tables.values import (
    PLINK_MISSING_CODE,
    parse_dates,
    parse_numbers,
    parse_numeric_columns,
)
from fnngen.validation.missing_codes import check_time_codes, find_sentinel_codes
from fnngen.validation.phenotypes import check_serial_dates
from fnngen.validation.table_layout import SURFACE_OR_PLOTS, TIME_COLUMN

MIN_COMPACT_DATE = 19000101
_VISIT_TIME_KEY = re.compile(
    r"(age|date)(at|of)?(visit|exam|scan|assessment|measurement|years?|yrs)"
)


def find_time_columns(table: Table) -> list[int]:
    """No column, the column of times, or the two columns of a surface's coordinates."""
    options = table.options
    if options.time:
        return [table.require_column(options.time)]
    if options.x or options.y:
        return [table.require_column(options.x or "x"), table.require_column(options.y or "y")]
    reserved_keys = set(map(normalise_column_name, (*options.value, *options.covariate_columns)))
    time_column, x_column, y_column = (
        table.find_named_column([key for key in keys if key not in reserved_keys])
        for keys in (TIME_COLUMNS, ["x"], ["y"])
    )
    if not table.has_repeated_samples and time_column is not None:
        return [time_column]
    unassigned = table.list_unassigned_columns()
    coordinates = [column for column in (x_column, y_column) if column in unassigned]
    coordinates = coordinates if len(coordinates) == 2 else []
    keys = {column: table.get_column_key(column) for column in unassigned}
    keys = {column: key for column, key in keys.items() if key not in reserved_keys}
    if coordinates:
        # A time that varies at one position shows that x and y are the positions of plots.
        if time_column is not None and table.varies_within_samples(time_column, coordinates):
            return [time_column]
        if not _list_time_candidates(table, keys, coordinates) and _is_surface(table, coordinates):
            return coordinates
    if time_column is not None:
        return [time_column]
    candidates = _list_time_candidates(table, keys, []) if table.has_repeated_samples else []
    if len(candidates) > 1:
        names = format_names(table.names[column] for column in candidates)
        raise TIME_COLUMN.make_error(
            f"{table.source}: each of {names} could be the time. Name it with --time."
        )
    return candidates


def find_plot_coordinates(table: Table) -> list[int]:
    """The pairs of columns, such as `row` and `col`, that locate a trial's plots."""
    keys = {table.get_column_key(column): column for column in range(len(table.names))}
    columns = [keys[key] for key in PLOT_COORDINATE_COLUMNS if key in keys]
    columns = columns if len(columns) > 1 else []
    if "x" in keys and "y" in keys and table.has_repeated_samples:
        pair = [keys["x"], keys["y"]]
        replicates = find_replicate_columns(table)
        if table.options.average or not any(
            table.varies_within_samples(column, replicates) for column in pair
        ):
            columns += pair
    return columns


def read_times(table: Table, columns: Sequence[int]) -> tuple[np.ndarray, bool]:
    """Each row's time or its two coordinates, and whether the times are dates."""
    if len(columns) > 1:
        return np.column_stack([_read_numeric_times(table, column) for column in columns]), False
    column = columns[0]
    has_small_numbers = (
        table.has_numeric_dtype(column) and table.cells[column].max() < MIN_COMPACT_DATE
    )
    if has_small_numbers and not table.options.date_format:
        return _read_numeric_times(table, column), False
    codes, texts = table.factorize_column(column)
    is_present = texts != ""
    present_texts = list(texts[is_present])
    times = np.full(len(texts), np.nan)
    days = parse_dates(table, present_texts, f"column '{table.names[column]}'")
    if days is not None:
        times[is_present] = days
    elif not all(map(is_number, present_texts)) and (
        labels := parse_standard_labels(present_texts)
    ):
        times[is_present] = parse_numbers(table, resolve_signs(labels).texts)
    else:
        return _read_numeric_times(table, column), False
    if (is_invalid := is_present & ~np.isfinite(times)).any():
        cell = table.describe_cell(is_invalid[codes].argmax(), column)
        raise InputError(f"{cell} is not a time in the format of the others.")
    return times[codes], days is not None


def _read_numeric_times(table: Table, column: int) -> np.ndarray:
    """In a PLINK table, −9 is missing only where it lies far from the other times."""
    cells = parse_numeric_columns(table, [column])
    times = cells.values[:, 0]
    if "date" in table.get_column_key(column):
        check_serial_dates(times, table.names[column], table.source)
    if table.keeps_all_numbers([column]):
        return times
    if table.is_plink and find_sentinel_codes(times) == [PLINK_MISSING_CODE]:
        return np.where(times == PLINK_MISSING_CODE, np.nan, times)
    check_time_codes(cells)
    return times


def _list_time_candidates(table: Table, keys: dict[int, str], within: list[int]) -> list[int]:
    """The columns that are named like a time, and vary among rows that agree in `within`."""
    tiers = [(LIKELY_TIME_COLUMNS, within)]
    if len(keys) > 1:
        tiers.append((set(filter(_VISIT_TIME_KEY.fullmatch, keys.values())), within))
        # Where replicates already distinguish the rows, these are traits such as days to flowering.
        tiers.append((SEASON_TIME_COLUMNS, [*within, *find_replicate_columns(table)]))
    for names, fixed_columns in tiers:
        if candidates := [
            column
            for column, key in keys.items()
            if key in names and table.varies_within_samples(column, fixed_columns)
        ]:
            return candidates
    return []


def _is_surface(table: Table, coordinates: list[int]) -> bool:
    """Whether x and y are a surface's axes. They are refused if they could be plots' positions."""
    is_long = table.has_repeated_samples or table.find_named_column(["value"]) is not None
    if not is_long or table.options.average:
        return False
    replicate_columns = find_replicate_columns(table)
    if not replicate_columns and not (
        table.content == "phenotypes" and _is_field(table, coordinates)
    ):
        return True
    beside = f"beside '{table.names[replicate_columns[0]]}', " if replicate_columns else ""
    advice = "Pass --x x --y y for a surface, or --average for plots."
    if len(set(table.number_groups([*coordinates, *replicate_columns]))) < len(table.rows):
        advice = (
            "A sample has several rows at one position. If they are a plot's visits, name the "
            "column of their times with --time. For replicates of a surface, pass --x x --y y "
            "--average."
        )
    raise SURFACE_OR_PLOTS.make_error(
        f"{table.source}: {beside}x and y could be a surface's axes or the positions of plots. "
        f"{advice}"
    )


def _is_field(table: Table, coordinates: list[int]) -> bool:
    """Whether each position has only one sample, and the positions fill half of a grid."""
    x_codes, y_codes = (table.factorize_column(column)[0] for column in coordinates)
    position_count = len(np.unique(x_codes * (y_codes.max() + 1) + y_codes))
    grid_size = (x_codes.max() + 1) * (y_codes.max() + 1)
    is_exclusive = position_count == table.number_groups(coordinates).max() + 1
    return bool(np.ptp(table.rows) and is_exclusive and 2 * position_count >= grid_size)
