"""The published solver: full-batch Adadelta from standard normal weights."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from fnngen.models.network.batch import as_batch, select_members
from fnngen.models.network.layers import Matrix, Weights
from fnngen.models.network.objective import Objective, flatten_weights
from fnngen.models.network.solver import ColdStartSolver
from fnngen.models.network.sparse import SparseMatrix
from fnngen.r_random import RGenerator

RHO = 0.95
EPSILON = 1e-6
CHECK_INTERVAL = 10  # steps between evaluations of the objective
MAX_STALLED_CHECKS = 30  # consecutive evaluations without a new minimum
# Members that run at once on a CPU: enough to amortise each call, few enough to fit in the cache.
CPU_BATCH_SIZE = 12
MIN_SPARSE_SIZE = 3000  # entries of one member's matrix
MAX_SPARSE_DENSITY = 0.7


class AdadeltaSolver(ColdStartSolver):
    def train_batch(self, objective: Objective, members: np.ndarray, lam: Tensor) -> Weights:
        if isinstance(self.rngs[0], RGenerator):
            published = _draw_published_weights(objective)
            start = tuple(w.repeat(len(members), 1, 1).to(lam) for w in published)
        else:
            start = self.draw_normal_weights(objective, members)
        for weights in start:
            weights[:, 0] = 0
        flat = run_adadelta(objective, flatten_weights(start), lam, self.max_iter)
        return objective.unflatten_weights(flat)


def _draw_published_weights(objective: Objective) -> Weights:
    """Every published fit started from R's seed 1, drawn in column-major order without biases."""
    rng = RGenerator(1)
    draws = (
        rng.standard_normal((layer.column_count, layer.row_count - 1)).T
        for layer in objective.layers
    )
    return tuple(as_batch(np.pad(weights, ((1, 0), (0, 0)))) for weights in draws)


def run_adadelta(
    objective: Objective, start: Tensor, lam: Tensor, max_steps: int | None = None
) -> Tensor:
    """Return each member's best weights, once it stalls or exceeds `max_steps`."""
    step_limit = torch.inf if max_steps is None else max_steps
    state = initialise_state(start)
    best_weights = torch.full_like(start, torch.nan)
    best_values = start.new_full((len(start),), torch.inf)
    stalled_checks = torch.zeros_like(best_values)
    step_counts = torch.zeros_like(best_values)
    finished = torch.zeros_like(best_values, dtype=torch.bool)
    while not finished.all():
        active = (~finished).nonzero()[: CPU_BATCH_SIZE if start.is_cpu else None, 0]
        active_objective, active_lam, active_state = select_members((objective, lam, state), active)
        if start.is_cpu:
            active_objective = sparsify_objective(active_objective)
        while not finished[active].any():
            checked_weights = active_state[0].clone()
            values = take_steps(active_objective, active_lam, active_state, CHECK_INTERVAL)
            improved = values < best_values[active]
            best_weights[active[improved]] = checked_weights[improved]
            best_values[active[improved]] = values[improved]
            stalled_checks[active] = torch.where(improved, 0, stalled_checks[active] + 1)
            step_counts[active] += CHECK_INTERVAL
            finished = (stalled_checks >= MAX_STALLED_CHECKS) | (step_counts > step_limit)
        for tensor, updated in zip(state, active_state, strict=True):
            tensor[active] = updated.clone()
    return best_weights


def initialise_state(weights: Tensor) -> tuple[Tensor, ...]:
    return weights.clone(), torch.full_like(weights, EPSILON / 4), torch.full_like(weights, EPSILON)


def take_steps(
    objective: Objective, lam: Tensor, state: tuple[Tensor, ...], step_count: int
) -> Tensor:
    """Update (weights, mean squared half gradients, mean squared steps) in place.

    Returns the objective before the first step. Both means include their ε, which saves a pass.
    """
    weights, squared_gradients, squared_steps = state
    quarter_epsilon = weights.new_full((), EPSILON / 4)
    epsilon = weights.new_full((), EPSILON)
    value, gradient = objective.compute_value_and_gradient(weights, lam)
    for step_index in range(step_count):
        if step_index:
            gradient = objective.compute_gradient(weights, lam)
        squared_gradients.lerp_(quarter_epsilon.addcmul(gradient, gradient), 1 - RHO)
        step = gradient.mul_((squared_gradients / squared_steps).rsqrt_())
        squared_steps.lerp_(epsilon.addcmul(step, step), 1 - RHO)
        weights.sub_(step)
    return value


def sparsify_objective(objective: Objective, min_size: int = MIN_SPARSE_SIZE) -> Objective:
    """Store large sparse matrices as such. The algorithm fixes the steps, but not their cost."""

    def sparsify_matrix(matrix: Matrix) -> Any:
        if not isinstance(matrix, Tensor) or matrix[0].numel() < min_size:
            return matrix
        is_sparse = matrix.count_nonzero() < MAX_SPARSE_DENSITY * matrix.numel()
        return SparseMatrix(matrix) if is_sparse else matrix

    layers = tuple(
        layer._replace(
            left=None,
            pool=None if layer.left is None else sparsify_matrix(layer.left[:, 1:, 1:]),
            right=sparsify_matrix(layer.right),
            penalty=tuple((sparsify_matrix(a), sparsify_matrix(c)) for a, c in layer.penalty),
        )
        for layer in objective.layers
    )
    return Objective(sparsify_matrix(objective.inputs), layers, objective.targets)
