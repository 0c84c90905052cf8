"""Chapter 4's network, and transfer learning."""

import numpy as np
import pytest
import torch
from sklearn.base import clone

from fnngen import FLM, FNN, NN, Transfer
from fnngen.data.dataset import Dataset
from fnngen.errors import InputError
from fnngen.models.network import adam
from fnngen.models.network.batch import as_batch, cast_floats
from fnngen.models.network.objective import flatten_weights

CHAPTER_SETTINGS = {"coding": "additive", "hidden": (16, 4), "output_bias": False}
POSITIONS = 5000 + 100 * np.arange(30)
SOURCE = slice(3000)
SMALL_TARGET = slice(3000, 3040)
TARGET = slice(3040, None)


@pytest.fixture(scope="module")
def population():
    """Genotypes in strong LD, a signal with effects that are smooth in position, and a trait."""
    rng = np.random.default_rng(0)
    founders = np.cumsum(rng.uniform(size=(12, 30)) < 0.12, axis=1) % 2
    G = founders[rng.integers(12, size=(2, 4000))].sum(axis=0)
    signal = np.tanh((G - G.mean(axis=0)) @ np.sin(np.linspace(0, 6, 30)) / 8)
    signal /= signal.std()
    return G.astype(np.int8), signal, signal + rng.normal(size=4000)


def sum_squared_weights(model):
    """Compute equation 4.6's norm, which excludes the biases. The last layer has none."""
    *hidden_weights, last_weights = model.weights_
    return sum((w[1:] ** 2).sum() for w in hidden_weights) + (last_weights**2).sum()


def compute_chapter_objective(model, G, y):
    """Evaluate equations 4.2 to 4.6 in NumPy."""
    *hidden_weights, last_weights = model.weights_
    values = G
    for w in hidden_weights:
        values = 1 / (1 + np.exp(-(values @ w[1:] + w[0])))
    fitted = (values @ last_weights)[:, 0]
    np.testing.assert_allclose(model.predict(G), y.mean() + y.std() * fitted, atol=1e-6)
    loss = np.mean(((y - y.mean()) / y.std() - fitted) ** 2)
    return loss + (model.regularisation == "penalty") * model.lambda_ * sum_squared_weights(model)


@pytest.mark.parametrize(
    ("solver", "lam"), [("fast", 0.1), ("fast", 3), ("fast", 1000), ("adam", 0.1), ("adam", 3)]
)
def test_fitted_weights_satisfy_constraint(population, solver, lam):
    G, _, y = population
    settings = {"solver": solver, "max_iter": 500 if solver == "adam" else None}
    source = NN(regularisation="constraint", lambdas=lam, **settings, **CHAPTER_SETTINGS)
    source.fit(G[SOURCE], y[SOURCE])
    assert 0.8 < lam * sum_squared_weights(source) <= 1
    target = Transfer(source, lambdas=lam).fit(G[TARGET], y[TARGET]).model_
    assert 0.3 < lam * sum_squared_weights(target) <= 1


@pytest.mark.parametrize(("regularisation", "lam"), [("constraint", 0.3), ("penalty", 3e-3)])
def test_fast_solver_reaches_adam_objective(population, regularisation, lam):
    G, _, y = population
    model = NN(regularisation=regularisation, lambdas=lam, **CHAPTER_SETTINGS)
    fast_value = compute_chapter_objective(model.fit(G, y), G, y)
    model.set_params(solver="adam", max_iter=1000)
    adam_value = compute_chapter_objective(model.fit(G, y), G, y)
    assert fast_value - 0.002 < adam_value < 0.98


def test_penalty_is_relative_to_mean_loss(population):
    G, _, y = population
    model = NN(regularisation="penalty", lambdas=0.5, depth=0, coding="additive").fit(G, y)
    x = G - G.mean(axis=0)
    z = (y - y.mean()) / y.std()
    expected = np.linalg.solve(x.T @ x / len(y) + 0.5 * np.eye(30), x.T @ z / len(y))
    np.testing.assert_allclose(model.weights_[0][1:, 0], expected, atol=1e-3)


@pytest.fixture
def adam_arguments(population):
    """The objective, initial weights, λ and learning rate for `run_adam`."""
    G, _, y = population
    model = NN(regularisation="penalty", lambdas=1e-3, max_iter=1, **CHAPTER_SETTINGS)
    model.fit(G[:50], y[:50])
    objective = cast_floats(model.objective(Dataset(G[:50], y[:50, None])), torch.float64)
    start = flatten_weights([as_batch(w) for w in model.weights_])
    return objective, start, as_batch(np.array([0.1])), as_batch(np.array([1e-3]))


def test_adam_steps_match_torch(adam_arguments):
    objective, start, lam, learning_rate = adam_arguments
    expected = start.clone()
    optimiser = torch.optim.Adam([expected], lr=learning_rate.item())
    for _ in range(20):
        expected.grad = 2 * objective.compute_gradient(expected, lam)
        optimiser.step()
    actual = adam.run_adam(adam.AdamSolver.compute_cost, *adam_arguments, 21)
    torch.testing.assert_close(actual, expected)


