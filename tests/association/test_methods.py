"""The contract of every permutation method, and each one's agreement with a direct computation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom, t

from fnngen.association import METHODS, Curves, associate
from fnngen.association.least_squares import build_covariate_basis
from fnngen.association.permutation import mcmc
from fnngen.association.permutation.nugget import Nugget
from fnngen.association.permutation.resampling import make_permutation_sampler
from fnngen.association.predictors import Predictors
from fnngen.errors import FitError, InputError
from fnngen.numerics.splines import Splines
from fnngen.studies.association import permutation_level
from fnngen.studies.association.calibration import run_replicates, summarise_rates
from fnngen.studies.association.counts import EFFECTS, TIMES, simulate_counts
from fnngen.studies.association.weather import scan_groups

parametrize_methods = pytest.mark.parametrize("method", METHODS)


def simulate_study(effect, curve_count=1, seed=5, is_unbalanced=False):
    """Return the curves, the dosages and the confounding ancestry of 60 individuals."""
    rng = np.random.default_rng(seed)
    data = simulate_counts(EFFECTS[effect], curve_count, rng)
    is_first = np.arange(len(data.counts)) % curve_count == 0
    mask = is_first | (rng.random(len(data.counts)) < 0.5) | (not is_unbalanced)
    curves = Curves(data.counts[mask], TIMES, data.individuals[mask], data.depths[mask])
    return curves, data.genotypes, data.ancestry


def compute_coverage(effect, truth):
    return np.mean((effect.lower < truth) & (truth < effect.upper))


def compute_mean_width(effect):
    return np.mean(effect.upper - effect.lower)


@parametrize_methods
@pytest.mark.parametrize("curve_count", [1, 4])
def test_strong_effect_is_detected_and_covered(method, curve_count):
    curves, dosages, ancestry = simulate_study("strong", curve_count, is_unbalanced=True)
    null_dosages = np.random.default_rng(0).binomial(2, 0.3, (len(dosages), 2))
    predictors = np.column_stack([null_dosages, dosages])
    scan = associate(curves, predictors, ancestry, method=method, permutations=99)
    effect = scan.effect()
    assert (scan.top, scan.site_p) == ("2", 0.01)
    assert (scan.site_p_values >= scan.p_values).all()
    assert compute_coverage(effect, EFFECTS["strong"]) > 0.75
    assert compute_mean_width(effect) < 2 * EFFECTS["strong"].std()


@parametrize_methods
def test_allele_flip_and_covariate_units_change_only_sign(method):
    curves, dosages, ancestry = simulate_study("smooth")
    original = associate(curves, dosages, ancestry, method=method, permutations=50)
    covariates = np.column_stack([1e6 * ancestry + 1e7, ancestry, np.ones(len(ancestry))])
    flipped = associate(curves, 2 - dosages, covariates, method=method, permutations=50)
    assert flipped.statistics == pytest.approx(original.statistics, rel=1e-3)
    assert flipped.site_p == original.site_p
    tolerance = 0.3 if method == "wavelet" else 0.01  # Monte Carlo error
    assert flipped.effect().estimate == pytest.approx(-original.effect().estimate, abs=tolerance)


@parametrize_methods
@pytest.mark.parametrize("length", [2, 3, 7, 37])
def test_any_length_with_constant_columns(method, length):
    rng = np.random.default_rng(length)
    dosages = rng.binomial(2, 0.5, 40)
    counts = rng.poisson(5 + 10 * dosages[:, None], (40, length))
    counts[:, : length // 2] = 0
    scan = associate(Curves(counts), dosages, method=method, permutations=19)
    assert scan.site_p == 0.05
    assert scan.effect().estimate[-1] == pytest.approx(10, abs=3)
    assert np.isfinite(scan.effect().table()).all(axis=None)


@pytest.mark.parametrize("method", ["pointwise", "penalised", "mixed", "wavelet", "waveqtl"])
def test_results_are_invariant_to_time_and_value_units(method):
    curves, dosages, ancestry = simulate_study("smooth")
    original, rescaled = (
        associate(Curves(values, times), dosages, ancestry, method=method, permutations=0)
        for values, times in ((curves.values, TIMES + 1), (curves.values * 1e-6, TIMES * 1e7 + 1e7))
    )
    assert rescaled.statistics == pytest.approx(original.statistics, rel=1e-3)
    assert rescaled.effect().upper * 1e6 == pytest.approx(original.effect().upper, abs=0.01)


@pytest.mark.parametrize("missing_rate", [0, 0.2])
def test_pointwise_matches_least_squares(missing_rate):
    curves, dosages, ancestry = simulate_study("smooth")
    is_missing = np.random.default_rng(1).random((60, 80)) < missing_rate
    values = np.where(is_missing, np.nan, curves.values)
    scan = associate(Curves(values), dosages, ancestry, method="pointwise", permutations=0)
    slopes, errors, df = np.empty((3, 80))
    for point, response in enumerate(values.T):
        is_observed = ~np.isnan(response)
        design = np.column_stack([dosages, ancestry, np.ones(60)])[is_observed]
        solution, squares, *_ = np.linalg.lstsq(design, response[is_observed])
        slopes[point] = solution[0]
        df[point] = len(design) - 3
        errors[point] = np.sqrt(squares[0] / df[point] * np.linalg.inv(design.T @ design)[0, 0])
    assert scan.effect().estimate == pytest.approx(slopes, abs=1e-10)
    assert scan.effect().upper == pytest.approx(slopes + t.ppf(0.975, df) * errors, abs=1e-10)
    assert scan.statistics[0] == pytest.approx(((slopes / errors) ** 2).max())


def test_penalised_solves_normal_equations():
    study = simulate_study("strong")
    slopes = associate(*study, method="pointwise", permutations=0).effect().estimate
    smoothed = associate(*study, method="penalised", permutations=0).effect().estimate
    splines = Splines.from_quantiles(np.linspace(0, 1, 80), 40)
    basis_values = splines(np.linspace(0, 1, 80))
    loss_gradient = basis_values.T @ (slopes - smoothed)
    penalty_gradient = splines.compute_gram(2) @ np.linalg.lstsq(basis_values, smoothed)[0]
    penalty = loss_gradient @ penalty_gradient / (penalty_gradient @ penalty_gradient)
    assert penalty > 0
    assert loss_gradient == pytest.approx(penalty * penalty_gradient, abs=1e-6)


@pytest.mark.parametrize("curve_count", [1, 3])
def test_mcmc_with_flat_prior_matches_student_t(curve_count):
    rng = np.random.default_rng(6)
    x = rng.normal(size=20)
    x -= x.mean()
    values = 3 * rng.normal(size=(20, 1)) + rng.normal(size=(20, curve_count))
    y = values.mean(axis=1) - values.mean()
    sampler = mcmc.Sampler(
        np.tile(y[:, None], 100),
        np.full(100, values.var(axis=1).sum() * curve_count),
        np.full(20, curve_count),
        np.column_stack([np.ones(20), x]),
    )
    draws, r_hat = sampler.sample_until_converged(np.ones(100), np.full(100, 1e9), rng)
    slope = x @ y / (x @ x)
    error = np.sqrt(((y - slope * x) ** 2).sum() / 18 / (x @ x))
    quantiles = np.quantile((draws - slope) / error, [0.025, 0.5, 0.975])
    assert quantiles == pytest.approx(t.ppf([0.025, 0.5, 0.975], 18), abs=0.05)
    assert r_hat < 1.05


def test_unconverged_chains_raise(monkeypatch):
    shifted_chains = np.random.default_rng(0).normal(size=(200, 4, 1)) + np.arange(4)[:, None]
    assert mcmc.compute_r_hat(shifted_chains)[0] > 1.4
    monkeypatch.setattr(mcmc, "MAX_R_HAT", 1.0)
    monkeypatch.setattr(mcmc, "THINNING_INTERVALS", (1,))
    with pytest.raises(FitError, match="did not converge"):
        associate(*simulate_study("smooth"), method="wavelet", permutations=0).effect()


def test_nuggets_recover_excess_variance():
    rng = np.random.default_rng(7)
    nuggets = np.repeat([0, 100], 50)
    basis = build_covariate_basis(np.empty((100, 0)))
    counts = rng.poisson(rng.normal(60, np.sqrt(nuggets)[:, None], (100, 500)))
    estimates = Nugget(Curves(counts), basis).estimate_nuggets(basis)
    assert [estimates[:50].mean(), estimates[50:].mean()] == pytest.approx([0, 100], abs=8)


def test_duplicated_curves_do_not_change_p_value():
    curves, dosages, ancestry = simulate_study("smooth")
    duplicates = Curves(np.repeat(curves.values, 5, axis=0), TIMES, np.repeat(np.arange(60), 5))
    expected = associate(curves, dosages, ancestry, method="penalised", permutations=999)
    actual = associate(duplicates, dosages, ancestry, method="penalised", permutations=999)
    assert actual.site_p == expected.site_p > 0.001


def test_adjusting_for_confounder_gives_uniform_null_p_values():
    """Uniform p-values violate these bounds for fewer than 1 seed in 10,000."""
    rng = np.random.default_rng(0)
    dataset_count = 60
    options = {"method": "mixed", "permutations": 99, "settings": {"functions": 4}}
    unadjusted_p, adjusted_p = np.empty((2, dataset_count))
    for index in range(dataset_count):
        dosages = rng.binomial(2, 0.4, 60)
        confounder = dosages + rng.normal(0, 0.5, 60)
        curves = Curves(rng.normal(size=(60, 8)).cumsum(axis=1) + 30 * confounder[:, None])
        unadjusted_p[index] = associate(curves, dosages, seed=index, **options).site_p
        adjusted_p[index] = associate(curves, dosages, confounder, seed=index, **options).site_p
    assert (unadjusted_p < 0.05).all()
    for level in (0.05, 0.25, 0.5, 0.75):
        min_count, max_count = binom.interval(1 - 2.5e-5, dataset_count, level)
        assert min_count <= (adjusted_p <= level).sum() <= max_count


def test_p_values_are_invariant_to_batch_size_and_other_predictors(monkeypatch):
    # Any one predictor can trigger strata, which then apply to all predictors.
    monkeypatch.setattr("fnngen.association.scan.find_variance_strata", lambda *_: None)
    curves, dosages, ancestry = simulate_study("smooth")
    null_dosages = np.random.default_rng(0).binomial(2, 0.3, (60, 40))
    predictors = np.column_stack([dosages, null_dosages, ancestry, np.zeros(60)])
    expected = associate(curves, predictors, ancestry, method="waveqtl", permutations=60).table
    single = associate(curves, dosages, ancestry, method="waveqtl", permutations=60)
    monkeypatch.setattr("fnngen.association.permutation.resampling.BATCH_ELEMENTS", 1)
    batched = associate(curves, predictors, ancestry, method="waveqtl", permutations=60).table
    assert batched[["p", "p_site"]].equals(expected[["p", "p_site"]])
    assert single.p_values[0] == expected.p[0]
    assert expected.p.isna().tolist() == [False] * 41 + [True] * 2


@pytest.mark.parametrize("is_labelled", [True, False])
def test_level_holds_for_heteroscedastic_group_with_private_variants(is_labelled):
    rng = np.random.default_rng(3)
    is_member = np.arange(100) < 20
    covariate = is_member * is_labelled
    rejection_count = 0
    coverages = []
    for seed in range(100):
        curves = Curves(rng.normal(size=(100, 5)) * (1 + is_member[:, None]))
        dosages = rng.binomial(2, 0.4, (100, 5)) * is_member[:, None]
        scan = associate(curves, dosages, covariate, method="pointwise", permutations=99, seed=seed)
        rejection_count += scan.site_p <= 0.05
        coverages.append(compute_coverage(scan.effect("0"), 0))
    assert rejection_count <= 14  # unrestricted permutations reject more than half
    assert np.mean(coverages) > 0.88  # and their bands cover 0.8 or less


def test_band_width_accounts_for_families():
    curves, dosages, _ = simulate_study("smooth")
    families = np.arange(60).repeat(4)
    clones = Curves(curves.values[families])
    options = {"method": "pointwise", "permutations": 0}
    expected = associate(curves, dosages, **options).effect()
    actual = associate(clones, dosages[families], families=families, **options).effect()
    assert compute_mean_width(actual) == pytest.approx(compute_mean_width(expected), 0.2)


def test_families_are_permuted_whole():
    families = np.array([3, 0, 1, 0, 2, 1, 4, 4, 4])
    permutations = make_permutation_sampler(9, families, np.random.default_rng(0))(2000)
    assert (np.sort(permutations) == np.arange(9)).all()
    permuted = families[permutations]
    assert ((permuted[:, :, None] == permuted[:, None]) == (families[:, None] == families)).all()
    assert len(np.unique(permutations, axis=0)) == 2 * 8 * 6


def test_group_effects_are_deviations_from_mean_of_groups():
    labels = np.repeat(["a", "b", "c"], [4, 10, 6])
    values = np.random.default_rng(8).normal(size=(20, 5))
    means = np.array([values[labels == name].mean(axis=0) for name in "abc"])
    scans = scan_groups(Curves(values), labels, method="pointwise", permutations=0)
    estimates = np.array([scan.effect().estimate for scan in scans.values()])
    assert estimates == pytest.approx(means - means.mean(axis=0))


VALUES = np.random.default_rng(9).normal(size=(12, 4))
CURVES = Curves(VALUES)
DOSAGES = np.arange(12) % 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Curves(VALUES[:, :1]), "two or more"),
        (lambda: Curves(np.tile(VALUES[0], (12, 1))), "do not differ"),
        (lambda: Curves(VALUES, depths=DOSAGES), "depth above zero"),
        (lambda: Curves(VALUES, individuals=DOSAGES * 2), "skip no row"),
        (lambda: Curves(VALUES, [1, 2]), "`points` has the shape"),
        (lambda: associate(CURVES, DOSAGES[1:]), "for 12 individuals"),
        (lambda: associate(CURVES, DOSAGES, DOSAGES), "determined by the covariates"),
        (lambda: associate(CURVES, DOSAGES, np.eye(12)), "too few"),
        (lambda: associate(CURVES, DOSAGES, method="wavqtl"), "Did you mean 'waveqtl'"),
        (lambda: associate(CURVES, DOSAGES, method="nugget"), "needs counts"),
        (
            lambda: associate(Curves(np.tile(VALUES, 20_000)), DOSAGES, method="wavelet"),
            "at most 65,536",
        ),
        (lambda: associate(CURVES, DOSAGES, settings={"knots": 4}), "It has: functions"),
        (lambda: associate(CURVES, DOSAGES, settings={"functions": 1}), "from 2 to"),
        (lambda: associate(Curves(VALUES, VALUES), DOSAGES, method="waveqtl"), "'score' takes any"),
    ],
)
def test_invalid_input_raises(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.slow
def test_level_and_coverage_on_simulated_counts():
    table = summarise_rates(run_replicates(range(1, 101), list(METHODS), 99, seed=2))
    null_rows = table[table.effect == "null"]
    assert (null_rows.sets == 1000).all()
    assert (1000 * null_rows.rejected).between(*binom.interval(0.999, 1000, 0.05)).all()
    assert (table[table.effect.isin(["smooth", "strong"])].coverage >= 0.9).all()


@pytest.mark.slow
def test_level_on_score_test_designs():
    rejections = permutation_level.run_replicates(range(1, 41), METHODS, seed=2)
    table = permutation_level.summarise_rates(rejections)
    assert (table.variants < 0.065 + table.variants_se).all()
    assert (table.site <= binom.ppf(0.999, table.traits, 0.055) / table.traits).all()


@pytest.mark.slow
def test_mixed_level_and_coverage_at_irregular_times():
    options = {"method": "mixed", "settings": {"functions": 10}}
    rejection_count = 0
    coverages = []
    for seed in range(1000):
        curves, dosages, ancestry = simulate_study("null", seed=seed)
        rng = np.random.default_rng(seed)
        individuals, points = np.nonzero(rng.random((60, 80)) < 0.08 + 0.9 * np.eye(60, 80))
        times = TIMES[points]
        values = curves.values[individuals, points]
        visits = Curves.from_visits(individuals, times, values)
        scan = associate(visits, dosages, ancestry, permutations=99, seed=seed, **options)
        rejection_count += scan.site_p <= 0.05
        if seed < 200:
            genetic_values = 2 * dosages[individuals] * np.sin(6 * times)
            visits = Curves.from_visits(individuals, times, values + genetic_values)
            effect = associate(visits, dosages, ancestry, permutations=0, **options).effect()
            coverages.append(compute_coverage(effect, 2 * np.sin(6 * effect.points)))
    min_count, max_count = binom.interval(0.999, 1000, 0.05)
    assert min_count <= rejection_count <= max_count
    assert np.mean(coverages) >= 0.9


@pytest.mark.parametrize("weight_count", [2, 9])  # fewer and more than the predictors
def test_weighted_sums_match_explicit_permutation(weight_count):
    rng = np.random.default_rng(0)
    values, weights, factor = (rng.normal(size=(30, count)) for count in (5, weight_count, 1))
    permutations = make_permutation_sampler(30, None, rng)(4)
    predictors = replace(Predictors.from_array(values), permutations=permutations)
    permuted = np.hstack([values[permutation] for permutation in permutations])
    sums = predictors.compute_weighted_sums(weights, factor)
    np.testing.assert_allclose(sums, weights.T @ (factor * permuted))
    np.testing.assert_allclose(
        predictors.compute_weighted_squares(weights), weights.T @ permuted**2
    )
    np.testing.assert_allclose(predictors.get_total_squares(), (permuted**2).sum(axis=0))
