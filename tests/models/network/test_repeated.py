import numpy as np
import pytest
import torch

from fnngen import NN, Transfer
from fnngen.models import nn
from fnngen.models.network.repeated import RepeatedInputs, compute_gram_root, compute_mean_row


def draw_batch(*shape):
    return torch.randn(2, *shape, dtype=torch.float64)


def test_repeated_inputs_match_dense_matrix():
    torch.manual_seed(0)
    shared = draw_batch(7, 5)
    covariates = draw_batch(30, 2)
    embedding = draw_batch(2, 5)
    right = draw_batch(5, 3)
    left = draw_batch(30, 3)
    scale = draw_batch(30, 1)
    patterns = torch.randint(6, (2, 30))  # the last pattern has no row
    inputs = RepeatedInputs(shared, patterns, covariates, embedding)
    dense = shared[torch.arange(2)[:, None], patterns] + covariates @ embedding
    torch.testing.assert_close(inputs.bmm(right), dense @ right)
    torch.testing.assert_close(inputs.mT.bmm(left), dense.mT @ left)
    torch.testing.assert_close(compute_mean_row(inputs), compute_mean_row(dense))
    actual = compute_gram_root(inputs, lambda rows: rows * scale)
    expected = compute_gram_root(dense, lambda rows: rows * scale)
    torch.testing.assert_close(actual.mT @ actual, expected.mT @ expected)


@pytest.mark.parametrize(
    ("variant_count", "sample_count", "settings"),
    [
        (50, 150, {}),
        (200, 150, {}),
        (520, 520, {"max_iter": 24}),
        (50, 150, {"solver": "adadelta", "max_iter": 20}),
        (50, 150, {"regularisation": "penalty", "lambdas": 0.01}),
    ],
)
def test_factored_fit_matches_dense_fit(variant_count, sample_count, settings, monkeypatch):
    rng = np.random.default_rng(0)
    G = rng.binomial(2, 0.3, (sample_count, variant_count))
    rows = np.arange(sample_count).repeat(4)
    times = rng.uniform(50, 80, len(rows))
    visits = (rows, times)
    y = G[rows, :5].sum(axis=1) + times / 10 + rng.normal(0, 0.3, len(rows))

    def fit_and_predict():
        source = NN(coding="additive", hidden=4, **{"lambdas": 3, "max_iter": 100} | settings)
        source.set_params(tuning="holdout").fit(G, y, visits=visits)
        transfer = Transfer(source, lambdas=source.lambda_).fit(G, y, visits=visits)
        return np.array([model.predict(G, visits=visits) for model in (source, transfer)])

    factored = fit_and_predict()
    monkeypatch.setattr(nn, "MIN_VARIANTS_TO_FACTOR", np.inf)
    dense = fit_and_predict()
    assert 0 < np.mean((factored - dense) ** 2) < 1e-3 * y.var()
