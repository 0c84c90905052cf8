"""Positions as tables and maps write them: in bases, megabases or centimorgans."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd

from fnngen.errors import InputError
from fnngen.genetics.chromosomes import UNPLACED_CODE
from fnngen.io.tables.cells import MISSING_CODES
from fnngen.validation.genotypes import has_ambiguous_unit

MAP_SCALE = 10**6  # positions in a megabase or a centimorgan
MAX_MEGABASES = 10**4  # no chromosome is longer
MAX_EXACT_POSITION = 2**53  # that a float represents
GROUPED_DIGITS = r"[1-9]\d{0,2}(?:[,.\s'’]\d{3})+"
MISSING_LOCATIONS = MISSING_CODES | {"--", "---"}  # the last is Affymetrix's
# pandas writes 1.0 in a column that has a missing value, and a spreadsheet may write 1E+00.
_FLOAT_CHROM = re.compile(r"\d+[.,]0+|\d([.,]\d+)?[eE]\+\d\d")


def parse_chroms(texts: np.ndarray, model_chroms: Collection[str] = ()) -> np.ndarray:
    """Return a column of chromosome names, in which a missing one is unplaced.

    A name in `model_chroms` keeps its spelling, since a stored model may have one such as `1.0`.
    """
    codes, names = pd.factorize(texts)
    chroms = [name if name and name in model_chroms else _parse_chrom(name) for name in names]
    return np.array(chroms, object)[codes]


def _parse_chrom(text: str) -> str:
    name = unicodedata.normalize("NFKC", text)
    if _FLOAT_CHROM.fullmatch(name) and (number := float(name.replace(",", "."))).is_integer():
        return str(int(number))
    return UNPLACED_CODE if name.casefold() in MISSING_LOCATIONS else name


def parse_positions(
    texts: np.ndarray, source: str, column_name: str, skip_check: Collection[str]
) -> tuple[np.ndarray, bool]:
    """Return a column of text as integer positions, and whether it was in Mb or cM.

    `column_name` may state the unit. A missing position is 0.
    """
    try:
        values = texts.astype(float)
    except ValueError:
        values = np.full(len(texts), np.nan)
    is_missing = np.zeros(len(texts), bool)
    in_bases = "bp" in column_name.lower()
    is_scaled = bool(re.search("mb|cm", column_name.lower()))
    if not (values == values.round()).all() or not values.min(initial=MAX_MEGABASES) >= 1000:
        series = pd.Series(texts, dtype=object)
        is_missing = series.str.casefold().isin(MISSING_LOCATIONS).to_numpy()
        series = series.mask(is_missing, "0")
        is_grouped = series.str.fullmatch(GROUPED_DIGITS)
        is_integer = is_grouped | series.str.fullmatch(r"-?\d+")
        if is_grouped.any() and is_integer.all() and not is_scaled:
            is_scaled = not in_bases and has_ambiguous_unit(series[is_grouped], source, skip_check)
            if not is_scaled:  # remove the thousands separators
                series = series.str.replace(r"[^\d-]", "", regex=True)
        values = pd.to_numeric(series.str.replace(",", "."), errors="coerce").to_numpy(float)
    is_scaled |= bool((values != values.round()).any())
    is_invalid = ~(np.abs(values) < (MAX_MEGABASES if is_scaled else MAX_EXACT_POSITION))
    if is_invalid.any():
        if not np.isnan(values).any():
            is_invalid |= values % 1 > 0
        raise InputError(
            f"{source}: the position '{texts[is_invalid.argmax()][:60]}' is not a whole number of "
            "bases, and the positions are not all megabases either."
        )
    positions = scale_map_positions(values) if is_scaled else values.astype(int)
    return np.where(is_missing, 0, positions), is_scaled


def scale_map_positions(positions: np.ndarray) -> np.ndarray:
    """Convert to millionths of the map's unit. The minimum is 1, since 0 means unplaced."""
    return np.maximum(np.round(positions * MAP_SCALE), 1).astype(int)
