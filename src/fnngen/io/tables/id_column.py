"""Which column of a table holds the ids, and which sample each row belongs to."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from fnngen.errors import InputError, format_names
from fnngen.io.sample_ids import SampleIds
from fnngen.io.tables.cells import factorize_texts, format_cell, is_number, normalise_column_name
from fnngen.io.tables.headers import (
    FAMILY_COLUMNS,
    LIKELY_TIME_COLUMNS,
    LINE_COLUMNS,
    PARENT_COLUMNS,
    REPLICATE_COLUMNS,
    ROW_NUMBER_COLUMNS,
    SAMPLE_COLUMNS,
    TIME_COLUMNS,
    UNUSED_COLUMNS,
    find_column,
    make_no_header_error,
)
from fnngen.io.tables.parsing import ParsedTable
from fnngen.io.tables.row_numbers import is_row_counter
from fnngen.validation.samples import check_id_spellings, check_numeric_ids
from fnngen.validation.table_layout import (
    HEADERLESS_IDS,
    ID_COLUMN,
    MIXED_SEPARATORS,
    ROW_WITHOUT_ID,
)

MIN_MATCH_COUNT = 10  # where ids are numbers, fewer matches may be chance
NON_ID_COLUMNS = {
    *FAMILY_COLUMNS,
    *UNUSED_COLUMNS,
    *REPLICATE_COLUMNS,
    *TIME_COLUMNS,
    *LIKELY_TIME_COLUMNS,
    *PARENT_COLUMNS,
    *("value", "sex", "gender", "missing"),
}
PLINK_FID_COLUMN = 0
PLINK_IID_COLUMN = 1


class ColumnMatch(NamedTuple):
    """A column, read as ids.

    Attributes:
        codes: For each row of the table, the index of its id in `ids`.
        ids: The distinct ids.
        sample_rows: For each of the `ids`, its index among the genotypes' samples, or −1.
    """

    codes: np.ndarray
    ids: np.ndarray
    sample_rows: np.ndarray

    def get_row_samples(self) -> np.ndarray:
        """For each row of the table, its index among the genotypes' samples, or −1."""
        return self.sample_rows[self.codes]


