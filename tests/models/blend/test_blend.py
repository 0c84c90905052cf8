"""The blend's estimates, intervals and transfer, on each layout of phenotypes."""

from dataclasses import replace

import numpy as np
import pytest

from fnngen import Blend, Transfer
from fnngen.data.dataset import Dataset, Visits
from fnngen.errors import InputError
from fnngen.models import saving
from fnngen.models.blend import Prediction, components
from fnngen.models.blend.loci import select_pairs

TRAINING = slice(200)
TEST = slice(200, None)
TIMES = np.linspace(0, 1, 12)


def draw_genotypes(rng, sample_count=600, variant_count=30):
    return rng.binomial(2, 0.4, (sample_count, variant_count))


def standardise_values(values):
    return (values - values.mean()) / values.std()


def draw_random_curves(rng, sample_count, rows, times):
    """Return smooth individual deviations that are independent of the genotypes."""
    coefficients = rng.normal(size=(sample_count, 3)) * [1, 0.6, 0.3]
    return (coefficients[rows] * np.cos(np.pi * times[..., None] * np.arange(3))).sum(axis=-1)


def draw_polygenic_signal(rng, G):
    return standardise_values(G @ rng.normal(size=G.shape[1]))


def compute_coverage(prediction, values):
    return np.mean((prediction.low <= values) & (values <= prediction.high))


def select_columns(prediction, columns):
    return Prediction(*(table[:, columns] for table in prediction))


def fit_blends(*datasets):
    models = [Blend() for _ in datasets]
    Blend.fit_each(models, datasets)
    return models


def save_and_load(model, directory):
    saving.write_model({"estimator": model}, directory / "model.npz")
    return saving.read_model(directory / "model.npz")["estimator"]


EFFECTS = {
    "additive": lambda G, rng: G @ rng.choice([-1, 1], G.shape[1]),
    "dominance": lambda G, rng: (G == 1) @ rng.choice([-1, 1], G.shape[1]),
    "smooth": lambda G, rng: G @ np.sin(np.linspace(0, 6, G.shape[1])),
    "interaction": lambda G, rng: (
        standardise_values(G[:, :15].sum(axis=1)) * standardise_values(G[:, 15:].sum(axis=1))
    ),
    "loci": lambda G, rng: G[:, 4] - G[:, 20],
}


@pytest.mark.parametrize("kind", EFFECTS)
def test_largest_share_matches_simulated_effect(kind):
    rng = np.random.default_rng(1)
    G = draw_genotypes(rng)
    y = standardise_values(EFFECTS[kind](G, rng)) + rng.normal(0, 0.5, len(G))
    model = Blend().fit(G[TRAINING], y[TRAINING])
    assert max(model.shares_, key=model.shares_.get) == kind
    assert sum(model.shares_.values()) == pytest.approx(1)
    assert model.score(G[TEST], y[TEST]) > 0.55


@pytest.mark.parametrize("dosage_scale", [1, 1e5])
def test_detects_interacting_pair_among_many_variants(dosage_scale, tmp_path):
    rng = np.random.default_rng(13)
    counts = draw_genotypes(rng, variant_count=200)
    Y = standardise_values(counts[:, [7, 30]]) * standardise_values(counts[:, [150, 90]])
    Y += rng.normal(0, 0.5, Y.shape)
    Y[:20, 0] = np.nan  # so that each trait has its own samples, and its own pairs
    G = dosage_scale * counts
    model = Blend().fit(G[TRAINING], Y[TRAINING])
    assert model.shares_["interaction"] > 0.8
    assert model.score(G[TEST], Y[TEST]) > 0.6
    np.testing.assert_array_equal(save_and_load(model, tmp_path).predict(G), model.predict(G))


@pytest.mark.parametrize(("double_carrier_count", "expected_count"), [(0, 0), (4, 0), (10, 1)])
def test_pair_requires_every_allele_combination(double_carrier_count, expected_count):
    G = np.zeros((200, 2))
    G[:30, 0] = 1
    G[30 - double_carrier_count : 60, 1] = 1
    pairs, eligible_count = select_pairs(G - G.mean(axis=0), np.ones((200, 1)), np.ones(1))
    assert len(pairs) == eligible_count == expected_count


