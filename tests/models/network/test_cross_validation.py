"""The default tuning of NN and FNN."""

import numpy as np
import pytest

from fnngen.data.dataset import Dataset, Replicate, Visits
from fnngen.evaluate.runner import evaluate
from fnngen.models import make_model
from fnngen.models.network.cross_validation import (
    build_fold_problem,
    draw_fold_masks,
    estimate_shrinkage,
)

TIMES = np.linspace(0, 1, 40)


def simulate_null_replicate(shape, seed):
    """160 training and 400 test samples, whose traits are independent of their genotypes."""
    rng = np.random.default_rng(seed)
    G = rng.binomial(2, 0.3, (560, 40))
    coefficients = rng.normal(size=(560, 3)) * [1, 0.6, 0.3]
    curves = coefficients @ np.cos(np.pi * np.outer(range(3), TIMES))
    rows = np.arange(560).repeat(3)
    columns = rng.integers(40, size=1680)
    datasets = {
        "number": Dataset(G, curves[:, :1]),
        "curve": Dataset(G, curves, points=TIMES),
        "visits": Dataset(G, curves[rows, columns, None], visits=Visits(rows, TIMES[columns])),
    }
    return Replicate(seed, datasets[shape], np.arange(560) < 160)


def compute_null_mse_ratios(name, shape, replicate_count):
    """Return each replicate's test MSE, divided by that of the `mean` model."""
    models = {"mean": make_model("mean"), name: make_model(name)}
    replicates = (simulate_null_replicate(shape, seed) for seed in range(replicate_count))
    metrics = evaluate(shape, replicates, models, 1).query("split == 'test'")
    mse = metrics.pivot(index="replicate", columns="model", values="mse")
    return mse[name] / mse["mean"]


@pytest.mark.parametrize("name", ["nn", "fnn"])
def test_smooth_null_curves_are_not_overfitted(name):
    assert compute_null_mse_ratios(name, "curve", 3).mean() < 1.03


@pytest.mark.slow
@pytest.mark.parametrize("name", ["nn", "fnn"])
@pytest.mark.parametrize("shape", ["number", "curve", "visits"])
def test_null_mse_is_near_mean_model_in_99_percent_of_fits(name, shape):
    assert (compute_null_mse_ratios(name, shape, 200) < 1.1).mean() >= 0.99


@pytest.mark.parametrize("name", ["nn", "fnn"])
def test_large_penalty_preserves_mean_curve_and_covariate_effects(name):
    rng = np.random.default_rng(0)
    G = rng.binomial(2, 0.3, (100, 8))
    is_male = np.arange(100) % 2
    expected = np.outer(1 + is_male, 5 * np.sin(9 * TIMES))
    model = make_model(name, lambdas=1e6, coding="additive")
    model.set_params(**{"points": TIMES} if name == "fnn" else {})
    model.fit(G, expected + rng.normal(size=expected.shape), covariates=is_male)
    assert np.mean((model.predict(G, covariates=is_male) - expected) ** 2) < 0.05


@pytest.mark.parametrize("name", ["nn", "fnn"])
def test_null_genotypes_do_not_increase_binary_log_loss(name):
    rng = np.random.default_rng(0)
    G = rng.binomial(2, 0.3, (900, 100))
    age = rng.normal(size=(900, 1))
    is_case = 2 * age + rng.logistic(size=age.shape) > 1
    data = Dataset(G, is_case.astype(float), covariates=age, binary=True)
    models = {"covariates": make_model("covariates"), name: make_model(name)}
    metrics = evaluate("diagnosis", [Replicate(1, data, np.arange(900) < 300)], models, 1)
    covariate_loss, network_loss = metrics.query("split == 'test'").log_loss
    assert network_loss < 1.04 * covariate_loss


def test_shrinkage_is_clipped_slope_and_mostly_zero_under_null():
    fitted, noise = np.random.default_rng(0).normal(size=(2, 200, 2000))
    for slope, expected in ((0.5, 0.5), (3, 1), (-1, 0)):
        factors = estimate_shrinkage((slope * fitted + noise) * fitted, fitted**2)
        assert factors.mean() == pytest.approx(expected, abs=0.01)
    assert (estimate_shrinkage(noise * fitted, fitted**2) == 0).mean() > 0.8


def test_folds_validate_each_visit_once_and_keep_families_together():
    rng = np.random.default_rng(0)
    rows = rng.integers(60, size=200)
    families = rng.integers(17, size=60)
    data = Dataset(np.zeros((60, 1)), visits=Visits(rows, rng.random(200)), groups=families)
    problem = build_fold_problem(None, draw_fold_masks(data, rng), data)
    training_rows, validation_rows, groups = (table[0].numpy() for table in problem[1:])
    assert sorted(validation_rows[groups > 0]) == list(range(200))
    for fold, is_real in enumerate(groups > 0):
        validation_families = families[rows[validation_rows[fold, is_real]]]
        assert not set(families[rows[training_rows[fold]]]) & set(validation_families)
        pairs = set(zip(validation_families, groups[fold, is_real], strict=True))
        assert len(pairs) == len(set(validation_families))
