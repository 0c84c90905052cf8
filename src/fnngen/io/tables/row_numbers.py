"""Columns that only number a table's rows, as R and pandas write them."""

import pandas as pd

from fnngen.io.tables.cells import factorize_texts, normalise_column_name
from fnngen.io.tables.headers import ROW_NUMBER_COLUMNS

SAMPLED_ROW_COUNT = 100


def is_row_counter(name: str, cells: pd.Series) -> bool:
    """Whether a column counts up from 0 or 1, under a name that programs give to row numbers."""
    numbers = _list_row_numbers(name, cells)
    counters = ([str(start + row) for row in range(len(numbers))] for start in (0, 1))
    return len(numbers) > 1 and numbers in counters


def is_reordered_row_counter(name: str, cells: pd.Series) -> bool:
    """Whether it did before the rows were sorted or filtered, so that its numbers are unique."""
    numbers = _list_row_numbers(name, cells)
    return len(set(numbers)) == len(numbers) > 0.9 * min(len(cells), SAMPLED_ROW_COUNT)


def _list_row_numbers(name: str, cells: pd.Series) -> list[str]:
    if normalise_column_name(name) not in ROW_NUMBER_COLUMNS:
        return []
    codes, texts = factorize_texts(cells.head(SAMPLED_ROW_COUNT))
    return [text for text in texts[codes] if text.isdecimal()]
