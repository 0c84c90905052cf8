import numpy as np
import pytest
import torch
from sklearn.base import clone

from fnngen import FLM, FNN, NN
from fnngen.errors import FitError, InputError
from fnngen.models.checks import build_checked_dataset
from fnngen.models.network import coordinates
from fnngen.models.network.batch import as_batch
from fnngen.models.network.lbfgs import run_lbfgs
from fnngen.models.network.objective import flatten_weights
from fnngen.models.tuning import choose_lambda
from fnngen.simulate.replicates import simulate_replicate
from fnngen.simulate.scenarios import Scenario

ADDITIVE_SETTINGS = {"coding": "additive", "standardize": False}


def get_flat_weights(model):
    return flatten_weights([as_batch(w) for w in model.weights_])


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    G = rng.binomial(2, 0.3, (60, 80)).astype(float)
    Y = np.tanh(G[:, :5].sum(1, keepdims=True) - 3) + rng.normal(0, 0.3, (60, 7))
    return build_checked_dataset(G, Y, rng.normal(size=60), points=np.arange(7))


def test_lbfgs_minimises_each_batch_member():
    def evaluate_rosenbrock(x):
        with torch.enable_grad():
            x = x.detach().requires_grad_()
            value = (x[:, 0] - torch.tensor([1, 0.5])) ** 2 + 10 * (x[:, 1] - x[:, 0] ** 2) ** 2
            return value.detach(), torch.autograd.grad(value.sum(), x)[0] / 2

    x = torch.tensor([[-1.0, 1], [2, -1]], dtype=float)
    for _ in range(8):
        x = run_lbfgs(evaluate_rosenbrock, x, torch.full_like(x, 0.2), 14)[0]
    np.testing.assert_allclose(x, [[1, 1], [0.5, 0.25]], atol=1e-5)


@pytest.mark.parametrize("model", [NN(hidden=5), NN(hidden=(5, 3)), FNN(n_basis=9, hidden=6)])
@pytest.mark.parametrize("max_exact_axes", [512, 8])
def test_fast_solver_minimises_objective(model, max_exact_axes, data, monkeypatch):
    monkeypatch.setattr(coordinates, "MAX_EXACT_AXES", max_exact_axes)
    monkeypatch.setattr(coordinates, "LEADING_AXIS_COUNT", 8)
    model = clone(model).set_params(**ADDITIVE_SETTINGS)
    model.set_params(lambdas=1.0, max_iter=300, tuning="holdout").fit_each([model], [data])
    objective = model.objective(data)
    lam = torch.ones(1, 1, dtype=float)
    weights = get_flat_weights(model)
    optimiser = torch.optim.LBFGS([weights], max_iter=300, line_search_fn="strong_wolfe")

    def evaluate_objective():
        value, half_gradient = objective.compute_value_and_gradient(weights, lam)
        weights.grad = 2 * half_gradient
        return value[0]

    initial_value = optimiser.step(evaluate_objective)
    assert initial_value < 1.01 * evaluate_objective()


@pytest.mark.parametrize("solver", ["fast", "adadelta"])
def test_fit_is_independent_of_other_batch_members(solver, data):
    reversed_data = build_checked_dataset(data.genotypes[::-1], data.phenotypes, data.covariates)
    model = NN(hidden=4, lambdas=(0.1, 1), solver=solver, max_iter=40, coding="additive")
    predictions = []
    for other_data in (data, reversed_data):
        batch = [clone(model), clone(model)]
        NN.fit_each(batch, [other_data, data])
        predictions.append(batch[1].predict_dataset(data))
    np.testing.assert_array_equal(*predictions)


@pytest.mark.parametrize("network", [NN(hidden=60), FNN(n_basis=100, hidden=60)])
def test_network_outperforms_flm_on_surfaces(network, panel):
    _, data, training_mask = simulate_replicate(panel, Scenario("matrix", sigma=0.3), 1, seed=5)

    def compute_test_mse(model):
        model = clone(model).set_params(**ADDITIVE_SETTINGS)
        model.fit_each([model], [data.take(training_mask)])
        return np.mean((model.predict_dataset(data) - data.phenotypes)[~training_mask] ** 2)

    assert compute_test_mse(network) < 0.7 * compute_test_mse(FLM())


def test_fit_is_independent_of_distance_between_regions(data):
    regions = np.repeat(["a", "b"], 40)
    indices = np.arange(80)
    overlapping, distant = (
        FLM(positions, regions=regions, n_basis=6).fit(data.genotypes, data.phenotypes)
        for positions in (indices % 40, indices + 10**6 * (regions == "b"))
    )
    np.testing.assert_allclose(overlapping.predict(data.genotypes), distant.predict(data.genotypes))


@pytest.mark.parametrize("model_class", [FLM, FNN])
def test_predict_accepts_visits_only_inside_domain(model_class, data):
    G = data.genotypes
    model = model_class(points=np.arange(7)).fit(G, data.phenotypes)
    np.testing.assert_allclose(
        model.predict(G, visits=([4, 9], [2, 6])), model.predict(G)[[4, 9], [2, 6]]
    )
    with pytest.raises(InputError, match=r"0.* 6"):
        model.predict(G, visits=([0], [6.5]))


@pytest.mark.parametrize(
    ("log_optimum", "lambdas", "expected"), [(4, None, 1e4), (-3, None, 1e-3), (4, [1, 10], 10)]
)
def test_only_default_lambda_grid_is_extended(log_optimum, lambdas, expected):
    def compute_losses(grid, members):
        return 1 + (np.log10(grid)[:, None] - np.array([log_optimum, 0])[members]) ** 2

    chosen = choose_lambda(compute_losses, lambdas, (0.1, 1, 10), member_count=2)
    assert list(chosen) == [expected, 1]


def test_divergence_raises_fit_error():
    with pytest.raises(FitError, match="diverged"):
        choose_lambda(lambda grid, _: np.full((len(grid), 1), np.nan), None, (1, 10))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("solver", ["fast", "adadelta"])
@pytest.mark.parametrize("model", [NN(hidden=5), FNN(n_basis=9, hidden=6)])
def test_cuda_objective_matches_cpu(model, solver, data):
    def compute_fitted_objective(device):
        fitted = clone(model).set_params(solver=solver, device=device, **ADDITIVE_SETTINGS)
        fitted.set_params(lambdas=1.0, max_iter=200).fit_each([fitted], [data])
        lam = torch.tensor([[fitted.lambda_]], dtype=float)
        return fitted.objective(data).compute_value(get_flat_weights(fitted), lam).item()

    expected = compute_fitted_objective("cpu")
    assert compute_fitted_objective("cuda") == pytest.approx(expected, rel=0.01)
