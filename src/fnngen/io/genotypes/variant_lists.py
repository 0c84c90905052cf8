"""PLINK's variant lists, bim and pvar, which may be compressed with Zstandard."""

from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from fnngen.data.variants import VARIANT_COLUMNS
from fnngen.errors import InputError
from fnngen.io.genotypes.filters import has_failed_filter
from fnngen.io.genotypes.positions import MAX_EXACT_POSITION, MAX_MEGABASES, scale_map_positions
from fnngen.validation.genotypes import MEGABASE_POSITIONS

CHUNK_LINES = 2**16
BIM_FIELDS = ["CHROM", "ID", "CM", "POS", "ALT", "REF"]
SHORT_BIM_FIELDS = ["CHROM", "ID", "POS", "ALT", "REF"]
COLUMN_BY_FIELD = dict(zip(["CHROM", "POS", "ID", "REF", "ALT"], VARIANT_COLUMNS, strict=True))


def iter_variant_chunks(path: Path) -> Iterator[pd.DataFrame]:
    """Yield the variant table in chunks, whose index counts the variants of the whole list."""
    in_megabases = None
    fields, header_line_count = _read_header(path)
    with _open_text(path) as file:
        for _ in range(header_line_count):
            file.readline()
        for chunk in _iter_field_chunks(file, fields, path):
            positions = chunk.POS.to_numpy()
            has_decimals = positions.dtype.kind == "f" and (positions % 1 != 0).any()
            if in_megabases is None:
                in_megabases = has_decimals
                if in_megabases:
                    MEGABASE_POSITIONS.report(f"{path}: positions with decimals are read as Mb.")
            limit = MAX_MEGABASES if in_megabases or has_decimals else MAX_EXACT_POSITION
            if not np.abs(positions).max() < limit:
                raise InputError(f"{path} mixes positions in bases and in megabases.")
            columns = {column: chunk[field] for field, column in COLUMN_BY_FIELD.items()}
            if in_megabases:
                columns |= {"position": scale_map_positions(positions), "approximate": True}
            else:
                columns["position"] = positions.astype(int)
            if "FILTER" in chunk:
                columns["failed"] = chunk.FILTER.map(has_failed_filter).astype(bool)
            if not _is_bim(path):
                columns["ref"] = _get_reference_alleles(chunk)
            yield pd.DataFrame(columns, copy=False)


def _get_reference_alleles(chunk: pd.DataFrame) -> pd.Series:
    """Return a pvar's REF, or the empty string where the flag PR marks it as provisional."""
    if "INFO" not in chunk:
        return chunk.REF
    return chunk.REF.mask(chunk.INFO.str.contains(r"(?:^|;)PR(?:;|$)"), "")


@contextmanager
def _open_text(path: Path) -> Iterator[TextIO]:
    opener: Any = zstd.open if path.suffix == ".zst" else open
    try:
        with TextIOWrapper(opener(path, "rb"), encoding="utf-8-sig") as file:
            yield file
    except InputError:
        raise
    except (ValueError, OverflowError, EOFError, zstd.ZstdError) as error:
        raise InputError(f"{path} is not a variant list in PLINK's format: {error}") from error


def _is_bim(path: Path) -> bool:
    return path.name.removesuffix(".zst").endswith(".bim")


def _read_header(path: Path) -> tuple[list[str], int]:
    """Return the field names, and the number of lines before the first variant.

    Header lines start with `#`. If none starts with `#CHROM`, the fields are those of a bim, which
    may omit CM.
    """
    with _open_text(path) as file:
        for line_index, line in enumerate(file):
            if line.startswith("#CHROM"):
                return line[1:].split(), line_index + 1
            if line.strip() and not line.startswith("#"):
                is_short = len(line.split()) == len(SHORT_BIM_FIELDS)
                return SHORT_BIM_FIELDS if is_short else BIM_FIELDS, line_index
    return BIM_FIELDS, 0


def _iter_field_chunks(file: TextIO, fields: list[str], path: Path) -> Iterator[pd.DataFrame]:
    if "FORMAT" in fields:  # a VCF is a valid pvar, whose remaining columns are ignored
        fields = fields[: fields.index("FORMAT")]
    if absent := [field for field in COLUMN_BY_FIELD if field not in fields]:
        raise InputError(f"{path} has no column {absent[0]}.")
    used_fields = [field for field in fields if field in (*COLUMN_BY_FIELD, "FILTER", "INFO")]
    dtypes = dict.fromkeys(used_fields, str) | {"POS": float}  # R writes 100000 as 1e+05
    options = {"sep": r"\s+", "quoting": 3, "na_filter": False, "index_col": False}
    for chunk in pd.read_csv(
        file, names=fields, usecols=used_fields, dtype=dtypes, chunksize=CHUNK_LINES, **options
    ):
        is_short = chunk[used_fields[-1]].to_numpy(object) == ""
        if is_short.any():
            location = f"{path}, variant {chunk.index[is_short.argmax()] + 1:,}"
            raise InputError(f"{location}: fewer fields than PLINK's {len(fields)}.")
        if len(chunk):
            yield chunk
