"""Stochastic gradient descent with momentum and early stopping."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from sklearn.utils import gen_batches
from torch import Tensor

from fnngen.errors import FitError

MAX_GRADIENT_NORM = 10  # without clipping, many correlated outputs make the steps diverge

# (weights, rows, whether this is a training step) → the loss, summed over the rows
type LossFunction = Callable[[list[Tensor], np.ndarray, bool], Tensor]


class SGDSettings(NamedTuple):
    """The parameters of `LDCNN` that control the optimiser."""

    learning_rate: float
    momentum: float
    penalty: float
    batch_size: int
    max_epochs: int
    patience: int


def run_sgd(
    compute_loss: LossFunction,
    start: list[np.ndarray],
    training_mask: np.ndarray,
    settings: SGDSettings,
    rng: np.random.Generator,
) -> tuple[list[np.ndarray], int]:
    """Return the weights and the number of the epoch with the lowest validation loss.

    The validation samples are those outside `training_mask`.
    """
    weights = [torch.tensor(array, dtype=torch.float32, requires_grad=True) for array in start]
    velocities = [torch.zeros_like(tensor) for tensor in weights]
    training_rows = np.flatnonzero(training_mask)
    validation_rows = np.flatnonzero(~training_mask)
    best_loss = np.inf
    best_weights = start
    best_epoch = 0
    for epoch in range(1, settings.max_epochs + 1):
        order = rng.permutation(training_rows)
        for batch in gen_batches(len(order), settings.batch_size):
            loss = compute_loss(weights, order[batch], True) / settings.batch_size
            _update_weights(weights, velocities, torch.autograd.grad(loss, weights), settings)
        with torch.no_grad():
            validation_loss = sum(
                float(compute_loss(weights, validation_rows[batch], False))
                for batch in gen_batches(len(validation_rows), settings.batch_size)
            )
        if validation_loss < best_loss:
            best_loss = validation_loss
            best_weights = [tensor.detach().numpy().copy() for tensor in weights]
            best_epoch = epoch
        if epoch - best_epoch >= settings.patience:
            break
    if not best_epoch:
        raise FitError(f"The fit diverged at learning_rate={settings.learning_rate:g}.")
    return best_weights, best_epoch


@torch.no_grad()
def _update_weights(
    weights: list[Tensor],
    velocities: list[Tensor],
    gradients: tuple[Tensor, ...],
    settings: SGDSettings,
) -> None:
    """Take one step in place. The imports of torch.optim would take longer than a small fit."""
    norm = float(torch.stack([gradient.norm() for gradient in gradients]).norm())
    clip_factor = MAX_GRADIENT_NORM / max(norm, MAX_GRADIENT_NORM)
    for tensor, velocity, gradient in zip(weights, velocities, gradients, strict=True):
        velocity.mul_(settings.momentum).add_(gradient, alpha=clip_factor)
        velocity.add_(tensor, alpha=settings.penalty)
        tensor.sub_(velocity, alpha=settings.learning_rate)
