"""The Bayesian regularised network against R's brnn, and sample space against weight space."""

import json

import numpy as np
import pytest

from fnngen.datasets.wheat import read_wheat
from fnngen.errors import InputError
from fnngen.models.brnn import BRNN, RelationshipBRNN
from fnngen.models.brnn.evidence import (
    ForwardPass,
    SampleSpaceLinearisation,
    TanhNetwork,
    WeightSpaceLinearisation,
    maximise_evidence,
)


@pytest.mark.parametrize("name", ["triangle", "twoinput", "wheat_subset"])
def test_fit_matches_r_package(reference_directory, name):
    case = json.loads((reference_directory / f"reference/brnn/{name}.json").read_text())
    if name == "wheat_subset":
        wheat = read_wheat(reference_directory / "data/wheat.RData")
        case["x"] = wheat.genotypes[np.ix_(case["rows"], case["columns"])]
        case["y"] = wheat.phenotypes[case["rows"], 0]
    expected = case["final"]
    start = case["initial"]["weights"]
    model = BRNN(neurons=case["neurons"], intercept=False, initial_weights=start)
    model.fit(case["x"], case["y"])
    assert model.epochs_ == expected["epochs"]
    np.testing.assert_allclose(
        np.concatenate([model.effective_parameters_, model.alpha_, model.beta_]),
        [expected["gamma"], expected["alpha"], expected["beta"]],
        rtol=1e-8,
    )
    np.testing.assert_allclose(model.predict(case["x"]), expected["fitted"], rtol=0, atol=1e-8)


def make_problem(has_intercept):
    """Return a small network, its targets and its initial weights."""
    rng = np.random.default_rng(0)
    inputs = np.column_stack([np.ones(30), rng.uniform(-1, 1, (30, 20))])
    network = TanhNetwork(inputs, 3, has_intercept)
    return network, np.tanh(inputs[:, :4].sum(axis=1)), network.draw_initial_weights(rng)


@pytest.mark.parametrize("has_intercept", [False, True])
def test_sample_space_steps_match_weight_space(has_intercept):
    actual = maximise_evidence(*make_problem(has_intercept), 6, SampleSpaceLinearisation)
    expected = maximise_evidence(*make_problem(has_intercept), 6, WeightSpaceLinearisation)
    np.testing.assert_allclose(np.hstack(actual), np.hstack(expected), rtol=1e-7, atol=1e-10)


def test_jacobian_with_intercept_matches_finite_differences():
    network, y, weights = make_problem(has_intercept=True)
    forward = ForwardPass(network, weights, y)
    perturbed = [ForwardPass(network, w, y).fitted for w in weights + 1e-7 * np.eye(len(weights))]
    jacobian = (np.array(perturbed) - forward.fitted).T / 1e-7
    gram = SampleSpaceLinearisation(forward).gram
    np.testing.assert_allclose(gram, jacobian @ jacobian.T, atol=1e-5)


def test_residual_variance_is_in_trait_units():
    rng = np.random.default_rng(1)
    x = rng.uniform(size=(500, 1))
    model = BRNN(neurons=3).fit(x, 100 + 20 * np.sin(5 * x[:, 0]) + rng.normal(0, 3, 500))
    assert model.residual_variance_ == pytest.approx(9, rel=0.15)
    assert 3 < model.effective_parameters_ < 10


def test_relationship_model_matches_explicit_kinship_and_stores_no_genotypes():
    rng = np.random.default_rng(2)
    G = rng.binomial(2, 0.3, (50, 70))
    y = G[:, :9].sum(axis=1) + rng.normal(size=50)
    centred = G - G[:40].mean(axis=0)
    kinship = centred @ centred[:40].T
    model = RelationshipBRNN(max_epochs=10).fit(G[:40], y[:40])
    expected = BRNN(max_epochs=10).fit(kinship[:40], y[:40]).predict(kinship)
    np.testing.assert_allclose(model.predict(G), expected, atol=1e-7)
    assert not [name for name, value in vars(model).items() if 40 in np.shape(value)]


@pytest.mark.filterwarnings("error")
def test_constant_trait_or_genotypes_predict_mean():
    rng = np.random.default_rng(3)
    G = rng.binomial(2, 0.3, (200, 5))
    y = rng.normal(7, 1, 200)
    np.testing.assert_allclose(BRNN().fit(G, np.full(200, 7.0)).predict(G), 7)
    np.testing.assert_allclose(BRNN().fit(0 * G, y).predict(G), y.mean(), atol=0.2)


@pytest.mark.parametrize("settings", [{"neurons": 0}, {"initial_weights": [1]}])
def test_error_names_invalid_setting(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        BRNN(**settings).fit(np.eye(5), np.arange(5))


def test_relationship_fit_in_reduced_basis_matches_full_fit(monkeypatch):
    rng = np.random.default_rng(0)
    G = rng.binomial(2, 0.3, (150, 6))
    age = rng.normal(size=150)
    y = np.tanh(G @ rng.normal(size=6) / 2) + age / 3 + rng.normal(0, 0.1, 150)
    reduced = RelationshipBRNN(neurons=1).fit(G, y, covariates=age)
    monkeypatch.setattr(RelationshipBRNN, "_compute_feature_basis", lambda *_: None)
    full = RelationshipBRNN(neurons=1).fit(G, y, covariates=age)
    assert reduced.effective_parameters_ == pytest.approx(full.effective_parameters_, rel=0.01)
    predictions = [model.predict(G, covariates=age) for model in (reduced, full)]
    np.testing.assert_allclose(*predictions, atol=0.01)


def test_relationship_model_predicts_mean_for_identical_genotypes():
    G = np.ones((30, 2))
    assert RelationshipBRNN().fit(G, np.arange(30.0)).predict(G) == pytest.approx(14.5, abs=1)
