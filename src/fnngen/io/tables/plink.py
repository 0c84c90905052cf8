"""The conventions of PLINK's tables, and of the Oxford `.sample` file."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from fnngen.io.tables.cells import is_number, normalise_column_name
from fnngen.io.tables.grid import Grid
from fnngen.io.tables.headers import make_no_header_error

COLUMN_PREFIXES = {"phenotypes": "PHENO", "covariates": "COVAR"}


def make_plink_header(grid: Grid, start: int, content: str) -> list[str]:
    """The names that PLINK 2 gives to the columns of a PLINK 1 table, which has no header."""
    rows = [cells for cells in grid.head[start:] if any(cells)]
    width = len(rows[0])
    suffix = PurePath(grid.source).suffix.lower()
    if content not in COLUMN_PREFIXES or grid.separator not in " \t" or min(map(len, rows)) < 3:
        raise make_no_header_error(grid.source)
    if suffix in (".fam", ".psam") and width >= 5:
        names = ["FID", "IID", "PAT", "MAT", "SEX", "PHENO1" if content == "phenotypes" else ""]
        return (names + [""] * width)[:width]
    iids = {cells[1] for cells in rows}
    if len(iids) < len(rows) or any(is_number(iid) and not iid.isdigit() for iid in iids):
        raise make_no_header_error(grid.source)
    prefix = "PC" if suffix == ".eigenvec" else COLUMN_PREFIXES[content]
    return ["FID", "IID", *(f"{prefix}{number}" for number in range(1, width - 1))]


def is_plink_status(column_name: str, source: str) -> bool:
    """Whether PLINK certainly wrote a column, so that 0, 1 and 2 are missing, control and case."""
    is_sample_file = source.lower().endswith((".fam", ".psam"))
    is_default_name = re.fullmatch(r"pheno(type)?\d*", normalise_column_name(column_name))
    return is_sample_file or bool(is_default_name)


def read_oxford_types(grid: Grid, start: int) -> Sequence[str]:
    """The row below a `.sample` file's header, or nothing if the table is not such a file.

    It has 0 for ids, D and C for discrete and continuous covariates, and B and P for phenotypes.
    """
    row = " ".join(grid.head[start]) if start < len(grid.head) else ""
    is_oxford = start and normalise_column_name(grid.head[start - 1][0]) in ("id", "id1")
    return row.split() if is_oxford and re.fullmatch("0( 0){0,2}( [DCBP])+", row) else ()
