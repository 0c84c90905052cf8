"""The baseline: the published NN and FNN, implemented as in a torch tutorial.

It uses autograd and `torch.optim.Adadelta` in float32, one fit at a time, with the published tuning
and stopping rule. It shares only its B-splines with the library.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fnngen.data.dataset import Dataset, Replicate
from fnngen.numerics.splines import Basis, Splines, compute_midpoints, scale_to_unit

CHECK_INTERVAL = 10  # steps
MAX_STALLED_CHECKS = 30


class Network(NamedTuple):
    inputs: Tensor
    layer_sizes: tuple[int, int, int]
    predict: Callable[..., Tensor]
    compute_penalty: Callable[..., Tensor]
    lambdas: tuple[float, ...]


def to_tensor(array: np.ndarray) -> Tensor:
    return torch.tensor(array, dtype=torch.float32)


def build_nn(data: Dataset) -> Network:
    return Network(
        to_tensor(data.genotypes),
        (data.genotypes.shape[1], 40, data.phenotypes.shape[1]),
        lambda x, w1, b1, w2, b2: torch.sigmoid(x @ w1 + b1) @ w2 + b2,
        lambda *weights: sum(w.square().sum() for w in weights),
        (0.01, 0.1, 1, 10, 100),
    )


def build_fnn(data: Dataset) -> Network:
    t = scale_to_unit(data.positions, data.positions.min(), data.positions.max())
    splines = (
        Splines.from_quantiles(t, 60),
        Splines.from_size(40),
        Splines.from_quantiles(data.points, 20),
    )
    bases = [Basis(axis) for axis in splines]
    hidden_design = to_tensor(bases[1](compute_midpoints(200)))
    output_design = to_tensor(bases[2](data.points))
    mass = [to_tensor(basis.mass) for basis in bases]
    roughness = [to_tensor(basis.roughness) for basis in bases]

    def predict(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
        hidden = torch.sigmoid((x @ w1 + b1) @ hidden_design.T) @ hidden_design / len(hidden_design)
        return (hidden @ w2 + b2) @ output_design.T

    def compute_penalty(w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
        return sum(
            ((mass[i] @ w @ roughness[i + 1] + roughness[i] @ w @ mass[i + 1]) * w).sum()
            + b @ roughness[i + 1] @ b
            for i, (w, b) in enumerate([(w1, b1), (w2, b2)])
        )

    inputs = to_tensor(data.genotypes @ bases[0](t) / len(t))
    return Network(inputs, (60, 40, 20), predict, compute_penalty, (0.001, 0.01, 0.1, 1, 10))


def train_network(network: Network, x: Tensor, y: Tensor, lam: float) -> list[Tensor]:
    input_size, hidden_size, output_size = network.layer_sizes
    weights = [
        torch.randn(input_size, hidden_size),
        torch.zeros(hidden_size),
        torch.randn(hidden_size, output_size),
        torch.zeros(output_size),
    ]
    optimiser = torch.optim.Adadelta([w.requires_grad_() for w in weights], rho=0.95, eps=1e-6)
    best_value = np.inf
    stalled_checks = 0
    step = 0
    while stalled_checks < MAX_STALLED_CHECKS:
        optimiser.zero_grad()
        loss = (network.predict(x, *weights) - y).square().sum()
        value = loss + lam * network.compute_penalty(*weights)
        if step % CHECK_INTERVAL == 0:
            stalled_checks += 1
            if value.item() < best_value:
                best_value = value.item()
                best_weights = [w.detach().clone() for w in weights]
                stalled_checks = 0
        value.backward()
        optimiser.step()
        step += 1
    return best_weights


def compute_test_mse(replicate: Replicate, build_network: Callable[[Dataset], Network]) -> float:
    """Tune and refit one model on one replicate, and return its test MSE."""
    torch.manual_seed(replicate.number)
    network = build_network(replicate.data)
    y = to_tensor(replicate.data.phenotypes)
    rows = np.flatnonzero(replicate.train)
    training_rows, validation_rows = np.split(rows, [len(rows) * 4 // 5])

    def compute_mse(fit_rows: np.ndarray, evaluation_rows: np.ndarray, lam: float) -> float:
        weights = train_network(network, network.inputs[fit_rows], y[fit_rows], lam)
        predicted = network.predict(network.inputs[evaluation_rows], *weights)
        return (predicted - y[evaluation_rows]).square().mean().item()

    best_lambda = min(
        network.lambdas, key=lambda lam: compute_mse(training_rows, validation_rows, lam)
    )
    return compute_mse(rows, np.flatnonzero(~replicate.train), best_lambda)
