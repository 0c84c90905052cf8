"""The genomic relationship matrix, and products with genotypes that are centred chunk by chunk.

Every kinship of markers is `accumulate_kinship` over chunks. Callers differ only in how they code
a chunk: centred for GBLUP and the blend, and standardised for the scan.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import DTypeLike

from fnngen.numerics.chunks import iter_chunks


def accumulate_kinship(
    chunks: Iterable[np.ndarray], sample_count: int, dtype: DTypeLike = np.float64
) -> np.ndarray:
    """ZZᵀ, without scaling, from chunks of the coded genotypes Z that are samples × variants."""
    kinship = np.zeros((sample_count, sample_count), dtype)
    for chunk in chunks:
        kinship += chunk @ chunk.T
    return kinship


def compute_family_kinship(families: np.ndarray) -> np.ndarray:
    """The matrix that is 1 for two samples with the same label and 0 elsewhere."""
    return (families[:, None] == families).astype(np.float32)


def iter_centred_chunks(
    genotypes: np.ndarray, means: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield slices of the variants, and their genotypes less `means`."""
    for columns in iter_chunks(len(means), len(genotypes)):
        yield columns, genotypes[:, columns] - means[columns]


def compute_kinship(genotypes: np.ndarray, means: np.ndarray) -> np.ndarray:
    """(genotypes − means)·(genotypes − means)ᵀ: VanRaden's (2008) matrix before its scaling."""
    chunks = (chunk for _, chunk in iter_centred_chunks(genotypes, means))
    return accumulate_kinship(chunks, len(genotypes))


def compute_cross_kinship(left: np.ndarray, right: np.ndarray, means: np.ndarray) -> np.ndarray:
    """(left − means)·(right − means)ᵀ, between two sets of samples."""
    if left is right:
        return compute_kinship(left, means)
    if len(left) < len(right):
        return compute_cross_kinship(right, left, means).T
    kinship = np.zeros((len(left), len(right)))
    for columns, chunk in iter_centred_chunks(left, means):
        kinship += chunk @ (right[:, columns] - means[columns]).T
    return kinship


def compute_genetic_values(
    genotypes: np.ndarray, means: np.ndarray, effects: np.ndarray
) -> np.ndarray:
    """(genotypes − means)·effects."""
    chunks = iter_centred_chunks(genotypes, means)
    return np.asarray(sum(chunk @ effects[columns] for columns, chunk in chunks))


def compute_variant_effects(
    genotypes: np.ndarray, means: np.ndarray, sample_weights: np.ndarray
) -> np.ndarray:
    """(genotypes − means)ᵀ·sample_weights: weights on the kinship, as effects of variants."""
    chunks = iter_centred_chunks(genotypes, means)
    return np.vstack([chunk.T @ sample_weights for _, chunk in chunks])
