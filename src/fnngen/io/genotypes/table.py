"""Genotype tables, with a row for each variant (as in HapMap's format) or for each sample."""

import re
from array import array
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from fnngen.data.dataset import Dataset
from fnngen.errors import InputError
from fnngen.io.genotypes.annotations import ColumnClassifier
from fnngen.io.genotypes.calls import CallParser
from fnngen.io.genotypes.columns import (
    ALLELE_COLUMNS,
    CHROM_COLUMNS,
    POSITION_COLUMNS,
    SAMPLE_ID_COLUMNS,
    VARIANT_ANNOTATIONS,
    VARIANT_ID_COLUMNS,
    VariantRows,
)
from fnngen.io.genotypes.dart import read_dart_report
from fnngen.io.genotypes.file import MULTI_ALLELIC, GenotypeFile, tabulate_variants
from fnngen.io.genotypes.filters import has_failed_filter
from fnngen.io.genotypes.illumina import read_final_report
from fnngen.io.genotypes.layout import (
    add_row_number_column,
    drop_note_rows,
    has_variants_in_rows,
    list_variant_columns,
)
from fnngen.io.genotypes.letter_calls import recode_indel_calls
from fnngen.io.genotypes.pedigree import make_sample_labels
from fnngen.io.genotypes.positions import parse_chroms, parse_positions
from fnngen.io.genotypes.variant_map import VariantMap
from fnngen.io.genotypes.variant_names import parse_column_names, parse_variant_name
from fnngen.io.tables.cells import MISSING_CODES, normalise_column_name
from fnngen.io.tables.grid import Grid, RowBatches, strip_cells
from fnngen.io.tables.headers import (
    find_column,
    find_header,
)
from fnngen.validation.genotype_tables import (
    has_halved_means,
    has_halved_training_calls,
    require_not_kinship,
)
from fnngen.validation.genotypes import check_header_row, check_partial_map, report_no_map

TASSEL_FREQUENCY_MARK = "<Numeric>"  # its values are the probability of an allele, from 0 to 1
_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_ALLELE_PAIR = re.compile(r"\[?(\w+|[+-])[/>](\w+|[+-])]?")
_BCFTOOLS_HEADER = re.compile(r"# ?\[1]|#CHROM.*:(T?GT|DS)$")
# As in `# [1]CHROM` and `[5]NA12878:GT`.
_BCFTOOLS_AFFIXES = re.compile(r"^(# ?)?(\[\d+])?|:(T?GT|DS)$")

type ParsedTable = tuple[np.ndarray, Sequence[str], pd.DataFrame]  # values, samples, variants


class LoadedFile(GenotypeFile):
    """A file whose rows may be samples, so the selected variants are all read when it is opened."""

    dosages: np.ndarray
    variants: pd.DataFrame

    @cached_property
    def variant_map(self) -> VariantMap | None:
        path = self.options.map
        return None if path is None else VariantMap(Path(path).expanduser(), self.options)

    def clone(self) -> Self:
        """Return a reader of the same calls for another pass, with its own `skipped` counts."""
        clone = copy(self)
        clone.skipped = self.skipped.copy()
        return clone

    def _apply_map(self, variants: pd.DataFrame) -> pd.DataFrame:
        return variants if self.variant_map is None else self.variant_map.place_variants(variants)

    def _check_map_coverage(self) -> None:
        """Call it once, after `_apply_map` has seen every variant."""
        if self.variant_map is not None:
            self.variant_map.check_coverage(str(self.path), self.options.skip_check)

    def _iter_raw_blocks(self, block_size: int | None) -> Iterator[Dataset]:
        if block_size is None:
            yield self._make_block(self.dosages, self.variants)
            return
        for start in range(0, max(len(self.variants), 1), block_size):
            columns = slice(start, start + block_size)
            # The calls are copied, since a caller may impute a block in place.
            yield self._make_block(self.dosages[:, columns].copy("F"), self.variants.iloc[columns])


class GridFile(LoadedFile):
    """A single table, which is opened as a `Grid` before its layout is known."""

    def __init__(self, grid: Grid, path: Path, *args: Any) -> None:
        self.grid = grid
        super().__init__(path, *args)
        del self.grid


