"""WaveQTL against the original program's output, and against numerical references."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

from fnngen.association import Curves, associate
from fnngen.association.least_squares import Regressions, build_covariate_basis
from fnngen.association.permutation.haar import build_haar_transform
from fnngen.association.permutation.mixing_proportion import (
    compute_log_ratio,
    estimate_proportion,
    split_by_scale,
)
from fnngen.association.permutation.waveqtl import (
    WaveQTL,
    compute_log_bayes_factors,
    compute_normal_scores,
    compute_posterior,
)
from fnngen.association.predictors import Predictors
from fnngen.numerics.projection import project_out
from fnngen.studies.association.dnase import read_dnase

TOP_SNP_INDEX = 10
INTERCEPT = build_covariate_basis(np.empty((70, 0)))


@pytest.fixture(scope="module")
def dnase(reference_directory):
    site = "chr17.10160989.10162012"
    names = (f"{site}.pheno.dat", f"{site}.2kb.cis.geno", "library.read.depth.dat", "PC4.dat")
    return read_dnase(*(reference_directory / "data" / name for name in names))


@pytest.fixture(scope="module")
def read_original(reference_directory):
    def read_output(name):
        path = reference_directory / "reference/waveqtl" / f"{name}.txt"
        if "fph" in name:  # the first column holds SNP names
            return np.loadtxt(path, dtype=str)[:, 1:].astype(float)
        return np.loadtxt(path)

    return read_output


@pytest.fixture(scope="module")
def method(dnase):
    return WaveQTL(
        Curves(dnase.counts, depths=dnase.depths), build_covariate_basis(dnase.components)
    )


def test_bayes_factors_and_log_ratios_match_original(dnase, read_original):
    is_used = read_original("use") == 1
    expected = read_original("test.fph.logLR")
    regressions = Regressions(read_original("WCs")[:, is_used], INTERCEPT)
    predictors = Predictors.from_array(project_out(dnase.dosages, INTERCEPT))
    log_factors = compute_log_bayes_factors(regressions, predictors)
    assert np.abs(log_factors.T / np.log(10) - expected[:, 1:][:, is_used]).max() < 1e-4
    log_ratios = compute_log_ratio(log_factors, build_haar_transform(1024)[1][is_used])
    assert dnase.snps.variant[log_ratios.argmax()] == "chr17.10161485"
    assert (log_ratios > expected[:, 0]).all()
    assert (log_ratios < expected[:, 0] + 0.3).all()


def test_coefficients_match_original(method, read_original):
    assert (method.is_used == read_original("use")).all()
    untied_columns = [0, 2, 3, 5, 6]
    residuals = project_out(compute_normal_scores(method.coefficients), method.covariates)
    actual = compute_normal_scores(residuals)[:, untied_columns]
    assert actual == pytest.approx(read_original("WCs")[:, untied_columns], abs=1e-6)


def test_published_prior_effects_match_original_per_counted_allele(dnase, method, read_original):
    coefficients = project_out(method.coefficients, method.covariates) / dnase.depths.mean()
    dosages = project_out(dnase.dosages, INTERCEPT)[:, TOP_SNP_INDEX]
    means, variances = compute_posterior(
        Regressions(coefficients, INTERCEPT), dosages, method.scales, published_prior=True
    )
    original_means = read_original("test.no.QT.fph.mean")[TOP_SNP_INDEX, method.is_used]
    original_variances = read_original("test.no.QT.fph.var")[TOP_SNP_INDEX, method.is_used]
    # At the other scales, the original's π is not the maximum.
    is_converged = read_original("test.no.QT.fph.pi")[TOP_SNP_INDEX, method.scales] > 0.9999
    assert is_converged.sum() >= 3
    assert means[is_converged] == pytest.approx(-original_means[is_converged], rel=1e-3, abs=0)
    assert np.corrcoef(means, -original_means)[0, 1] > 0.999
    assert (variances[is_converged] > original_variances[is_converged]).all()


def test_dnase_example_finds_published_snp(dnase):
    curves = Curves(dnase.counts, dnase.positions, depths=dnase.depths)
    scan = associate(
        curves, dnase.dosages, dnase.components, names=dnase.snps.variant, permutations=999
    )
    assert (scan.method.name, scan.top, scan.site_p) == ("waveqtl", "chr17.10161485", 0.001)
    effect = scan.effect()
    assert effect.upper[effect.estimate.argmin()] < 0


def test_posterior_matches_numerical_integration():
    rng = np.random.default_rng(1)
    dosages = rng.binomial(2, 0.4, 70)
    x = dosages - dosages.mean()
    y = 0.9 * dosages + rng.normal(size=70)
    slopes = np.linspace(-1, 3, 801)[:, None]
    noise_sds = np.geomspace(0.4, 3, 400)
    squares = ((y - y.mean() - slopes * x) ** 2).sum(axis=1, keepdims=True)
    prior_sds = np.outer([0.05, 0.1, 0.2, 0.4], noise_sds)
    prior = sum(np.exp(-((slopes / sds) ** 2) / 2) / sds for sds in prior_sds)
    density = (prior * noise_sds**-70 * np.exp(-squares / (2 * noise_sds**2))).sum(axis=1)
    mean = np.average(slopes[:, 0], weights=density)
    variance = np.average((slopes[:, 0] - mean) ** 2, weights=density)
    regressions = Regressions(y[:, None], INTERCEPT)
    actual = compute_posterior(regressions, x, np.zeros(1), published_prior=True)
    assert np.ravel(actual) == pytest.approx([mean, variance], rel=1e-4)


@given(st.lists(st.floats(-8, 8) | st.floats(50, 2000), min_size=1, max_size=30).map(np.array))
def test_estimated_proportion_maximises_likelihood(log_factors):
    def compute_loss(proportion):
        return -np.logaddexp(np.log1p(-proportion), np.log(proportion) + log_factors).sum()

    result = minimize_scalar(compute_loss, bounds=(0, 1), options={"xatol": 1e-10})
    assert estimate_proportion(log_factors[:, None])[1][0] == pytest.approx(-result.fun, abs=1e-4)


@given(st.integers(2, 300))
def test_haar_transform_is_orthonormal(length):
    transform, scales = build_haar_transform(length)
    assert np.abs(transform @ transform.T - np.eye(length)).max() < 1e-12
    assert len(split_by_scale(scales)) == 1 + np.ceil(np.log2(length))
