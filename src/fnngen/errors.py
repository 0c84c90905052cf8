"""Failures that users can act on. The command and the workflow show them without a traceback."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class FnngenError(Exception):
    """A failure whose message names the cause."""


class InputError(FnngenError, ValueError):
    """Data or settings that cannot be used as they are."""


class FitError(FnngenError, ArithmeticError):
    """A fit that diverged."""


def make_unknown_name_error(kind: str, name: object, known: Collection[str]) -> InputError:
    """The error for a name that is not among the known ones, with the likeliest correction."""
    matches = get_close_matches(str(name).lower(), known, n=1)
    hint = f" Did you mean '{matches[0]}'?" if matches else ""
    return InputError(f"Unknown {kind} '{name}'.{hint} Choose from: {', '.join(known)}.")


def format_names(names: Iterable[object], max_count: int = 5) -> str:
    """The first few names in quotes, for a message."""
    quoted = [f"'{str(name)[:60]}'" for name in names]
    return ", ".join(quoted[:max_count]) + (
        f" and {len(quoted) - max_count:,} more" if quoted[max_count:] else ""
    )
