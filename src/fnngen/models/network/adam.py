"""The published solver of Chapter 4: full-batch Adam, stopped after 3,000 epochs without a gain."""

from collections.abc import Callable
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.linalg import vecdot

from fnngen.models.network.batch import select_members
from fnngen.models.network.layers import Weights
from fnngen.models.network.objective import Objective, flatten_weights
from fnngen.models.network.solver import ColdStartSolver

BETA1 = 0.9
BETA2 = 0.999
EPSILON = 1e-8
MAX_STALLED_EPOCHS = 3000
CHECK_INTERVAL = 100  # epochs between removals of the finished members

# (objective, weights, λ) → the value to minimise, and the gradient for the update
type CostFunction = Callable[[Objective, Tensor, Tensor], tuple[Tensor, Tensor]]


class AdamSolver(ColdStartSolver):
    """Minimises the penalised loss of equation 4.6."""

    @staticmethod
    def compute_learning_rate(lam: Tensor) -> Tensor:
        return 10**-2.5 / lam.sqrt()

    @staticmethod
    def compute_cost(objective: Objective, flat: Tensor, lam: Tensor) -> tuple[Tensor, Tensor]:
        value, gradient = objective.compute_value_and_gradient(flat, lam)
        return value, gradient.mul_(2)

    def train_batch(self, objective: Objective, members: np.ndarray, lam: Tensor) -> Weights:
        # The dissertation specifies no initialisation; this has the variance of torch's default.
        draws = self.draw_normal_weights(objective, members)
        start = flatten_weights([w / np.sqrt(3 * w.shape[1]) for w in draws])
        learning_rate = self.compute_learning_rate(lam)
        flat = run_adam(self.compute_cost, objective, start, lam, learning_rate, self.max_iter)
        return objective.unflatten_weights(flat)


class ConstrainedAdamSolver(AdamSolver):
    """Equation 4.15: descend the loss where the constraint holds, and the penalty elsewhere."""

    @staticmethod
    def compute_learning_rate(lam: Tensor) -> Tensor:
        return 1e-2 / lam

    @staticmethod
    def compute_cost(objective: Objective, flat: Tensor, lam: Tensor) -> tuple[Tensor, Tensor]:
        loss, loss_gradient = objective.reset_penalty().compute_value_and_gradient(flat, 0 * lam)
        penalty_gradient = lam * objective.compute_penalty_gradient(flat)
        infeasible = vecdot(penalty_gradient, flat) > 1 - 1e-6  # margin for rounding error
        gradient = penalty_gradient.where(infeasible[:, None], loss_gradient)
        return loss.masked_fill_(infeasible, torch.inf), gradient.mul_(2)


def run_adam(
    compute_cost: CostFunction,
    objective: Objective,
    start: Tensor,
    lam: Tensor,
    learning_rate: Tensor,
    max_epochs: int | None,
) -> Tensor:
    """Return each member's best weights. Stalled epochs are counted from its first finite value."""
    result = torch.full_like(start, torch.nan)
    active = torch.arange(len(start), device=start.device)
    flat = start.clone()
    best_weights = result.clone()
    best_values = start.new_full((len(start),), torch.inf)
    first_moment = torch.zeros_like(start)
    second_moment = torch.zeros_like(start)
    stalled_epochs = torch.zeros_like(active)
    for epoch in count(1):
        values, gradient = compute_cost(objective, flat, lam)
        improved = (values < best_values) & (stalled_epochs < MAX_STALLED_EPOCHS)
        best_weights = flat.where(improved[:, None], best_weights)
        best_values = values.where(improved, best_values)
        stalled_epochs.add_(best_values.isfinite() | values.isnan()).masked_fill_(improved, 0)
        first_moment.lerp_(gradient, 1 - BETA1)
        second_moment.lerp_(gradient.square_(), 1 - BETA2)
        denominator = (second_moment / (1 - BETA2**epoch)).sqrt_().add_(EPSILON)
        flat.addcdiv_(first_moment * learning_rate, denominator, value=-1 / (1 - BETA1**epoch))
        if epoch % CHECK_INTERVAL and epoch != max_epochs:
            continue
        result[active] = best_weights
        remaining = (stalled_epochs < MAX_STALLED_EPOCHS).nonzero()[:, 0]
        if epoch == max_epochs or not len(remaining):
            break
        if len(remaining) < len(active):
            objective, lam, learning_rate, active = select_members(
                (objective, lam, learning_rate, active), remaining
            )
            flat, first_moment, second_moment = select_members(
                (flat, first_moment, second_moment), remaining
            )
            best_weights, best_values, stalled_epochs = select_members(
                (best_weights, best_values, stalled_epochs), remaining
            )
    return result
