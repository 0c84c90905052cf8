"""Tuning by cross-validation and shrinkage, which is robust to smooth curves and to pure noise.

Each λ is scored on out-of-fold predictions. These are multiplied by a shrinkage factor in [0, 1]:
the slope of the validation values on the predictions, less an allowance for its sampling error.
On pure noise the factor is 0, and the model predicts its baseline.
"""

import numpy as np
import torch
from torch import Tensor

from fnngen.data.dataset import Dataset
from fnngen.data.splits import assign_folds
from fnngen.models.network.batch import as_batch, map_tensors, select_members
from fnngen.models.network.fast import FastSolver
from fnngen.models.network.layers import Weights, run_forward
from fnngen.models.network.objective import Objective, compute_deviance
from fnngen.models.network.solver import Problem
from fnngen.numerics.cross_validation import iter_validation_masks

FOLD_COUNT = 5
SUFFICIENT_GROUP_COUNT = 400  # validated individuals or families; further folds change little
# The mean squared z-score of the slope on pure noise. It is 2 because each pair of samples enters
# twice, with either sample in the training folds.
NULL_SQUARED_Z = 2.0
# The weight of the loss without shrinkage, which selects the smoothest among fits with factor 0.
UNSHRUNK_LOSS_WEIGHT = 0.05
IRLS_STEP_COUNT = 5


def draw_fold_masks(data: Dataset, rng: np.random.Generator) -> list[np.ndarray]:
    """Return a mask of the training observations for each fold that is needed."""
    folds = assign_folds(data, FOLD_COUNT, rng)
    group_count = _get_group_indices(data).max() + 1
    validation_masks = iter_validation_masks(folds, group_count, SUFFICIENT_GROUP_COUNT)
    return [data.observed_in(~mask) for mask in validation_masks]


def build_fold_problem(
    objective: Objective, training_masks: list[np.ndarray], data: Dataset | None
) -> Problem:
    """Combine the folds into one problem. If `data` is None, all target rows are independent.

    The folds are fitted as a batch, so each is truncated to the smallest number of training rows.
    """
    if data is None:
        groups = np.arange(len(training_masks[0]))
    else:
        groups = data.observed_in(_get_group_indices(data))
    training_count = min(mask.sum() for mask in training_masks)
    validation_count = max((~mask).sum() for mask in training_masks)
    training_rows = np.array([np.flatnonzero(mask)[:training_count] for mask in training_masks])
    validation_rows = np.zeros((len(training_masks), validation_count), int)
    validation_groups = np.zeros_like(validation_rows)
    for fold, mask in enumerate(training_masks):
        rows = np.flatnonzero(~mask)
        validation_rows[fold, : len(rows)] = rows
        validation_groups[fold, : len(rows)] = 1 + np.unique(groups[rows], return_inverse=True)[1]
    return Problem(objective, *map(as_batch, (training_rows, validation_rows, validation_groups)))


class CrossValidatedSolver(FastSolver):
    """The path has one network per fold and member. A member's folds share the initial weights."""

    def split_objective(self) -> None:
        _, training_rows, validation_rows, _ = self.problem
        self.fold_count = training_rows.shape[1]
        self.shrinkage_factors: dict[tuple[int, float], float] = {}
        members = torch.arange(len(training_rows), device=self.device)
        objective, self.start = select_members(
            (self.objective, self.start), members.repeat_interleave(self.fold_count)
        )
        self.training = objective.select_observations(training_rows.flatten(0, 1))
        self.validation = objective.select_observations(validation_rows.flatten(0, 1))

    def compute_validation_loss(
        self, validation: Objective, weights: Weights, lam: float, members: np.ndarray
    ) -> np.ndarray:
        assert self.problem.validation_groups is not None
        groups = self.problem.validation_groups[members].flatten(0, 1)
        targets = validation.targets
        fitted = targets.evaluate_outputs(
            run_forward(validation.inputs, validation.layers, weights)[0]
        )
        is_real = (groups > 0)[..., None]  # false in the padding
        observation_weights = is_real * (1.0 if targets.weights is None else targets.weights)

        def sum_by_group(terms: Tensor) -> np.ndarray:
            rows = (terms * observation_weights).sum(2).double()
            sums = rows.new_zeros(len(rows), rows.shape[1] + 1).scatter_add_(1, groups, rows)
            return sums.view(len(members), -1).cpu().numpy()

        def scale_predictions(factors: np.ndarray) -> Tensor:
            fold_factors = torch.as_tensor(factors.repeat(self.fold_count)).to(fitted)
            scaled = fold_factors[:, None, None] * fitted
            return scaled if targets.offsets is None else scaled + targets.offsets

        def compute_loss(factors: np.ndarray) -> np.ndarray:
            predicted = scale_predictions(factors)
            if targets.binary:
                return sum_by_group(compute_deviance(predicted, targets.values)).sum(1)
            return sum_by_group((targets.values - predicted) ** 2).sum(1)

        if targets.binary:  # iteratively reweighted least squares
            factors = np.zeros(len(members))
            for _ in range(IRLS_STEP_COUNT):
                probability = scale_predictions(factors).sigmoid()
                squares = sum_by_group(probability * (1 - probability) * fitted**2)
                products = sum_by_group((targets.values - probability) * fitted)
                products += factors[:, None] * squares
                factors = estimate_shrinkage(products, squares, null_squared_z=0)
        else:
            products = sum_by_group(targets.values * fitted)
            squares = sum_by_group(fitted**2)
        factors = estimate_shrinkage(products, squares)
        for member, factor in zip(members, factors, strict=True):
            self.shrinkage_factors[member, lam] = factor
        shrunk_loss = compute_loss(factors)
        unshrunk_loss = compute_loss(np.ones(len(members)))
        return (1 - UNSHRUNK_LOSS_WEIGHT) * shrunk_loss + UNSHRUNK_LOSS_WEIGHT * unshrunk_loss

    def get_member_start(self, member: int, lam: float) -> Weights:
        networks = slice(member * self.fold_count, (member + 1) * self.fold_count)
        return map_tensors(lambda weights: weights[networks].mean(0), self.get_warm_start(lam))

    def get_shrinkage(self, member: int, lam: float) -> float:
        return float(self.shrinkage_factors.get((member, lam), 1))


def estimate_shrinkage(
    products: np.ndarray, squares: np.ndarray, null_squared_z: float = NULL_SQUARED_Z
) -> np.ndarray:
    """Return the slope of observed on predicted values as a non-negative garrote, at most 1.

    `products` and `squares` are members × independent groups, and hold the sums of
    observed × predicted and of predicted².
    """
    total = squares.sum(axis=1) + 1e-300
    slope = np.nan_to_num(products.sum(axis=1) / total).clip(0)
    variance = np.square((products - slope[:, None] * squares) / total[:, None]).sum(axis=1)
    return (slope - null_squared_z * variance / np.maximum(slope, 1e-150)).clip(0, 1)


def _get_group_indices(data: Dataset) -> np.ndarray:
    """Return each sample's group, numbered from 0."""
    if data.groups is None:
        return np.arange(len(data))
    return np.unique(data.groups, return_inverse=True)[1]