def test_family_noise_is_not_attributed_to_genotypes():
    rng = np.random.default_rng(2)
    families = np.arange(200) // 4
    variances = []
    for _ in range(4):
        G = draw_genotypes(rng, 50, 80)[families]
        new_genotypes = draw_genotypes(rng, 300, 80)
        y = rng.normal(size=50)[families] + rng.normal(0, 0.3, 200)
        grouped = Blend().fit(G, y, groups=families)
        ungrouped = Blend().fit(G, y)
        variances.append([model.predict(new_genotypes).var() for model in (grouped, ungrouped)])
        intervals = grouped.predict_interval(new_genotypes)
        assert compute_coverage(intervals, rng.normal(0, 1.04, 300)) > 0.7
    grouped_variance, ungrouped_variance = np.mean(variances, axis=0)
    assert grouped_variance < ungrouped_variance / 3


def test_forecast_intervals_cover_new_families():
    """With relatives in the training folds, validation errors would be far too small."""
    rng = np.random.default_rng(14)
    times = np.linspace(0, 1, 60)
    families = np.arange(100) // 5
    Y = rng.normal(size=(20, 60))[families] + rng.normal(0, 0.1, (100, 60))
    model = Blend(points=times).fit(draw_genotypes(rng, 100), Y, groups=families)
    new_curves = rng.normal(size=(300, 60))
    is_past = times < 0.5
    forecast = model.predict_interval(
        draw_genotypes(rng, 300), observed=np.where(is_past, new_curves, np.nan)
    )
    coverage = compute_coverage(select_columns(forecast, ~is_past), new_curves[:, ~is_past])
    assert 0.83 < coverage < 0.96


@pytest.mark.parametrize("groups", [np.arange(60)[::-1], np.zeros(60)], ids=["unrelated", "one"])
def test_trivial_families_do_not_change_forecasts(groups):
    rng = np.random.default_rng(15)
    G = draw_genotypes(rng, 60)
    Y = draw_random_curves(rng, 60, np.arange(60)[:, None], TIMES) + rng.normal(0, 0.2, (60, 12))
    observed = np.where(TIMES < 0.5, Y, np.nan)
    expected = Blend(points=TIMES).fit(G, Y).predict_interval(G, observed=observed)
    actual = Blend(points=TIMES).fit(G, Y, groups=groups).predict_interval(G, observed=observed)
    np.testing.assert_array_equal(actual, expected)


def test_forecast_intervals_stay_narrow_if_one_family_dominates():
    """A fold that trains on the one unrelated sample would inflate the intervals."""
    rng = np.random.default_rng(16)
    G = draw_genotypes(rng, 60)
    Y = rng.normal(size=(60, 12))
    model = Blend(points=TIMES).fit(G, Y, groups=np.arange(60) == 0)
    forecast = model.predict_interval(G, observed=np.where(TIMES < 0.5, Y, np.nan))
    assert np.mean((forecast.high - forecast.low)[:, 6:]) == pytest.approx(2 * 1.645, rel=0.25)


@pytest.mark.parametrize("alternate_dosage", [1, 2])
def test_unmapped_marker_order_is_irrelevant(alternate_dosage):
    rng = np.random.default_rng(12)
    G = alternate_dosage * rng.integers(2, size=(100, 30))
    y = G[:, :10].sum(axis=1, keepdims=True) + rng.normal(size=(100, 1))
    data = Dataset(G, y).with_variant_columns(chrom="")
    shuffled = data.take_variants(rng.permutation(30))
    model, shuffled_model = fit_blends(data, shuffled)
    expected = model.predict_dataset(data)
    np.testing.assert_allclose(shuffled_model.predict_dataset(shuffled), expected, atol=0.01)
    assert model.shares_["smooth"] == model.shares_["dominance"] == 0


