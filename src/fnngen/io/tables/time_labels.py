"""The times in labels such as `week 4`, `Day-7` and `height|day 7|CO:0107`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from fnngen.io.tables.cells import normalise_label

MAX_LABEL_CHARACTERS = 200
_TIME_WORD = r"time|age|day|week|wk|month|year|yr|hour|visit|wave"
_TIME_UNIT = r"h|d|w|m|y|min|hours?|days?|weeks?|months?|years?|yrs?"
_STANDARD_LABEL = re.compile(
    rf"(?P<prefix>(?:.*[\W_])?(?:t|x|v|d|w|m|{_TIME_WORD}"
    r"|pos|position|bp|base|bin|chr[\dxy]+[:_.])[\s_.\-−]*|[-−]?)"
    r"(?P<number>\d+(?:[.,]\d+)?(?:e[+-]\d+)?|[1-9]\d{0,2}(?:[., ]\d{3})+)"
    rf"(?P<suffix>\s*(?:{_TIME_UNIT})|)"
)
_DATE_OR_NUMBER = re.compile(
    r"(\d{4}[-./_]\d\d?[-./_]\d\d?(?!\d)|\d\d?[-./_]\d\d?[-./_]\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d+(?:[.,]\d+)?)"
)
_BEFORE_TIME = re.compile(rf"(?:{_TIME_WORD}|(?<![a-z])(?:t|d|das|dap))s?[\W_]*$")
_AFTER_TIME = re.compile(rf"[\s_]*(?:{_TIME_UNIT}|das|dap)(?![a-z]|[\s_-]?\d)")
_JOINING_HYPHEN = re.compile(r"(?<=[^\W_]|[)\]])-$")


class TimeLabel(NamedTuple):
    """A label, split around the digits of its time. A minus sign ends the `prefix`."""

    prefix: str
    number: str
    suffix: str


class SignedTimes(NamedTuple):
    """The times of several labels, as text.

    Attributes:
        texts: Each time, with its sign.
        alternatives: The same under the other reading of a hyphen that directly follows a word.
    """

    texts: list[str]
    alternatives: list[str]


def parse_standard_label(text: str) -> TimeLabel | None:
    """A number that stands alone, or with a word for time or position, or with a unit."""
    match = _STANDARD_LABEL.fullmatch(_normalise_text(text))
    return TimeLabel(*match.groups()) if match else None


def parse_standard_labels(texts: Sequence[str]) -> list[TimeLabel] | None:
    """The labels, if all are standard and have the same format, and thus one unit."""
    labels = [label for text in texts if (label := parse_standard_label(text))]
    formats = {(_strip_spacing(label.prefix), _strip_spacing(label.suffix)) for label in labels}
    return labels if len(labels) == len(texts) and len(formats) == 1 else None


def find_numbered_series(names: dict[int, str]) -> list[dict[int, TimeLabel]]:
    """Each group of columns whose `names` differ only in their numbers, of which one is a time.

    The time is the number that varies. If several do, it is the one beside a word for time.
    """
    groups: dict[tuple[str, ...], dict[int, list[str]]] = defaultdict(dict)
    for column, name in names.items():
        parts = _DATE_OR_NUMBER.split(_normalise_text(name))  # numbers have the odd indices
        groups[tuple(map(_strip_spacing, parts[::2]))][column] = parts
    series = []
    for group in groups.values():
        if (index := _find_time_index(list(group.values()))) is not None:
            series.append({column: _split_parts(parts, index) for column, parts in group.items()})
    return series


def resolve_signs(labels: Sequence[TimeLabel]) -> SignedTimes:
    """A hyphen directly after a word is a separator if every label has one, and else a minus."""
    is_separator = all(re.search(r"\w.*-$", label.prefix) for label in labels)
    signed = SignedTimes([], [])
    for prefix, number, _ in labels:
        is_joined = bool(_JOINING_HYPHEN.search(prefix))
        is_negative = prefix.endswith(("-", "−")) and not (is_joined and is_separator)
        signed.texts.append("-" * is_negative + number)
        signed.alternatives.append("-" * (is_negative != is_joined) + number)
    return signed


def _normalise_text(text: str) -> str:
    """Word processors replace a hyphen by an en dash."""
    return re.sub("[‐–]", "-", normalise_label(text[:MAX_LABEL_CHARACTERS]))


def _strip_spacing(text: str) -> str:
    """Without spaces, underscores, hyphens, signs and the plural of a unit."""
    return re.sub(r"[\s_\-−]", "", re.sub(r"(hour|day|week|month|year|yr)s", r"\1", text))


def _find_time_index(split_names: list[list[str]]) -> int | None:
    first = split_names[0]
    indices = [
        index
        for index in range(1, len(first), 2)
        if len({(parts[index - 1][-1:] == "-", parts[index]) for parts in split_names}) > 1
    ]
    if len(indices) > 1:
        indices = [
            index
            for index in indices
            if _BEFORE_TIME.search(first[index - 1])
            or _AFTER_TIME.match("".join(first[index + 1 :]))
        ]
    return indices[0] if len(indices) == 1 else None


def _split_parts(parts: list[str], index: int) -> TimeLabel:
    """A date that starts with its year gets ISO's hyphens."""
    number = re.sub(r"^(\d{4})[._](\d+)[._]", r"\1-\2-", parts[index]).replace("_", "-")
    is_date = len(re.findall(r"\d+", number)) == 3
    return TimeLabel("" if is_date else "".join(parts[:index]), number, "".join(parts[index + 1 :]))
