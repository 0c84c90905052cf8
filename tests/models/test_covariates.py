"""The covariates-only baseline, and the gains that are measured against it."""

import numpy as np
import pandas as pd
import pytest

from fnngen.evaluate.comparison import Comparison
from fnngen.models.covariates import Covariates

G = np.zeros((300, 1))
IS_MALE = np.arange(300) % 2


def compute_growth(times, is_male):
    return (20 + 8 * is_male) / (1 + np.exp(5 - times))


def test_no_covariates_predicts_training_mean():
    Y = np.random.default_rng(0).normal(size=(300, 4))
    Y[:100, 0] = np.nan
    predicted = Covariates(points=np.arange(4)).fit(G, Y).predict(G[:1])
    np.testing.assert_allclose(predicted[0], np.nanmean(Y, axis=0))


@pytest.mark.parametrize("is_change", [False, True])
def test_visits_fit_separate_curve_per_sex(is_change):
    rng = np.random.default_rng(1)
    rows = rng.integers(300, size=1500)
    times = rng.uniform(0, 12, (1 + is_change, 1500))
    levels = compute_growth(times, IS_MALE[rows])
    expected = levels[0] - is_change * levels[-1]
    arguments = {"covariates": IS_MALE, "visits": (rows, *times)}
    model = Covariates().fit(G, expected + rng.normal(size=1500), **arguments)
    assert np.mean((model.predict(G, **arguments) - expected) ** 2) < 0.06


def test_smoothing_removes_noise_and_keeps_rough_signal():
    noise = np.random.default_rng(2).normal(size=(300, 24))
    model = Covariates(np.arange(24), smooth=True)
    signal = 5.0 * (np.arange(24) % 2)
    assert model.fit(G, noise).predict(G[:1]).var() < 0.7 * noise.mean(axis=0).var()
    np.testing.assert_allclose(model.fit(G, signal + noise).predict(G[:1])[0], signal, atol=0.3)


def test_gains_are_relative_to_covariates_in_any_model_order():
    errors = {"gblup": [1.4, 1.5, 1.6], "covariates": [1.9, 2, 2.1], "nn": [1, 2, 3.6]}
    rows = [(name, index, mse) for name in errors for index, mse in enumerate(errors[name])]
    metrics = pd.DataFrame(rows, columns=["model", "replicate", "mse"])
    comparison = Comparison(metrics.assign(dataset="d", split="test"))
    assert comparison.gains.gain.tolist() == pytest.approx([0.25, -0.1])
    better, worse = comparison.verdicts()
    assert "gblup, genotypes lower the test error by 25.0%: a clear gain" in better
    assert "nn, genotypes raise the test error by 10.0%: no clear gain" in worse
    assert Comparison(comparison.metrics.query("model != 'covariates'")).verdicts() == []
