"""A covariate table, as validated numbers and categories, and their encoding in a `Dataset`."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from fnngen.data.dataset import POOLED_LEVEL, Dataset, Levels, Visits
from fnngen.errors import InputError, format_names
from fnngen.io.tables.cells import normalise_label
from fnngen.io.tables.roles import assign_covariate_roles
from fnngen.io.tables.table import Table
from fnngen.io.tables.time_axes import find_time_columns, read_times
from fnngen.io.tables.values import parse_measurements
from fnngen.validation.covariates import (
    CONSTANT_COVARIATE,
    check_covariate_times,
    check_level_count,
    check_unique_values,
    report_unseen_levels,
)
from fnngen.validation.missing_codes import check_missing_codes
from fnngen.validation.outliers import check_covariate_outliers

logger = logging.getLogger(__name__)

MAX_INDICATOR_CELLS = 10**8  # rows × levels
TIME_DECIMALS = 8  # two files may round the same time differently
SEX_COLUMNS = ("sex", "gender")
SEX_LABELS = {"f": "female", "m": "male"}


@dataclass(frozen=True, eq=False)
class Covariates:
    """A table's covariates, on the table's rows.

    Attributes:
        table: The table.
        values: A column of floats or a categorical for each covariate, NaN where missing.
        varying_names: The covariates that differ between the rows of one sample.
    """

    table: Table
    values: pd.DataFrame
    varying_names: tuple[str, ...]

    def compute_levels(self, sample_rows: np.ndarray) -> Levels:
        """The covariates that vary among these samples, with names and levels sorted."""
        values = self.values[np.isin(self.table.rows, sample_rows)]
        levels = {}
        for name in sorted(values, key=normalise_label):
            if len(unique := values[name].dropna().unique()) > 1:
                levels[name] = None if values[name].dtype == float else sorted(unique)
            else:
                CONSTANT_COVARIATE.report(f"The covariate '{name}' does not vary, and is left out.")
        return levels

    def add_to_dataset(
        self, data: Dataset, levels: Levels, averaged: bool = False, timed: bool = False
    ) -> Dataset:
        """The data, with the covariates that `levels` names.

        Args:
            data: Samples that all have a row in the table.
            levels: The covariates, and how to encode them.
            averaged: The rows of one sample and time are replicates, and may differ.
            timed: Covariates may change between visits. Data without phenotypes then get the
                table's visits.
        """
        if not levels:
            return data
        table = self.table
        data_rows = pd.Index(data.samples).get_indexer(table.samples.names)[table.rows]
        varying_names = [name for name in self.varying_names if name in levels]
        time_columns = find_time_columns(table) if varying_names and timed else []
        keys = [data_rows]
        if len(time_columns) == 1:
            keys.append(read_times(table, time_columns)[0].round(TIME_DECIMALS))
        if not averaged:
            for name in varying_names:
                describe_cell = partial(table.describe_cell, column=table.require_column(name))
                check_unique_values(self.values[name], keys, describe_cell, table.get_sample_id)

        is_used = data_rows >= 0
        encoded = self._encode_columns(is_used, levels)
        keys = [key[is_used] for key in keys]
        sample_means = _compute_group_means(encoded, keys[:1]).to_numpy()
        data = replace(data, covariates=sample_means, covariate_names=tuple(encoded), levels=levels)
        if len(keys) == 1:
            return data
        return self._add_visit_values(data, _compute_group_means(encoded, keys), varying_names)

    def _encode_columns(self, mask: np.ndarray, levels: Levels) -> pd.DataFrame:
        blocks = []
        for name, known_levels in levels.items():
            values = self.values[name].array[mask]
            if known_levels is None:
                blocks.append(np.asarray(values)[:, None])
            else:
                blocks.append(self._encode_indicators(name, values, known_levels))
        return pd.DataFrame(np.hstack(blocks), columns=list_encoded_names(levels))

    def _encode_indicators(
        self, name: str, values: pd.Categorical, levels: Sequence[str]
    ) -> np.ndarray:
        """An indicator for each level but the first, NaN where the value is missing."""
        if len(values) * len(levels) > MAX_INDICATOR_CELLS:
            raise InputError(f"The covariate '{name}' has too many levels: {len(levels):,}.")
        codes = np.append(pd.Index(levels).get_indexer(values.categories), -1)[values.codes]
        if (is_unseen := (codes < 0) & pd.notna(values)).any():
            unseen = sorted(set(values[is_unseen]))
            skip_check = self.table.options.skip_check
            report_unseen_levels(name, unseen, levels, self.table.source, skip_check)
            if POOLED_LEVEL in levels:
                codes[is_unseen] = levels.index(POOLED_LEVEL)
        return np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(1, len(levels)))

    def _add_visit_values(
        self, data: Dataset, visit_means: pd.DataFrame, varying_names: list[str]
    ) -> Dataset:
        """`visit_means` is indexed by the row of `data` and the time."""
        rows = visit_means.index.get_level_values(0).to_numpy()
        times = visit_means.index.get_level_values(1).to_numpy()
        sample_means = np.asarray(data.covariates)[rows]
        values = visit_means.groupby(rows).ffill().to_numpy()  # the last value is carried forward
        values = np.where(np.isnan(values), sample_means, values)
        if np.allclose(values, sample_means, rtol=1e-12, atol=0, equal_nan=True):
            return data
        logger.info("Time-varying covariates: %s.", format_names(varying_names))
        at_table_visits = replace(
            data, phenotypes=np.empty(0), visits=Visits(rows, times), visit_covariates=values
        )
        if not data.phenotypes.size:
            return at_table_visits

        visits, phenotypes = data.observations()
        visit_times = [array.round(TIME_DECIMALS) for array in visits[1:] if array is not None]
        check_covariate_times(
            varying_names,
            np.asarray(at_table_visits.times()),
            np.concatenate(visit_times),
            self.table.source,
            self.table.options.skip_check,
        )
        aligned = at_table_visits.at_visits(Visits(visits.rows, *visit_times))
        return replace(aligned, phenotypes=phenotypes[:, None], points=None, visits=visits)


def read_covariates(
    table: Table,
    outcomes: Collection[str] = (),
    like: Levels | None = None,
    line_numbers: np.ndarray | None = None,
) -> Covariates:
    """Read and validate a table's covariates.

    Args:
        table: The parsed table.
        outcomes: The phenotypes' column names, which are never covariates.
        like: A model's covariates, to read those in place of the table's own.
        line_numbers: Of a covariate that differs between a sample's rows, only these lines count.
    """
    roles = assign_covariate_roles(table, outcomes, like)
    for column in sorted(roles.inferred_categorical):
        levels = sorted(set(table.factorize_labels(column)[1]) - {""})
        check_level_count(table.names[column], levels, len(np.unique(table.rows)), table.source)
    categorical = roles.declared_categorical | roles.inferred_categorical
    values = pd.DataFrame(
        {
            name: (_read_categorical if column in categorical else _read_numeric)(table, column)
            for name, column in roles.columns.items()
        },
        range(len(table.rows)),
    )
    varying_names = [name for name in values if _varies_within_samples(values[name], table.rows)]
    if line_numbers is not None:
        values.loc[~table.cells.index.isin(line_numbers), varying_names] = np.nan
    return Covariates(table, values, tuple(varying_names))


def list_encoded_names(levels: Levels) -> list[str]:
    """The name of each number, and `name=level` for each indicator."""
    encoded_names = []
    for name, known_levels in levels.items():
        if known_levels is None:
            encoded_names.append(name)
        else:
            encoded_names += [f"{name}={level}" for level in known_levels[1:]]
    return encoded_names


def _read_categorical(table: Table, column: int) -> pd.Series:
    codes, labels = table.factorize_labels(column)
    replacements: dict[str, str] = {}
    if table.get_column_key(column) in SEX_COLUMNS:
        replacements |= SEX_LABELS
        if "2" in labels and (table.is_plink or table.column_types or "1" in labels):
            replacements["0"] = ""  # 0 is unknown, as in PLINK
    categories = pd.Categorical([replacements.get(label, label) or None for label in labels])
    return pd.Series(categories[codes])


def _read_numeric(table: Table, column: int) -> pd.Series:
    cells = parse_measurements(table, [column])
    values = cells.values
    keeps_all_numbers = table.keeps_all_numbers([column])
    if not keeps_all_numbers:
        check_missing_codes(cells)
    is_sex = table.get_column_key(column) in SEX_COLUMNS
    if is_sex and 2 in values and (1 in values or table.is_plink):
        values[values == 0] = np.nan  # 0 is unknown, as in PLINK
    check_covariate_outliers(cells, overridden=keeps_all_numbers)
    return pd.Series(values[:, 0])


def _varies_within_samples(values: pd.Series, sample_rows: np.ndarray) -> bool:
    """Whether any sample has two values that are not missing."""
    is_present = values.notna().to_numpy()
    numbers = (values if values.dtype == float else values.cat.codes).to_numpy(float)[is_present]
    last_numbers = np.empty(sample_rows.max() + 1)
    last_numbers[sample_rows[is_present]] = numbers
    return bool((last_numbers[sample_rows[is_present]] != numbers).any())


def _compute_group_means(values: pd.DataFrame, keys: list[np.ndarray]) -> pd.DataFrame:
    """Sorted by key. Clipping keeps the mean of equal values free of rounding error."""
    groups = values.groupby(keys)
    return groups.mean().clip(groups.min(), groups.max())
