"""Parsing and formatting of single cells: names, numbers and dates."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, timedelta
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

MISSING_CODES = frozenset(
    [
        *("", ".", "-", "–", "—", "?", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null"),
        *("missing", "#n/a", "#nv", "#div/0!", "#value!", "#num!", "#null!", "#ref!"),
    ]
)
# For each decimal mark, a number that may have the other mark between its thousands.
_NUMBER_PATTERNS = {
    decimal: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+)(?:[{decimal}]\d*)?"
        rf"|[{decimal}]\d+)(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for decimal, thousands in (".,", ",.")
}
_DATE_FORMATS = [
    *("%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y"),
    *(
        f"%{first}{mark}%{second}{mark}%{year}"
        for first, second in ("dm", "md")
        for mark in "/-"
        for year in "Yy"
    ),
    *(
        f"%d{mark}%{month}{mark}%{year}"
        for mark in (" ", "-", "")
        for month in "bB"
        for year in "Yy"
    ),
    *(f"%{month} %d{comma} %Y" for month in "bB" for comma in (",", "")),
]
_TIME_FORMATS = (" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_EPOCH = pd.Timestamp(0, tz="UTC")
_UNIT_OR_PUNCTUATION = re.compile(r"(?<=\S)\s*[(\[].*[)\]]$|[\W_]")


def is_number(text: str) -> bool:
    return not (np.isnan(parse_number(text, ".")) and np.isnan(parse_number(text, ",")))


@lru_cache(maxsize=2**16)
def normalise_column_name(name: str) -> str:
    """A column's name in lower case, without spaces, punctuation or a unit in brackets."""
    return _UNIT_OR_PUNCTUATION.sub("", normalise_label(name[:200]))


@lru_cache(maxsize=2**16)
def normalise_label(text: str) -> str:
    """A category's name in lower case and Unicode's form NFKC, with single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def parse_number(text: str, decimal_mark: str) -> float:
    """The number in `text`, or NaN if it is none with this `decimal_mark`."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    if not _NUMBER_PATTERNS[decimal_mark].fullmatch(text):
        return np.nan
    if decimal_mark == ",":
        text = text.replace(".", "").replace(",", ".")
    try:
        return float(text)
    except ValueError:
        return float(re.sub("[, '’]", "", text))


def detect_decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks of the unambiguous numbers, such as 1,5 and unlike 1,500."""
    detected: set[str] = set()
    for text in texts:
        if "," in text or ("." in text and "." not in detected):
            marks = [mark for mark in ".," if not np.isnan(parse_number(text, mark))]
            detected.update(marks if len(marks) == 1 else ())
    return detected


def format_cell(value: Any) -> str:
    """A typed cell as text: 7 for 7.0, dates in ISO format, and durations in days."""
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 1e15:
            return str(int(value))
        text = repr(float(value))
        return f"{text}0" if text[-4:-3] == "." else text  # 1.2340 has no thousands mark
    if isinstance(value, timedelta):
        return format_cell(value / timedelta(days=1))
    if isinstance(value, date):
        return value.isoformat()
    return "" if value is None else str(value).strip()


def factorize_texts(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """A code for each cell, and the distinct texts that the codes index."""
    value_codes, unique = pd.factorize(cells)
    values = np.asarray(unique.astype(object))
    to_text = str.strip if pd.api.types.infer_dtype(values) == "string" else format_cell
    null_texts = [""] if (value_codes < 0).any() else []  # the code −1 selects the last text
    text_codes, texts = pd.factorize(np.array([*map(to_text, values), *null_texts], object))
    return text_codes[value_codes], texts


def parse_date_candidates(texts: list[str], date_format: str | None = None) -> list[np.ndarray]:
    """Days since 1970 under each format that parses the most texts, NaN where it fails."""
    formats = [date_format] if date_format else list_date_formats(texts[0])
    candidates = [_parse_days(texts, candidate_format) for candidate_format in formats]
    min_failures = min((np.isnan(days).sum() for days in candidates), default=0)
    return [days for days in candidates if np.isnan(days).sum() == min_failures]


def format_dates(days: np.ndarray) -> np.ndarray:
    """Days since 1970 as ISO dates, with the time of day only if any has one."""
    timestamps = np.round(days * 86400).astype("int64").astype("datetime64[s]")
    return np.datetime_as_string(timestamps, unit="s" if (days % 1).any() else "D")


def list_date_formats(text: str) -> list[str]:
    """The formats that may parse `text`."""
    if re.match(r"\d{4}-\d\d?-\d|\d{8}$", text):
        return ["ISO8601"]
    if not re.search(r"\d\D+\d", text):
        return []
    time_formats = _TIME_FORMATS if ":" in text else [""]
    formats = [day + time for day in _DATE_FORMATS for time in time_formats]
    return [candidate for candidate in formats if not np.isnan(_parse_days([text], candidate)[0])]


def _parse_days(texts: list[str], date_format: str) -> np.ndarray:
    timestamps = pd.to_datetime(texts, format=date_format, errors="coerce", utc=True)
    return np.asarray((timestamps - _EPOCH) / pd.Timedelta(days=1), dtype=float)
