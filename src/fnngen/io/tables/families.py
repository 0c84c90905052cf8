"""Which samples are relatives, and so stay on one side of every split."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fnngen.errors import InputError
from fnngen.io.tables.headers import FAMILY_COLUMNS
from fnngen.io.tables.table import Table
from fnngen.validation.families import FAMILY_CONFLICT, remove_population_fids


def read_families(
    tables: Iterable[Table],
    genotype_fids: np.ndarray | None,
    sample_rows: np.ndarray,
    column_name: str | None,
) -> np.ndarray | None:
    """A family number for each of the genotypes' `sample_rows`, or None if all are unrelated.

    The labels come from the first table that groups any samples under `column_name` or a standard
    name, and otherwise from `genotype_fids`.
    """
    candidates = []
    for table in tables:
        if (
            column := table.find_named_column([column_name] if column_name else FAMILY_COLUMNS)
        ) is not None:
            labels = _read_sample_labels(table, column)[sample_rows]
            is_fid = not column_name and table.get_column_key(column) == "fid"
            candidates.append(remove_population_fids(labels) if is_fid else labels)
    if column_name and not candidates:
        raise InputError(f"Neither table has the column '{column_name}' of families.")
    if not column_name and genotype_fids is not None:
        candidates.append(remove_population_fids(np.asarray(genotype_fids, object)[sample_rows]))
    for labels in candidates:
        groups = pd.factorize(np.where(_has_family(labels), labels, np.arange(len(labels))))[0]
        if 0 < groups.max() < len(labels) - 1:
            return groups
        if column_name and groups.max() == 0:
            raise InputError(f"The column '{column_name}' puts all samples in one family.")
    return None


def _read_sample_labels(table: Table, column: int) -> np.ndarray:
    """The first family label of each genotyped sample, or ""."""
    row_labels = table.read_labels(column)
    has_family = _has_family(row_labels)
    sample_labels = np.full(len(table.samples.names), "", object)
    sample_labels[table.rows[has_family][::-1]] = row_labels[has_family][::-1]
    if (is_conflict := has_family & (row_labels != sample_labels[table.rows])).any():
        row = is_conflict.argmax()
        FAMILY_CONFLICT.report(
            f"{table.describe_cell(row, column)} is a second family for the sample "
            f"'{table.get_sample_id(row)}', and only the first would be used.",
            table.options.skip_check,
        )
    return sample_labels


def _has_family(labels: np.ndarray) -> np.ndarray:
    return (labels != "") & (labels != "0")  # PLINK writes 0 for no family
