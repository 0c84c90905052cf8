"""The sparse baselines against scikit-learn, and on the data that they are designed for."""

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet
from sklearn.preprocessing import scale

from fnngen.models import make_model


@pytest.fixture
def sparse_trait():
    rng = np.random.default_rng(0)
    G = rng.binomial(2, 0.3, (150, 200))
    signal = G[:, :3] @ [1, -1, 1]
    return G, signal, signal + rng.normal(0, 0.7, 150)


def compute_error_variance(name, G, Y, signal):
    return np.var(make_model(name).fit(G, Y).predict(G) - signal, axis=0).mean()


@pytest.mark.parametrize(("name", "alpha", "l1_ratio"), [("lasso", 0.05, 1), ("elastic", 0.1, 0.5)])
def test_fit_matches_sklearn(sparse_trait, name, alpha, l1_ratio):
    G, _, y = sparse_trait
    reference = ElasticNet(alpha, l1_ratio=l1_ratio, tol=1e-10).fit(scale(G), scale(y))
    predicted = make_model(name, lambdas=0.05).fit(G, scale(y)).predict(G)
    np.testing.assert_allclose(predicted, reference.predict(scale(G)), atol=0.01)


def test_linear_matches_least_squares(sparse_trait):
    G, _, y = sparse_trait
    design = np.column_stack([np.ones(150), G[:, :20]])
    predicted = make_model("linear").fit(G[:, :20], y).predict(G[:, :20])
    np.testing.assert_allclose(predicted, design @ np.linalg.lstsq(design, y)[0], atol=1e-4)


def test_modal_regression_is_robust_to_outliers(sparse_trait):
    G, signal, y = sparse_trait
    y[:10] += 12 * (-1) ** np.arange(10)
    lasso_error = compute_error_variance("lasso", G, y, signal)
    assert compute_error_variance("rmr", G, y, signal) < lasso_error / 2


def test_multitask_outperforms_lasso_on_shared_markers(sparse_trait):
    G, signal, _ = sparse_trait
    rng = np.random.default_rng(1)
    signals = np.outer(signal, rng.choice([-0.2, 0.2], 30))
    Y = signals + rng.normal(size=signals.shape)
    lasso_error = compute_error_variance("lasso", G, Y, signals)
    assert compute_error_variance("tsalpm", G, Y, signals) < 0.8 * lasso_error
