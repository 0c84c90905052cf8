"""Re-encoding of categorical covariates with another set of levels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fnngen.data.dataset import POOLED_LEVEL, Dataset, Levels
from fnngen.errors import InputError, format_names
from fnngen.io.tables.covariates import list_encoded_names


def reencode_covariates(data: Dataset, levels: Levels) -> Dataset:
    """Encode the covariates with `levels`. A level that is not listed maps to the pooled level."""
    if not levels or data.levels == levels:
        return data
    if missing_names := [name for name in levels if name not in data.levels]:
        raise InputError(f"The model needs the covariates {format_names(missing_names, 20)}.")

    def reencode(matrix: np.ndarray) -> np.ndarray:
        columns = split_by_covariate(matrix, data.levels)
        return np.column_stack(
            [_map_levels(name, columns[name], data.levels[name], levels[name]) for name in levels]
        )

    return replace(
        data,
        covariates=reencode(np.asarray(data.covariates)),
        visit_covariates=None if data.visit_covariates is None else reencode(data.visit_covariates),
        covariate_names=tuple(list_encoded_names(levels)),
        levels=levels,
    )


def split_by_covariate(matrix: np.ndarray, levels: Levels) -> dict[str, np.ndarray]:
    """Return each numeric covariate's column, and an indicator for every level of a category."""
    widths = [1 if categories is None else len(categories) - 1 for categories in levels.values()]
    blocks = np.split(matrix, np.cumsum(widths)[:-1], axis=1)
    return {
        name: block if categories is None else np.column_stack([1 - block.sum(axis=1), block])
        for (name, categories), block in zip(levels.items(), blocks, strict=True)
    }


def _map_levels(
    name: str, columns: np.ndarray, old: Sequence[str] | None, new: Sequence[str] | None
) -> np.ndarray:
    if old is None and new is None:
        return columns
    if old is None or new is None or (POOLED_LEVEL not in new and not set(old) <= set(new)):
        raise InputError(f"The covariate '{name}' has other levels than the model's.")
    mapped_levels = np.array([level if level in new else POOLED_LEVEL for level in old], object)
    return columns @ (mapped_levels[:, None] == np.array(new[1:], object))
