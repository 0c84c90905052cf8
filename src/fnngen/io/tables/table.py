"""The rows of a table that belong to genotyped samples."""

import re
from collections.abc import Collection, Sequence
from copy import copy
from typing import Self

import numpy as np
import pandas as pd

from fnngen.errors import InputError
from fnngen.io.sample_ids import SampleIds
from fnngen.io.tables.cells import (
    factorize_texts,
    format_cell,
    is_number,
    normalise_column_name,
    normalise_label,
)
from fnngen.io.tables.headers import (
    FAMILY_COLUMNS,
    REPLICATE_COLUMNS,
    SAMPLE_COLUMNS,
    UNUSED_COLUMNS,
)
from fnngen.io.tables.id_column import IdMatcher
from fnngen.io.tables.options import TableOptions
from fnngen.io.tables.parsing import ParsedTable, TableSource
from fnngen.io.tables.row_numbers import is_reordered_row_counter, is_row_counter

NUMERIC_DTYPES = ("float64", "int64")


class Table(ParsedTable):
    """A table of phenotypes, covariates or visits, restricted to the genotyped samples.

    Only its id decides whether a row is kept. Every other row is left out, whether it is a sample
    without genotypes, a row of units or a total.

    Args:
        source: A file or a DataFrame.
        options: How to read it.
        content: What the table holds, such as "phenotypes" or "covariates".
        samples: The genotypes' ids.
        reserved_names: Columns that cannot be the ids, besides those that `options` names.

    Attributes:
        rows: For each row, the index of its sample in `samples`.
        all_cells: The cells of all rows, including those that were left out.
        unmatched_ids: The ids of the rows that were left out.
        is_plink: Whether PLINK's conventions apply, as they do if the ids are named IID.
    """

    def __init__(
        self,
        source: TableSource,
        options: TableOptions,
        content: str,
        samples: Sequence[str] | np.ndarray,
        reserved_names: Collection[str] = (),
    ) -> None:
        self.samples = SampleIds(samples)
        super().__init__(source, options, content, self.samples.rows)
        matcher = IdMatcher(self, self.samples)
        if options.sample and (
            content == "phenotypes" or self.find_named_column([options.sample]) is not None
        ):
            self.id_column = self.require_column(options.sample)
        else:
            role_names = (options.time, options.x, options.y, options.family, *options.value)
            names = (*role_names, *options.covariate_columns, *reserved_names)
            self.id_column = matcher.choose_id_column([name for name in names if name])
        self.is_plink = self.get_column_key(self.id_column) == "iid"
        self.rows, self.unmatched_ids = matcher.match_rows(self.id_column)
        self.all_cells = self.cells
        if not (is_matched := self.rows >= 0).all():
            self.cells = self.cells[is_matched]
            self.rows = self.rows[is_matched]
        self._ignored_columns = set(filter(self._is_ignored, range(len(self.names))))

    def get_sample_id(self, row: int | np.integer) -> str:
        return self.samples.names[self.rows[row]]

    def list_unassigned_columns(self, *assigned: int | None) -> list[int]:
        """The columns with a name and a value that are not ids, families, notes or `assigned`."""
        excluded = self._ignored_columns.union(assigned)
        return [column for column in range(len(self.names)) if column not in excluded]

    @property
    def has_repeated_samples(self) -> bool:
        return bool(np.bincount(self.rows).max() > 1)

    def number_groups(self, columns: Sequence[int]) -> np.ndarray:
        """A number for each row, equal for rows of one sample that agree in the `columns`."""
        groups = pd.factorize(self.rows)[0]
        for column in columns:
            codes, texts = self.factorize_column(column)
            groups = pd.factorize(groups * len(texts) + codes)[0]
        return groups

    def varies_within_samples(self, column: int, fixed_columns: Sequence[int] = ()) -> bool:
        """Whether it differs between two rows of one sample that agree in `fixed_columns`."""
        groups = self.number_groups(fixed_columns) if fixed_columns else self.rows
        codes = pd.factorize(self.cells[column])[0]
        last_codes = np.zeros(groups.max() + 1, int)
        last_codes[groups] = codes
        return bool((last_codes[groups] != codes).any())

    def has_numeric_dtype(self, column: int) -> bool:
        """Whether a column needs no conversion, as in a DataFrame."""
        return self.cells[column].dtype in NUMERIC_DTYPES

    def is_mostly_numeric(self, column: int) -> bool:
        """Whether more than half of the column's values are numbers, or it has no value."""
        if self.has_numeric_dtype(column):
            return True
        codes, texts = self.factorize_column(column)
        counts = (np.bincount(codes) * (texts != ""))[:1000]
        return not counts.any() or np.average([*map(is_number, texts[:1000])], weights=counts) > 0.5

    def factorize_column(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """A code for each cell, and the texts that the codes index, which are "" if missing."""
        codes, texts = factorize_texts(self.cells[column])
        missing_codes = self.list_missing_codes([column])
        is_missing = np.fromiter(
            (text.casefold() in missing_codes for text in texts), bool, len(texts)
        )
        return codes, np.where(is_missing | (self.is_plink and texts == "NONE"), "", texts)

    def factorize_labels(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """A code for each cell, and the normalised labels that the codes index."""
        codes, texts = self.factorize_column(column)
        labels = [re.sub(r"(?<=\d)[.,]0$|\.$", "", normalise_label(text)) for text in texts]
        missing_codes = self.missing_codes | ({"-9"} if self.is_plink else set())
        return codes, np.array(["" if text in missing_codes else text for text in labels], object)

    def read_labels(self, column: int) -> np.ndarray:
        """Each cell as a label in lower case, or "" where it is missing."""
        codes, labels = self.factorize_labels(column)
        return labels[codes]

    def pivot_columns(
        self, name_column: int, value_column: int, key_columns: Sequence[int]
    ) -> tuple[Self, list[int]]:
        """A table with a column of values for each label in `name_column`, and those columns.

        It has a row for each combination of sample and `key_columns`.
        """
        row_codes = self.number_groups(key_columns)
        name_codes, _ = pd.factorize(self.read_labels(name_column))
        cell_codes = pd.Index(row_codes * (name_codes.max() + 1) + name_codes)
        if (is_duplicate := cell_codes.duplicated()).any():
            row = is_duplicate.argmax()
            raise InputError(
                f"{self.describe_cell(row, name_column)} is repeated for the sample id "
                f"'{self.get_sample_id(row)}'."
            )
        first_rows = np.unique(row_codes, return_index=True)[1]
        name_rows = np.unique(name_codes, return_index=True)[1]
        dtype = float if self.has_numeric_dtype(value_column) else object
        values = np.full((len(first_rows), len(name_rows)), np.nan, dtype)
        values[row_codes, name_codes] = self.cells[value_column]
        new_columns = list(range(len(self.names), len(self.names) + len(name_rows)))
        key_cells = self.cells.iloc[first_rows]

        pivoted = copy(self)
        pivoted.names = [*self.names, *map(format_cell, self.cells[name_column].iloc[name_rows])]
        pivoted.names[name_column] = ""
        pivoted.names[value_column] = ""
        pivoted._ignored_columns = self._ignored_columns | {name_column, value_column}
        pivoted.cells = key_cells.join(pd.DataFrame(values, key_cells.index, new_columns))
        pivoted.rows = self.rows[first_rows]
        return pivoted, new_columns

    def _is_ignored(self, column: int) -> bool:
        name = self.names[column]
        family_key = normalise_column_name(self.options.family or "id")
        ignored_keys = (*SAMPLE_COLUMNS, *FAMILY_COLUMNS, *UNUSED_COLUMNS, family_key)
        return (
            column == self.id_column
            or not name
            or name.startswith("Unnamed: ")
            or self.get_column_key(column) in ignored_keys
            or "0" in self.column_types[column : column + 1]
            or self._holds_row_numbers(column)
            or not self._has_values(column)
        )

    def _holds_row_numbers(self, column: int) -> bool:
        """After the ids, names such as `x` and `V1` are coordinates and times."""
        name = self.names[column]
        if column < self.id_column:
            cells = self.all_cells[column]
            return is_row_counter(name, cells) or is_reordered_row_counter(name, cells)
        is_unambiguous = self.get_column_key(column) in ("row", "no", "nr", "obs")
        return is_unambiguous and is_row_counter(name, self.all_cells[column])

    def _has_values(self, column: int) -> bool:
        texts = (format_cell(cell) for cell in self.cells[column].array if pd.notna(cell))
        return any(text.casefold() not in self.missing_codes for text in texts)


def find_replicate_columns(table: Table) -> list[int]:
    columns = range(len(table.names))
    return [column for column in columns if table.get_column_key(column) in REPLICATE_COLUMNS]
