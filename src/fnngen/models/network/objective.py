"""The solvers' objective: a sum of squared errors, or a deviance, plus λ times the penalty.

Every gradient here is half the true gradient. `flat` is all layers' weights as batch × parameters,
and `lam` is λ as batch × 1.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.linalg import vecdot

from fnngen.models.network.batch import map_tensors
from fnngen.models.network.layers import Layer, Weights, run_backward, run_forward
from fnngen.models.network.repeated import select_rows


def compute_deviance(log_odds: Tensor, observed: Tensor) -> Tensor:
    """Compute twice the log loss, which puts a binary trait on the scale of squared errors."""
    return 2 * (torch.nn.functional.softplus(log_odds) - observed * log_odds)


class Targets(NamedTuple):
    """The observations. Tensors are batch × samples × …, or with visits, batch × visits × …."""

    values: Tensor
    weights: Tensor | None = None  # zero where a value is missing
    sample_indices: Tensor | None = None  # with visits: each visit's sample, … × 1
    design: Tensor | None = None  # with visits: the output basis at the visit times
    binary: bool = False
    merged: bool = False  # each row represents several samples, in proportion to its weights
    offsets: Tensor | None = None  # log odds that are added to the network's outputs

    def scale_rows(self, rows: Tensor) -> Tensor:
        """Scale merged rows so that their Gram matrix weights each by its number of samples."""
        if not self.merged or self.weights is None:
            return rows
        counts = self.weights.sum(2, keepdim=True)
        return rows * (counts / counts.mean(1, keepdim=True)).sqrt()

    def evaluate_outputs(self, outputs: Tensor) -> Tensor:
        """Evaluate the network's outputs at the observations."""
        if self.sample_indices is None or self.design is None:
            return outputs
        coefficients = outputs.gather(1, self.sample_indices.expand_as(self.design))
        return vecdot(coefficients, self.design)[..., None]

    def compute_loss(self, outputs: Tensor) -> Tensor:
        fitted = self.evaluate_outputs(outputs)
        fitted = fitted if self.offsets is None else fitted + self.offsets
        terms = (
            compute_deviance(fitted, self.values)
            if self.binary
            else (fitted - self.values).square_()
        )
        return (terms if self.weights is None else terms * self.weights).sum((1, 2))

    def compute_gradient(self, outputs: Tensor) -> Tensor:
        """Compute half the gradient of the loss with respect to `outputs`."""
        fitted = self.evaluate_outputs(outputs)
        fitted = fitted if self.offsets is None else fitted + self.offsets
        gradient = (fitted.sigmoid() if self.binary else fitted) - self.values
        if self.weights is not None:
            gradient *= self.weights
        if self.sample_indices is None or self.design is None:
            return gradient
        indices = self.sample_indices.expand_as(self.design)
        return torch.zeros_like(outputs).scatter_add_(1, indices, gradient * self.design)


class Objective(NamedTuple):
    # batch × samples × (1, covariates, features); may be a SparseMatrix or a RepeatedInputs
    inputs: Tensor
    layers: tuple[Layer, ...]
    targets: Targets

    def compute_value_and_gradient(self, flat: Tensor, lam: Tensor) -> tuple[Tensor, Tensor]:
        """Compute the objective and half its gradient."""
        outputs, penalty_gradient, gradient = self._backpropagate(flat, lam)
        loss = self.targets.compute_loss(outputs)
        return loss + lam[:, 0] * vecdot(penalty_gradient, flat), gradient

    def compute_value(self, flat: Tensor, lam: Tensor) -> Tensor:
        loss = self.compute_loss(self.unflatten_weights(flat))
        return loss + lam[:, 0] * vecdot(self.compute_penalty_gradient(flat), flat)

    def compute_gradient(self, flat: Tensor, lam: Tensor) -> Tensor:
        """Compute half the gradient of the objective."""
        return self._backpropagate(flat, lam)[2]

    def compute_loss(self, weights: Weights) -> Tensor:
        """Compute the loss, without the penalty."""
        return self.targets.compute_loss(run_forward(self.inputs, self.layers, weights)[0])

    def compute_penalty_gradient(self, flat: Tensor) -> Tensor:
        """Compute half the gradient of the penalty. Its dot product with `flat` is the penalty."""
        if all(layer.is_isotropic for layer in self.layers):
            return flat
        pairs = zip(self.layers, self.unflatten_weights(flat), strict=True)
        return flatten_weights([layer.compute_penalty_gradient(w) for layer, w in pairs])

    def reset_penalty(self) -> Self:
        """Replace each penalty by the isotropic one, which is the cheapest, for use at λ = 0."""
        return self._replace(layers=tuple(Layer(*layer[:4]) for layer in self.layers))

    def unflatten_weights(self, flat: Tensor) -> Weights:
        sizes = [layer.row_count * layer.column_count for layer in self.layers]
        return tuple(
            segment.view(-1, layer.row_count, layer.column_count)
            for segment, layer in zip(flat.split_with_sizes(sizes, 1), self.layers, strict=True)
        )

    def select_observations(self, indices: Tensor) -> Self:
        """Restrict the objective to rows of the targets. `indices` is batch × rows."""
        members = torch.arange(len(indices), device=indices.device)[:, None]

        def take_rows(table: Tensor) -> Tensor:
            return table[members, indices]

        targets = map_tensors(take_rows, self.targets)
        if targets.sample_indices is not None:
            return self._replace(targets=targets)
        return self._replace(inputs=select_rows(self.inputs, take_rows), targets=targets)

    def _backpropagate(self, flat: Tensor, lam: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the outputs, and half the gradients of the penalty and of the objective."""
        outputs, caches = run_forward(self.inputs, self.layers, self.unflatten_weights(flat))
        penalty_gradient = self.compute_penalty_gradient(flat)
        gradient = flatten_weights(
            run_backward(self.targets.compute_gradient(outputs), self.layers, caches)
        )
        return outputs, penalty_gradient, gradient.addcmul_(penalty_gradient, lam)


def flatten_weights(weights: Sequence[Tensor]) -> Tensor:
    return torch.cat([w.flatten(1) for w in weights], 1)
