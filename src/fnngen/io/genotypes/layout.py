"""The layout of a genotype table: its orientation, and the rows and columns without calls."""

import re

import numpy as np

from fnngen.io.genotypes.columns import (
    MARKER_COLUMNS,
    POSITION_COLUMNS,
    SAMPLE_ANNOTATIONS,
    SAMPLE_ID_COLUMNS,
)
from fnngen.io.genotypes.variant_map import VariantMap
from fnngen.io.tables.cells import is_number, normalise_column_name
from fnngen.io.tables.grid import RowBatches
from fnngen.io.tables.headers import ROW_NUMBER_COLUMNS, find_column


def drop_note_rows(batches: RowBatches, id_column: int, call_columns: list[int]) -> RowBatches:
    """Omit a row of totals, and one with neither an id nor a call, such as a row of units."""
    for line_numbers, cells in batches:
        labels = [label.strip().casefold() for label in cells[:, id_column]]
        is_data = [
            label not in ("total", "totals") and bool(label or any(row[call_columns]))
            for label, row in zip(labels, cells, strict=True)
        ]
        if all(is_data):
            yield line_numbers, cells
        elif any(is_data):
            yield np.array(line_numbers)[is_data].tolist(), cells[is_data]


def list_variant_columns(header: list[str], id_column: int) -> list[int]:
    """Omit the ids, row numbers before them, known annotations and PLINK's dominance columns."""
    return [
        column
        for column, name in enumerate(header)
        if column != id_column
        and normalise_column_name(name) not in SAMPLE_ANNOTATIONS
        and not name.endswith("_HET")
        and not (column < id_column and normalise_column_name(name) in ROW_NUMBER_COLUMNS)
    ]


def has_variants_in_rows(
    header: list[str], first_rows: list[list[str]], variant_map: VariantMap | None
) -> bool:
    """Decide by the labels if only one axis has variant names, and otherwise by the corner cell."""
    if find_column(header, POSITION_COLUMNS) is not None:
        return True
    if variant_map is not None:
        in_rows, in_header = (
            bool((variant_map.find_rows(labels) >= 0).any())
            for labels in ([cells[0] for cells in first_rows], header[1:][-100:])
        )
        if in_rows != in_header:
            return in_rows
    in_rows = _are_variant_names([cells[0] for cells in first_rows[:10]])
    if in_rows != _are_variant_names(header[1:][-10:]):
        return in_rows
    corner = next((name for name in header if name), "")
    # TASSEL's <Marker> labels the row that it starts, and not the column.
    return normalise_column_name(corner) in MARKER_COLUMNS and corner != "<Marker>"


def _are_variant_names(labels: list[str]) -> bool:
    return bool(labels) and all(re.match(r"rs\d+|\w+:\d{3}", label) for label in labels)


def add_row_number_column(header: list[str], first_rows: list[list[str]]) -> list[str]:
    """R writes no name for its row numbers, so the header may be shifted left by one column."""
    rows = [cells for cells in first_rows if sum(map(bool, cells)) > 1]
    last_named = max((column for column, name in enumerate(header) if name), default=0)
    if normalise_column_name(header[0]) not in (*SAMPLE_ID_COLUMNS, *MARKER_COLUMNS):
        return header
    if not any(any(row[last_named + 1 : last_named + 2]) for row in rows):
        return header
    is_numbered = sum(row[0].isdigit() for row in rows) > len(rows) / 2
    return ["", *header] if is_numbered and not any(is_number(row[1]) for row in rows) else header
