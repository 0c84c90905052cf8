"""Chapter 4's two forms of regularisation. Both use the mean loss and leave biases unpenalised."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch

from fnngen.models.network.adam import AdamSolver, ConstrainedAdamSolver
from fnngen.models.network.batch import as_batch, cast_floats
from fnngen.models.network.constrained import ConstrainedSolver
from fnngen.models.network.fast import FastSolver
from fnngen.models.network.layers import Layer
from fnngen.models.network.objective import Objective
from fnngen.models.network.solver import Solver


class Regularisation(NamedTuple):
    solvers: Mapping[str, type[Solver]]
    default_lambdas: tuple[float, ...]


REGULARISATIONS = {
    "penalty": Regularisation({"fast": FastSolver, "adam": AdamSolver}, (1e-5, 1e-4, 1e-3, 1e-2)),
    "constraint": Regularisation(
        {"fast": ConstrainedSolver, "adam": ConstrainedAdamSolver}, (1e-3, 1e-2, 1e-1, 1, 10)
    ),
}


def remove_bias_penalty(layer: Layer) -> Layer:
    row_penalty = np.diag(np.arange(layer.row_count) > 0) * 1.0
    return layer._replace(penalty=((as_batch(row_penalty), None),))


def remove_bias(layer: Layer) -> Layer:
    left = as_batch(np.eye(layer.row_count)[:, 1:])
    return Layer(layer.row_count - 1, layer.column_count, left)


def convert_to_mean_loss(objective: Objective) -> Objective:
    objective = cast_floats(objective, torch.float64)  # the dtype of the layers' matrices
    targets = objective.targets
    weights = torch.ones_like(targets.values) if targets.weights is None else targets.weights
    return objective._replace(targets=targets._replace(weights=weights / weights.sum()))
