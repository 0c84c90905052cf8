"""The default solver: preconditioned L-BFGS, warm-started along the regularisation path.

A round is a run of L-BFGS steps with one preconditioner.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from fnngen.models.network.batch import cast_floats, map_tensors, select_members
from fnngen.models.network.coordinates import (
    precondition_objective,
    restore_weights,
    rotate_inputs,
    rotate_weights,
    whiten_penalties,
)
from fnngen.models.network.layers import Weights, multiply_matrices, prepend_ones, run_forward
from fnngen.models.network.lbfgs import run_lbfgs
from fnngen.models.network.objective import Objective, flatten_weights
from fnngen.models.network.output_reduction import reduce_outputs, restore_outputs
from fnngen.models.network.repeated import compute_mean_row
from fnngen.models.network.solver import Solver

ROUND_STEPS = 12  # also the history size of L-BFGS
FIRST_ROUND_STEPS = 8
TUNING_ROUND_STEPS = 10  # enough to rank a λ against the neighbour that warm-starts it
MAX_SINGLE_ROUND_SAMPLES = 500  # up to this size, one round per λ loses no accuracy
LARGE_PROBLEM_ROUND_COUNT = 4
TOLERANCE = 1e-4  # a member has converged once a round's relative decrease is at most this
INITIAL_HIDDEN_SD = 1.5  # of the pre-activations
INITIAL_OUTPUT_SD = 0.15  # of the output weights


class FastSolver(Solver):
    # A cold start fits λ divided by each of these in turn, because a large penalty collapses an
    # untrained network to a constant.
    warm_up_divisors: tuple[int, ...] = (100, 10, 1)
    fold_count = 1  # networks on the path per member

    def prepare_problem(self) -> None:
        objective, self.output_basis = reduce_outputs(self.problem.objective)
        objective, self.whitening = whiten_penalties(objective)
        objective = cast_floats(objective, torch.float32)
        draws = self.draw_normal_weights(objective, range(len(self.rngs)))
        start = _calibrate_weights(objective, draws)
        self.objective, self.start, self.restore_first_layer = rotate_inputs(objective, start)
        self.split_objective()
        self.path: dict[float, Weights] = {}
        step_count = max(self.max_iter or self.get_default_step_count(), 1)
        self.round_lengths = [
            min(ROUND_STEPS, step_count - offset) for offset in range(0, step_count, ROUND_STEPS)
        ]

    def split_objective(self) -> None:
        self.training = self.objective.select_observations(self.problem.training_rows)
        self.validation = self.objective.select_observations(self.problem.validation_rows)

    def compute_validation_loss(
        self, validation: Objective, weights: Weights, lam: float, members: np.ndarray
    ) -> np.ndarray:
        """Compute each member's loss on its validation rows, for one λ."""
        return validation.compute_loss(weights).double().cpu().numpy()

    def get_member_start(self, member: int, lam: float) -> Weights:
        return map_tensors(lambda weights: weights[member], self.get_warm_start(lam))

    def get_warm_start(self, lam: float) -> Weights:
        """Return the weights of the fitted λ that is nearest to `lam` on a log scale."""
        if not self.path:
            return self.start
        return self.path[min(self.path, key=lambda fitted: abs(np.log(fitted / lam)))]

    def get_default_step_count(self) -> int:
        is_small = self.objective.inputs.shape[1] <= MAX_SINGLE_ROUND_SAMPLES
        if is_small and not self.objective.targets.merged:
            return ROUND_STEPS
        return ROUND_STEPS * LARGE_PROBLEM_ROUND_COUNT

    def get_tuning_round_lengths(self) -> list[int]:
        """Return the round lengths for the next λ of the path.

        A small problem's final fit compensates for short tuning fits. That does not hold for
        visits, which converge more slowly, or for folds, whose fits also determine the shrinkage.
        """
        has_visits = self.objective.targets.sample_indices is not None
        has_folds = self.problem.validation_groups is not None
        if self.round_lengths == [ROUND_STEPS] and not (has_visits or has_folds or self.max_iter):
            return [TUNING_ROUND_STEPS if self.path else ROUND_STEPS]
        return self.round_lengths if self.path else [FIRST_ROUND_STEPS, *self.round_lengths]

    def compute_validation_losses(
        self, lambdas: Sequence[float], members: np.ndarray
    ) -> np.ndarray:
        if not self.path and len(lambdas) == 1 < len(self.warm_up_divisors):
            warm_up_lambdas = [lambdas[0] / divisor for divisor in self.warm_up_divisors]
            return self.compute_validation_losses(warm_up_lambdas, members)[-1:]
        networks = (self.fold_count * members[:, None] + np.arange(self.fold_count)).ravel()
        indices = torch.as_tensor(networks, device=self.device)
        training = self.training
        validation = self.validation
        if len(members) < len(self.rngs):
            training, validation = select_members((training, validation), indices)
        losses = []
        for lam in lambdas:
            start = self.get_warm_start(lam)
            weights = self.run_rounds(
                training,
                select_members(start, indices),
                np.full(len(indices), lam),
                self.get_tuning_round_lengths(),
            )
            self.path[lam] = map_tensors(lambda a, b: a.index_copy(0, indices, b), start, weights)
            losses.append(self.compute_validation_loss(validation, weights, lam, members))
        return np.array(losses)

    def fit(self, lambdas: np.ndarray) -> Weights:
        starts = [self.get_member_start(member, lam) for member, lam in enumerate(lambdas)]
        weights = map_tensors(lambda *tensors: torch.stack(tensors), *starts)
        round_lengths = [FIRST_ROUND_STEPS, *self.round_lengths]
        for divisor in (1,) if self.path else self.warm_up_divisors:
            weights = self.run_rounds(self.objective, weights, lambdas / divisor, round_lengths)
        weights = cast_floats(self.restore_first_layer(weights), torch.float64)
        weights = restore_weights(self.whitening, weights)
        lam = torch.as_tensor(lambdas[:, None], device=self.device)
        return restore_outputs(self.problem.objective, weights, self.output_basis, lam)

    def run_rounds(
        self,
        objective: Objective,
        weights: Weights,
        lambdas: np.ndarray,
        round_lengths: Sequence[int],
    ) -> Weights:
        """Run L-BFGS. A converged member is frozen, so its result is independent of the batch."""
        lam = torch.as_tensor(lambdas[:, None]).to(weights[0])
        active = torch.ones_like(lam, dtype=torch.bool)[..., None]
        for step_count in round_lengths:
            if not active.any():
                break
            rotated, rotations, curvature = precondition_objective(objective, weights, lam)
            flat, final_value, initial_value = run_lbfgs(
                partial(rotated.compute_value_and_gradient, lam=lam),
                flatten_weights(rotate_weights(rotations, weights)),
                curvature.rsqrt(),
                step_count,
                partial(rotated.compute_value, lam=lam),
            )
            updated = restore_weights(rotations, rotated.unflatten_weights(flat))
            weights = map_tensors(partial(torch.where, active), updated, weights)
            active &= (initial_value - final_value > TOLERANCE * final_value)[:, None, None]
        return weights


def _calibrate_weights(objective: Objective, weights: Weights) -> Weights:
    """Centre and scale each hidden layer's pre-activations in place, so that none is saturated."""
    for depth, layer in enumerate(objective.layers[:-1]):
        values, caches = run_forward(
            objective.inputs, objective.layers[: depth + 1], weights[: depth + 1]
        )
        mean = compute_mean_row(caches[-1].inputs)
        mean = multiply_matrices(prepend_ones(mean), layer.left) if depth else mean
        sd = (values - values.mean(1, keepdim=True)).square_().mean((1, 2), keepdim=True).sqrt()
        weights[depth][:, :1] -= mean @ weights[depth] / mean[..., :1]
        weights[depth].mul_(torch.where(sd > 1e-6, INITIAL_HIDDEN_SD / sd, 1))
    weights[-1].mul_(INITIAL_OUTPUT_SD)
    return weights