def test_rotated_rows_match_sample_rows(monkeypatch):
    rng = np.random.default_rng(3)
    G = draw_genotypes(rng, 800, 6)
    age = rng.normal(60, 5, 800)
    y = G[:, 0] + (G[:, 1] == 1) + age / 5 + rng.normal(size=800)
    calls = []
    initialise = components.RotatedRows.__init__
    monkeypatch.setattr(
        components.RotatedRows, "__init__", lambda *arguments: calls.append(initialise(*arguments))
    )
    expected = Blend().fit(G, y, covariates=age).predict_interval(G, covariates=age)
    monkeypatch.setattr(components, "MIN_ROTATED_SAMPLES", 0)
    rotated = Blend().fit(G, y, covariates=age).predict_interval(G, covariates=age)
    assert len(calls) == 1
    np.testing.assert_allclose(rotated, expected, atol=0.1)


@pytest.mark.parametrize("missing_fraction", [0, 0.15, 0.6])
def test_curve_intervals_and_forecasts_have_nominal_coverage(missing_fraction):
    rng = np.random.default_rng(4)
    G = draw_genotypes(rng)
    Y = np.outer(G[:, 3], TIMES) + draw_random_curves(rng, 600, np.arange(600)[:, None], TIMES)
    Y += rng.normal(0, 0.2, Y.shape)
    incomplete = np.where(rng.random(Y.shape) < missing_fraction, np.nan, Y)
    model = Blend(points=TIMES).fit(G[TRAINING], incomplete[TRAINING])
    is_past = TIMES < 0.5
    marginal = model.predict_interval(G[TEST])
    forecast = model.predict_interval(G[TEST], observed=np.where(is_past, incomplete[TEST], np.nan))
    assert 0.83 < compute_coverage(marginal, Y[TEST]) < 0.96
    assert 0.83 < compute_coverage(select_columns(forecast, ~is_past), Y[TEST, ~is_past]) < 0.96
    marginal_error = np.square(marginal.predicted - Y[TEST])[:, ~is_past].mean()
    forecast_error = np.square(forecast.predicted - Y[TEST])[:, ~is_past].mean()
    assert forecast_error < 0.85 * marginal_error
    assert 0.42 < compute_coverage(model.predict_interval(G[TEST], 0.5), Y[TEST]) < 0.58


@pytest.mark.parametrize("is_change", [False, True])
def test_visit_forecasts_cover_and_reduce_error(is_change):
    rng = np.random.default_rng(5)
    G = draw_genotypes(rng)
    rows = np.arange(600).repeat(5)
    times = np.sort(rng.random((600, 5))).ravel()
    levels = G[rows, 3] * times + draw_random_curves(rng, 600, rows, times)
    levels += rng.normal(0, 0.2, 3000)
    y = levels - is_change * levels[5 * rows]
    visit_indices = np.tile(np.arange(5), 600)

    def select_visits(mask):
        return rows[mask], times[mask], times[5 * rows[mask]] if is_change else None

    is_usable = visit_indices >= is_change
    is_training = is_usable & (rows < 200)
    is_last = (rows >= 200) & (visit_indices == 4)
    is_past = is_usable & (rows >= 200) & (visit_indices < 4)
    model = Blend().fit(G, y[is_training], visits=select_visits(is_training))
    marginal = model.predict_interval(G, visits=select_visits(is_last))
    forecast = model.predict_interval(
        G,
        visits=select_visits(is_last),
        observed=y[is_past],
        observed_visits=select_visits(is_past),
    )
    assert 0.8 < compute_coverage(marginal, y[is_last]) < 0.97
    assert 0.8 < compute_coverage(forecast, y[is_last]) < 0.97
    assert np.var(forecast.predicted - y[is_last]) < np.var(marginal.predicted - y[is_last]) / 2


def test_surface_is_interpolated_between_points():
    rng = np.random.default_rng(6)
    G = draw_genotypes(rng, 100, 10)
    points = rng.random((80, 2))
    Y = np.outer(G[:, 2], points.sum(axis=1)) + rng.normal(0, 0.2, (100, 80))
    new_points = rng.uniform(0.2, 0.8, (100, 2))
    grid_model = Blend(points=points).fit(G, Y)
    rows, columns = np.nonzero(rng.random(Y.shape) < 0.1)
    visit_model = Blend().fit(G, Y[rows, columns], visits=(rows, points[columns]))
    expected = G[:, 2] * new_points.sum(axis=1)
    for model in (grid_model, visit_model):
        predicted = model.predict(G, visits=(np.arange(100), new_points))
        assert np.square(predicted - expected).mean() < 0.02


