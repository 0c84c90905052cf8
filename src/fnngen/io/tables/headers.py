"""Detection of a table's header, and the column names that have a role."""

import re
from collections.abc import Collection, Container, Iterable, Sequence
from functools import lru_cache
from statistics import median_high

from fnngen.errors import InputError
from fnngen.io.tables.cells import MISSING_CODES, is_number, normalise_column_name, normalise_label
from fnngen.io.tables.grid import Grid

# In order of preference, and normalised as by `normalise_column_name`.
SAMPLE_COLUMNS = (
    *("sample", "sampleid", "samplename", "iid", "subject", "subjectid", "subjid", "individual"),
    *("individualid", "participant", "participantid", "patient", "patientid", "ptid", "person"),
    *("personid", "eid", "id", "id1", "id2", "taxa"),
)
# These hold the ids in some tables, and a covariate in others.
LINE_COLUMNS = (
    *("line", "lineid", "accession", "genotype", "strain", "variety", "cultivar", "entry", "taxon"),
    *("animal", "animalid", "mouse", "mouseid", "gid"),
)
PARENT_COLUMNS = ("father", "mother", "fatherid", "motherid", "sire", "dam", "mom", "dad")
FAMILY_COLUMNS = ("family", "familyid", "famid", "fid")
UNUSED_COLUMNS = ("pat", "mat", "sid", "index", "note", "notes", "comment", "comments", "remarks")
REPLICATE_COLUMNS = ("rep", "replicate", "replication", "plot", "block", "env", "environment")
TIME_COLUMNS = ("time", "timepoint")
# These may be traits or covariates, so they are times only where they differ within a sample.
LIKELY_TIME_COLUMNS = {"age", "date", "visit", "visitdate", "examdate", "times", "timepoints"}
LIKELY_TIME_COLUMNS |= {
    unit + end for unit in ("day", "week", "month", "year") for end in ("", "s")
}
# Days after sowing, planting, emergence or inoculation, and the day of the year.
SEASON_TIME_COLUMNS = {"das", "dap", "dae", "dai", "doy"}
PLOT_COORDINATE_COLUMNS = ("row", "col", "column", "range")
ROW_NUMBER_COLUMNS = ("", "x", "x1", "v1", "1", "unnamed0", "index", "row", "no", "nr", "obs")


def find_column(header: Sequence[str], names: Iterable[str]) -> int | None:
    """The index of the first of the `names` that the header has."""
    labels, keys = _normalise_header(tuple(header))
    for name in names:
        if normalise_label(name) in labels:
            return labels.index(normalise_label(name))
        if normalise_column_name(name) and normalise_column_name(name) in keys:
            return keys.index(normalise_column_name(name))
    return None


def find_header(
    grid: Grid, names: Collection[str], samples: Container[str] = (), optional: bool = False
) -> tuple[list[str], int]:
    """The header, and the index in `grid.head` of the row below it. Titles are skipped.

    Args:
        grid: The table.
        names: The normalised names that a column of ids may have.
        samples: Known ids. The header is never below a row that starts with one.
        optional: Return an empty header for a table that has none, rather than refuse it.
    """
    head = grid.head
    filled_counts = {
        row: count for row, cells in enumerate(head) if (count := sum(map(bool, cells))) > 1
    }
    if not filled_counts:
        raise InputError(f"{grid.source} has only one column. It needs ids, and their values.")
    typical_count = median_high(filled_counts.values())
    width = median_high(len(head[row]) for row in filled_counts)
    candidates = [row for row, count in filled_counts.items() if count >= typical_count - 1]
    first_sample_row = next((row for row in candidates if head[row][0] in samples), len(head))
    candidates = [row for row in candidates if row <= first_sample_row]
    if named_rows := [row for row in candidates if _has_id_name(head[row], head, names)]:
        header_row = min(
            named_rows,
            key=lambda row: (len(head[row]) not in (width - 1, width), -filled_counts[row]),
        )
    else:
        full_rows = (
            row
            for row in candidates
            if (filled_counts[row] >= typical_count or len(head[row]) == width - 1)
            and not re.match(r"#(#| |$)", head[row][0])
        )
        starts_with_blank = not head[0][0] and any(head[0])
        header_row = 0 if starts_with_blank else next(full_rows, candidates[-1])
        cells = head[header_row]
        if cells[0] in samples or _is_data_row(cells, head[header_row + 1 :], samples):
            above = head[header_row - 1] if header_row else []
            # A header with one name, or with none above the ids, looks like a title.
            if any(above) and ((len(above), width) == (1, 2) or not above[0]):
                header_row -= 1
            elif optional:
                return [], header_row
            else:
                raise make_no_header_error(grid.source)
    header = head[header_row]
    data_rows = [head[row] for row in filled_counts if row > header_row]
    if width == len(header) + 1 and _has_row_names(data_rows, grid.separator, bool(named_rows)):
        header = ["", *header]
    return header, header_row + 1


def make_no_header_error(source: str) -> InputError:
    return InputError(
        f"{source} has no header: add a first row of column names, with `sample` above the ids. "
        "If it has one, name its separator with --separator."
    )


@lru_cache(maxsize=1)
def _normalise_header(header: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Cached for the next search, since a header may name a million variants."""
    return list(map(normalise_label, header)), list(map(normalise_column_name, header))


def _has_row_names(rows: list[list[str]], separator: str, has_id_column: bool) -> bool:
    """Whether the extra cell of each row is a row name, above which R writes no header."""
    # Between commas, and with no decimal point, the extra cell may be the decimals of a number.
    if separator == "," and not any("." in cells[-1] for cells in rows):
        return False
    # Beside a column of ids, row names are row numbers.
    are_numbered = all(cells[0].isdigit() for cells in rows)
    return any(cells[-1] for cells in rows) and (are_numbered or not has_id_column)


def _is_data_row(cells: list[str], below: Sequence[list[str]], samples: Container[str]) -> bool:
    """Whether a row starts with an id and continues with values, as no header does."""
    other_rows = [row for row in below if len(row) == len(cells) and row != cells]
    if not other_rows:
        return False
    if cells[1] in samples and not is_number(cells[1]):
        return True
    first = cells[0]
    last = cells[-1]
    has_id = bool(re.search(r"\d", first)) or any(first == row[0] != "" for row in other_rows)
    has_value = any(map(is_number, cells[1:])) or last.casefold() in MISSING_CODES - {""}
    return has_id and (has_value or any(last == row[-1] != "" for row in other_rows))


def _has_id_name(cells: list[str], rows: Sequence[list[str]], names: Collection[str]) -> bool:
    """Whether a row has one of the `names`, and not as a recurring value such as `patient`."""
    return any(
        all(row[column : column + 1] != [cell] or row == cells for row in rows)
        for column, cell in enumerate(cells[:1000])
        if normalise_column_name(cell) in names
    )
