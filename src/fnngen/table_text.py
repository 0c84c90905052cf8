"""The text of a table's rows. pandas defines it; long, plain tables get the same bytes faster.

There each column becomes rows of bytes of one width, padded anywhere with zeros that are then
removed, so that no Python code runs for a single cell.
"""

import os
import re
from functools import cache

import numpy as np
import pandas as pd

# A spreadsheet would run a sample or trait named =A1 as a formula.
FORMULA = r"^([=@]|[-+](?![\d.e+-]*$))"
MIN_FAST_ROWS = 100
MAX_CELL_BYTES = 1000
EXPONENTS = range(-300, 301)
POWERS = np.array([float(f"1e{5 - exponent}") for exponent in EXPONENTS])


def format_rows(table: pd.DataFrame, separator: str) -> bytes:
    if len(table) >= MIN_FAST_ROWS and table.shape[1] > 1:
        cells = [_format_column(column, separator) for _, column in table.items()]
        if all(column_bytes is not None for column_bytes in cells):
            separators = np.full((len(table), 1), ord(separator), np.uint8)
            columns = [part for column_bytes in cells for part in (column_bytes, separators)]
            columns[-1] = np.tile(np.frombuffer(os.linesep.encode(), np.uint8), (len(table), 1))
            return np.hstack(columns).tobytes().translate(None, b"\0")  # type: ignore[arg-type]
    if len(texts := table.select_dtypes(["object", "string"]).columns):
        table = table.replace(dict.fromkeys(texts, FORMULA), r"'\1", regex=True)
    options = {"index": False, "header": False, "float_format": "%.6g", "na_rep": "NA"}
    return table.to_csv(sep=separator, **options).encode()


def _format_column(column: pd.Series, separator: str) -> np.ndarray | None:
    """Rows × bytes, or None if the column needs pandas."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fi":
        return (_format_floats if column.dtype.kind == "f" else _format_integers)(column.to_numpy())
    if column.dtype != object and not isinstance(column.dtype, pd.StringDtype):
        return None
    try:
        text = "\n".join(np.asarray(column.array).tolist())
    except TypeError:  # a missing value, or a value that is not a string
        return None
    if any(character in text for character in (separator, '"', "\r", "\0")):
        return None
    if text.count("\n") != len(column) - 1:
        return None
    if any(character in text for character in "=@+-"):
        text = re.sub(FORMULA, r"'\1", text, flags=re.MULTILINE)
    data = np.frombuffer(f"{text}\n".encode(), np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    starts = np.append(0, ends[:-1] + 1)
    if (width := (ends - starts).max()) > MAX_CELL_BYTES:
        return None
    indices = starts + np.arange(width)[:, None]
    return (data.take(indices, mode="clip") * (indices < ends)).T


def _format_integers(values: np.ndarray) -> np.ndarray:
    magnitudes = np.abs(values.astype(np.int64)).astype(np.uint64)
    cells = np.empty((len(str(magnitudes.max())) + 1, len(values)), np.uint8)
    cells[0] = (values < 0) * ord("-")
    for digit_index in range(len(cells) - 1, 0, -1):
        quotients = magnitudes // 10
        cells[digit_index] = (magnitudes - 10 * quotients + ord("0")) * (
            (magnitudes > 0) | (digit_index == len(cells) - 1)
        )
        magnitudes = quotients
    return cells.T


def _format_floats(values: np.ndarray) -> np.ndarray:
    """As `%.6g`: a sign and leading zeros, twice three digits with any point, and an exponent."""
    values = values.astype(float, copy=False)
    is_regular = (np.abs(values) > 1e-299) & (np.abs(values) < 1e299)
    magnitudes = np.where(is_regular, np.abs(values), 1)
    exponents = (np.log10(magnitudes) - EXPONENTS.start).astype(int)
    scaled = magnitudes * POWERS[exponents]
    rounded = np.rint(scaled)
    # Next to a tie or a power of ten, this arithmetic is not exact enough.
    is_regular &= (np.abs(scaled - rounded) < 0.499999) & (rounded >= 1e5) & (rounded < 1e6)
    digits = rounded.astype(int).clip(0, 999_999)
    high = digits // 1000
    low = digits - 1000 * high

    starts, points, highs, lows, ends = _build_lookup_tables()
    point = points[exponents]
    cells = np.empty((len(values), 3), np.uint64)
    cells[:, 0] = starts[2 * exponents + (values < 0)]
    cells.view(np.uint32)[:, 2] = highs[2000 * point + 1000 * (low == 0) + high]
    cells.view(np.uint32)[:, 3] = lows[1000 * point + low]
    cells[:, 2] = ends[exponents]
    if not is_regular.all():
        # By their bits, since 0 and −0 are written differently.
        irregular_bits, inverse = np.unique(values[~is_regular].view(np.int64), return_inverse=True)
        texts = [
            "NA" if np.isnan(value) else f"{value:.6g}" for value in irregular_bits.view(float)
        ]
        cells[~is_regular] = np.array(texts, "S24").view(np.uint64).reshape(-1, 3)[inverse]
    return cells.view(np.uint8)[:, : 21 if cells[:, 2].any() else 16]


@cache
def _build_lookup_tables() -> tuple[np.ndarray, ...]:
    """Tables by the exponent, and by the digits before the point (0 in 0.001) and three digits."""

    def format_digits(digits: str, point: int) -> str:
        return (digits[:point] + "." * (point > 0) + digits[point:].rstrip("0")).removesuffix(".")

    def pack_texts(texts: list[str], size: int) -> np.ndarray:
        return np.array(texts, f"S{size}").view(f"u{size}")

    triplets = [f"{number:03}" for number in range(1000)]
    highs = []
    lows = []
    for point in range(7):
        width = 3 + (0 < point <= 3)
        highs += [
            format_digits(triplet + rest, point)[:width]
            for rest in ("001", "000")
            for triplet in triplets
        ]
        lows += [format_digits("111" + triplet, point)[width:] for triplet in triplets]
    zeros = ["0." + "0" * (-1 - exponent) if -4 <= exponent < 0 else "" for exponent in EXPONENTS]
    return (
        pack_texts([sign + text for text in zeros for sign in ("", "-")], 8),
        np.array([max(exponent + 1, 0) if -4 <= exponent < 6 else 1 for exponent in EXPONENTS]),
        pack_texts(highs, 4),
        pack_texts(lows, 4),
        pack_texts(["" if -4 <= exponent < 6 else f"e{exponent:+03}" for exponent in EXPONENTS], 8),
    )
