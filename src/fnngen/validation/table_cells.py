"""The form in which the checks receive a table's numbers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class NumericCells(NamedTuple):
    """The parsed cells of one variable.

    Attributes:
        values: Rows × columns, NaN where missing. Only a wide curve has several columns.
        describe: Given a row and a column of `values`, the cell's file, line, column and text.
        get_name: Given a column of `values`, its name as `--missing=COLUMN:CODE` takes it.
    """

    values: np.ndarray
    describe: Callable[[int, int], str]
    get_name: Callable[[int], str]

    def describe_first(self, mask: np.ndarray) -> str:
        """The description of the first cell in a mask that has the shape of `values`."""
        return self.describe(*divmod(int(mask.argmax()), self.values.shape[1]))

    def format_missing_option(self, mask: np.ndarray, *codes: str) -> str:
        """The option that applies `codes` only to the variable of the first cell in `mask`."""
        name = self.get_name(int(mask.argmax()) % self.values.shape[1])
        return "--missing=" + ",".join(f"{name}:{code}" for code in codes)
