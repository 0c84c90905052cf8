"""The haplotype blocks that PLINK's `--blocks` writes to a `.blocks.det` file."""

import logging
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from fnngen.errors import InputError
from fnngen.files import StrPath
from fnngen.genetics.chromosomes import Chromosomes
from fnngen.io.tables.text import read_text
from fnngen.validation.genotypes import check_block_bounds

logger = logging.getLogger(__name__)

HEADER = ["CHR", "BP1", "BP2"]


def read_blocks(
    path: StrPath, variants: pd.DataFrame, *, skip_check: Collection[str] = ()
) -> np.ndarray:
    """Find each variant's haplotype block, for `LDCNN(blocks=...)`.

    Args:
        path: The `.blocks.det` file that PLINK's `--blocks` writes.
        variants: A table with the columns `chrom` and `position`, such as `Dataset.variants`.
        skip_check: The names of plausibility checks that should warn instead of refusing.

    Returns:
        A label for each variant. One outside all the file's blocks is a block of its own.

    Examples:
        >>> _ = Path("gene.blocks.det").write_text("CHR BP1 BP2\\n1 100 200\\n")
        >>> variants = pd.DataFrame({"chrom": "1", "position": [100, 200, 900]})
        >>> read_blocks("gene.blocks.det", variants).tolist()
        [0, 0, 3]
    """
    intervals = _read_intervals(Path(path))
    chromosomes = Chromosomes(variants.chrom.unique().tolist()).combine(
        Chromosomes(intervals.chrom.unique().tolist())
    )
    intervals["chrom"] = chromosomes.get_canonical_names(intervals.chrom.to_numpy(object))
    intervals = intervals.drop_duplicates().sort_values(list(intervals), ignore_index=True)
    chroms = chromosomes.get_canonical_names(variants.chrom.to_numpy(object))
    positions = variants.position.to_numpy()
    labels = len(intervals) + np.arange(len(variants))
    bound_count = 0
    for chrom, blocks in intervals.groupby("chrom"):
        starts = blocks.start.to_numpy()
        ends = blocks.end.to_numpy()
        if len(overlaps := starts[1:][starts[1:] < ends[:-1]]):
            raise InputError(f"Two blocks of {path} overlap at {chrom}:{overlaps[0]}.")
        rows = np.flatnonzero(chroms == chrom)
        block_indices = np.searchsorted(starts, positions[rows], "right") - 1
        inside = (block_indices >= 0) & (positions[rows] <= ends[block_indices])
        labels[rows[inside]] = blocks.index[block_indices[inside]]
        bound_count += np.isin(positions[rows], [starts, ends]).sum()
    check_block_bounds(bound_count, len(variants), str(path), skip_check)
    in_block = labels < len(intervals)
    logger.info(
        "Blocks: %d variants lie in %d; each of the other %d is a block of its own.",
        in_block.sum(),
        len(set(labels[in_block])),
        (~in_block).sum(),
    )
    return labels


def _read_intervals(path: Path) -> pd.DataFrame:
    """Read only the first three columns, so that separators inside the SNP list do not matter."""
    lines = read_text(path).split("\n")
    rows = [re.findall(r"[^\s\ufeff,;|\"']+", line.upper())[:3] for line in lines]
    if HEADER not in rows:
        raise InputError(
            f"{path} has no header that starts CHR BP1 BP2. "
            "Give the .blocks.det file that PLINK's --blocks writes beside the .blocks file."
        )
    header_index = rows.index(HEADER)
    intervals = []
    for line_number, row in enumerate(rows[header_index:], header_index + 1):
        if not row or row == HEADER:  # the files of several chromosomes may be concatenated
            continue
        if len(row) < 3 or not (row[1] + row[2]).isdecimal() or int(row[1]) > int(row[2]):
            raise InputError(
                f"{path}, line {line_number}: expected a chromosome, a start and an end."
            )
        intervals.append((row[0], int(row[1]), int(row[2])))
    return pd.DataFrame(intervals, columns=["chrom", "start", "end"])
