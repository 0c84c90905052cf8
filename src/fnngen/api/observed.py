"""The earlier measurements from which `predict --observed` forecasts."""

import logging
from dataclasses import replace

import numpy as np

from fnngen.api.times import clip_times, find_likely_time_columns, require_time_type
from fnngen.data.dataset import Dataset, Visits
from fnngen.errors import InputError
from fnngen.io.cohort import find_follow_up_visits
from fnngen.io.genotypes.reader import is_cross, read_cross_tables
from fnngen.io.tables.options import TableOptions
from fnngen.io.tables.parsing import TableSource
from fnngen.io.tables.phenotypes import read_phenotypes
from fnngen.io.tables.table import Table
from fnngen.io.tables.time_axes import find_time_columns

logger = logging.getLogger(__name__)


def read_observed(
    source: TableSource,
    options: TableOptions,
    data: Dataset,
    trait: str,
    span: np.ndarray,
    dates: bool,
    extrapolate: bool,
) -> Dataset:
    """Return `data` at the visits that a long or wide table lists, with their values."""
    if is_cross(source, data):
        source = read_cross_tables(str(source), ())[0]
    # `change` stops the values 1 and 2 of two samples from being read as a control and a case.
    options = replace(options, change=True)
    table = Table(source, options, "observed values", data.samples)
    if (
        not options.value
        and table.find_named_column(["value"]) is None
        and table.find_named_column([trait]) is not None
    ):
        options = replace(options, value=(trait,))
        table.options = options
    if not find_time_columns(table):
        if len(candidates := find_likely_time_columns(table)) == 1:
            table.options = replace(options, time=table.names[candidates[0]])
        elif table.find_named_column(["value", trait]) is None:
            table.options = replace(options, wide="curve")
    phenotypes = read_phenotypes(table)
    if phenotypes.times is None or phenotypes.times.ndim != span.ndim:
        time_columns = "time" if span.ndim == 1 else "x, y"
        raise InputError(
            f"{table.source} needs the columns sample, {time_columns} and {trait}. "
            "Name the column of times with --time."
        )
    require_time_type(phenotypes.dates, dates)
    counts = len(phenotypes.rows), len(np.unique(phenotypes.rows)), len(data)
    logger.info(
        "Forecasting from %s earlier visits of %s of the %s samples.",
        *(f"{count:,}" for count in counts),
    )
    visits = Visits(phenotypes.rows, clip_times(phenotypes.times, span, dates, extrapolate))
    return replace(data.at_visits(visits), phenotypes=phenotypes.values)


def convert_to_changes(observed: Dataset) -> Dataset:
    """Return the changes since each sample's first visit."""
    visits, values = observed.observations()
    follow_ups, indices, baseline_indices = find_follow_up_visits(visits.rows, visits.times)
    if not len(indices):
        raise InputError(
            "The model predicts a change, so --observed needs a sample with at least two visits."
        )
    changes = values[indices] - values[baseline_indices]
    return replace(observed.at_visits(follow_ups), phenotypes=changes[:, None])
