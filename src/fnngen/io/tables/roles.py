"""Which columns of a table hold the traits and the covariates."""

import logging
from collections.abc import Collection
from dataclasses import dataclass

from fnngen.data.dataset import Levels
from fnngen.errors import InputError, format_names
from fnngen.io.tables.cells import normalise_column_name
from fnngen.io.tables.headers import PARENT_COLUMNS, REPLICATE_COLUMNS
from fnngen.io.tables.survival import check_time_to_event
from fnngen.io.tables.table import Table, find_replicate_columns
from fnngen.io.tables.time_axes import find_plot_coordinates
from fnngen.io.tables.wide_header import HeaderTimes, find_header_times

logger = logging.getLogger(__name__)

TRAIT_NAME_COLUMNS = ("trait", "variable", "measure")
NON_TRAIT_COLUMNS = ("sex", "gender", *PARENT_COLUMNS, *REPLICATE_COLUMNS)  # unless requested


@dataclass(frozen=True, eq=False)
class PhenotypeRoles:
    """The role of each column of a phenotype table.

    Attributes:
        table: The table, pivoted to a column for each trait if one column names the traits.
        traits: The name of each trait.
        trait_columns: The columns of each trait. Only a wide curve has several.
        time_columns: No column, the column of times, or the two of a surface's coordinates.
        header_times: The times of a wide curve.
        curve_column: The column that distinguishes the curves of one sample.
        depth_column: The column of library sizes.
    """

    table: Table
    traits: tuple[str, ...]
    trait_columns: list[list[int]]
    time_columns: list[int]
    header_times: HeaderTimes | None
    curve_column: int | None
    depth_column: int | None


@dataclass(frozen=True, eq=False)
class CovariateRoles:
    """The columns of covariates.

    Attributes:
        columns: The column of each covariate, by name.
        declared_categorical: The columns that the user, the file or the model calls categorical.
        inferred_categorical: The other columns that mostly hold text.
    """

    columns: dict[str, int]
    declared_categorical: set[int]
    inferred_categorical: set[int]


def assign_phenotype_roles(
    table: Table, time_columns: list[int], curve: str | None, depth: str | None
) -> PhenotypeRoles:
    """The column named `curve` must exist, and that named `depth` may."""
    options = table.options
    curve_column = table.require_column(curve) if curve else None
    depth_column = table.find_named_column([depth] if depth else [])
    covariate_columns = [table.find_named_column([name]) for name in options.covariate_columns]
    assigned = [*time_columns, curve_column, depth_column, *covariate_columns]

    value_column = table.find_named_column(["value"])
    name_column = table.find_named_column(TRAIT_NAME_COLUMNS)
    if value_column is None:
        columns = _list_default_trait_columns(table, assigned)
    elif name_column is not None and len(set(table.read_labels(name_column))) > 1:
        key_columns = time_columns if curve_column is None else [*time_columns, curve_column]
        key_columns = [*key_columns, *find_replicate_columns(table)]
        table, columns = table.pivot_columns(name_column, value_column, key_columns)
    else:
        columns = [value_column]
    columns = [table.require_column(name) for name in options.value] or columns
    if not columns:
        raise InputError(
            f"{table.source} has no column of values, only {format_names(table.names, 20)}."
        )
    table.require_unique_names(columns, columns)
    if table.content == "phenotypes":
        check_time_to_event(table, columns, time_columns)

    header_times = None if time_columns else find_header_times(table, columns)
    if header_times:
        columns = header_times.columns
    traits = ("value",) if header_times else tuple(table.names[column] for column in columns)
    if time_columns and len(traits) > 1:
        raise InputError(
            f"{table.source} has times, and several traits: {format_names(traits)}. Name one with "
            "--value."
        )
    if unused := table.list_unassigned_columns(*assigned, *columns):
        unused_names = format_names(table.names[column] for column in unused)
        logger.info("%s: columns not used: %s.", table.source, unused_names)
    trait_columns = [columns] if header_times else [[column] for column in columns]
    return PhenotypeRoles(
        table, traits, trait_columns, time_columns, header_times, curve_column, depth_column
    )


def assign_covariate_roles(
    table: Table, outcomes: Collection[str], model_levels: Levels | None
) -> CovariateRoles:
    """The covariates of a model, if `model_levels` are given, and otherwise the table's own.

    A column with the name of one of the `outcomes` is a phenotype, and never a covariate.
    """
    if model_levels is not None:
        columns = {name: table.require_column(name) for name in model_levels}
        categorical = {columns[name] for name, levels in model_levels.items() if levels is not None}
        return CovariateRoles(columns, categorical, set())

    options = table.options
    candidates = [table.require_column(name) for name in options.covariate_columns]
    candidates = candidates or _filter_declared_types(table, table.list_unassigned_columns(), "DC")
    table.require_unique_names(candidates, candidates)
    outcome_keys = set(map(normalise_column_name, outcomes))
    excluded = [column for column in candidates if table.get_column_key(column) in outcome_keys]
    if excluded:
        excluded_names = format_names(table.names[column] for column in excluded)
        logger.info("Not covariates, since the phenotypes have them: %s.", excluded_names)
    columns = {table.names[column]: column for column in candidates if column not in excluded}
    declared = {table.require_column(name) for name in options.categorical}
    declared |= {column for column, code in enumerate(table.column_types) if code == "D"}
    inferred = {
        column for column in {*columns.values()} - declared if not table.is_mostly_numeric(column)
    }
    return CovariateRoles(columns, declared, inferred)


def _list_default_trait_columns(table: Table, assigned: list[int | None]) -> list[int]:
    candidates = _filter_declared_types(table, table.list_unassigned_columns(*assigned), "BP")
    coordinates = find_plot_coordinates(table)
    columns = [
        column
        for column in candidates
        if table.get_column_key(column) not in NON_TRAIT_COLUMNS and column not in coordinates
    ]
    return columns or ([] if table.is_plink else candidates)


def _filter_declared_types(table: Table, columns: list[int], type_codes: str) -> list[int]:
    """The columns with one of the `type_codes`, or all if the table declares no types."""
    types = table.column_types
    if types and (untyped := [column for column in columns if column >= len(types)]):
        raise InputError(
            f"{table.source}: the row of types has none for the column '{table.names[untyped[0]]}'."
        )
    return [column for column in columns if not types or types[column] in type_codes]
