"""A phenotype table, long or wide, as validated traits, curves or surfaces."""

import logging
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from fnngen.errors import InputError
from fnngen.io.tables.cells import normalise_label
from fnngen.io.tables.plink import is_plink_status
from fnngen.io.tables.roles import TRAIT_NAME_COLUMNS, PhenotypeRoles, assign_phenotype_roles
from fnngen.io.tables.table import Table, find_replicate_columns
from fnngen.io.tables.time_axes import find_time_columns, read_times
from fnngen.io.tables.values import locate_values, parse_measurements, parse_numeric_columns
from fnngen.validation.missing_codes import (
    PLINK_MISSING,
    check_missing_codes,
    check_plink_zeros,
    has_plink_status_coding,
)
from fnngen.validation.outliers import check_time_outliers, check_trait_outliers
from fnngen.validation.phenotypes import (
    check_case_label,
    check_missing_times,
    check_trait_types,
    make_repeated_rows_error,
)

logger = logging.getLogger(__name__)

# The label of a case, and the label of a control that goes with it.
CONTROL_LABELS = {
    "1": "0",
    "yes": "no",
    "y": "n",
    "true": "false",
    "case": "control",
    "2": "1",
    "affected": "unaffected",
    "positive": "negative",
}


@dataclass(frozen=True, eq=False)
class Phenotypes:
    """A row for each sample or, with times, for each observation that has a value.

    Attributes:
        rows: For each row, the index of its sample among the genotypes'.
        values: Rows × traits, NaN where missing.
        line_numbers: The lines of the table that gave a value.
        traits: The name of each trait.
        binary: Whether the traits are coded 0 and 1.
        times: One for each row, or rows × 2 on a surface.
        dates: Whether the times are days since 1970.
        curves: The label of the curve that each row lies on, among those of its sample.
        depths: Each row's library size.
        column_names: The columns of times and traits.
        averaged: Whether some rows are the means of replicates.
        has_positions: Whether the header names positions, as a count matrix's does.
    """

    rows: np.ndarray
    values: np.ndarray
    line_numbers: np.ndarray
    traits: tuple[str, ...]
    binary: bool
    times: np.ndarray | None
    dates: bool
    curves: np.ndarray | None
    depths: np.ndarray | None
    column_names: tuple[str, ...]
    averaged: bool = False
    has_positions: bool = False

    def take_rows(self, index: np.ndarray) -> Phenotypes:
        """The rows that a mask or an array of indices selects. `line_numbers` stay as they are."""
        selected = {
            name: array[index]
            for name in ("rows", "values", "times", "curves", "depths")
            if (array := getattr(self, name)) is not None
        }
        return replace(self, **selected)


class _Trait(NamedTuple):
    values: np.ndarray  # one for each observation
    is_binary: bool


def read_phenotypes(table: Table, curve: str | None = None, depth: str | None = None) -> Phenotypes:
    """The phenotypes in any of the layouts that docs/guide/files.md lists.

    Args:
        table: The parsed table.
        curve: The column that distinguishes the curves of one sample.
        depth: The column of library sizes, which is read if the table has it.
    """
    roles = assign_phenotype_roles(table, find_time_columns(table), curve, depth)
    table = roles.table
    times, are_dates = _read_observation_times(roles)
    traits = [_read_trait(table, columns, times) for columns in roles.trait_columns]
    values = np.column_stack([trait.values for trait in traits])
    is_usable = _validate_observations(roles, values, times)
    binary_traits = [
        name for name, trait in zip(roles.traits, traits, strict=True) if trait.is_binary
    ]

    repeat_count = len(roles.trait_columns[0])  # of the observations in each row of the table
    curves = None
    if roles.curve_column is not None:
        curves = table.read_labels(roles.curve_column).repeat(repeat_count)
    depths = None
    if roles.depth_column is not None:
        depths = parse_numeric_columns(table, [roles.depth_column]).values.repeat(repeat_count)
    used_columns = chain(roles.time_columns, *roles.trait_columns)
    phenotypes = Phenotypes(
        rows=table.rows.repeat(repeat_count),
        values=values,
        line_numbers=table.cells.index.to_numpy().repeat(repeat_count)[is_usable],
        traits=roles.traits,
        binary=bool(binary_traits),
        times=times,
        dates=are_dates,
        curves=curves,
        depths=depths,
        column_names=tuple(table.names[column] for column in used_columns),
        has_positions=bool(roles.header_times and roles.header_times.are_positions),
    )
    if not is_usable.all():
        phenotypes = phenotypes.take_rows(is_usable)
    phenotypes = _sort_and_average(roles, phenotypes)
    check_trait_types(roles.traits, binary_traits, table.source)
    return phenotypes


def _read_observation_times(roles: PhenotypeRoles) -> tuple[np.ndarray | None, bool]:
    """The time of each observation, if there are times, and whether they are dates."""
    if roles.time_columns:
        return read_times(roles.table, roles.time_columns)
    if header := roles.header_times:
        return np.tile(header.times, len(roles.table.rows)), header.are_dates
    return None, False


