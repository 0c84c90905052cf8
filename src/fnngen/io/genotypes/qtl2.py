"""Crosses in the format of R/qtl2: a control file, and a table for each kind of data."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fnngen.errors import InputError, format_names
from fnngen.genetics.chromosomes import UNPLACED_CODE
from fnngen.io.genotypes.control import ControlFile
from fnngen.io.genotypes.cross_calls import CallEncoder, convert_x_calls, encode_cross_sex
from fnngen.io.genotypes.crosses import Cross, CrossTables, parse_map_positions, split_covariates
from fnngen.io.genotypes.file import tabulate_variants
from fnngen.io.tables.grid import SEPARATORS, Grid, RowBatches, strip_cells
from fnngen.io.tables.text import decode_text
from fnngen.validation.crosses import check_unlisted_calls

# R/qtl2 numbers a cross's genotypes from 1. Its 4 and 5 only exclude one homozygote.
DEFAULT_GENOTYPES = {"A": "1", "H": "2", "B": "3", "D": "4", "C": "5"}
DEFAULT_GENOTYPES |= {number: number for number in DEFAULT_GENOTYPES.values()}
INBRED_CROSS_TYPES = ("riself", "risib", "dh", "haploid")


class _GenoTable(NamedTuple):
    samples: list[str]
    markers: pd.DataFrame
    dosages: np.ndarray


class Qtl2Tables:
    """The tables that a control file names and describes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.control = ControlFile(path)
        self.missing_codes = {*self.control.get_list("na.strings", "-", "NA"), ""}

    def read_tables(self, covariates: Collection[str] = ()) -> CrossTables:
        if (traits := self._read_sample_table("pheno")) is None:
            raise InputError(f"{self.path} holds no phenotypes: its control file names no `pheno`.")
        covariate_table = self._read_sample_table("covar")
        return split_covariates(traits, covariate_table, self.read_sex(traits.index), covariates)

    def read_map(self, key: str) -> pd.DataFrame | None:
        """Read the columns `chrom` and `position`, indexed by marker."""
        frames = [self._read_frame(name).iloc[:, :2] for name in self.control.get_list(key)]
        if not frames:
            return None
        if any(frame.shape[1] < 2 for frame in frames):
            raise InputError(f"{self.path}: `{key}` needs a marker, a chromosome and a position.")
        table = pd.concat([frame.set_axis(["chrom", "position"], axis=1) for frame in frames])
        if table.index.has_duplicates:
            duplicates = format_names(table.index[table.index.duplicated()])
            raise InputError(f"{self.path}: `{key}` repeats the markers {duplicates}.")
        return table.assign(
            chrom=table.chrom.replace("", UNPLACED_CODE),
            position=parse_map_positions(list(table.position), self.path),
        )

    def read_sex(self, samples: pd.Index) -> np.ndarray | None:
        return encode_cross_sex(self.read_labels("sex", samples))

    def read_labels(self, key: str, samples: pd.Index) -> list[str] | None:
        """Read and decode the column that a setting locates in a file, or among the covariates."""
        setting = self.control.get_mapping(key)
        if "file" in setting:
            table = self._read_frame(setting["file"])
            column = 0
        elif "covar" in setting and (covariates := self._read_sample_table("covar")) is not None:
            table = covariates
            column = [*covariates, setting["covar"]].index(setting["covar"])
        else:
            return None
        if column == table.shape[1]:
            raise InputError(
                f"{self.path} lacks the column of `{key}` that its control file names."
            )
        code_by_sample = dict(zip(table.index, table.iloc[:, column], strict=True))
        codes = (str(code_by_sample.get(sample)) for sample in samples)
        return [setting.get(code, code) for code in codes]

    def open_rows(self, name: str) -> tuple[list[str], RowBatches]:
        """Return a table's header, and an iterator over its other rows."""
        source = f"{self.path}: {name}"
        separator = self.control.get_string("sep", ",").replace("\\t", "\t")
        text = decode_text(self.control.read_bytes(name), source)
        comment_char = self.control.get_string("comment.char", "#")
        if len(separator) != 1 or separator not in SEPARATORS:
            raise InputError(f"{self.path}: `sep` must be one of {format_names(SEPARATORS)}.")
        if comment_char and (comments := re.match(rf"({re.escape(comment_char)}.*\n)+", text)):
            # Leading comments become blank lines, so that the other lines keep their numbers.
            text = "\n" * comments[0].count("\n") + text[comments.end() :]
        grid = Grid(text, source, separator)
        header_index = next((index for index, cells in enumerate(grid.head) if any(cells)), 0)
        header = grid.head[header_index]
        return header, grid.iter_row_batches(header_index + 1, header)

    def is_transposed(self, key: str) -> bool:
        return self.control.get_string(f"{key}_transposed").lower() in ("true", "yes")

    def _read_sample_table(self, key: str) -> pd.DataFrame | None:
        """Read samples × columns, from one file or several."""
        frames = [self._read_frame(name) for name in self.control.get_list(key)]
        frames = [frame.T if self.is_transposed(key) else frame for frame in frames]
        if len(frames) > 1 and any(frame.index.has_duplicates for frame in frames):
            raise InputError(f"{self.path}: a file of `{key}` repeats a sample id.")
        return pd.concat(frames, axis=1).fillna("") if frames else None

    def _read_frame(self, name: str) -> pd.DataFrame:
        """Read a table of strings, indexed by its first column. Missing cells are empty."""
        header, rows = self.open_rows(name)
        chunks = [np.empty((0, len(header)), object), *(chunk for _, chunk in rows)]
        cells = strip_cells(np.concatenate(chunks))
        table = pd.DataFrame(cells[:, 1:], cells[:, 0], header[1:], object)
        return table.mask(table.isin(self.missing_codes), "")


