"""One table of covariates or several, whose columns are joined by sample id."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from fnngen.data.dataset import Dataset, Levels, Visits
from fnngen.errors import InputError
from fnngen.io.tables.cells import normalise_label
from fnngen.io.tables.covariates import list_encoded_names
from fnngen.io.tables.parsing import TableSource
from fnngen.io.tables.table import Table

type CovariateSources = TableSource | Sequence[TableSource]


def list_covariate_sources(sources: CovariateSources | None) -> list[TableSource]:
    if isinstance(sources, list | tuple):
        return list(sources)
    return [] if sources is None else [sources]  # type: ignore[list-item]


def assign_covariate_names(
    tables: Sequence[Table], like: Levels | None
) -> list[tuple[Table, Levels | None]]:
    """Divide a model's covariates, and the columns that the options name, among the tables.

    Returns:
        Each table that has a requested covariate, with its part of `like`.
    """
    if len(tables) == 1:
        return [(tables[0], like)]
    options = tables[0].options
    requested = options.covariate_columns if like is None else list(like)
    for name in (*requested, *options.categorical):
        if not any(_select_present(table, [name]) for table in tables):
            sources = " or ".join(table.source for table in tables)
            raise InputError(f"There is no column '{name}' in {sources}.")
    assigned = []
    for table in map(copy, tables):
        names = _select_present(table, requested)
        categorical = _select_present(table, options.categorical)
        table.options = replace(options, covariate_columns=names, categorical=categorical)
        if names or not requested:
            assigned.append((table, like and {name: like[name] for name in names}))
    return assigned


def join_covariates(parts: Sequence[tuple[str, Dataset]], like: Levels | None) -> Dataset:
    """Join the covariates that each named table added to one data set.

    They are ordered as in `like`, or else by name. One that two tables have must agree.
    """
    usable = [(source, data) for source, data in parts if data.covariates is not None]
    if len(usable) < 2:
        return (usable or parts)[0][1]
    varying = [data for _, data in usable if data.visit_covariates is not None]
    joined = varying[0] if varying else usable[0][1]
    if len(varying) > 1 and not joined.phenotypes.size:  # each table then brings its own visits
        pairs = [np.column_stack(data.visits[:2]) for data in varying if data.visits]
        rows, times = np.unique(np.vstack(pairs), axis=0).T
        usable = [
            (source, data.at_visits(Visits(rows.astype(int), times))) for source, data in usable
        ]
        joined = usable[0][1]

    earlier: dict[str, tuple[str, str]] = {}  # the name and the table, by normalised name
    levels: dict[str, Sequence[str] | None] = {}
    values: dict[str, np.ndarray] = {}  # a row for each sample and then, if any varies, each visit
    for source, data in usable:
        stacked = np.asarray(data.covariates)
        if varying:
            at_visits = replace(data, visits=joined.visits).observed_covariates()
            stacked = np.vstack([stacked, np.asarray(at_visits)])
        start = 0
        for name, categories in data.levels.items():
            columns = stacked[:, start : start + len(list_encoded_names({name: categories}))]
            start += columns.shape[1]
            first_name, first_source = earlier.get(normalise_label(name), ("", ""))
            if not first_name:
                earlier[normalise_label(name)] = (name, source)
                levels[name] = categories
                values[name] = columns
            elif categories != levels[first_name] or not np.allclose(
                columns, values[first_name], atol=0, equal_nan=True
            ):
                raise InputError(
                    f"{first_source} and {source} both have the covariate '{name}', with different "
                    "values. Remove or rename one."
                )
    levels = {name: levels[name] for name in like or sorted(levels, key=normalise_label)}
    stacked = np.hstack([values[name] for name in levels])
    return replace(
        joined,
        covariates=stacked[: len(joined)],
        visit_covariates=stacked[len(joined) :] if varying else None,
        covariate_names=tuple(list_encoded_names(levels)),
        levels=levels,
    )


def _select_present(table: Table, names: Collection[str]) -> tuple[str, ...]:
    return tuple(
        name for name in names if name in table.names or table.find_named_column([name]) is not None
    )
