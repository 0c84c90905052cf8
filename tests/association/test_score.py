"""The score test's steps against independent computations, and its level."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fnngen.association import Curves, associate
from fnngen.association.gene_stream import GeneStream
from fnngen.association.least_squares import build_covariate_basis
from fnngen.association.score import p_values
from fnngen.association.score.curve_model import Observations, _Design, _MixedModel, fit_curves
from fnngen.association.score.genes import compute_gene_p_values
from fnngen.association.score.null_model import NullModel
from fnngen.data.regions import Region
from fnngen.genetics.chromosomes import Chromosomes
from fnngen.studies.association import cohorts, level, power, score_figures, tail


def estimate_rejection_rate(cohort, rng, trait_count=25):
    rates = []
    for _ in range(trait_count):
        null = cohort.fit_null_model(cohort.draw_trait(rng))
        tests = null.test(np.vstack([cohort.draw_gene(rng) for _ in range(10)]))
        rates.append(np.mean(tests.joint_log_p[tests.tested] < np.log(0.05)))
    return np.mean(rates)


def test_curve_model_scores_match_dense_gls():
    rng = np.random.default_rng(0)
    individuals = np.repeat(np.arange(30), rng.integers(1, 6, 30))
    count = len(individuals)
    functions = np.vander(rng.random(count), 3)
    fixed_columns = rng.normal(size=(count, 2))
    covariates = rng.normal(size=(30, 2))
    values = rng.normal(size=count)
    covariance = np.cov(rng.normal(size=(3, 9)))
    design = _Design(individuals, functions, fixed_columns, covariates)
    scores = _MixedModel(design, values, np.ones(count)).solve(covariance, 0.7).scores

    curves = (functions * column[individuals, None] for column in covariates.T)
    fixed = np.hstack([fixed_columns, *curves])
    random_part = (individuals[:, None] == individuals) * (functions @ covariance @ functions.T)
    precision = np.linalg.inv(random_part + 0.7 * np.eye(count))
    coefficients = np.linalg.solve(fixed.T @ precision @ fixed, fixed.T @ precision @ values)
    weighted_residuals = precision @ (values - fixed @ coefficients)
    expected = np.eye(30)[individuals].T @ (functions * weighted_residuals[:, None])
    assert scores == pytest.approx(expected)


def test_scalar_trait_matches_least_squares():
    rng = np.random.default_rng(1)
    dosages = cohorts.draw_dosages(np.full((1, 1), 0.3), 500, rng)
    age = rng.normal(size=(500, 1))
    values = 0.3 * dosages[0] + age[:, 0] + rng.normal(size=500)
    null = NullModel(fit_curves(Observations(np.arange(500), values), build_covariate_basis(age)))
    columns = null.tabulate_parts(null.test(dosages), np.ones(1))
    design = np.column_stack([dosages[0], age, np.ones(500)])
    (slope, *_), (residual_squares,), *_ = np.linalg.lstsq(design, values)
    standard_error = np.sqrt(residual_squares / 497 * np.linalg.inv(design.T @ design)[0, 0])
    assert columns["effect_level"] == pytest.approx(slope, rel=1e-4)
    assert columns["se_level"] == pytest.approx(standard_error, rel=0.08)
    assert np.isnan(columns["p_slope"]).all()


def test_bartlett_correction_matches_exact_wilks_tail():
    rng = np.random.default_rng(7)
    cohort = cohorts.simulate_unrelated(60, rng)
    null = cohort.fit_null_model(cohort.draw_trait(rng))
    statistics = np.tile([5.0, 15, 25], (3, 1))
    explained = statistics / null.residual_df
    df = null.part_df[:, None]
    expected = stats.beta.logsf(explained, df / 2, (null.residual_df - df) / 2)
    assert null.compute_log_p(null._apply_bartlett(statistics)) == pytest.approx(expected, rel=5e-3)


def test_effect_with_kinship_recovers_true_slope():
    rng = np.random.default_rng(2)
    cohort = cohorts.simulate_cryptic_families(400, rng)
    dosages = cohort.draw_gene(rng)
    null = cohort.fit_null_model(cohorts.add_effect(cohort.draw_trait(rng), "slope", dosages[0]))
    columns = null.tabulate_parts(null.test(dosages[:1]), np.ones(1))
    assert abs(columns["effect_slope"] - 2) < 4 * columns["se_slope"] < 1.6
    assert abs(columns["effect_level"]) < 4 * columns["se_level"]


@pytest.mark.parametrize("carrier_cases", [5, 7, 9])
def test_saddlepoint_approximates_hypergeometric_tail(carrier_cases):
    indices = np.arange(2000)
    trait = Observations(indices, (indices < 100).astype(float), binary=True)
    null = NullModel(fit_curves(trait, build_covariate_basis(np.empty((2000, 0)))))
    is_carrier = (indices >= 100 - carrier_cases) & (indices < 120 - carrier_cases)
    tests = null.test(is_carrier[None].astype(np.float32))
    exact = stats.hypergeom(2000, 100, 20)
    mid_p = 2 * exact.sf(carrier_cases) + exact.pmf(carrier_cases)
    assert 0.5 < np.exp(tests.joint_log_p[0]) / mid_p < 2.5
    assert stats.chi2.sf(tests.normal_statistics[0, 0], 1) < mid_p / 20


def test_log_p_values_match_scipy_without_underflow():
    statistics = np.array([0, 0.3, 9, 700])
    for df in (1, 2, 5):
        log_p = p_values.compute_chi_square_log_p(statistics, df)
        assert log_p == pytest.approx(stats.chi2.logsf(statistics, df), abs=1e-9)
    assert p_values.compute_chi_square_log_p(np.array([1e5]), 2) == -5e4
    for statistic in (1, 6, 60):
        log_p = p_values.compute_mixture_log_p(2 * statistic, np.full(3, 2.0), 2)
        assert log_p == pytest.approx(stats.chi2.logsf(statistic, 6), abs=0.02)
    combined = p_values.combine_cauchy(np.array([[-3.0, -5000], [-3, -1]]), np.array([1, 1]))
    assert combined == pytest.approx([-3, -5000 + np.log(2)])


def test_results_are_invariant_to_units_allele_flips_and_imputation():
    rng = np.random.default_rng(3)
    dosages = rng.binomial(2, 0.3, (120, 4)).astype(float)
    times = rng.random((120, 4))
    values = dosages[:, :1] * times + rng.normal(size=(120, 4))
    missing = rng.random(dosages.shape) < 0.05
    imputed = np.where(missing, np.mean(dosages, axis=0, where=~missing), dosages)
    expected = associate(Curves(values, times), imputed).table
    flipped = np.where(missing, np.nan, 2 - dosages)
    actual = associate(Curves(1e9 * values + 1e11, 1e3 * times - 1e7), flipped).table
    assert actual.p.to_numpy() == pytest.approx(expected.p, rel=1e-2)
    assert actual.effect_slope.to_numpy() == pytest.approx(-1e6 * expected.effect_slope, rel=1e-3)


def test_null_model_does_not_modify_dosages():
    rng = np.random.default_rng(8)
    cohort = cohorts.simulate_unrelated(100, rng)
    null = cohort.fit_null_model(cohort.draw_trait(rng))
    complete = cohort.draw_gene(rng)
    incomplete = np.where(rng.random(complete.shape) < 0.1, np.nan, complete)
    for dosages in (complete, incomplete):
        original = dosages.copy()
        null.test(dosages)
        np.testing.assert_array_equal(dosages, original)


@pytest.mark.parametrize("design", cohorts.DESIGNS)
def test_rejection_rate_is_nominal(design):
    rng = np.random.default_rng(4)
    cohort = cohorts.DESIGNS[design](rng)
    assert 0.025 < estimate_rejection_rate(cohort, rng) < 0.07
    if cohort.kinship is not None:
        assert estimate_rejection_rate(replace(cohort, kinship=None), rng, 8) > 0.08


def test_sandwich_controls_unmodelled_heteroscedasticity():
    rng = np.random.default_rng(5)
    cohort = cohorts.simulate_unequal_variance(1000, rng)
    without_indicator = replace(cohort, covariates=cohort.covariates[:, :2])
    assert estimate_rejection_rate(without_indicator, rng, 15) < 0.075


def test_gene_sandwich_controls_private_variants(monkeypatch):
    rng = np.random.default_rng(5)
    cohort = cohorts.simulate_private_variants(400, rng)
    draws = [
        (cohort.fit_null_model(cohort.draw_trait(rng)), cohort.draw_gene(rng)) for _ in range(15)
    ]

    def compute_median_p():
        results = [compute_gene_p_values(null, dosages, np.arange(20)) for null, dosages in draws]
        return np.median([result["p_variance"] for result in results])

    assert compute_median_p() > 0.15
    monkeypatch.setattr(NullModel, "is_heteroscedastic", lambda *_: False)
    assert compute_median_p() < 0.02


@pytest.mark.parametrize(
    ("signs", "expected_best"), [([1] * 12, "burden"), ([1, -1] * 6, "variance")]
)
def test_gene_p_value_is_below_best_variant(signs, expected_best):
    rng = np.random.default_rng(6)
    cohort = cohorts.simulate_unrelated(1500, rng)
    dosages = cohorts.draw_dosages(np.full((12, 1), 0.01), 1500, rng)
    trait = cohorts.add_effect(cohort.draw_trait(rng), "level", 0.7 * (signs @ dosages))
    null = cohort.fit_null_model(trait)
    result = compute_gene_p_values(null, dosages, np.arange(12))
    assert min(result, key=result.get) == f"p_{expected_best}"
    assert result["p"] < np.exp(null.test(dosages).joint_log_p.min()) / 100


@pytest.mark.parametrize(
    ("file_chroms", "expected_genes"), [(["22", "23"], ["ON_X"]), (["23", "29"], [])]
)
def test_gene_stream_matches_x_to_23_only_with_human_codes(file_chroms, expected_genes):
    rng = np.random.default_rng(9)
    cohort = cohorts.simulate_unrelated(100, rng)
    null = cohort.fit_null_model(cohort.draw_trait(rng))
    dosages = cohort.draw_gene(rng)
    stream = GeneStream([Region("chrX", 1, 100, "ON_X")], Chromosomes(file_chroms))
    stream.add_batch(np.full(20, "23", object), np.arange(1, 21), dosages, null.test(dosages), null)
    assert [row["gene"] for row in stream.flush_genes().values()] == expected_genes


def test_checks_figure_draws_each_table():
    level_table = pd.DataFrame(
        {"design": ["a", "b"], "traits": 40, "variants": [0.04, 0.06], "gene": [0.03, 0.05]}
    ).assign(variants_se=0.01, gene_se=0.02)
    tail_table = pd.DataFrame(
        {"design": ["a"], "level": 1e-5, "tests": 10**6, "ratio": 0.9, "ratio_without": 30.0}
    )
    power_table = pd.DataFrame({"effect": ["bump"], "test": "score", "traits": 10, "power": 0.7})
    figure = score_figures.plot_checks(level_table, tail_table, power_table)
    level_axes, tail_axes, power_axes = figure.axes
    rates = [container.lines[0].get_xdata().astype(float) for container in level_axes.containers]
    np.testing.assert_allclose(rates, [[4, 6], [3, 5]])
    assert [label.get_text() for label in level_axes.get_yticklabels()] == ["a", "b"]
    ratios = {line.get_label(): line.get_xdata()[0] for line in tail_axes.lines}
    assert ratios == {"no saddlepoint": 30, "score": 0.9}
    assert power_axes.lines[0].get_xydata().tolist() == [[0.7, 0]]


@pytest.mark.slow
def test_level_tail_power_and_coverage_on_other_seeds():
    rates = level.summarise_rejections(level.run_replicates(range(1, 26), seed=2))
    assert rates.variants.between(0.03, 0.065).all()
    assert rates["gene"].between(0.015, 0.085).all()
    tail_counts = tail.run_replicates(range(1, 11), seed=2).query("level == 1e-5")
    assert tail_counts.ratio.between(0.25, 2).all()
    outcomes = power.run_replicates(range(1, 41), seed=2)
    summary = power.summarise_outcomes(outcomes).set_index(["effect", "test"])
    assert summary.power["level", "score"] > summary.power["level", "least squares, means"] - 0.08
    assert summary.coverage.dropna().between(0.89, 0.995).all()
    for slope in ("slope", "slope, among like slopes"):
        assert summary.power[slope, "score"] > summary.power[slope, "least squares, slopes"] + 0.08


@pytest.mark.slow
@pytest.mark.parametrize("design", [name for name in cohorts.DESIGNS if "unnamed" in name])
def test_level_is_nominal_under_unmodelled_heteroscedasticity(design, monkeypatch):
    monkeypatch.setattr(level, "DESIGNS", {design: cohorts.DESIGNS[design]})
    rates = level.summarise_rejections(level.run_replicates(range(1, 76), seed=3)).iloc[0]
    assert 0.035 < rates.variants < 0.065
    assert rates.filter(regex="gene(?!_se)").between(0.025, 0.07).all()
