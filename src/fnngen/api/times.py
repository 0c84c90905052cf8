"""The times at which a fitted model predicts.

`span` is the fitted range, and `dates` says whether the model's times are days since 1970.
"""

import logging
import re
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fnngen.data.dataset import Visits
from fnngen.errors import InputError, format_names
from fnngen.io.tables.cells import (
    format_cell,
    format_dates,
    normalise_column_name,
    parse_date_candidates,
    parse_number,
)
from fnngen.io.tables.headers import LIKELY_TIME_COLUMNS
from fnngen.io.tables.options import TableOptions
from fnngen.io.tables.parsing import TableSource
from fnngen.io.tables.table import Table
from fnngen.io.tables.time_axes import find_time_columns, read_times
from fnngen.validation.model_inputs import check_time_range

logger = logging.getLogger(__name__)

type Times = ArrayLike  # numbers, dates or pairs; or one string, such as "60,65" or "0:1,2:3"
GRID_SIZE = 21  # points on each axis


def make_time_grid(span: np.ndarray, dates: bool) -> np.ndarray:
    times = np.linspace(span[0], span[1], GRID_SIZE)
    if times.ndim > 1:
        return np.stack(np.meshgrid(*times.T, indexing="ij"), axis=-1).reshape(-1, 2)
    return np.unique(times.round().clip(*span) if dates else times)


def make_shared_visits(sample_count: int, times: np.ndarray) -> Visits:
    """Return a visit of every sample at each of `times`, ordered by sample."""
    time_indices = np.tile(np.arange(len(times)), sample_count)
    return Visits(np.arange(sample_count).repeat(len(times)), times[time_indices])


def parse_times(at: Times, span: np.ndarray, dates: bool) -> np.ndarray:
    """Parse the value of `--at`."""
    if isinstance(at, str):
        texts = re.split(r"[\s,;]+" if span.ndim == 1 else r"[\s,;:]+", at.strip(" ,"))
    else:
        values = np.asarray(at)
        values = values.astype(str) if values.dtype.kind == "M" else values
        texts = [format_cell(value) for value in values.flat]
    if not texts:
        raise InputError("--at names no time.")
    if dates:
        times = np.array(parse_date_candidates(texts, "ISO8601")[0])
        expected_format = "dates, such as 2024-02-01,2024-08-01"
    else:
        times = np.array([parse_number(text, ".") for text in texts])
        expected_format = "60,65,70" if span.ndim == 1 else "x:y pairs, such as 0.1:0.5,0.2:0.5"
    has_partial_date = dates and not all(re.match(r"\d{4}-\d\d-\d\d", text) for text in texts)
    if has_partial_date or not np.isfinite(times).all() or len(times) % span.ndim:
        raise InputError(
            f"Cannot parse the times {format_names(texts)}. This model takes {expected_format}."
        )
    return times if span.ndim == 1 else times.reshape(-1, 2)


def read_visits(
    source: TableSource,
    options: TableOptions,
    samples: Sequence[str],
    span: np.ndarray,
    dates: bool,
) -> Visits:
    """Read the table of `--visits`. The rows of the result index `samples`."""
    table = Table(source, options, "visits", samples)
    columns = (
        find_time_columns(table)
        or (span.ndim == 1 and find_likely_time_columns(table))
        or table.list_unassigned_columns()
    )
    if len(columns) != span.ndim:
        names = "time" if span.ndim == 1 else "x and y"
        flags = "--time" if span.ndim == 1 else "--x and --y"
        raise InputError(
            f"{table.source} needs the columns sample and {names}. Give other names with {flags}."
        )
    times, are_dates = read_times(table, columns)
    require_time_type(are_dates, dates)
    has_time = ~np.isnan(times.reshape(len(times), -1)).any(axis=1)
    if not has_time.any():
        raise InputError(f"{table.source} gives no time for any sample that has genotypes.")
    if skipped_count := len(table.all_cells) - has_time.sum():
        logger.warning("Skipped %d visits that lack a time or genotypes.", skipped_count)
    return Visits(table.rows[has_time], times[has_time])


def find_likely_time_columns(table: Table) -> list[int]:
    """Find columns such as `age` by name, the only evidence if no sample has two rows."""
    return [
        column
        for column in table.list_unassigned_columns()
        if normalise_column_name(table.names[column]) in LIKELY_TIME_COLUMNS
    ]


def require_time_type(are_dates: bool, dates: bool) -> None:
    if are_dates != dates:
        types = ("dates", "numbers") if dates else ("numbers", "dates")
        raise InputError("The model's times are {}, but those of the visits are {}.".format(*types))


def clip_times(times: np.ndarray, span: np.ndarray, dates: bool, extrapolate: bool) -> np.ndarray:
    """Clip `times` to the fitted range. Without `extrapolate`, a time outside it is refused."""
    check_time_range(times, span, partial(_format_time, dates=dates), extrapolate)
    return times.clip(*span)


def make_time_columns(times: np.ndarray, dates: bool) -> dict[str, np.ndarray]:
    """Return the output column `time` or, for a surface, `x` and `y`."""
    if times.ndim > 1:
        return {"x": times[:, 0], "y": times[:, 1]}
    return {"time": pd.to_datetime(format_dates(times)).to_numpy() if dates else times}


def _format_time(time: np.ndarray, dates: bool) -> str:
    values = np.atleast_1d(time)
    return ":".join(format_dates(values) if dates else (f"{value:.12g}" for value in values))
