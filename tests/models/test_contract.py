"""The behaviour that is required of every registered model."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

from fnngen.data.dataset import Dataset, Replicate, Visits
from fnngen.errors import InputError
from fnngen.evaluate.runner import evaluate
from fnngen.models import MODELS, make_model

# Settings that keep a slow model's test short.
SMALL_CNN = {"channels": 32, "hidden": 64, "learning_rate": 0.02, "dropout": 0.1, "max_epochs": 20}
TEST_SETTINGS = {
    "brnn": {"max_epochs": 15},
    "brnn-g": {"max_epochs": 6, "neurons": 1},
    **{name: {"lambdas": (0.01, 0.1)} for name in ("lasso", "elastic", "rmr", "tsalpm")},
    "ldcnn": SMALL_CNN,
    "cnn": SMALL_CNN | {"local_kernel": 14},
}
BASELINE_MODELS = ("mean", "covariates")
TRAIN = slice(200)
TEST = slice(200, None)
POINTS = np.linspace(10, 20, 6)


def make_test_model(name):
    return make_model(name, **TEST_SETTINGS.get(name, {}))


@pytest.fixture(params=[*MODELS, "nn2", "fnn2"])
def name(request):
    return request.param


@pytest.fixture
def model(name):
    model = make_test_model(name)
    return model.set_params(points=POINTS) if "points" in model.get_params() else model


@pytest.fixture(scope="module")
def data():
    """Genotypes, a score with effects that are smooth in position, and curves that scale by it."""
    rng = np.random.default_rng(0)
    G = rng.binomial(2, 0.3, (300, 12))
    score = (G - 0.6) @ np.sin(np.linspace(0, 3, 12))
    return G, score, np.outer(score, POINTS / 15) + rng.normal(5, 0.3, (300, 6))


def assert_accurate(name, predicted, expected):
    assert predicted.shape == expected.shape
    ratio = np.mean((predicted - expected) ** 2) / expected.var(axis=0).mean()
    assert ratio < (1.1 if name in BASELINE_MODELS else 0.3)


def test_predicts_curves(name, model, data):
    G, _, Y = data
    assert_accurate(name, model.fit(G[TRAIN], Y[TRAIN]).predict(G[TEST]), Y[TEST])


def test_predicts_scalar_with_covariate(name, data):
    G, score, _ = data
    age = np.random.default_rng(1).normal(60, 10, 300)
    y = score + age / 5
    model = make_test_model(name).fit(G[TRAIN], y[TRAIN], covariates=age[TRAIN])
    assert_accurate(name, model.predict(G[TEST], covariates=age[TEST]), y[TEST])


def test_predicts_at_visits(name, model, data):
    G, score, _ = data
    rng = np.random.default_rng(2)
    rows = rng.integers(200, size=400)
    times = rng.uniform(50, 80, 400)
    model.fit(G[TRAIN], score[rows] + times / 10, visits=(rows, times))
    test_times = rng.uniform(52, 78, 100)
    predicted = model.predict(G[TEST], visits=(np.arange(100), test_times))
    assert_accurate(name, predicted, score[TEST] + test_times / 10)


def test_supports_time_varying_covariate(name, data):
    G, score, _ = data
    rng = np.random.default_rng(5)
    rows = np.arange(300).repeat(2)
    times = rng.uniform(50, 80, 600)
    dose = rng.normal(size=600)
    cohort = Dataset(
        G,
        (score[rows] + 6 * dose)[:, None],
        visits=Visits(rows, times),
        covariates=dose.reshape(300, 2).mean(axis=1, keepdims=True),
        visit_covariates=dose[:, None],
    )
    split = Replicate(1, cohort, np.arange(300) < 200)
    metrics = evaluate("doses", [split], {name: make_test_model(name)}, 1)
    assert metrics.explained.min() > (-0.1 if name == "mean" else 0.7)


def test_ignores_missing_phenotypes(name, model, data):
    G, _, Y = data
    incomplete = np.where(np.random.default_rng(3).uniform(size=Y.shape) < 0.2, np.nan, Y)
    assert_accurate(name, model.fit(G[TRAIN], incomplete[TRAIN]).predict(G[TEST]), Y[TEST])


def test_predicts_probabilities_or_rejects_binary_setting(name, data):
    G, score, _ = data
    model = make_test_model(name)
    if "binary" not in model.get_params():
        with pytest.raises(InputError, match="binary"):
            make_model(name, binary=True)
        return
    is_case = score + np.random.default_rng(4).logistic(0, 0.5, 300) > 0
    probability = model.set_params(binary=True).fit(G[TRAIN], is_case[TRAIN]).predict(G[TEST])
    assert 0 <= probability.min() <= probability.max() <= 1
    assert roc_auc_score(is_case[TEST], probability) > (0.49 if name in BASELINE_MODELS else 0.85)


def test_fit_is_reproducible_and_preserves_settings(model, data):
    G, _, Y = data
    settings = model.get_params()
    expected = model.fit(G, Y).predict(G)
    assert all(value is settings[key] for key, value in model.get_params().items())
    np.testing.assert_array_equal(clone(model).fit(G, Y).predict(G), expected)


def test_predictions_are_independent_of_units(model, data):
    G, _, Y = data
    rescaled = clone(model)
    units = {"points": 365.25 * POINTS, "positions": 7_000_000 + 1000 * np.arange(12)}
    rescaled.set_params(**{key: units[key] for key in units.keys() & model.get_params()})
    expected = model.fit(G, Y).predict(G)
    np.testing.assert_allclose(rescaled.fit(G, 1000 * Y).predict(G) / 1000, expected, atol=1e-3)


def test_accepts_constant_variants(name, model, data):
    G, _, Y = data
    G = np.column_stack([np.zeros(300), G, np.ones(300)])
    assert_accurate(name, model.fit(G[TRAIN], Y[TRAIN]).predict(G[TEST]), Y[TEST])


def test_error_describes_invalid_input(model, data):
    G, _, Y = data
    with pytest.raises(NotFittedError):
        model.predict(G)
    with pytest.raises(InputError, match="each sample: 300, not 299"):
        model.fit(G, Y[1:])
    with pytest.raises(InputError, match="G contains NaN"):
        model.fit(np.where(G == 2, np.nan, G), Y)
    with pytest.raises(InputError, match="X has 11 features"):
        model.fit(G, Y).predict(G[:, 1:])
