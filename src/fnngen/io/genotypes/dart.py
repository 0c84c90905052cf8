"""The reports of Diversity Arrays Technology (DArT): SNPs in one row or two, and SilicoDArT."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fnngen.errors import InputError
from fnngen.io.genotypes.columns import VariantRows
from fnngen.io.tables.grid import Grid, RowBatches, strip_cells
from fnngen.io.tables.headers import find_column

ID_COLUMNS = ("alleleid", "cloneid")
LAST_METRIC_COLUMNS = ("repavg", "reproducibility")  # the samples follow it
PLATE_ROW_FILLER = "*"  # in the rows above the header, over every column that is not a sample
CALLS = pd.Index(["0", "1", "2", "-", "", "NA"])
# The dosage for each of the `CALLS`. In one row, 1 is the SNP's homozygote and 2 the heterozygote.
ONE_ROW_DOSAGES = np.array(["0", "2", "1", "", "", ""], object)
PRESENCE_DOSAGES = np.array(["0", "1", "", "", "", ""], object)
# In two rows, the reference allele's presence is the first index and the SNP's the second.
TWO_ROW_DOSAGES = np.full((len(CALLS), len(CALLS)), "", object)
TWO_ROW_DOSAGES[:2, :2] = [["", "2"], ["0", "1"]]
_SUBSTITUTION = re.compile(r"\d+:([ACGT])>([ACGT])")
_REFERENCE_ID = re.compile(r"\|\d*--\d+:")  # as in 5000|F|0--10:A>G


def read_dart_report(grid: Grid) -> VariantRows | None:
    """Return the report's calls as dosages of the SNP allele, or None if `grid` is no report."""
    for index, header in enumerate(grid.head):
        if find_column(header[:3], ID_COLUMNS) is not None:
            above = grid.head[index - 1] if index else []
            last_metric = find_column(header, LAST_METRIC_COLUMNS)
            metric_count = above.count(PLATE_ROW_FILLER) or (last_metric or -1) + 1
            if metric_count:
                return _DartReport(grid, index, metric_count).make_variant_rows()
            if find_column(header, ["snpposition"]) is not None:
                raise InputError(
                    f"{grid.source} is a DArT report without its rows of * above the header and "
                    "without the column RepAvg, which show where the samples start."
                )
    return None


class _DartReport:
    def __init__(self, grid: Grid, header_index: int, metric_count: int) -> None:
        self.source = grid.source
        header = grid.head[header_index]
        self.batches = grid.iter_row_batches(header_index + 1, header)
        metrics = header[:metric_count]
        self.sample_columns = [
            column for column in range(metric_count, len(header)) if header[column]
        ]
        self.samples = [header[column] for column in self.sample_columns]
        self.id_column = find_column(header, ID_COLUMNS) or 0
        self.snp_column = find_column(metrics, ["snp"])
        self.map_columns = _find_map_columns(metrics)
        first_rows = [cells for cells in grid.head[header_index + 1 :] if len(cells) > metric_count]
        self.has_snps = any(_SUBSTITUTION.search(self._get_label(row)) for row in first_rows[:2])
        self.has_two_rows = self.has_snps and any(map(self._is_reference_row, first_rows[:2]))

    def make_variant_rows(self) -> VariantRows:
        roles = ["id", "other", "counted", *(("chrom", "position") if self.map_columns else ())]
        rows = VariantRows.from_roles(roles, self.samples, self._iter_dosage_batches())
        # A position may be that of the tag, which several SNPs share.
        return rows._replace(has_approximate_positions=bool(self.map_columns))

    def _get_label(self, row: Sequence[str] | np.ndarray) -> str:
        return row[self.id_column] + ("" if self.snp_column is None else f" {row[self.snp_column]}")

    def _is_reference_row(self, row: Sequence[str] | np.ndarray) -> bool:
        lacks_snp = self.snp_column is not None and not row[self.snp_column].strip()
        return lacks_snp or bool(_REFERENCE_ID.search(row[self.id_column]))

    def _iter_dosage_batches(self) -> RowBatches:
        for line_numbers, cells in self._iter_pairs() if self.has_two_rows else self.batches:
            codes = self._encode_calls(cells, line_numbers)
            if self.has_two_rows:
                dosages = TWO_ROW_DOSAGES[codes[::2], codes[1::2]]
            else:
                dosages = (ONE_ROW_DOSAGES if self.has_snps else PRESENCE_DOSAGES)[codes]
            snp_rows = slice(1, None, 2) if self.has_two_rows else slice(None)
            matches = (_SUBSTITUTION.search(self._get_label(row)) for row in cells[snp_rows])
            alleles = np.array([match.groups() if match else ("", "") for match in matches], object)
            fields = (cells[snp_rows, self.id_column], alleles, cells[snp_rows, self.map_columns])
            yield line_numbers[snp_rows], np.column_stack([*fields, dosages])

    def _iter_pairs(self) -> RowBatches:
        """Yield batches of whole pairs: a row for the reference allele, then one for the SNP."""
        unpaired: list[tuple[int, np.ndarray]] = []
        for line_numbers, cells in self.batches:
            rows = [*unpaired, *zip(line_numbers, cells, strict=True)]
            unpaired = [rows.pop()] if len(rows) % 2 else []
            for (line_number, first), (_, second) in zip(rows[::2], rows[1::2], strict=True):
                clones = {row[self.id_column].split("|")[0] for row in (first, second)}
                is_ordered = self._is_reference_row(first) and not self._is_reference_row(second)
                if len(clones) > 1 or not is_ordered:
                    raise self._make_unpaired_error(line_number)
            if rows:
                yield [number for number, _ in rows], np.stack([row for _, row in rows])
        if unpaired:
            raise self._make_unpaired_error(unpaired[0][0])

    def _make_unpaired_error(self, line_number: int) -> InputError:
        return InputError(
            f"{self.source}, line {line_number}: in a two-row DArT report, each reference allele's "
            "row must be followed by its SNP's. The rows were sorted or filtered one by one."
        )

    def _encode_calls(self, cells: np.ndarray, line_numbers: list[int]) -> np.ndarray:
        """Return each sample's cell as an index into `CALLS`."""
        calls = cells[:, self.sample_columns]
        indices, texts = pd.factorize(calls.ravel())
        codes = CALLS.get_indexer(pd.Index(strip_cells(texts)))[indices].reshape(calls.shape)
        is_presence = self.has_two_rows or not self.has_snps
        if (is_invalid := (codes < 0) | (is_presence & (codes == CALLS.get_loc("2")))).any():
            row, column = np.argwhere(is_invalid)[0]
            raise InputError(
                f"{self.source}, line {line_numbers[row]}, column '{self.samples[column]}': "
                f"'{calls[row, column][:60]}' is not a call of this DArT report. If it holds read "
                "counts, give the report of SNP scores instead."
            )
        return codes


def _find_map_columns(metrics: list[str]) -> list[int]:
    """Return the chromosome and position on the first genome, such as `Chrom_Maize_v4`."""
    for column, name in enumerate(metrics):
        if name.startswith("Chrom_"):
            names = (name.replace("_", f"{kind}_", 1) for kind in ("PosSnp", "Pos", "PosTag"))
            if (position := find_column(metrics, names)) is not None:
                return [column, position]
    return []
