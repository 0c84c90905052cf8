"""Exact results for S, the number of segregating sites, without recombination."""

import numpy as np
from numpy.typing import ArrayLike

TAIL_PROBABILITY = 1e-12  # approximately the probability of an S beyond the tabulated values


def estimate_watterson_theta(site_counts: ArrayLike, haplotype_count: int) -> np.ndarray:
    """Return Watterson's (1975) unbiased estimate of θ."""
    return np.asarray(site_counts) / np.sum(1 / np.arange(1, haplotype_count))


def compute_site_count_distribution(theta: ArrayLike, haplotype_count: int) -> np.ndarray:
    """Return P(S = s | θ), as values of s from 0 × values of θ (Tavaré 1984).

    While k + 1 lineages remain, the next event is a mutation with probability θ / (θ + k). So S is
    a sum of geometric counts, which unlike the closed form's alternating sum loses no precision.
    """
    thetas = np.atleast_1d(theta)
    max_site_count = int((thetas.max() + 1) * np.log(haplotype_count / TAIL_PROBABILITY))
    mutation_probabilities = thetas / (thetas + np.arange(1, haplotype_count)[:, None])
    distribution = np.zeros((max_site_count + 1, len(thetas)))
    distribution[0] = 1
    for probability in mutation_probabilities:
        distribution *= 1 - probability
        for count in range(max_site_count):
            distribution[count + 1] += probability * distribution[count]
    return distribution
