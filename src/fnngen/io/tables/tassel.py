"""The rows with which TASSEL declares the columns of a phenotype file."""

import re
from typing import NamedTuple

from fnngen.errors import InputError
from fnngen.io.tables.grid import Grid

# TASSEL's types, and the codes that an Oxford `.sample` file has for them.
TYPE_CODES = {"taxa": "0", "data": "P", "covariate": "C", "factor": "D"}


class TasselHeader(NamedTuple):
    names: list[str]
    column_types: list[str]  # empty if the file declares none
    start: int  # the index in `Grid.head` of the first row of values


def read_tassel_header(grid: Grid) -> TasselHeader | None:
    """The header of a `<Phenotype>` or `<Trait>` file, or None for any other table."""
    rows = [
        (index, _drop_trailing_blanks(cells))
        for index, cells in enumerate(grid.head)
        if any(cells) and not cells[0].startswith("#")
    ]
    if len(rows) > 2 and rows[0][1][0].lower() == "<phenotype>":
        index, names = rows[2]
        return TasselHeader(names, _convert_types(rows[1][1], names, grid.source), index + 1)
    directives: dict[str, list[str]] = {}
    start = 0
    for index, cells in rows:
        if not re.match(r"<\w", cells[0]):
            break
        # Between spaces, `<Header name=env>` is two cells.
        end = next((column for column, cell in enumerate(cells) if cell.endswith(">")), 0)
        directives[" ".join(cells[: end + 1]).lower()] = cells[end + 1 :]
        start = index + 1
    return _convert_directives(directives, start, grid.source) if "<trait>" in directives else None


def _convert_directives(directives: dict[str, list[str]], start: int, source: str) -> TasselHeader:
    """A `<Header>` row, such as one of environments, adds its label to each trait's name."""
    names = ["Taxa", *directives["<trait>"]]
    for directive, labels in directives.items():
        if directive.startswith("<header"):
            for column, label in enumerate(labels[: len(names) - 1], 1):
                names[column] += f" {label}"
    types = directives.get("<use>", ["factor"] * (len(names) - 1) * ("<factor>" in directives))
    return TasselHeader(names, types and _convert_types(["taxa", *types], names, source), start)


def _convert_types(types: list[str], names: list[str], source: str) -> list[str]:
    codes = [TYPE_CODES.get(name.lower(), "") for name in types]
    if len(codes) != len(names) or not all(codes):
        raise InputError(
            f"{source} is a phenotype file of TASSEL, whose row of types must give one of "
            f"{', '.join(TYPE_CODES)} for each of the {len(names)} columns."
        )
    return codes


def _drop_trailing_blanks(cells: list[str]) -> list[str]:
    return cells[: max(column for column, cell in enumerate(cells) if cell) + 1]