def test_adam_stops_after_max_stalled_epochs(adam_arguments, monkeypatch):
    values = iter([np.inf] * 250 + [2.0, 1.0] + [1.5] * 1000)

    def get_next_cost(objective, flat, lam):
        return torch.tensor([next(values)], dtype=flat.dtype), torch.ones_like(flat)

    monkeypatch.setattr(adam, "MAX_STALLED_EPOCHS", 200)
    adam.run_adam(get_next_cost, *adam_arguments, None)
    assert 1252 - len(list(values)) == 500  # the first check after 252 + 200 epochs


@pytest.fixture(scope="module", params=["nn", "chapter", "fnn"])
def source(request, population):
    G, _, y = population
    models = {
        "nn": NN(hidden=(16, 4)),
        "chapter": NN(regularisation="constraint", **CHAPTER_SETTINGS),
        "fnn": FNN(POSITIONS, n_basis=10, hidden=8),
    }
    return models[request.param].fit(G[SOURCE], y[SOURCE])


def test_transfer_preserves_hidden_layers_and_source(source, population):
    G, _, y = population
    source_weights = [w.copy() for w in source.weights_]
    source_predictions = source.predict(G)
    transfer = clone(Transfer(source)).fit(G[TARGET], 100 - y[TARGET])
    for expected, actual in zip(source_weights[:-1], transfer.model_.weights_[:-1], strict=True):
        np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(source.predict(G), source_predictions)
    assert np.mean((transfer.predict(G) - (100 - source_predictions)) ** 2) < 0.1
    without_refit = Transfer(source, refit=False).fit(G[TARGET], 100 - y[TARGET])
    np.testing.assert_array_equal(without_refit.predict(G), source_predictions)


def test_transfer_outperforms_target_only_fit_on_small_targets(source, population):
    G, signal, y = population
    mse = [
        [
            np.mean((model.fit(G[rows], y[rows]).predict(G) - signal) ** 2)
            for model in (Transfer(source), clone(source))
        ]
        for rows in np.arange(3000, 3800).reshape(8, 100)
    ]
    transfer_mse, target_only_mse = np.mean(mse, axis=0)
    assert transfer_mse < target_only_mse


def test_fnn_transfers_to_variants_at_other_positions(population):
    G, signal, y = population
    source_columns = np.r_[0:30:2, 29]
    target_columns = np.arange(5, 29, 2)
    source = FNN(POSITIONS[source_columns], n_basis=8, hidden=8)
    source.fit(G[SOURCE, source_columns], y[SOURCE])
    transfer = Transfer(source, POSITIONS[target_columns]).fit(G[TARGET, target_columns], y[TARGET])
    assert np.mean((transfer.predict(G[:, target_columns]) - signal) ** 2) < 0.3

    # Variants with dosage 0 change only the denominator of the mean over variants.
    source.set_params(coding="additive").fit(G[SOURCE, source_columns], y[SOURCE])
    inner_columns = source_columns[2:-2]
    subset = Transfer(source, POSITIONS[inner_columns], refit=False).fit(G[:, inner_columns], y)
    padded = np.pad(G[:, inner_columns], ((0, 0), (2, 2)))
    expected = source.predict(padded * len(source_columns) / len(inner_columns))
    np.testing.assert_allclose(subset.predict(G[:, inner_columns]), expected)


def test_transfer_accepts_other_trait_types_and_keeps_covariate_units(population):
    G, signal, y = population
    age = np.random.default_rng(1).normal(60, 10, 4000)
    source = FNN(POSITIONS, n_basis=10, hidden=8)
    source.fit(G[SOURCE], (y + age / 10)[SOURCE], covariates=age[SOURCE])
    is_old = age > 68
    points = np.linspace(1, 2, 7)
    curves = np.outer(source.predict(G, covariates=age), points)[is_old]
    curve_model = Transfer(source, points=points).fit(G[is_old], curves, covariates=age[is_old])
    np.testing.assert_array_equal(curve_model.model_.covariate_centre_, source.covariate_centre_)
    assert np.mean((curve_model.predict(G[is_old], covariates=age[is_old]) - curves) ** 2) < 0.02
    binary_model = Transfer(source, binary=True)
    binary_model.fit(G[TARGET], signal[TARGET] > 0, covariates=age[TARGET])
    assert np.mean((binary_model.predict(G, covariates=age) > 0.5) == (signal > 0)) > 0.7


def test_incompatible_source_or_settings_raise_input_error(population):
    G = population[0][SMALL_TARGET]
    y = population[2][SMALL_TARGET]
    fnn = FNN(POSITIONS, n_basis=8, hidden=5).fit(G, y)
    nn = NN(hidden=3).fit(G, y)
    for model, genotypes, message in [
        (Transfer(fnn, POSITIONS + 290_000), G, "same genome build"),
        (Transfer(fnn, POSITIONS[:9]), G[:, :9], "covers too little"),
        (Transfer(fnn, POSITIONS, regions=np.arange(30) // 15), G, "source's `regions`"),
        (Transfer(nn), G[:, 1:], "30 variants, but the target has 29"),
        (Transfer(FLM().fit(G, y)), G, "NN or FNN"),
        (Transfer(NN()), G, "must be fitted"),
        (NN(regularisation="constraint", solver="adadelta"), G, "fast, adam"),
        (NN(regularisation="constrained"), G, "Did you mean 'constraint'"),
    ]:
        with pytest.raises(InputError, match=message):
            model.fit(genotypes, y)
    with pytest.raises(InputError, match="0 covariates, but the target has 1"):
        Transfer(nn).fit(G, y, covariates=y)