class IdMatcher:
    """Matches the columns of a table against the genotypes' ids."""

    def __init__(self, table: ParsedTable, samples: SampleIds) -> None:
        self.table = table
        self.samples = samples
        self._matches: dict[int, ColumnMatch] = {}

    def choose_id_column(self, reserved_names: Collection[str]) -> int:
        """The column of ids. Columns with one of the `reserved_names` have another role.

        A column that is named for ids wins if it matches half as many samples as any other.
        """
        table = self.table
        if table.is_headerless:
            if "PAT" not in table.names:
                self._check_headerless_ids()
            return PLINK_IID_COLUMN
        keys = list(map(normalise_column_name, table.names))
        columns = range(len(keys))
        excluded_keys = NON_ID_COLUMNS | set(map(normalise_column_name, reserved_names))
        named = [column for column in columns if keys[column] in (*SAMPLE_COLUMNS, *LINE_COLUMNS)]
        counters = [
            column
            for column in columns
            if keys[column] in ROW_NUMBER_COLUMNS
            and is_row_counter(table.names[column], table.cells[column])
        ]
        eligible = [
            column
            for column in columns
            if column not in counters and keys[column] not in excluded_keys
        ]
        counts = self._count_matches([*named, *filter(self._may_hold_ids, eligible)])
        if any(keys[column] in SAMPLE_COLUMNS for column in named):
            counts = {
                column: count
                for column, count in counts.items()
                if column in named or count >= MIN_MATCH_COUNT
            }
        if not counts.keys() & named:
            counts |= self._count_matches(counters)
        if not counts:
            return [*named, *eligible, 0][0]
        half_count = max(counts.values()) / 2
        best, *runners_up = sorted(
            counts,
            key=lambda column: (
                column not in named or counts[column] < half_count,
                -counts[column],
            ),
        )
        if best in counters:  # row numbers match numbered samples whatever the true ids are
            alternatives = [column for column in runners_up if counts[column] >= half_count]
            alternatives += [
                column
                for column in named + eligible
                if self._has_many_labels(column, column in named)
            ]
        else:
            alternatives = [
                column for column in runners_up if self._is_alternative(column, best, named, counts)
            ]
        for column in alternatives:
            if keys[column] or best not in named:
                self._check_same_samples(best, column, counts)
        return best

    def match_rows(self, id_column: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's index among the genotypes' samples or −1, and the ids that match none."""
        table = self.table
        match = self._match_column(id_column)
        row_samples = match.get_row_samples()
        table.require_row_widths(self._find_possible_sample_rows(row_samples >= 0, id_column))
        # A repeated header is no id, unless a sample has that name.
        is_id = (match.ids != "") & (
            (match.ids != table.names[id_column]) | (match.sample_rows >= 0)
        )
        self._validate_ids(match.ids[is_id], match.sample_rows[is_id])
        if (row_samples < 0).any():
            self._check_rows_without_id((match.ids == "")[match.codes], row_samples >= 0)
            self._check_mixed_separators(np.flatnonzero(row_samples < 0))
        return row_samples, match.ids[is_id & (match.sample_rows < 0)]

    def _match_column(self, column: int) -> ColumnMatch:
        """With a column FID, the ids are `FID_IID` if more of those match, or if IIDs repeat."""
        if column in self._matches:
            return self._matches[column]
        codes, ids = factorize_texts(self.table.cells[column])
        match = ColumnMatch(codes, ids, self.samples.find_rows(ids))
        fid_column = find_column(self.table.names, ["fid", "id1"])
        if fid_column is not None and self.table.get_column_key(column) in ("iid", "id2"):
            fid_codes, fids = factorize_texts(self.table.cells[fid_column])
            pair_codes, pairs = pd.factorize(fid_codes * len(ids) + codes)
            pair_fids, pair_iids = np.divmod(pairs, len(ids))
            joined_ids = np.where(ids[pair_iids] == "", "", fids[pair_fids] + "_" + ids[pair_iids])
            joined_rows = self.samples.find_rows(joined_ids)
            iid_match_count = (match.sample_rows >= 0).sum()
            iids_repeat = (match.sample_rows[pair_iids] >= 0).sum() > iid_match_count
            if iids_repeat or (joined_rows >= 0).sum() > iid_match_count:
                match = ColumnMatch(pair_codes, joined_ids, joined_rows)
        self._matches[column] = match
        return match

    def _count_matches(self, columns: list[int]) -> dict[int, int]:
        """The number of matching ids in each of the columns that has any."""
        return {
            column: count
            for column in columns
            if (count := int((self._match_column(column).sample_rows >= 0).sum()))
        }

    def _may_hold_ids(self, column: int) -> bool:
        """A quick test on the first rows, which avoids matching every column in full."""
        if min(column, len(self.table.names) - column) > 100:  # inside a wide curve
            return False
        cells = self.table.cells[column].array[:100]
        if cells.dtype.kind == "f" and np.nansum(cells.to_numpy(float) % 1):
            return False
        texts = list(map(format_cell, cells.tolist()))
        if column < 3:  # in their usual columns, ids may be spelled otherwise or match only later
            return column == 0 or self.samples.find_rows(texts).max() >= 0
        return any(text in self.samples.rows for text in texts)

    def _has_many_labels(self, column: int, is_named_for_ids: bool) -> bool:
        """Whether a column could hold ids, even if none is spelled as in the genotypes."""
        if is_named_for_ids:
            return len(self._match_column(column).ids) >= MIN_MATCH_COUNT
        if column > 2:
            return False
        labels = self._match_column(column).ids
        return len(labels) > len(self.samples.names) / 2 and not any(map(is_number, labels[:10]))

    def _is_alternative(
        self, column: int, best: int, named: list[int], counts: dict[int, int]
    ) -> bool:
        """Whether `column` matches enough samples to compete with the `best`.

        An integer trait matches some numbered samples, but seldom nearly all. Beside plot numbers,
        the true ids are recognised by the fraction of them that match.
        """
        half_count = max(counts.values()) / 2
        if column in named:
            return counts[column] >= half_count
        fraction, best_fraction = (
            counts[candidate] / len(self._match_column(candidate).ids)
            for candidate in (column, best)
        )
        is_likely = best not in named or fraction > 1.5 * best_fraction
        required_count = half_count if is_likely else 0.9 * counts[best]
        return counts[column] >= max(MIN_MATCH_COUNT, required_count)

    def _find_possible_sample_rows(self, is_matched: np.ndarray, id_column: int) -> np.ndarray:
        """An extra or missing cell before the id would move the id to another column."""
        if not is_matched.any():
            return ~is_matched
        mask = is_matched.copy()
        if id_column:
            mask[~is_matched] = self.table.cells[~is_matched].isin(self.samples.names).any(axis=1)
        return mask

    def _validate_ids(self, ids: np.ndarray, sample_rows: np.ndarray) -> None:
        source = self.table.source
        skip_check = self.table.options.skip_check
        genotype_ids = self.samples.names
        check_id_spellings(ids, sample_rows, genotype_ids, source, skip_check)
        is_matched = np.bincount(sample_rows[sample_rows >= 0], minlength=len(genotype_ids)) > 0
        if not is_matched.all():
            unmatched = ids[sample_rows < 0]
            numeric_rows = self.samples.find_numeric_matches(unmatched)
            check_numeric_ids(unmatched, numeric_rows, is_matched, genotype_ids, source, skip_check)
        if not is_matched.any():
            raise self._make_no_match_error(ids)

    def _make_no_match_error(self, ids: np.ndarray) -> InputError:
        genotype_ids = self.samples.names
        if not len(ids):
            return InputError(f"{self.table.source}: the column of sample ids is empty.")
        advice = "If another column holds the ids, pass --sample."
        if any(re.split(r"[\s;,|]", name)[0] in self.samples.rows for name in ids[:100]):
            advice = "The table seems to have another separator: pass --separator."
        elif not set(ids).isdisjoint(name.partition("_")[2] or None for name in genotype_ids):
            advice = "Theirs seem to be FID_IID: give the table the columns FID and IID."
        return InputError(
            f"{self.table.source} and the genotypes have no sample in common. Its ids are "
            f"{format_names(ids, 3)}; theirs are {format_names(genotype_ids, 3)}. {advice}"
        )

    def _check_headerless_ids(self) -> None:
        """In a table without a header, the supposed FID and IID may be the ids and a trait."""
        fids = self._match_column(PLINK_FID_COLUMN)
        iids = self._match_column(PLINK_IID_COLUMN)
        required_count = max(MIN_MATCH_COUNT, (iids.sample_rows >= 0).sum())
        if len(fids.ids) < len(self.table.cells) or (fids.sample_rows >= 0).sum() < required_count:
            return
        if (fids.sample_rows != iids.get_row_samples()).any():
            raise HEADERLESS_IDS.make_error(
                f"{make_no_header_error(self.table.source)} If its first columns are PLINK's FID "
                "and IID, pass --sample IID."
            )

    def _check_same_samples(self, first: int, second: int, counts: dict[int, int]) -> None:
        """Two candidate columns are ambiguous, unless they assign the same sample to each row."""
        first_samples = self._match_column(first).get_row_samples()
        second_samples = self._match_column(second).get_row_samples()
        both_match = (first_samples >= 0) & (second_samples >= 0)
        if not both_match.any() or (first_samples != second_samples)[both_match].any():
            names = " and ".join(
                f"'{name}'" if name else "the unnamed one"
                for name in (self.table.names[first], self.table.names[second])
            )
            raise ID_COLUMN.make_error(
                f"{self.table.source}: two columns could be the ids, {names}, which match "
                f"{counts[first]:,} and {counts.get(second, 0):,} of the genotypes' samples. "
                "Name the right one with --sample, or remove the other."
            )

    def _check_rows_without_id(self, has_no_id: np.ndarray, is_matched: np.ndarray) -> None:
        """Above the last sample, a row of numbers belongs to a sample, as with merged cells."""
        is_above_last = np.arange(len(is_matched)) < np.flatnonzero(is_matched)[-1]
        for line, *cells in self.table.cells[has_no_id & is_above_last].itertuples():
            if any(is_number(format_cell(cell)) for cell in cells if pd.notna(cell)):
                ROW_WITHOUT_ID.report(
                    f"{self.table.source}, line {line}: the row has values, but no sample id, so "
                    "it would be left out.",
                    self.table.options.skip_check,
                )
                return

    def _check_mixed_separators(self, unmatched_rows: np.ndarray) -> None:
        """A sample's row with another separator would be read as a note, or an unknown id."""
        table = self.table
        codes, texts = factorize_texts(table.cells[0].iloc[unmatched_rows])
        for code, text in enumerate(texts):
            parts = re.split(r"[\s;,|]+", text)
            if not (any(map(is_number, parts[1:])) and self.samples.rows.keys() & parts[:-1][:2]):
                continue
            row = unmatched_rows[(codes == code).argmax()]
            if " " not in text or not any(map(format_cell, table.cells.iloc[row, 1:].dropna())):
                MIXED_SEPARATORS.report(
                    f"{table.describe_cell(row, 0)} has another separator than the table, so the "
                    "row would be left out.",
                    table.options.skip_check,
                )
                return
