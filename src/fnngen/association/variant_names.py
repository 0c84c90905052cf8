"""The names of variants in results: the id or else the locus, with alleles if it is not unique."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

type Columns = dict[str, np.ndarray]

DESCRIPTION_COLUMNS = ("chrom", "position", "counted", "other")
MAX_HASHES_IN_MEMORY = 2**21
HASH_BYTES = 8


def describe_variants(variants: pd.DataFrame) -> Columns:
    """Return `variant` and `DESCRIPTION_COLUMNS`. One with no id is named `chrom:position`."""
    columns = {name: np.asarray(variants[name].array) for name in DESCRIPTION_COLUMNS}
    ids = np.asarray(variants.id.array)
    if not {"", "."}.isdisjoint(ids.tolist()):
        ids = np.where((ids == "") | (ids == "."), _format_loci(columns), ids)
    return {"variant": ids, **columns}


def format_full_names(columns: Columns) -> np.ndarray:
    """Return `chrom:position:other:counted`."""
    return _format_loci(columns) + ":" + columns["other"] + ":" + columns["counted"]


def match_name(columns: Columns, name: str) -> np.ndarray:
    """Return a mask of the variants whose name or full name is `name`."""
    is_match = columns["variant"] == name
    return is_match | (format_full_names(columns) == name) if name.count(":") > 2 else is_match


def disambiguate_names(columns: Columns, duplicate_hashes: np.ndarray) -> Columns:
    """Give the full name to each variant whose name has one of `duplicate_hashes`."""
    if not len(duplicate_hashes):
        return columns
    is_duplicate = np.isin(hash_names(columns["variant"]), duplicate_hashes)
    if not is_duplicate.any():
        return columns
    names = columns["variant"].copy()
    duplicates = {name: columns[name][is_duplicate] for name in DESCRIPTION_COLUMNS}
    names[is_duplicate] = format_full_names(duplicates)
    return columns | {"variant": names}


def hash_names(names: np.ndarray) -> np.ndarray:
    """Return 64-bit hashes, which are the same in every process."""
    return pd.util.hash_array(names, categorize=False)


def find_duplicates(values: np.ndarray) -> np.ndarray:
    """Return the distinct values that occur more than once."""
    ordered = np.sort(values)
    return np.unique(ordered[1:][ordered[1:] == ordered[:-1]])


def find_duplicates_in_files(paths: Sequence[Path]) -> np.ndarray:
    """Find duplicates in binary files of hashes, with a pass per partition to bound the memory."""
    chunk_bytes = HASH_BYTES * MAX_HASHES_IN_MEMORY
    partition_count = 1 + sum(path.stat().st_size for path in paths) // chunk_bytes

    def iter_partition(index: int) -> Iterator[np.ndarray]:
        for path in paths:
            for offset in range(0, path.stat().st_size + 1, chunk_bytes):
                hashes = np.fromfile(path, np.uint64, MAX_HASHES_IN_MEMORY, offset=offset)
                yield hashes[hashes % partition_count == index]

    partitions = (np.concatenate(list(iter_partition(index))) for index in range(partition_count))
    return np.concatenate([find_duplicates(hashes) for hashes in partitions])


def _format_loci(columns: Columns) -> np.ndarray:
    return columns["chrom"] + ":" + columns["position"].astype(str).astype(object)