class Qtl2Cross(Cross):
    """The genotypes and maps that a control file names."""

    def _open(self) -> Sequence[str]:
        self.tables = Qtl2Tables(self.path)
        self.control = self.tables.control
        cross_type = self.control.get_string("crosstype")
        if cross_type == "4way":
            raise InputError(
                f"{self.path} is a four-way cross, whose calls are not read. Give its SNP "
                "genotypes as a table or a VCF instead."
            )
        # With more than two founders, the genotypes are those of SNPs.
        self.cross = not self.control.get_list("founder_geno")
        alleles = self.control.get_list("alleles") if self.cross else []
        self.alleles = alleles if len(alleles) == 2 else ["A", "B"]
        self.maps = {"cm": self.tables.read_map("gmap"), "mb": self.tables.read_map("pmap")}
        geno_tables = [self._read_geno_table(name) for name in self.control.get_list("geno")]
        self._check_map_coverage()
        self.variants = pd.concat([table.markers for table in geno_tables])
        if len(geno_tables) == 1:
            samples = pd.Index(geno_tables[0].samples)
            self.dosages = geno_tables[0].dosages
        else:
            samples, self.dosages = self._join_geno_tables(geno_tables)
        self.sex = self.tables.read_sex(samples)
        if cross_type in ("bc", "f2") and self.sex is not None:
            labels = self.tables.read_labels("cross_info", samples) if cross_type == "f2" else None
            directions = np.array(labels or ["0" if cross_type == "bc" else ""], object)
            on_x = self.variants.chrom.isin(self.control.get_list("x_chr")).to_numpy()
            self.dosages[:, on_x] = convert_x_calls(
                self.dosages[:, on_x], self.sex, directions, str(self.path)
            )
        return list(samples)

    def read_cross_directions(self) -> np.ndarray | None:
        """With more than two founders, `cross_info` holds funnels and generations instead."""
        if self.control.get_string("crosstype") not in ("f2", "risib"):
            return None
        labels = self.tables.read_labels("cross_info", pd.Index(self.samples))
        return None if labels is None else np.array(labels, object)

    def _join_geno_tables(self, tables: list[_GenoTable]) -> tuple[pd.Index, np.ndarray]:
        """Join files of different chromosomes, whose samples may differ."""
        if any(len(set(table.samples)) < len(table.samples) for table in tables):
            raise InputError(f"{self.path} repeats a sample id.")
        samples = pd.Index(dict.fromkeys(name for table in tables for name in table.samples))
        frames = (pd.DataFrame(table.dosages, table.samples).reindex(samples) for table in tables)
        return samples, np.hstack([frame.to_numpy() for frame in frames])

    def _read_geno_table(self, name: str) -> _GenoTable:
        """Read the selected markers of one file."""
        header, rows = self.tables.open_rows(name)
        by_marker = self.tables.is_transposed("geno")
        header_markers = tabulate_variants([]) if by_marker else self._locate_markers(header[1:])
        selected_columns = self._select_variants(header_markers)
        encoder = CallEncoder(f"{self.path}: {name}")
        row_labels: list[str] = []
        marker_chunks = []
        call_chunks = []
        for _, cells in rows:
            labels = list(strip_cells(cells[:, 0]))
            row_labels += labels
            if by_marker:
                markers = self._locate_markers(labels)
                selected_rows = self._select_variants(markers)
                marker_chunks.append(markers[selected_rows])
                call_cells = cells[selected_rows, 1:]
            else:
                call_cells = cells[:, 1 + np.flatnonzero(selected_columns)]
            call_chunks.append(encoder.encode_cells(call_cells))
            self.enforce_size_limit(sum(chunk.size for chunk in call_chunks))
        if not row_labels:
            raise InputError(f"{self.path}: {name} has a header, but no rows below it.")
        dosage_by_call = self._map_calls_to_dosages(encoder)
        dosages = encoder.decode_dosages(np.concatenate(call_chunks), dosage_by_call)
        if by_marker:
            return _GenoTable(header[1:], pd.concat(marker_chunks), dosages.T)
        return _GenoTable(row_labels, header_markers[selected_columns], dosages)

    def _map_calls_to_dosages(self, encoder: CallEncoder) -> dict[str, float]:
        numbers = self.control.get_mapping("genotypes") or DEFAULT_GENOTYPES
        calls = encoder.count_calls(self.tables.missing_codes)
        expectation = "They are neither among the control file's `genotypes` nor its `na.strings`."
        check_unlisted_calls(calls, numbers, encoder.source, expectation, self.options.skip_check)
        is_inbred = self.control.get_string("crosstype") in INBRED_CROSS_TYPES
        has_two_genotypes = is_inbred and "3" not in map(numbers.get, calls)
        dosages = {"1": 0.0, "2": 2.0 if has_two_genotypes else 1.0, "3": 2.0}
        return {call: dosages.get(number, np.nan) for call, number in numbers.items()}

    def _locate_markers(self, names: list[str]) -> pd.DataFrame:
        """Return the variant table of some markers. One that the map lacks is unplaced."""
        maps = {
            unit: table.reindex(names) for unit, table in self.maps.items() if table is not None
        }
        empty_map = pd.DataFrame({"chrom": UNPLACED_CODE, "position": np.nan}, names)
        maps = maps or {"mb": empty_map}
        chroms = maps["mb" if "mb" in maps else "cm"].chrom.fillna(UNPLACED_CODE)
        positions = {unit: table.position.to_numpy(float) for unit, table in maps.items()}
        return self._tabulate_markers(names, list(chroms), self.alleles, **positions)