def _read_trait(table: Table, columns: list[int], times: np.ndarray | None) -> _Trait:
    """A binary trait is recoded to 0 and 1."""
    case = table.options.case and normalise_label(table.options.case)
    numbers = None
    if all(map(table.is_mostly_numeric, columns[:20])):
        numbers = _read_numeric_trait(table, columns, times)
        is_interior = (numbers > np.fmin.reduce(numbers)) & (numbers < np.fmax.reduce(numbers))
        if table.options.change or (is_interior.any() and not case):
            return _Trait(numbers, is_binary=False)
        codes, unique = pd.factorize(numbers)
        labels = np.array([*(f"{value:g}" for value in unique), ""], object)[codes]
    else:
        labels = np.column_stack([table.read_labels(column) for column in columns]).ravel()
    levels = set(labels) - {""}
    case = case or next(
        (label for label, control in CONTROL_LABELS.items() if {label, control} == levels), None
    )
    if numbers is not None and not case:
        return _Trait(numbers, is_binary=False)
    if len(levels) > 10 and not case and len(table.list_unassigned_columns()) == len(columns):
        parse_numeric_columns(table, columns)  # its error names the first cell that is no number
    check_case_label(table.names[columns[0]], sorted(levels), case, table.source)
    return _Trait(np.where(labels == "", np.nan, labels == case), is_binary=True)


def _read_numeric_trait(table: Table, columns: list[int], times: np.ndarray | None) -> np.ndarray:
    cells = parse_measurements(table, columns)
    keeps_all_numbers = table.keeps_all_numbers(columns)
    if not keeps_all_numbers:
        check_missing_codes(cells)
    if table.is_plink and not keeps_all_numbers:
        is_status = is_plink_status(table.names[columns[0]], table.source)
        if is_status and has_plink_status_coding(cells.values):
            PLINK_MISSING.report(
                f"{table.source}: beside 1 and 2, 0 is read as missing, as in PLINK."
            )
            cells.values[cells.values == 0] = np.nan
        check_plink_zeros(cells)
    check_trait_outliers(cells, times, overridden=keeps_all_numbers)
    return cells.values.ravel()


def _validate_observations(
    roles: PhenotypeRoles, values: np.ndarray, times: np.ndarray | None
) -> np.ndarray:
    """Return a mask of the observations that have a value and, if there are times, a time."""
    table = roles.table
    has_value = ~np.isnan(values).all(axis=1)
    if not has_value.any():
        raise InputError(f"{table.source}: every value of '{roles.traits[0]}' is missing.")
    if times is None or not roles.time_columns:
        return has_value
    coordinates = times.reshape(len(times), -1)
    for column, axis_values in zip(roles.time_columns, coordinates.T, strict=True):
        cells = locate_values(table, [column], axis_values[:, None])
        check_time_outliers(cells, overridden=table.keeps_all_numbers([column]))
    has_time = ~np.isnan(coordinates).any(axis=1)
    check_missing_times(has_value, has_time, table.names[roles.time_columns[0]], table.source)
    return has_value & has_time


def _sort_and_average(roles: PhenotypeRoles, phenotypes: Phenotypes) -> Phenotypes:
    """Sort by sample, time and curve, and replace replicates by their mean."""
    table = roles.table
    keys = _compute_sort_keys(phenotypes)
    if (np.diff(keys) > 0).all():
        return phenotypes
    order = np.argsort(keys)
    keys = keys[order]
    phenotypes = phenotypes.take_rows(order)
    is_first = np.append(True, keys[1:] != keys[:-1])
    if is_first.all():
        return phenotypes
    if not table.options.average:
        _check_replicates(roles, keys, phenotypes.line_numbers[order])
    logger.info("%s: %d replicates give %d means.", table.source, len(keys), is_first.sum())
    means = pd.DataFrame(phenotypes.values).groupby(keys).mean().to_numpy()
    is_binary = phenotypes.binary and not np.nansum(means % 1)
    if phenotypes.binary and not is_binary:
        logger.info("The trait is then the fraction of cases among a sample's replicates.")
    return replace(phenotypes.take_rows(is_first), values=means, binary=is_binary, averaged=True)


def _check_replicates(roles: PhenotypeRoles, keys: np.ndarray, line_numbers: np.ndarray) -> None:
    """Refuse observations with equal `keys`, unless a column of replicates distinguishes them."""
    table = roles.table
    labels = table.cells.loc[line_numbers, find_replicate_columns(table)].map(str)
    groups = labels.assign(key=keys).groupby([*labels, "key"]).ngroup().to_numpy()
    if not (is_duplicate := pd.Index(groups).duplicated()).any():
        return
    lines = np.sort(line_numbers[groups == groups[is_duplicate.argmax()]])
    rows = table.cells.index.get_indexer(lines)
    columns = table.list_unassigned_columns(*roles.time_columns, *chain(*roles.trait_columns))
    differing = [column for column in columns if table.cells[column].iloc[rows].nunique() > 1]
    for column in differing:
        if table.get_column_key(column) in TRAIT_NAME_COLUMNS and not roles.header_times:
            raise InputError(
                f"{table.source} has several traits in the column '{table.names[column]}'. Name "
                "the column of their values `value`, or keep the rows of one trait."
            )
    raise make_repeated_rows_error(
        table.get_sample_id(rows[0]),
        lines.tolist(),
        [table.names[column] for column in differing],
        len(roles.time_columns) or int(roles.header_times is not None),
        table.source,
    )


def _compute_sort_keys(phenotypes: Phenotypes) -> np.ndarray:
    """An integer for each row, equal only for rows of the same sample, time and curve."""
    keys = phenotypes.rows
    factors = []
    if phenotypes.times is not None:
        factors += list(phenotypes.times.reshape(len(keys), -1).T[::-1])
    if phenotypes.curves is not None:
        factors.append(phenotypes.curves)
    for factor in factors:
        codes, unique = pd.factorize(factor, sort=True)
        keys = keys * len(unique) + codes
    return keys
