"""Kinship matrices, as GCTA's `--make-grm` and PLINK's `--make-rel` write them."""

import gzip
import re
from collections.abc import Iterator
from compression import zstd
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
from scipy import sparse

from fnngen.errors import InputError, format_names
from fnngen.files import StrPath
from fnngen.io.sample_ids import SampleIds

MATRIX_SUFFIXES = (
    *(".grm.bin", ".grm.sp", ".grm.sp.gz", ".grm.sp.zst", ".grm.gz", ".grm.zst", ".grm"),
    *(".rel.bin", ".rel.gz", ".rel.zst", ".rel"),
)
MAX_DENSE_SAMPLES = 5000  # with more samples, only the entries above MIN_SPARSE_KINSHIP are kept
MIN_SPARSE_KINSHIP = 0.05
CHUNK_LINES = 2**20

type Entries = tuple[np.ndarray, np.ndarray, np.ndarray]  # rows, columns and values


def list_kinship_files(path: StrPath) -> list[Path]:
    """Return the matrix and its id list, given either of them or their prefix."""
    name = str(Path(path).expanduser())
    prefix = re.sub(r"\.(grm|rel)(\.(id|bin|N\.bin|sp|(sp\.)?(gz|zst)))?$", "", name)
    named_format = name[len(prefix) :][:4]  # .grm, .rel or empty
    for matrix_name in (name, *(prefix + suffix for suffix in MATRIX_SUFFIXES)):
        suffix = matrix_name.removeprefix(prefix)
        if suffix in MATRIX_SUFFIXES and Path(matrix_name).is_file() and named_format in suffix:
            id_path = Path(f"{prefix}{suffix[:4]}.id")
            if not id_path.is_file():
                raise InputError(f"{matrix_name} needs its list of samples, {id_path}.")
            return [Path(matrix_name), id_path]
    raise InputError(
        f"--kinship is auto, none, or a matrix of GCTA or PLINK ({', '.join(MATRIX_SUFFIXES)}). "
        f"There is no such file for '{path}'."
    )


def read_kinship(
    path: StrPath, samples: np.ndarray, family_ids: np.ndarray | None = None
) -> sparse.csr_array:
    """Read the kinship among `samples`, in their order."""
    matrix_path, id_path = list_kinship_files(path)
    try:
        sample_indices = _match_sample_ids(id_path, samples, family_ids)
        chunks = []
        for file_rows, file_columns, values in _iter_entries(matrix_path, len(sample_indices)):
            if not np.isfinite(values).all() or min(file_rows.min(), file_columns.min()) < 0:
                raise ValueError("a value is missing or out of range")
            rows = sample_indices[file_rows]
            columns = sample_indices[file_columns]
            selected = (rows >= 0) & (columns >= 0)
            selected &= (len(samples) <= MAX_DENSE_SAMPLES) | (values > MIN_SPARSE_KINSHIP)
            chunks.append((rows[selected], columns[selected], values[selected]))
        rows, columns, values = map(np.concatenate, zip(*chunks, strict=True))
    except InputError:
        raise
    except (ValueError, IndexError, KeyError, EOFError, zstd.ZstdError) as error:
        raise InputError(
            f"{matrix_path} is not a kinship matrix for {id_path}: {error}."
        ) from error
    triangle = sparse.csr_array((values, (rows, columns)), (len(samples),) * 2, dtype=np.float32)
    diagonal = triangle.diagonal()
    if not (diagonal > 0).all():
        names = format_names(samples[diagonal <= 0])
        raise InputError(f"{matrix_path} has no positive diagonal entry for {names}.")
    return triangle + triangle.T - sparse.diags_array(diagonal)


def _match_sample_ids(
    id_path: Path, samples: np.ndarray, family_ids: np.ndarray | None
) -> np.ndarray:
    """Return each listed sample's index in `samples`, or −1."""
    table = pd.read_csv(id_path, sep=r"\s+", header=None, dtype=str, na_filter=False)
    if table[0][0].startswith("#"):
        table = table[1:].loc[:, table.iloc[0].isin(["#FID", "#IID", "IID"])]
    iids = table.iloc[:, -1]
    joined_ids = (table[0] + "_" + iids).to_numpy(object)
    sample_ids = SampleIds(samples)
    if iids.is_unique or family_ids is None:
        first_matching = sample_ids.find_rows(iids.to_numpy(object))
    else:
        first_matching = SampleIds(family_ids + "_" + samples).find_rows(joined_ids)
    matchings = (first_matching, sample_ids.find_rows(joined_ids))
    indices = max(matchings, key=lambda matching: len(set(matching)))
    counts = np.bincount(indices[indices >= 0], minlength=len(samples))
    if (counts != 1).any():
        raise InputError(
            f"{id_path} must list each sample once, unlike {format_names(samples[counts != 1])}."
        )
    return indices


def _iter_entries(path: Path, sample_count: int) -> Iterator[Entries]:
    """Yield the lower triangle in chunks."""
    if match := re.search(r"\.grm(?P<sparse>\.sp)?(\.gz|\.zst)?$", path.name):
        first_index = 0 if match["sparse"] else 1
        with _open_text(path) as file:
            for chunk in pd.read_csv(file, sep=r"\s+", header=None, chunksize=CHUNK_LINES):
                rows, columns = chunk[[0, 1]].to_numpy(int).T - first_index
                yield rows, columns, chunk.iloc[:, -1].to_numpy(float)
        return
    iter_rows = _iter_binary_rows if path.suffix == ".bin" else _iter_text_rows
    for row, values in zip(range(sample_count), iter_rows(path, sample_count), strict=True):
        yield np.full(row + 1, row), np.arange(row + 1), values[: row + 1]


def _iter_binary_rows(path: Path, sample_count: int) -> Iterator[np.ndarray]:
    """The file size distinguishes a triangle from a square, and single from double precision."""
    triangle_size = sample_count * (sample_count + 1) // 2
    square_size = sample_count**2
    byte_count = path.stat().st_size
    is_square = byte_count in (4 * square_size, 8 * square_size)
    if not is_square and byte_count not in (4 * triangle_size, 8 * triangle_size):
        raise ValueError(f"its size does not fit {sample_count:,} samples")
    dtype = f"<f{byte_count // (square_size if is_square else triangle_size)}"
    with path.open("rb") as file:
        for row in range(sample_count):
            yield np.fromfile(file, dtype, sample_count if is_square else row + 1)


def _open_text(path: Path) -> TextIO:
    """pandas would need a further package to decompress Zstandard."""
    opener: Any = {".gz": gzip.open, ".zst": zstd.open}.get(path.suffix, open)
    return opener(path, "rt")


def _iter_text_rows(path: Path, sample_count: int) -> Iterator[np.ndarray]:
    with _open_text(path) as file:
        for row, line in enumerate(islice(filter(str.strip, file), sample_count + 1)):
            fields = line.split()
            if len(fields) not in (row + 1, sample_count):
                raise ValueError(f"row {row + 1:,} has {len(fields):,} values")
            yield np.array(fields, float)
