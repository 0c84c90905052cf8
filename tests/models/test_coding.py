"""The dominance coding and its learnt prior, in FLM, NN and FNN."""

import numpy as np
import pytest

from fnngen import FLM, FNN, NN
from fnngen.errors import InputError
from fnngen.models.coding import encode_channels

G = np.random.default_rng(0).binomial(2, 0.4, (400, 30))
NOISE = np.random.default_rng(1).normal(0, 0.5, (400, 4))


def compute_test_error(model, Y):
    return np.mean((model.fit(G[:300], Y[:300]).predict(G[300:]) - Y[300:]) ** 2)


def test_heterozygosity_of_dosages():
    dosages = np.array([0, 0.25, 1, 1.5, 2])
    np.testing.assert_array_equal(encode_channels(dosages, "dominance")[1], 1 - np.abs(dosages - 1))


@pytest.mark.parametrize("model_class", [FLM, NN, FNN])
@pytest.mark.parametrize("lambdas", [None, 1.0])
def test_auto_coding_selects_dominance(model_class, lambdas):
    Y = (G == 1).sum(axis=1, keepdims=True) / 2.7 + NOISE
    default = model_class(lambdas=lambdas)
    additive = model_class(coding="additive", lambdas=lambdas)
    assert compute_test_error(default, Y) < 0.4 < compute_test_error(additive, Y)
    assert (default.coding, default.coding_) == ("auto", "dominance")


def test_channels_are_smoothed_separately():
    """The additive effect is constant, and only variant 11 has a dominance effect."""
    Y = G.sum(axis=1, keepdims=True) / 4 + (G[:, [11]] == 1) + NOISE
    model = FLM(coding="dominance").fit(G, Y)
    by_dosage = [model.predict(dosage * np.eye(30)).mean(axis=1) for dosage in range(3)]
    additive = (by_dosage[2] - by_dosage[0]) / 2
    dominance = by_dosage[1] - (by_dosage[0] + by_dosage[2]) / 2
    assert additive.std() < 0.03
    assert dominance[11] > 0.8 > 0.2 > np.abs(np.delete(dominance, 11)).max()


@pytest.mark.parametrize("model_class", [FLM, NN, FNN])
def test_dominance_requires_allele_counts(model_class):
    assert model_class().fit(G - 1, NOISE).coding_ == "additive"
    with pytest.raises(InputError, match="from 0 to 2"):
        model_class(coding="dominance").fit(G - 1, NOISE)
    with pytest.raises(InputError, match="Did you mean 'dominance'"):
        model_class(coding="dominant").fit(G, NOISE)
