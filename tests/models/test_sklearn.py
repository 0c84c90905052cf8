"""Conformance to scikit-learn's estimator interface."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from fnngen import FLM, FNN, NN, Transfer
from fnngen.data.dataset import Dataset
from fnngen.data.splits import assign_published_folds
from fnngen.errors import InputError
from fnngen.models import MODELS, make_model

SMALL_CNN = {"channels": 32, "hidden": 32, "learning_rate": 0.02, "dropout": 0.0, "max_epochs": 20}
TEST_SETTINGS = {
    "flm": {"n_basis": 12},
    "nn": {"hidden": 4, "lambdas": 0.1, "coding": "additive"},
    "fnn": {"hidden": 5, "n_basis": 12, "lambdas": 1e-3, "coding": "additive"},
    "brnn": {"max_epochs": 10},
    "brnn-g": {"max_epochs": 6, "neurons": 1},
    "ldcnn": SMALL_CNN,
    "cnn": SMALL_CNN,
}
N_ITER_FAILURE = {
    "check_non_transformer_estimators_n_iter": "max_iter applies to each λ, not to the whole fit"
}
ACCURACY_FAILURE = {"check_regressors_train": "the model ignores G, and the check needs R² > 0.5"}
EXPECTED_FAILURES = {
    "nn": N_ITER_FAILURE,
    "fnn": N_ITER_FAILURE,
    "mean": ACCURACY_FAILURE,
    "covariates": ACCURACY_FAILURE,
}
FAST_MODELS = ("mean", "gblup", "flm")


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name in FAST_MODELS else pytest.mark.slow) for name in MODELS],
)
def test_model_passes_check_estimator(name):
    model = make_model(name, **TEST_SETTINGS.get(name, {}))
    check_estimator(model, expected_failed_checks=EXPECTED_FAILURES.get(name, {}), on_skip=None)


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(0)
    G = rng.binomial(2, 0.3, (90, 8))
    age = rng.normal(0, 1, 90)
    Y = np.outer(G.sum(axis=1) + 3 * age, np.linspace(1, 2, 5)) + rng.normal(0, 0.3, (90, 5))
    return G, np.where(rng.random(Y.shape) < 0.2, np.nan, Y), age


def test_grid_search_supports_missing_values_covariates_and_groups(cohort):
    G, Y, age = cohort
    pipeline = make_pipeline(FNN(points=np.arange(5), hidden=6, coding="additive"))
    search = GridSearchCV(pipeline, {"fnn__lambdas": [0.01, 1e9]}, cv=GroupKFold(2))
    with config_context(enable_metadata_routing=True):
        search.fit(G, Y, covariates=age, groups=np.arange(90) // 3)
    assert search.best_params_ == {"fnn__lambdas": 0.01}
    assert search.best_score_ > 0.7


def test_score_is_r2_on_observed_values(cohort):
    G, Y, _ = cohort
    model = FLM().fit(G, Y)
    scores = [
        r2_score(y[~np.isnan(y)], predicted[~np.isnan(y)])
        for y, predicted in zip(Y.T, model.predict(G).T, strict=True)
    ]
    assert model.score(G, Y) == pytest.approx(np.mean(scores))


@pytest.mark.parametrize("labels", [list("abcdefgh"), 1000 * np.arange(8)])
def test_reordered_columns_raise_input_error(cohort, labels):
    G, Y, age = cohort
    G = pd.DataFrame(G, columns=labels)
    covariates = pd.DataFrame({"age": age, "square": age**2})
    model = NN(hidden=4, lambdas=1, coding="additive").fit(G, Y, covariates=covariates)
    assert model.predict(G, covariates=covariates).shape == Y.shape
    with pytest.raises(InputError, match="columns of G"):
        model.predict(G.iloc[:, ::-1], covariates=covariates)
    with pytest.raises(InputError, match="columns of covariates"):
        model.predict(G, covariates=covariates.iloc[:, ::-1])
    with pytest.raises(InputError, match="columns of G"):
        Transfer(model).fit(G.iloc[:, ::-1], Y, covariates=covariates)


def test_published_folds_keep_families_together():
    family = np.arange(60) % 20
    fold = assign_published_folds(Dataset(np.zeros((60, 1)), groups=family), 5)
    assert (fold == fold[family]).all()
    assert np.bincount(fold).tolist() == [12] * 5
