"""Which columns of a genotype table hold calls, and which are annotations of its rows."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from fnngen.errors import format_names
from fnngen.io.genotypes.calls import CallParser
from fnngen.io.genotypes.letter_calls import HETEROZYGOUS_CODE
from fnngen.validation.genotypes import ANNOTATION_COLUMNS

MAX_SAMPLED_COLUMNS = 50  # that show how a table's calls are coded


class ColumnClassifier:
    """Classifies columns by the header and the first rows. Annotations precede or follow calls."""

    def __init__(self, header: list[str], first_rows: list[list[str]], parser: CallParser) -> None:
        self.header = header
        self.first_rows = first_rows
        self.parser = parser

    def get_distinct_cells(self, column: int) -> set[str]:
        return {cells[column] for cells in self.first_rows}

    def holds_calls(self, column: int) -> bool:
        """Return whether it certainly does: positions are monotonic, and a fraction is ≤ 1."""
        values = self._parse_column(column)
        return 1 < values.max(initial=0) < np.inf and {-1, 1} <= set(np.sign(np.diff(values)))

    def has_letter_calls(self, columns: list[int]) -> bool:
        return any(
            (np.isfinite(calls) & (calls >= HETEROZYGOUS_CODE)).any()
            for calls in self._iter_sampled_columns(columns)
        )

    def select_sample_columns(self, columns: list[int], reserved: Collection[int]) -> list[int]:
        """Return those of `columns` that are samples.

        The `reserved` ones have the name of an annotation, such as CM, but may be samples too.
        """
        samples = self.drop_annotations([column for column in columns if column not in reserved])
        interior = range(samples[0] + 1, samples[-1]) if samples else range(0)
        reserved_samples = [
            column
            for column in reserved
            if self.header[column]
            and (
                self.holds_calls(column)
                or (column in interior and np.isfinite(self._parse_column(column)).all())
            )
        ]
        return sorted(samples + reserved_samples)

    def drop_annotations(self, columns: list[int]) -> list[int]:
        """Drop the leading and trailing columns that differ from the calls in name and values."""
        start = 0
        stop = len(columns)
        while start < stop and self._is_annotation(columns[start], columns):
            start += 1
        while start < stop and self._is_annotation(columns[stop - 1], columns):
            stop -= 1
        if start == stop or not len(self._parse_column(columns[(start + stop) // 2])):
            return columns  # the calls themselves are invalid, which the parser reports
        if names := [self.header[column] for column in columns[:start] + columns[stop:]]:
            ANNOTATION_COLUMNS.report(
                f"{self.parser.source} has no calls in the columns {format_names(names)}."
            )
        return columns[start:stop]

    def _is_annotation(self, column: int, columns: list[int]) -> bool:
        name = self.header[column]
        values = self._parse_column(column)
        is_mostly_invalid = 2 * np.isinf(values).sum() > len(values)
        if not (is_mostly_invalid or _are_fractions(values)):
            return False
        if self._pattern_counts[_get_name_pattern(name)] > 1:
            return False
        has_numbered_names = 2 * max(self._pattern_counts.values()) > len(columns) > 2
        if is_mostly_invalid or (has_numbered_names and not re.search(r"\d{3}", name)):
            return True
        # Under a name that could be an id, fractions may be low dosages, unless calls are discrete.
        are_discrete = [
            (calls % 0.5 == 0).all()
            for calls in self._iter_sampled_columns(columns)
            if np.isfinite(calls).all() and not _are_fractions(calls)
        ]
        return len(values) > 2 and 2 * sum(are_discrete) > len(are_discrete)

    def _iter_sampled_columns(self, columns: list[int]) -> Iterator[np.ndarray]:
        return map(self._parse_column, columns[:: 1 + len(columns) // MAX_SAMPLED_COLUMNS])

    @cached_property
    def _pattern_counts(self) -> Counter[str]:
        return Counter(map(_get_name_pattern, self.header))

    def _parse_column(self, column: int) -> np.ndarray:
        """Return the values that are not missing, with ∞ for one outside the calls' range."""
        cells = (row[column] for row in self.first_rows)
        values = np.array(list(map(self.parser.parse_cell, cells)), float)
        values[(values < -1) | ((values > 2) & (values < HETEROZYGOUS_CODE))] = np.inf
        return values[~np.isnan(values)]


def _get_name_pattern(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _are_fractions(values: np.ndarray) -> bool:
    """A half is not counted, since it may be a heterozygote."""
    return bool((values <= 1).all() and 4 * np.count_nonzero(values % 0.5) > len(values))