class GenotypeTable(GridFile):
    """Copies of the allele that the table names."""

    def _open(self) -> Sequence[str]:
        if report := read_final_report(self.grid) or read_dart_report(self.grid):
            self.parser = self._make_parser(self.options.missing_calls)
            values, samples, variants = self._parse_variant_rows(report)
        else:
            values, samples, variants = self._parse_table()
        self._check_map_coverage()
        model_variants = None if self.sites is None else self.sites.variants
        self.dosages, variants = self.parser.convert_to_dosages(
            values, variants, has_halved_training_calls(model_variants)
        )
        if self.parser.is_halved and has_halved_means(model_variants, self.dosages, variants):
            self.dosages /= 2
        elif self.parser.is_halved:
            variants = variants.assign(scale=2.0)
        multi_allelic = ((variants.counted == "") & (variants.other != "")).to_numpy()
        if multi_allelic.any():
            self.skipped[MULTI_ALLELIC] += int(multi_allelic.sum())
            self.dosages = self.dosages[:, ~multi_allelic]
            variants = variants[~multi_allelic]
        self.variants = self._discard_partial_map(_convert_to_forward_strand(variants))
        return samples

    @cached_property
    def _model_chroms(self) -> set[str]:
        return set() if self.sites is None else set(self.sites.variants.chrom.unique())

    def _make_parser(self, missing: Sequence[str]) -> CallParser:
        has_frequencies = any(cells[0] == TASSEL_FREQUENCY_MARK for cells in self.grid.head)
        return CallParser(str(self.path), missing, self.options.skip_check, has_frequencies)

    def _parse_table(self) -> ParsedTable:
        head = self.grid.head
        first_cells = next((cells for cells in head if any(cells)), [""])
        check_header_row(first_cells, self.grid.source, self.options.skip_check)
        require_not_kinship(head, self.grid.source)
        missing = self.options.missing_calls
        if _BCFTOOLS_HEADER.match(" ".join(head[0])):
            head[0] = [_BCFTOOLS_AFFIXES.sub("", name) for name in head[0] if name != "#"]
            missing = [*missing, "-1"]  # `bcftools +dosage` writes a missing call as -1
        header_names = SAMPLE_ID_COLUMNS + POSITION_COLUMNS + VARIANT_ID_COLUMNS
        header, start = find_header(self.grid, header_names)
        header = add_row_number_column(header, head[start:])
        first_rows = [cells for cells in head[start:] if len(cells) == len(header)]
        self.parser = self._make_parser(missing)
        self.classifier = ColumnClassifier(header, first_rows, self.parser)
        batches = self.grid.iter_row_batches(start, header)
        if not has_variants_in_rows(header, first_rows, self.variant_map):
            return self._parse_sample_rows(header, batches)
        roles = self._assign_roles(header)
        columns = self._find_sample_columns(header, roles)
        batches = drop_note_rows(batches, roles.get("id", 0), columns)
        return self._parse_variant_rows(VariantRows(header, roles, columns, batches))

    def _discard_partial_map(self, variants: pd.DataFrame) -> pd.DataFrame:
        """If any variant lacks a position, number all of them in the file's order."""
        chroms = self.selector.regions_by_chrom
        if "" not in chroms:
            return variants
        unplaced = variants[variants.chrom == ""]
        if len(chroms) > 1:
            check_partial_map(unplaced, str(self.path), self.options.skip_check)
        report_no_map(str(self.path))
        if len(unplaced) < len(variants):
            return variants.assign(chrom="", position=np.arange(len(variants)) + 1)
        return variants

    def _parse_variant_rows(self, rows: VariantRows) -> ParsedTable:
        header = rows.header
        roles = rows.roles
        columns = rows.sample_columns
        is_hapmap = "alleles" in roles and self.classifier.has_letter_calls(columns)
        samples = [header[column] for column in columns]
        unit = header[roles["position"]] if "position" in roles else ""
        tables: list[pd.DataFrame] = []
        values = array("f")  # it grows in place, whereas concatenating chunks would copy them
        row_count = 0
        was_scaled = False
        for line_numbers, cells in rows.batches:
            fields = {role: strip_cells(cells[:, column]) for role, column in roles.items()}
            table = self._parse_variant_fields(
                fields, row_count, "Mb" if was_scaled else unit, rows.has_opaque_ids
            )
            if tables and ("approximate" in table) != was_scaled:
                raise InputError(f"{self.path} mixes positions in bases and in megabases.")
            was_scaled = "approximate" in table
            row_count += len(table)
            if rows.has_approximate_positions:
                table["approximate"] = True
            table = self._apply_map(table)
            selected = self._select_variants(table)
            biallelic = np.array(["," not in alts for alts in table.counted.to_numpy(object)])
            if multi_allelic_count := int((selected & ~biallelic).sum()):
                self.skipped[MULTI_ALLELIC] += multi_allelic_count
            selected &= biallelic
            tables.append(table[selected])
            parsed = selected if self.parser.is_coding_known else biallelic
            call_cells = recode_indel_calls(
                cells[parsed].take(columns, 1), table[parsed], is_hapmap
            )
            calls = self.parser.parse_cells(call_cells, np.array(line_numbers)[parsed], samples)
            values.frombytes(calls[selected[parsed]].tobytes())
            self.enforce_size_limit(len(values))
        variants = pd.concat(tables or [tabulate_variants([])])
        if "(C)M" in header and all(name.startswith("0_") for name in samples):
            # A .traw file joins FID and IID even if FID is 0, which PLINK's other exports omit.
            samples = [name.removeprefix("0_") for name in samples]
        return np.asarray(values).reshape(len(variants), len(samples)).T, samples, variants

    def _assign_roles(self, header: list[str]) -> dict[str, int]:
        """Find the columns that describe variants. Samples too may be named BP, or A1, A2, A3."""
        names_by_role = {
            "chrom": CHROM_COLUMNS,
            "position": POSITION_COLUMNS,
            "id": VARIANT_ID_COLUMNS,
            **{name: (name,) for name in ("alleles", "strand", "filter")},
        }
        roles = {
            role: column
            for role, names in names_by_role.items()
            if (column := find_column(header, names)) is not None
        }
        for role in roles.keys() & {"position", "id", "strand"}:
            if self.classifier.holds_calls(roles[role]):
                del roles[role]
        if "filter" in roles and "PASS" not in self.classifier.get_distinct_cells(roles["filter"]):
            del roles["filter"]
        if "position" not in roles:
            roles.setdefault("id", 0)
        for pair in ALLELE_COLUMNS:
            counted, other = (find_column(header, [name]) for name in pair)
            are_samples = pair[0] == "a1" and find_column(header, ["a3"]) is not None
            if counted is not None and other is not None and not are_samples:
                return roles | {"counted": counted, "other": other}
        return roles

    def _find_sample_columns(self, header: list[str], roles: dict[str, int]) -> list[int]:
        names = list(map(normalise_column_name, header))
        annotations = set(VARIANT_ANNOTATIONS)
        if {"r1", "r3"} & set(names):  # then R2 is a sample too
            annotations.remove("r2")
        columns = sorted(set(range(len(header))) - set(roles.values()))
        reserved = {column for column in columns if names[column] in annotations}
        return self.classifier.select_sample_columns(columns, reserved)

    def _parse_variant_fields(
        self, fields: dict[str, np.ndarray], row_offset: int, unit: str, has_opaque_ids: bool
    ) -> pd.DataFrame:
        """Build the variant table of some rows. Ids supply the fields that no column does."""
        ids = fields.get("id", np.full(len(next(iter(fields.values()))), "", object))
        table = tabulate_variants(
            [
                ("", number, name, "", "") if has_opaque_ids else parse_variant_name(name, number)
                for number, name in enumerate(ids, row_offset + 1)
            ]
        )
        if "position" in fields and self.variant_map is None:
            table["position"], is_scaled = parse_positions(
                fields["position"], str(self.path), unit, self.options.skip_check
            )
            if "chrom" in fields:
                table["chrom"] = parse_chroms(fields["chrom"], self._model_chroms)
            if is_scaled:
                table["approximate"] = True
        if "alleles" in fields and "counted" not in fields:
            matches = [*map(_ALLELE_PAIR.fullmatch, fields["alleles"])]
            for group, role in enumerate(("other", "counted"), 1):
                fields[role] = np.array(
                    [match[group] if match else "" for match in matches], object
                )
        if "counted" in fields:
            has_both = (fields["counted"] != "") & (fields["other"] != "")
            for role in ("other", "counted"):
                table[role] = table[role].mask(has_both, fields[role])
        if "filter" in fields:
            table["failed"] = [
                text.casefold() not in MISSING_CODES and has_failed_filter(text)
                for text in fields["filter"]
            ]
        if "strand" in fields:
            table["reverse_strand"] = fields["strand"] == "-"
        return table

    def _parse_sample_rows(self, header: list[str], rows: RowBatches) -> ParsedTable:
        id_column = find_column(header, SAMPLE_ID_COLUMNS) or 0
        columns = self.classifier.drop_annotations(list_variant_columns(header, id_column))
        names = [header[column] for column in columns]
        known_ids = set() if self.sites is None else set(self.sites.variants.id)
        if self.variant_map is not None:
            known_ids.update(compress(names, self.variant_map.find_rows(names) >= 0))
        fields = parse_column_names(header, columns, known_ids)
        variants = self._apply_map(tabulate_variants(fields))
        selected = self._select_variants(variants)
        label_columns = (id_column, find_column(header, ["fid"]), find_column(header, ["sex"]))
        labels: list[list[str]] = [[], [], []]
        values = array("f")
        for line_numbers, cells in drop_note_rows(rows, id_column, columns):
            for texts, column in zip(labels, label_columns, strict=True):
                texts.extend(() if column is None else strip_cells(cells[:, column]))
            calls = self.parser.parse_cells(cells.take(columns, 1), np.array(line_numbers), names)
            values.frombytes(calls.compress(selected, 1).tobytes())
            self.enforce_size_limit(len(values))
        ids, families, sex = labels
        if "" in ids:
            raise InputError(f"{self.path} has a row of calls without a sample id.")
        samples, self.family_ids, self.sex = make_sample_labels(ids, families or None, sex)
        return np.asarray(values).reshape(len(samples), selected.sum()), samples, variants[selected]


def _convert_to_forward_strand(variants: pd.DataFrame) -> pd.DataFrame:
    """HapMap gives a variant's alleles on the strand in its column `strand`."""
    if "reverse_strand" not in variants:
        return variants
    alleles = {
        name: variants[name].mask(
            variants.reverse_strand, variants[name].str.translate(_COMPLEMENT)
        )
        for name in ("other", "counted")
    }
    return variants.assign(**alleles).drop(columns="reverse_strand")