def test_time_varying_covariate_effect_is_recovered():
    rng = np.random.default_rng(7)
    rows = np.arange(100).repeat(4)
    treatment = rng.integers(2, size=(400, 1)).astype(float)
    data = Dataset(
        draw_genotypes(rng, 100, 5),
        2 * treatment + rng.normal(size=(100, 1))[rows] + rng.normal(0, 0.2, (400, 1)),
        covariates=treatment.reshape(100, 4).mean(axis=1, keepdims=True),
        visit_covariates=treatment,
        visits=Visits(rows, rng.random(400)),
    )
    (model,) = fit_blends(data)
    treated = model.predict_dataset(replace(data, visit_covariates=np.ones_like(treatment)))
    untreated = model.predict_dataset(replace(data, visit_covariates=np.zeros_like(treatment)))
    np.testing.assert_allclose(treated - untreated, 2, atol=0.1)


def test_binary_predictions_are_calibrated_and_have_no_intervals():
    rng = np.random.default_rng(8)
    G = draw_genotypes(rng, 1500, 10)
    risk = 1 / (1 + np.exp(2.5 - 1.5 * G[:, 0]))
    model = Blend(binary=True).fit(G[:500], rng.random(500) < risk[:500])
    assert np.abs(model.predict(G[500:]) - risk[500:]).mean() < 0.07
    with pytest.raises(InputError, match="binary trait has no intervals"):
        model.predict_interval(G)


@pytest.mark.parametrize("sample_count", [2, 3, 10])
@pytest.mark.parametrize("layout", ["scalar", "curve", "visits", "constant"])
def test_tiny_cohorts_give_finite_intervals(sample_count, layout):
    rng = np.random.default_rng(9)
    G = draw_genotypes(rng, sample_count, 4)
    noise = rng.normal(size=(sample_count, 3))
    visits = None
    if layout == "visits":
        visits = np.arange(sample_count).repeat(3), rng.random(3 * sample_count)
    layouts = {
        "scalar": noise[:, 0],
        "curve": noise,
        "visits": noise.ravel(),
        "constant": np.full_like(noise, 7),
    }
    Y = layouts[layout]
    model = Blend(points=np.arange(3) if Y.ndim > 1 else None).fit(G, Y, visits=visits)
    assert np.isfinite(model.predict_interval(G, visits=visits)).all()


@pytest.mark.parametrize("sign", [1, -1, 0])
def test_transfer_error_is_bounded_by_source_and_fresh_fit(sign, tmp_path):
    rng = np.random.default_rng(10)
    G = draw_genotypes(rng, 900)
    signal = draw_polygenic_signal(rng, G)
    unrelated_signal = draw_polygenic_signal(rng, G)
    source = Blend().fit(G[:300], signal[:300] + rng.normal(0, 0.7, 300))
    y = (sign * signal if sign else unrelated_signal) + rng.normal(0, 0.7, 900)
    transfer = Transfer(source).fit(G[300:350], y[300:350])
    fresh = Blend().fit(G[300:350], y[300:350])
    errors = [1 - model.score(G[350:], y[350:]) for model in (transfer, source, fresh)]
    assert errors[0] < (0.9 if sign < 0 else 1.1) * min(errors[1:])
    loaded = save_and_load(transfer.model_, tmp_path)
    np.testing.assert_array_equal(loaded.predict(G), transfer.predict(G))


