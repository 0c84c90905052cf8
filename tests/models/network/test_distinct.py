import numpy as np
import pytest

from fnngen import FNN, NN
from fnngen.data.dataset import Dataset
from fnngen.models.network import distinct
from fnngen.models.network.distinct import MergedRows, find_distinct_inputs


@pytest.fixture(scope="module")
def data():
    """2,000 samples with 40 genotypes, a binary covariate, and two traits with missing values."""
    rng = np.random.default_rng(0)
    G = rng.binomial(2, 0.3, (40, 8))[rng.zipf(1.5, 2000) % 40]
    sex = rng.integers(2, size=(2000, 1))
    Y = G @ rng.normal(size=(8, 2)) + sex + rng.normal(size=(2000, 2))
    Y[rng.uniform(size=Y.shape) < 0.1] = np.nan
    return Dataset(G, Y, covariates=sex)


def compute_squared_errors(data, weights):
    inputs = np.hstack([data.genotypes, data.covariates])
    return (np.tanh(inputs @ weights) - data.phenotypes) ** 2


def test_merging_changes_squared_error_by_constant(data):
    mask = np.arange(2000) % 3 > 0
    merged_data, counts = MergedRows.from_samples(data, find_distinct_inputs(data), mask)
    assert len(merged_data) <= 96
    differences = [
        np.nansum(compute_squared_errors(data.take(mask), weights))
        - (counts * compute_squared_errors(merged_data, weights)).sum()
        for weights in np.random.default_rng(1).normal(size=(3, 9, 2))
    ]
    np.testing.assert_allclose(differences, differences[0], rtol=1e-10)


@pytest.mark.parametrize("model_class", [NN, FNN])
def test_merged_fit_matches_unmerged_fit(model_class, data, monkeypatch):
    def fit_and_predict():
        model = model_class(coding="dominance", lambdas=1, hidden=6, max_iter=100)
        model.fit(data.genotypes, data.phenotypes, covariates=data.covariates)
        return model.predict(data.genotypes, covariates=data.covariates)

    merged = fit_and_predict()
    monkeypatch.setattr(distinct, "MIN_SAMPLES_TO_MERGE", np.inf)
    assert np.mean((merged - fit_and_predict()) ** 2) < 1e-3 * merged.var()
