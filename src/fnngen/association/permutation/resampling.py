"""Permutation p-values, with many permutations and predictors in each matrix product."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from fnngen.association.permutation.method import PermutationMethod
from fnngen.association.predictors import Predictors

BATCH_ELEMENTS = 2**18  # of an array: large enough for BLAS, and small enough for the CPU cache
MIN_PERMUTED_COLUMNS = 128  # a matrix product with fewer columns is limited by memory bandwidth
TIE_TOLERANCE = 1e-9  # statistics that differ only by rounding error count as tied

# Given a count, returns that many permutations × individuals.
type PermutationSampler = Callable[[int], np.ndarray]


def make_permutation_sampler(
    individual_count: int,
    families: ArrayLike | None,
    rng: np.random.Generator,
    strata: np.ndarray | None = None,
) -> PermutationSampler:
    """Return a sampler that exchanges whole families of equal size and equal mean stratum."""
    identity = np.arange(individual_count)
    if families is None and strata is None:
        return lambda count: rng.permuted(np.tile(identity, (count, 1)), axis=1)
    labels = identity if families is None else families
    _, family_indices, family_sizes = np.unique(labels, return_inverse=True, return_counts=True)
    family_classes = family_sizes
    if strata is not None:
        family_strata = np.rint(np.bincount(family_indices, strata) / family_sizes).astype(int)
        family_classes = family_sizes + (individual_count + 1) * family_strata
    classes = family_classes[family_indices]
    ranks = np.lexsort([family_indices, classes]).argsort()

    def sample_permutations(count: int) -> np.ndarray:
        member_keys, family_keys = rng.random((count, 2, individual_count)).swapaxes(0, 1)
        return np.lexsort([member_keys, classes + family_keys[:, family_indices]])[:, ranks]

    return sample_permutations


def run_permutation_test(
    method: PermutationMethod,
    predictors: np.ndarray,
    permutation_count: int,
    sample_permutations: PermutationSampler,
    advance: Callable[[int], object],
) -> np.ndarray:
    """Return three rows: statistics, p-values, and p-values against each permutation's maximum.

    The predictors' residuals on the covariates are permuted among individuals and adjusted again
    (Smith's scheme in Winkler et al. 2014). All predictors share a permutation, which preserves
    their LD, and an individual keeps all its curves.
    """
    individual_count, predictor_count = predictors.shape
    chunk_size = max(16, BATCH_ELEMENTS // method.elements_per_predictor)
    chunks = [
        Predictors.from_array(predictors[:, start : start + chunk_size])
        for start in range(0, predictor_count, chunk_size)
    ]
    # The number of permutations in a batch bounds both the results and the permuted columns.
    max_columns = max(MIN_PERMUTED_COLUMNS, BATCH_ELEMENTS // individual_count)
    columns_per_permutation = min(predictor_count, method.elements_per_predictor)
    batch_size = max(1, min(chunk_size // predictor_count, max_columns // columns_per_permutation))

    def compute_statistics(permutations: np.ndarray) -> np.ndarray:
        """Return permutations × predictors."""
        permuted_chunks = (replace(chunk, permutations=permutations) for chunk in chunks)
        statistics = map(method.compute_statistics, permuted_chunks)
        return np.hstack([values.reshape(len(permutations), -1) for values in statistics])

    observed = compute_statistics(np.arange(individual_count)[None])[0]
    thresholds = observed - TIE_TOLERANCE * (1 + np.abs(observed))
    exceedance_counts = np.ones((2, predictor_count))
    for start in range(0, permutation_count, batch_size):
        batch = sample_permutations(min(batch_size, permutation_count - start))
        permuted = compute_statistics(batch)
        exceedance_counts[0] += (permuted >= thresholds).sum(axis=0)
        exceedance_counts[1] += (permuted.max(axis=1, keepdims=True) >= thresholds).sum(axis=0)
        advance(len(batch))
    return np.vstack([observed, exceedance_counts / (permutation_count + 1)])
