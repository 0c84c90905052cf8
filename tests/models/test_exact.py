"""Agreement with the original program's results, in float64."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

from fnngen import FLM, FNN, NN
from fnngen.models.checks import build_checked_dataset
from fnngen.models.network.adadelta import initialise_state, sparsify_objective, take_steps
from fnngen.models.network.batch import as_batch
from fnngen.models.network.objective import flatten_weights
from fnngen.numerics.splines import Splines

assert_close = partial(np.testing.assert_allclose, rtol=1e-8, atol=1e-8)


def load_case(name):
    return json.loads(Path(__file__).with_name("exact").joinpath(f"{name}.json").read_text())


def flatten_matrices(matrices):
    return flatten_weights([as_batch(np.array(matrix)) for matrix in matrices])


@pytest.fixture(params=["nn", "fnn_curve", "fnn_surface", "fnn_visits"])
def network(request):
    """The reference case, a model that holds its weights, and its data."""
    case = load_case(request.param)
    visits = None
    if "subject" in case:
        rows = np.array(case["subject"]) - min(case["subject"])
        visits = (rows, case["points"], case["baseline_points"])
    data = build_checked_dataset(
        np.array(case["genotypes"], float),
        case["phenotypes"],
        case["covariates"],
        visits,
        positions=case.get("positions"),
        points=case.get("points"),
    )
    settings = {"coding": "additive", "solver": "adadelta", "standardize": False}
    settings["hidden"] = [len(weights[0]) for weights in case["weights"][:-1]]
    model = FNN(n_basis=8, domain=(0, 1), **settings) if "breaks" in case else NN(**settings)
    model.set_params(lambdas=case["lambda"], max_iter=0).fit_each([model], [data])
    if "breaks" in case:
        assert_close(model.breaks_[0], case["breaks"][0])
        model.output_breaks_ = list(np.atleast_2d(case["breaks"][-1]))
    model.weights_ = [np.array(weights) for weights in case["weights"]]
    return case, model, data


def test_fitted_values_match_reference(network):
    case, model, data = network
    assert_close(model.predict_dataset(data).squeeze(), case["fitted"])


def test_penalty_and_gradient_match_reference(network):
    case, model, data = network
    weights = flatten_matrices(case["weights"])
    lam = torch.tensor([[case["lambda"]]], dtype=float)
    value, half_gradient = model.objective(data).compute_value_and_gradient(weights, lam)
    loss = np.sum((np.array(case["phenotypes"]) - case["fitted"]) ** 2)
    assert_close(value.item() - loss, np.sum(case["penalty"]))
    assert_close(2 * half_gradient, flatten_matrices(case["gradient"]))


@pytest.mark.parametrize("storage", ["dense", "sparse"])
def test_100_adadelta_steps_match_reference(network, storage):
    case, model, data = network
    objective = model.objective(data)
    if storage == "sparse":
        objective = sparsify_objective(objective, min_size=0)
    state = initialise_state(flatten_matrices(case["weights"]))
    take_steps(objective, torch.tensor([[case["lambda"]]], dtype=float), state, 100)
    assert_close(state[0], flatten_matrices(case["weights_after_100_steps"]))


def test_flm_matches_reference():
    case = load_case("flm")
    model = FLM(case["positions"], coding="additive", n_basis=8, lambdas=case["lambda"])
    model.fit(case["genotypes"], case["phenotypes"], covariates=case["covariates"])
    assert_close(model.breaks_[0], case["breaks"])
    assert_close(Splines(model.breaks_[0]).compute_gram(2), case["roughness"])
    assert_close(model.predict(case["genotypes"], covariates=case["covariates"]), case["fitted"])


def test_output_breaks_match_reference():
    case = load_case("fnn_curve")
    assert_close(Splines.from_quantiles(np.array(case["points"]), 5).breaks, case["breaks"][-1])
