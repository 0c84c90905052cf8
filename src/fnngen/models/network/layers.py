"""The layer type, and the forward and backward passes through a sequence of layers.

A functional layer is a dense layer whose matrix is `left @ weights @ right`: `left` integrates the
previous layer's values against a basis, and `right` evaluates coefficients on a grid. A change of
coordinates has the same form, so models and solvers are both expressed through these two matrices.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from fnngen.models.network.sparse import SparseMatrix

type Matrix = Tensor | None  # None is the identity, and is skipped in products
type Weights = tuple[Tensor, ...]  # per layer: batch × rows × columns


def multiply_matrices(*factors: Matrix) -> Tensor:
    """Compute the batched product of `factors`, from left to right."""
    result: Any = None
    for factor in factors:
        if result is None:
            result = factor
        elif isinstance(factor, SparseMatrix):
            result = factor.mT.bmm(result.mT).mT
        elif factor is not None:
            result = result.bmm(factor)
    return result


def transpose_matrix(matrix: Matrix) -> Matrix:
    return None if matrix is None else matrix.mT


def prepend_ones(values: Tensor) -> Tensor:
    """Prepend the constant column that the bias multiplies."""
    return torch.nn.functional.pad(values, (1, 0), value=1.0)


class Layer(NamedTuple):
    """The first layer's inputs include a constant; a later layer's first dense row is its bias."""

    row_count: int
    column_count: int
    left: Matrix = None
    right: Matrix = None
    # The penalty is the sum of tr(WᵀAWC) over these pairs (A, C).
    penalty: tuple[tuple[Matrix, Matrix], ...] = ((None, None),)
    pool: Matrix = None  # `left` without its bias, if it is cheaper to apply it to the inputs
    dropped_row_count: int = 0  # rows that the fast solver omits, because their inputs are zero

    @property
    def is_isotropic(self) -> bool:
        """Whether the penalty is the unweighted sum of squared weights."""
        return self.penalty[0][0] is None

    def compute_penalty_gradient(self, weights: Tensor) -> Tensor:
        """Compute half the gradient of the penalty."""
        first, *rest = (multiply_matrices(a, weights, c) for a, c in self.penalty)
        return sum(rest, first)

    def change_basis(self, rows: Matrix, columns: Matrix) -> Self:
        """Return the layer in terms of weights V, where the old weights are rows @ V @ columnsᵀ."""

        def apply_congruence(matrix: Matrix, basis: Matrix) -> Matrix:
            return matrix if basis is None else multiply_matrices(basis.mT, matrix, basis)

        return type(self)(
            self.row_count if rows is None else rows.shape[2],
            self.column_count if columns is None else columns.shape[2],
            self.left if rows is None else multiply_matrices(self.left, rows),
            self.right if columns is None else multiply_matrices(columns.mT, self.right),
            tuple(
                (apply_congruence(a, rows), apply_congruence(c, columns)) for a, c in self.penalty
            ),
        )

    def assign_right_factor(self, inputs: Tensor) -> tuple[Matrix, Matrix]:
        """Return (factor on the weights, factor on the outputs); `right` is the cheaper one."""
        if self.right is None:
            return None, None
        sample_count, input_count = inputs.shape[1:]
        unit_count = self.right.shape[2]
        if isinstance(self.right, SparseMatrix):
            entry_count = self.right.nonzero_count
        else:
            entry_count = self.column_count * unit_count
        cost_on_weights = input_count * (entry_count + sample_count * unit_count)
        cost_on_outputs = sample_count * (entry_count + input_count * self.column_count)
        return (self.right, None) if cost_on_weights <= cost_on_outputs else (None, self.right)


class LayerCache(NamedTuple):
    """One layer's intermediate values from the forward pass, for the backward pass."""

    inputs: Tensor
    pooled: Tensor
    dense: Tensor
    weight_factor: Matrix
    output_factor: Matrix


def run_forward(
    inputs: Tensor, layers: Sequence[Layer], weights: Weights
) -> tuple[Tensor, list[LayerCache]]:
    """Return the outputs, batch × samples × outputs, and each layer's cache."""
    caches: list[LayerCache] = []
    for layer, layer_weights in zip(layers, weights, strict=True):
        if caches:
            inputs = inputs.sigmoid_()
        pooled = multiply_matrices(inputs, layer.pool)
        weight_factor, output_factor = layer.assign_right_factor(pooled)
        dense = multiply_matrices(layer.left, layer_weights, weight_factor)
        values = pooled.bmm(dense[:, 1:]).add_(dense[:, :1]) if caches else pooled.bmm(dense)
        caches.append(LayerCache(inputs, pooled, dense, weight_factor, output_factor))
        inputs = multiply_matrices(values, output_factor)
    return inputs, caches


def run_backward(
    delta: Tensor, layers: Sequence[Layer], caches: Sequence[LayerCache]
) -> list[Tensor]:
    """Backpropagate `delta`, the gradient with respect to the outputs, to each layer's weights."""
    gradients = []
    for depth in reversed(range(len(layers))):
        layer = layers[depth]
        inputs, pooled, dense, weight_factor, output_factor = caches[depth]
        delta = multiply_matrices(delta, transpose_matrix(output_factor))
        gradient = pooled.mT.bmm(delta)
        if depth:
            gradient = torch.cat([delta.sum(1, keepdim=True), gradient], 1)
            delta = multiply_matrices(delta, dense[:, 1:].mT, transpose_matrix(layer.pool))
            torch.ops.aten.sigmoid_backward.grad_input(delta, inputs, grad_input=delta)
        left = transpose_matrix(layer.left)
        gradients.append(multiply_matrices(left, gradient, transpose_matrix(weight_factor)))
    return gradients[::-1]
