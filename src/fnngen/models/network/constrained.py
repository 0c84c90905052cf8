"""The fast solver under the constraint λ·(squared weights) ≤ 1 (dissertation, equation 4.7).

L-BFGS optimises unconstrained variables x, whose penalised part maps to the weights
2x / (1 + λ|x|²). Every x is then feasible, and the objective is smooth at the boundary.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.linalg import vecdot, vector_norm

from fnngen.models.network.coordinates import (
    precondition_objective,
    restore_weights,
    rotate_weights,
)
from fnngen.models.network.fast import ROUND_STEPS, FastSolver
from fnngen.models.network.layers import Weights
from fnngen.models.network.lbfgs import run_lbfgs
from fnngen.models.network.objective import Objective, flatten_weights

# Limits on the penalty, λ·(squared weights).
MAX_PENALTY = 1 - 1e-12  # with a margin for rounding error
MAX_START_PENALTY = 0.98  # at the start of a round: on the boundary, the radial gradient is zero


class ConstrainedSolver(FastSolver):
    """After whitening, `compute_penalty_gradient` projects onto the penalised weights."""

    # A constraint never collapses the network, but a cold start needs more steps.
    warm_up_divisors = (1, 1)

    def prepare_problem(self) -> None:
        """Zero the biases: those that centre large weights would saturate the rescaled units."""
        super().prepare_problem()
        penalised = self.objective.compute_penalty_gradient(flatten_weights(self.start))
        self.start = self.objective.unflatten_weights(penalised)

    def fit(self, lambdas: np.ndarray) -> Weights:
        """Rescale in float64, because the float32 solution can slightly exceed the bound."""
        objective = self.problem.objective
        flat = flatten_weights(super().fit(lambdas))
        penalised = objective.compute_penalty_gradient(flat)
        penalty = torch.as_tensor(lambdas).to(flat) * vecdot(penalised, flat)
        scale = (MAX_PENALTY / penalty[:, None]).sqrt().clamp(max=1)
        return objective.unflatten_weights(flat.where(penalised == 0, flat * scale))

    def get_default_step_count(self) -> int:
        return 3 * ROUND_STEPS

    def run_rounds(
        self,
        objective: Objective,
        weights: Weights,
        lambdas: np.ndarray,
        round_lengths: Sequence[int],
    ) -> Weights:
        lam = torch.as_tensor(lambdas[:, None]).to(weights[0])
        for step_count in round_lengths:
            flat = flatten_weights(weights)
            penalised = objective.compute_penalty_gradient(flat)
            penalty = lam * vecdot(penalised, penalised)[:, None]
            flat = flat.addcmul(penalised, (MAX_START_PENALTY / penalty).sqrt().clamp(max=1) - 1)
            weights = objective.unflatten_weights(flat)
            penalty = penalty.clamp(max=MAX_START_PENALTY)

            # The boundary adds the curvature of a penalty whose weight is the Lagrange multiplier.
            gradient = objective.compute_penalty_gradient(objective.compute_gradient(flat, 0 * lam))
            multiplier = vector_norm(gradient, dim=1, keepdim=True) * lam.sqrt()
            rotated, rotations, curvature = precondition_objective(objective, weights, multiplier)
            flat = flatten_weights(rotate_weights(rotations, weights))
            inverse_factor = 1 / (1 + (1 - penalty).sqrt())
            start = flat.addcmul(rotated.compute_penalty_gradient(flat), inverse_factor - 1)
            scale = curvature.rsqrt().nan_to_num_(posinf=0)
            x, _, _ = run_lbfgs(partial(_compute_loss, rotated, lam), start, scale, step_count)
            flat, _, _ = _map_to_weights(rotated, lam, x)
            weights = restore_weights(rotations, rotated.unflatten_weights(flat))
        return weights


def _map_to_weights(objective: Objective, lam: Tensor, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the feasible weights for x, the penalised part of x, and the factor on that part."""
    penalised = objective.compute_penalty_gradient(x)
    factor = 2 / (1 + lam * vecdot(penalised, penalised)[:, None])
    return x.addcmul(penalised, factor - 1), penalised, factor


def _compute_loss(objective: Objective, lam: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    """Compute the loss, and half its gradient with respect to x."""
    flat, penalised, factor = _map_to_weights(objective, lam, x)
    loss, gradient = objective.reset_penalty().compute_value_and_gradient(flat, 0 * lam)
    radial = lam * factor.square() * vecdot(gradient, penalised)[:, None]
    scaled = gradient.addcmul(objective.compute_penalty_gradient(gradient), factor - 1)
    return loss, scaled.addcmul_(penalised, -radial)
