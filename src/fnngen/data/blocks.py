"""Blocks of linkage disequilibrium, as a label for each variant."""

import numpy as np

MIN_BLOCK_R2 = 0.5  # the r² above which a variant joins a block
MAX_BLOCK_SIZE = 500  # variants, which keeps the search linear in their number


def find_blocks(
    genotypes: np.ndarray, regions: np.ndarray | None = None, min_r2: float = MIN_BLOCK_R2
) -> np.ndarray:
    """A block grows while the next variant has r² above `min_r2` with one of its members.

    genotypes: samples × variants, in the order of the genome. No block crosses `regions`.
    """
    labels = np.empty(genotypes.shape[1], int)
    members = np.empty((MAX_BLOCK_SIZE, len(genotypes)))
    size = 0
    label = 0
    for index, counts in enumerate(genotypes.T):
        scaled = counts - counts.mean(dtype=float)
        scaled /= np.linalg.norm(scaled) or 1
        if size and (
            size == MAX_BLOCK_SIZE
            or (regions is not None and regions[index] != regions[index - 1])
            or np.square(members[:size] @ scaled).max() <= min_r2
        ):
            size = 0
            label = label + 1
        members[size] = scaled
        labels[index] = label
        size += 1
    return labels
