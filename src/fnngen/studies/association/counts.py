"""Simulated curves of counts on which a SNP has a known effect."""

from typing import NamedTuple

import numpy as np

from fnngen.numerics.splines import compute_midpoints

INDIVIDUAL_COUNT = 60
POINT_COUNT = 80
TIMES = compute_midpoints(POINT_COUNT)
_SMOOTH_EFFECT = np.sin(2 * np.pi * TIMES) + 0.5 * TIMES
# The change in the expected count for each copy of the allele.
EFFECTS = {
    "null": np.zeros(POINT_COUNT),
    "smooth": _SMOOTH_EFFECT,
    "narrow": 3 * np.exp(-(((TIMES - 0.4) / 0.015) ** 2) / 2),
    "strong": 4 * _SMOOTH_EFFECT,  # where shrinkage is most likely to reduce coverage
}
CURVE_COUNTS = {"single": 1, "repeated": 3}  # of each individual, by design
_COSINES = np.sqrt(2) * np.cos(np.pi * np.outer(np.arange(8), TIMES)) / np.arange(1, 9)[:, None]


class SimulatedCounts(NamedTuple):
    counts: np.ndarray  # curves × points
    individuals: np.ndarray  # curves
    depths: np.ndarray  # curves
    genotypes: np.ndarray  # individuals
    ancestry: np.ndarray  # individuals


def simulate_counts(
    effect: np.ndarray, curves_per_individual: int, rng: np.random.Generator
) -> SimulatedCounts:
    """Ancestry changes both the allele frequency and the curve, so it is a confounder."""
    ancestry = rng.uniform(size=INDIVIDUAL_COUNT)
    genotypes = rng.binomial(2, 0.15 + 0.5 * ancestry)
    means = 20 + 6 * np.sin(np.pi * TIMES) ** 2 + np.outer(ancestry, 8 * TIMES**2)
    random_curves = rng.normal(0, 1.2, (INDIVIDUAL_COUNT, len(_COSINES))) @ _COSINES
    means += np.outer(genotypes, effect) + random_curves
    individuals = np.repeat(np.arange(INDIVIDUAL_COUNT), curves_per_individual)
    rates = means[individuals] + rng.normal(0, 0.8, (len(individuals), len(_COSINES))) @ _COSINES
    depths = rng.lognormal(0, 0.4, len(individuals))
    counts = rng.poisson(rates.clip(0) * (depths / depths.mean())[:, None])
    return SimulatedCounts(counts, individuals, depths, genotypes, ancestry)
