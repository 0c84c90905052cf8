"""Matching the sample ids of one file to those of another."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import repeat

import numpy as np

from fnngen.io.tables.cells import normalise_label

type Normaliser = Callable[[str], str]


class SampleIds:
    """An index of the genotypes' ids, which also finds the spellings of other programs.

    Attributes:
        names: The ids.
        rows: The index of each id in `names`.
    """

    def __init__(self, samples: Sequence[str] | np.ndarray) -> None:
        self.names = np.array(samples, object)
        self.rows = dict(zip(self.names, range(len(samples)), strict=True))
        self._normalised_rows: dict[Normaliser, dict[str, int]] = {}

    def find_rows(self, ids: Sequence[str] | np.ndarray) -> np.ndarray:
        """The row of each id, or −1."""
        rows = np.fromiter(map(self.rows.get, ids, repeat(-1)), int, len(ids))
        # R rewrites either every id that is not a syntactic name, or none.
        may_be_r_names = (rows < 0).any() and all(
            _make_r_name(name) == name for name in self.names[rows[rows >= 0]]
        )
        for index in np.flatnonzero(rows < 0).tolist():
            rows[index] = self._find_inexact_match(ids[index], bool(may_be_r_names))
        return rows

    def find_numeric_matches(self, ids: Sequence[str] | np.ndarray) -> np.ndarray:
        """The row of the only id that is the same number as each, as 007 is for 7, or −1."""
        return np.array([self._find_normalised(name, _normalise_number) for name in ids], int)

    def _find_inexact_match(self, name: str, may_be_r_name: bool) -> int:
        if re.fullmatch(r"\d(\.\d{1,9})?e\+[01]\d", name):  # R writes 100000 as 1e+05
            name = f"{float(name):.0f}"
        row = self.rows.get(name, self._find_normalised(name, _normalise_id))
        if row >= 0 or not (may_be_r_name and name):
            return row
        row = self._find_normalised(name, _make_r_name)
        return row if row >= 0 and _make_r_name(name) in (name, self.names[row]) else -1

    def _find_normalised(self, name: str, normalise: Normaliser) -> int:
        """The row of the only id that equals `name` after normalisation, or −1."""
        if normalise not in self._normalised_rows:
            keys = list(map(normalise, self.names))
            counts = Counter(keys)
            self._normalised_rows[normalise] = {
                key: row for row, key in enumerate(keys) if counts[key] == 1
            }
        return self._normalised_rows[normalise].get(normalise(name), -1)


def _normalise_id(name: str) -> str:
    """In lower case, and without the FID that PLINK prepends if there is none: `0_a`, `a_a`."""
    label = normalise_label(name)
    return re.sub(r"^0_(?=.)|^(.+)_(?=\1$)", "", label) if "_" in name else label


def _make_r_name(name: str) -> str:
    """The result of R's `make.names`, as when ids are a header: X1001, or WB.3 for WB-3."""
    if name.isalnum() and name[0].isalpha():
        return name
    prefix = "" if re.match(r"[^\W\d_]|\.(?!\d)", name) else "X"
    return prefix + re.sub(r"[^\w.]", ".", name)


def _normalise_number(name: str) -> str:
    """Without leading zeros, or a decimal part of zeros."""
    return re.sub(r"^0+(?=\d+$)|(?<=\d)[.,]0+$", "", name) if name[:1].isdigit() else name
