"""Time coalescent simulation and statistics, against an msprime call and a loop per sample."""

from itertools import combinations
from math import sqrt

import msprime
import numpy as np
from timing import measure_cpu_seconds, print_measurement

from fnngen.popgen.coalescent import simulate_samples
from fnngen.popgen.statistics import compute_statistics

HAPLOTYPE_COUNT = 20
SAMPLE_COUNT = 1000  # the size of a test set in the thesis


def simulate_one_sample(theta: float, rho: float, seed: int) -> np.ndarray:
    ancestry = msprime.sim_ancestry(
        HAPLOTYPE_COUNT,
        ploidy=1,
        population_size=0.5,
        sequence_length=1,
        discrete_genome=False,
        recombination_rate=rho,
        random_seed=seed,
        record_provenance=False,
    )
    mutated = msprime.sim_mutations(
        ancestry,
        rate=theta,
        model=msprime.BinaryMutationModel(),
        discrete_genome=False,
        random_seed=seed,
        record_provenance=False,
    )
    return mutated.genotype_matrix()


def compute_pairwise_statistics(alleles: np.ndarray) -> list[float]:
    """Return S and S4 to S10, in plain Python, which is faster here than NumPy calls per pair."""
    n = HAPLOTYPE_COUNT
    allele_counts = alleles.sum(axis=1).tolist()
    joint_counts = (alleles @ alleles.T).tolist()
    rows = []
    adjacent = []
    for i, j in combinations(range(len(alleles)), 2):
        first_count = allele_counts[i]
        second_count = allele_counts[j]
        joint_count = joint_counts[i][j]
        d = joint_count * n - first_count * second_count
        r = d / sqrt(first_count * (n - first_count) * second_count * (n - second_count))
        max_d = (
            min(first_count * (n - second_count), second_count * (n - first_count))
            if d > 0
            else min(first_count * second_count, (n - first_count) * (n - second_count))
        )
        has_four_gametes = (
            min(
                joint_count,
                first_count - joint_count,
                second_count - joint_count,
                n - first_count - second_count + joint_count,
            )
            > 0
        )
        rows.append((r, d / max_d, d / n**2, d / n**2, r * r, has_four_gametes))
        if j == i + 1:
            adjacent.append(has_four_gametes)
    means = [sum(column) / len(column) for column in (*zip(*rows, strict=True), adjacent) if rows]
    return [len(alleles), *(means or [0] * 7)]


def compare_with_baseline(name: str, theta: np.ndarray, rho: np.ndarray) -> None:
    rates = list(enumerate(zip(theta, rho, strict=True), 1))
    seconds = measure_cpu_seconds(
        lambda: compute_statistics(simulate_samples(theta, rho, HAPLOTYPE_COUNT))
    )
    baseline_seconds = measure_cpu_seconds(
        lambda: [
            compute_pairwise_statistics(simulate_one_sample(*pair, seed)) for seed, pair in rates
        ]
    )
    print_measurement(f"{name}: samples per second", SAMPLE_COUNT / seconds)
    print_measurement(
        f"{name}: speedup over a call and a loop per sample",
        baseline_seconds / seconds,
        "at least 5",
    )


if __name__ == "__main__":
    sample = simulate_samples(5, 5)
    np.testing.assert_allclose(
        compute_pairwise_statistics(sample.alleles.astype(int)), compute_statistics(sample)[0]
    )
    first_rates, second_rates = np.random.default_rng(1).uniform(0, 10, (2, SAMPLE_COUNT))
    compare_with_baseline("θ ~ U(0, 10), ρ = 0", first_rates, np.zeros(SAMPLE_COUNT))
    compare_with_baseline("θ = 4, ρ ~ U(0, 10)", np.full(SAMPLE_COUNT, 4), second_rates)
    compare_with_baseline("θ, ρ ~ U(0, 10)", first_rates, second_rates)
