import numpy as np
import pytest

from fnngen.errors import InputError
from fnngen.popgen.coalescent import simulate_samples
from fnngen.popgen.estimator import RateEstimator
from fnngen.popgen.samples import HaplotypeSamples
from fnngen.popgen.theory import estimate_watterson_theta


@pytest.fixture(scope="module")
def estimator():
    return RateEstimator(12, max_theta=10, max_rho=5, simulations=6000, seed=2, device="cpu").fit()


def test_estimates_outperform_baselines_with_nominal_coverage(estimator):
    theta, rho = np.random.default_rng(1).random((2, 2000)) * [[10], [5]]
    samples = simulate_samples(theta, rho, 12, seed=8)
    table = estimator.estimate_intervals(samples, level=0.8)
    assert table.theta.isna().mean() < 0.03
    watterson_error = abs(estimate_watterson_theta(samples.site_counts, 12) - theta).mean()
    assert (table.theta - theta).abs().mean() < 0.9 * watterson_error
    assert (table.rho - rho).abs().mean() < 0.95 * abs(2.5 - rho).mean()
    for name, truth in (("theta", theta), ("rho", rho)):
        covered = (table[f"{name}_low"] <= truth) & (truth <= table[f"{name}_high"])
        assert covered.mean() == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize(
    ("theta", "rho", "reason"), [(50, 2, "too many for θ"), (7, 80, "ρ is above")]
)
def test_out_of_range_samples_are_refused_or_flagged(estimator, theta, rho, reason):
    table = estimator.estimate_intervals(simulate_samples(theta, np.full(40, rho), 12, seed=9))
    refused = table.note.str.startswith("refused")
    assert table.note.str.contains(reason).mean() > 0.4
    assert table[refused].drop(columns="note").isna().all(axis=None)
    assert table.note[~refused].str.contains("may exceed").all()


def test_non_coalescent_sample_is_refused(estimator):
    noise = np.random.default_rng(0).random((30, 12)) < 0.5
    table = estimator.estimate_intervals(
        HaplotypeSamples.from_sites(noise, np.linspace(0, 0.01, 30))
    )
    assert table.note[0].startswith("refused")


def test_haplotype_count_mismatch_raises(estimator):
    with pytest.raises(InputError, match="for 12 haplotypes, not 20"):
        estimator.estimate_intervals(simulate_samples(2, 0))