def test_transferred_genetic_share_matches_prediction_variance():
    """A correction cancels part of its source, so their shares must not be summed."""
    rng = np.random.default_rng(4)
    G = draw_genotypes(rng, 900)
    signal = draw_polygenic_signal(rng, G) * np.repeat([1, 0.5], [300, 600])
    data = Dataset(G, (signal + rng.normal(0, 0.5, 900))[:, None])
    target = data.take(np.arange(300, 900))
    model = Blend().fit(G[:300], data.phenotypes[:300]).transferred(target)
    share = model.predict_dataset(target).var() / target.phenotypes.var()
    assert model.genetic_share_ == pytest.approx(share, rel=1e-3)
    assert share == pytest.approx(0.5, abs=0.1)


def test_transfer_from_scalar_to_curve():
    rng = np.random.default_rng(11)
    G = draw_genotypes(rng, 700)
    signal = draw_polygenic_signal(rng, G)
    source = Blend().fit(G[:300], signal[:300] + rng.normal(0, 0.5, 300))
    Y = 100 * (np.outer(signal, 1 + TIMES) + rng.normal(0, 0.7, (700, 1)))
    transfer = Transfer(source, points=TIMES).fit(G[300:330], Y[300:330])
    assert transfer.score(G[330:], Y[330:]) > 0.6


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["scalar", "curve", "visits"])
def test_null_trait_error_matches_training_mean(layout):
    samples = np.arange(800)
    ratios = []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        G = draw_genotypes(rng, 800)
        if layout == "scalar":
            data = Dataset(G, rng.normal(size=(800, 1)))
        elif layout == "curve":
            data = Dataset(G, draw_random_curves(rng, 800, samples[:, None], TIMES), points=TIMES)
        else:
            rows = samples.repeat(rng.integers(1, 7, 800))
            times = rng.random(len(rows))
            values = draw_random_curves(rng, 800, rows, times) + rng.normal(0, 0.5, len(rows))
            data = Dataset(G, values[:, None], visits=Visits(rows, times))
        training = data.take(samples < 120)
        test = data.take(samples >= 120)
        (model,) = fit_blends(training)
        model_error = np.square(model.predict_dataset(test) - test.phenotypes).mean()
        mean_error = np.square(training.phenotypes.mean(axis=0) - test.phenotypes).mean()
        ratios.append(model_error / mean_error)
    print(layout, np.mean(ratios), np.mean(np.less(ratios, 1.1)), max(ratios))
    assert np.mean(ratios) < 1.01
    assert np.quantile(ratios, 0.99) < 1.1


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["scalar", "visits"])
@pytest.mark.parametrize("source_type", ["correct", "doubled", "unrelated", "reversed"])
def test_mean_transfer_error_matches_best_of_source_and_fresh_fit(layout, source_type):
    samples = np.arange(1100)
    has_small_margin = layout == "scalar" and source_type in ("correct", "unrelated")
    errors = []
    for seed in range(200, 300 if has_small_margin else 225):
        rng = np.random.default_rng(seed)
        G = draw_genotypes(rng, 1100)
        source_signal = 0.6 * draw_polygenic_signal(rng, G)
        target_signals = {
            "correct": source_signal,
            "doubled": source_signal / 2,
            "unrelated": 0.6 * draw_polygenic_signal(rng, G),
            "reversed": -source_signal,
        }
        signal = np.where(samples < 300, source_signal, target_signals[source_type])
        data = Dataset(G, (signal + rng.normal(size=1100))[:, None])
        if layout == "visits":
            rows = samples.repeat(4)
            times = rng.random(len(rows))
            values = signal[rows] * (0.5 + times) + draw_random_curves(rng, 1100, rows, times)
            values += rng.normal(0, 0.5, len(rows))
            data = Dataset(G, values[:, None], visits=Visits(rows, times))
        target = data.take((samples >= 300) & (samples < 360))
        test = data.take(samples >= 360)
        source, fresh = fit_blends(data.take(samples < 300), target)
        errors.append(
            [
                np.square(model.predict_dataset(test) - test.phenotypes).mean()
                for model in (source, fresh, source.transferred(target))
            ]
        )
    source_error, fresh_error, transfer_error = np.mean(errors, axis=0)
    ratio = transfer_error / min(source_error, fresh_error)
    print(layout, source_type, source_error, fresh_error, transfer_error, ratio)
    assert ratio < 1.01
