"""The tables of an experiment."""

from collections.abc import Iterable

import pandas as pd

from fnngen.studies.experiments.cells import Cell


def add_factor_columns(table: pd.DataFrame, cells: Iterable[Cell]) -> pd.DataFrame:
    """Insert each cell's levels after `dataset`, which holds the cell's name."""
    factors = pd.DataFrame([{"dataset": cell.name, **cell.get_levels()} for cell in cells])
    return factors.merge(table, on="dataset")
