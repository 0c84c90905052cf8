"""The final reports of Illumina's GenomeStudio: a row for each call, or a matrix."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fnngen.errors import InputError, format_names
from fnngen.io.genotypes.columns import CHROM_COLUMNS, POSITION_COLUMNS, VariantRows
from fnngen.io.tables.cells import MISSING_CODES
from fnngen.io.tables.grid import BATCH_SIZE, Grid, RowBatches, strip_cells
from fnngen.io.tables.headers import find_column
from fnngen.numerics.chunks import iter_chunks

SAMPLE_COLUMNS = ("Sample ID", "Sample Name", "Sample Index")
STRANDS = ("Plus", "Forward", "Top", "Design", "AB", "")  # in order of preference
MIN_CALL_DENSITY = 0.01  # rows for each combination of SNP and sample; a whole report has 1


def read_final_report(grid: Grid) -> VariantRows | None:
    """Return the report's calls in letters, or None if `grid` is no final report."""
    first_cells = [cells[0] for cells in grid.head]
    has_sections = "[Header]" in first_cells
    if has_sections and "[Data]" not in first_cells[:-1]:
        raise InputError(f"{grid.source} has a section [Header], but no table below [Data].")
    start = first_cells.index("[Data]") + 1 if has_sections else 0
    index = next((row for row in range(start, len(grid.head)) if any(grid.head[row])), start)
    header = grid.head[index]
    labels = header[:100]  # a table that is no report may have a million columns
    snp_column = find_column(labels, ["SNP Name"])
    sample_column = find_column(labels, SAMPLE_COLUMNS)
    batches = grid.iter_row_batches(index + 1, header)
    if snp_column is not None and sample_column is not None:
        columns = [snp_column, sample_column, *_find_allele_columns(labels, grid.source)]
        return _pivot_calls(header, batches, columns, grid.source)
    if not has_sections:
        return None
    if header[0]:
        raise InputError(f"{grid.source} needs the columns `SNP Name` and `Sample ID`.")
    columns = [column for column, name in enumerate(header) if name]
    samples = [header[column] for column in columns]
    return VariantRows.from_roles(["id"], samples, _iter_matrix_rows(batches, columns))


def _find_allele_columns(header: Sequence[str], source: str) -> list[int]:
    for strand in STRANDS:
        first, second = (find_column(header, [f"Allele{number} - {strand}"]) for number in (1, 2))
        if first is not None and second is not None:
            return [first, second]
    raise InputError(
        f"{source} is a final report without calls. Export it with a pair of columns such as "
        "`Allele1 - Top` and `Allele2 - Top`."
    )


def _iter_matrix_rows(batches: RowBatches, columns: list[int]) -> RowBatches:
    """A cell of a matrix may carry its GenCall score, as in `AG|0.93`."""
    for line_numbers, cells in batches:
        calls = cells[:, columns]
        if any("|" in cell for cell in calls[0]):
            calls.flat = [cell.partition("|")[0] for cell in calls.flat]
        yield line_numbers, np.column_stack([cells[:, 0], calls])


def _pivot_calls(
    header: Sequence[str], batches: RowBatches, columns: list[int], source: str
) -> VariantRows:
    """`columns` are those of the SNP, the sample and the two alleles."""
    chrom, position = (find_column(header, names) for names in (CHROM_COLUMNS, POSITION_COLUMNS))
    map_columns = [] if chrom is None or position is None else [chrom, position]
    snps: dict[str, int] = {}
    samples: dict[str, int] = {}
    alleles: dict[str, int] = {"-": 0}
    code_chunks = []
    field_chunks = []
    first_lines: list[int] = []
    for line_numbers, cells in batches:
        known_count = len(snps)
        codes = [
            _encode_texts(cells[:, column], code_by_text)
            for column, code_by_text in zip(columns, (snps, samples, alleles, alleles), strict=True)
        ]
        distinct_snps, first_rows = np.unique(codes[0], return_index=True)
        new_rows = first_rows[distinct_snps >= known_count]
        field_chunks.append(cells[np.ix_(new_rows, [columns[0], *map_columns])])
        first_lines.extend(line_numbers[row] for row in new_rows)
        code_chunks.append(np.stack(codes))
    if not code_chunks or "" in samples:
        raise InputError(f"{source} has no calls, or a row of calls without a sample id.")
    snp_codes, sample_codes, first, second = np.hstack(code_chunks)
    del code_chunks
    if len(snp_codes) < MIN_CALL_DENSITY * len(snps) * len(samples) or len(alleles) > 100:
        raise InputError(f"{source} does not list two alleles for each SNP and sample.")
    matrix = np.zeros((len(snps), len(samples)), np.uint16)  # 0 where the report has no row
    matrix[snp_codes, sample_codes] = 1 + first * len(alleles) + second
    if (is_repeated := np.bincount(sample_codes) > np.count_nonzero(matrix, axis=0)).any():
        repeated = format_names(np.array(list(samples), object)[is_repeated])
        raise InputError(f"{source} has several calls of one SNP for the sample ids {repeated}.")
    letters = ["-" if text.casefold() in MISSING_CODES else text for text in alleles]
    calls = np.array(["", *(f"{left}/{right}" for left in letters for right in letters)], object)
    fields = np.concatenate(field_chunks)
    dosage_batches = (
        (first_lines[chunk], np.hstack([fields[chunk], calls[matrix[chunk]]]))
        for chunk in iter_chunks(len(snps), len(samples), BATCH_SIZE)
    )
    roles = ["id", *(("chrom", "position") if map_columns else ())]
    return VariantRows.from_roles(roles, list(samples), dosage_batches)


def _encode_texts(cells: np.ndarray, code_by_text: dict[str, int]) -> np.ndarray:
    """Return a code for each cell. A text that `code_by_text` lacks is added to it."""
    indices, texts = pd.factorize(cells)
    codes = [code_by_text.setdefault(text, len(code_by_text)) for text in strip_cells(texts)]
    return np.array(codes, np.int32)[indices]
