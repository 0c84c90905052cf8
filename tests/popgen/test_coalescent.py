import numpy as np
import pytest

from fnngen.errors import InputError
from fnngen.popgen.coalescent import simulate_samples
from fnngen.popgen.statistics import compute_statistics
from fnngen.popgen.theory import compute_site_count_distribution

HARMONIC_1, HARMONIC_2 = (np.sum(1 / np.arange(1, 20) ** power) for power in (1, 2))


def assert_mean(values, expected, rounding=0):
    assert abs(np.mean(values) - expected) < 4 * np.std(values) / np.sqrt(len(values)) + rounding


def assert_moments(values, mean, variance):
    assert_mean(values, mean)
    assert_mean((values - values.mean()) ** 2, variance)


def test_site_count_and_spectrum_match_theory_without_recombination():
    samples = simulate_samples(5, np.zeros(4000), seed=3)
    assert_moments(samples.site_counts, 5 * HARMONIC_1, 5 * HARMONIC_1 + 25 * HARMONIC_2)
    assert not compute_statistics(samples, ["S9"]).any()
    for allele_count in (1, 2, 10, 19):
        site_counts = np.bincount(
            samples.locus_indices, samples.alleles.sum(axis=1) == allele_count, len(samples)
        )
        assert_mean(site_counts, 5 / allele_count)


def test_statistics_match_ms_with_recombination():
    samples = simulate_samples(5, np.full(3000, 10), seed=4)
    assert_moments(samples.site_counts, 17.74, 33.3)
    assert_mean(compute_statistics(samples, ["S9"]), 0.082, rounding=0.0005)
    distinct_counts = [
        len({*map(bytes, alleles.T)}) for alleles in np.split(samples.alleles, samples.offsets[1:])
    ]
    assert_mean(distinct_counts, 10.66)


def test_batched_samples_keep_their_rates():
    # Few enough for one batch, which runs at ρ = 30.
    theta, rho = np.tile([[5, 5, 5, 1, 5], [10, 10, 10, 30, 0]], 40)
    batches = [simulate_samples(theta, rho, seed=seed) for seed in range(8)]
    site_counts, s9 = np.vstack([compute_statistics(samples, ["S", "S9"]) for samples in batches]).T
    rho = np.tile(rho, len(batches))
    assert_moments(site_counts[rho == 10], 17.74, 33.3)
    assert_mean(s9[rho == 10], 0.082)
    assert_mean(site_counts[rho == 30], HARMONIC_1)
    assert not s9[rho == 0].any()
    assert_moments(np.concatenate([samples.positions for samples in batches]), 1 / 2, 1 / 12)


def test_seed_determines_samples():
    first, same, other = (simulate_samples([3, 0], 2, 7, seed) for seed in (1, 1, 2))
    assert first.haplotype_count == 7
    assert first.site_counts[1] == 0
    assert np.array_equal(first.alleles, same.alleles)
    assert not np.array_equal(first.positions, other.positions)


@pytest.mark.parametrize("theta", [-1, np.nan, []])
def test_invalid_rates_raise(theta):
    with pytest.raises(InputError, match="finite, non-negative"):
        simulate_samples(theta, 1)


def test_site_count_distribution_has_known_moments():
    distribution = compute_site_count_distribution([0.5, 100], 20)
    s = np.arange(len(distribution))
    theta = np.array([0.5, 100])
    np.testing.assert_allclose(distribution.sum(axis=0), 1)
    np.testing.assert_allclose(s @ distribution, theta * HARMONIC_1)
    np.testing.assert_allclose(
        s**2 @ distribution - (theta * HARMONIC_1) ** 2, theta * HARMONIC_1 + theta**2 * HARMONIC_2
    )
