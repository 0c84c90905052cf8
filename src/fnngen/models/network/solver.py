"""The interface of the network solvers, and the base class of the published ones."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fnngen.models.network.batch import cast_floats, select_members
from fnngen.models.network.layers import Weights
from fnngen.models.network.objective import Objective


class Problem(NamedTuple):
    """An objective, and the split of its target rows that is used to choose λ."""

    objective: Objective
    training_rows: Tensor  # batch × indices or, with folds, batch × folds × indices
    validation_rows: Tensor
    # With folds: each validation row's individual or family, numbered from 1; padding is 0.
    validation_groups: Tensor | None = None


class Solver(ABC):
    """Fits a batch of networks, each with its own random generator."""

    def __init__(
        self, problem: Problem, rngs: Sequence[np.random.Generator], max_iter: int | None = None
    ) -> None:
        self.problem = problem
        self.max_iter = max_iter  # steps per λ; None selects the solver's default
        self.rngs = rngs
        self.device = problem.training_rows.device
        self.prepare_problem()

    @abstractmethod
    def prepare_problem(self) -> None:
        """Do the work that is shared by all values of λ."""

    @abstractmethod
    def compute_validation_losses(
        self, lambdas: Sequence[float], members: np.ndarray
    ) -> np.ndarray:
        """Fit the training rows, and return the validation loss as lambdas × members."""

    @abstractmethod
    def fit(self, lambdas: np.ndarray) -> Weights:
        """Fit each member to all rows, with its own λ."""

    def get_shrinkage(self, member: int, lam: float) -> float:
        """Return the factor on a member's predictions, as estimated on the validation rows."""
        return 1.0

    def draw_normal_weights(
        self, objective: Objective, members: Sequence[int] | np.ndarray
    ) -> Weights:
        """Draw standard normal weights on the CPU, so that every device has the same start."""
        size = sum(layer.row_count * layer.column_count for layer in objective.layers)
        draws = np.stack([self.rngs[i].standard_normal(size, np.float32) for i in members])
        return objective.unflatten_weights(torch.from_numpy(draws).to(self.device))


class ColdStartSolver(Solver):
    """A solver that fits every λ from new random weights, as the published solvers do."""

    def prepare_problem(self) -> None:
        self.problem = cast_floats(self.problem, torch.float32)

    def compute_validation_losses(
        self, lambdas: Sequence[float], members: np.ndarray
    ) -> np.ndarray:
        objective, training_rows, validation_rows, _ = self.problem
        tiled_members = np.tile(members, len(lambdas))
        indices = torch.as_tensor(tiled_members, device=self.device)
        weights = self.train_batch(
            select_members(objective.select_observations(training_rows), indices),
            tiled_members,
            self._convert_lambdas(np.repeat(lambdas, len(members))),
        )
        validation = select_members(objective.select_observations(validation_rows), indices)
        return validation.compute_loss(weights).double().cpu().numpy().reshape(len(lambdas), -1)

    def fit(self, lambdas: np.ndarray) -> Weights:
        members = np.arange(len(lambdas))
        return self.train_batch(self.problem.objective, members, self._convert_lambdas(lambdas))

    @abstractmethod
    def train_batch(self, objective: Objective, members: np.ndarray, lam: Tensor) -> Weights:
        """Fit a batch with the random generators of `members`."""

    def _convert_lambdas(self, lambdas: np.ndarray) -> Tensor:
        return torch.as_tensor(lambdas[:, None], dtype=torch.float32, device=self.device)
