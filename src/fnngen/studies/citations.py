"""The works that the studies reproduce. Each study lists its own in `CITATIONS`."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple


class Citation(NamedTuple):
    title: str
    authors: tuple[str, ...] = ()  # empty if our copy of the work names no author
    year: int | None = None
    published: str | None = None
    part: str | None = None  # the part that the study reproduces or uses


ZHANG_2021 = Citation(
    "Neural networks models with applications to genetic studies",
    ("Shan Zhang",),
    2021,
    "PhD dissertation, Michigan State University",
)


def list_citations(study: str) -> list[dict[str, Any]]:
    """Return a study's citations as dicts; an empty list for a user's own analysis."""
    package = f"{__package__}.{study}"
    citations = getattr(import_module(package), "CITATIONS", ()) if find_spec(package) else ()
    return [{key: value for key, value in work._asdict().items() if value} for work in citations]
