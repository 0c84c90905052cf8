"""Changes of coordinates that preserve the network's function and condition its objective."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import NamedTuple

import torch
from torch import Tensor
from torch.linalg import vector_norm

from fnngen.models.network.layers import (
    Matrix,
    Weights,
    multiply_matrices,
    prepend_ones,
    run_forward,
    transpose_matrix,
)
from fnngen.models.network.objective import Objective, flatten_weights
from fnngen.models.network.repeated import compute_gram_root, map_rows
from fnngen.numerics.low_rank import iterate_subspace

MAX_EXACT_AXES = 512  # above this, a full eigendecomposition costs more than it saves
MAX_SAMPLE_AXES = 4000  # the same limit where the samples are far fewer than the variants
LEADING_AXIS_COUNT = 64
SUBSPACE_STEP_COUNT = 2
MAX_FUNCTIONAL_AXES = 256  # a roughness penalty makes the weights on further axes negligible
# An axis is null if its sum of squares is negligible relative to the largest and to any penalty.
NULL_RELATIVE_TOLERANCE = 1e-5
NULL_ABSOLUTE_TOLERANCE = 2e-3
# The Gauss–Newton matrix has no curvature where the output does not yet depend on a hidden weight,
# and its blocks ignore the coupling of layers. These factors shorten such steps; they were tuned
# on seeds that the studies do not use.
ROW_DAMPING = 0.5
COLUMN_DAMPING = 0.4
OUTPUT_DAMPING = 2.5


class BasisChange(NamedTuple):
    """One layer's change of coordinates: old weights = rows @ new weights @ columnsᵀ."""

    rows: Matrix
    columns: Matrix


def restore_weights(changes: Sequence[BasisChange], weights: Weights) -> Weights:
    """Convert each layer's weights from the new coordinates to the old."""
    return tuple(
        multiply_matrices(rows, layer_weights, transpose_matrix(columns))
        for (rows, columns), layer_weights in zip(changes, weights, strict=True)
    )


def rotate_weights(rotations: Sequence[BasisChange], weights: Weights) -> Weights:
    """Invert `restore_weights`. The changes of coordinates must be orthogonal."""
    return tuple(
        multiply_matrices(transpose_matrix(rows), layer_weights, columns)
        for (rows, columns), layer_weights in zip(rotations, weights, strict=True)
    )


def whiten_penalties(objective: Objective) -> tuple[Objective, list[BasisChange]]:
    """Make each penalty's row matrices, and its column matrices, sum to the identity.

    Roughness spans many orders of magnitude, so this needs float64; the later steps do not.
    """
    changes = [
        BasisChange(*map(_compute_inverse_root, zip(*layer.penalty, strict=True)))
        for layer in objective.layers
    ]
    first, *rest = (
        layer.change_basis(*change) for layer, change in zip(objective.layers, changes, strict=True)
    )
    inputs = map_rows(objective.inputs, lambda rows: multiply_matrices(rows, first.left))
    return Objective(inputs, (first._replace(left=None), *rest), objective.targets), changes


def rotate_inputs(
    objective: Objective, weights: Weights
) -> tuple[Objective, Weights, Callable[[Weights], Weights]]:
    """Rotate whitened inputs to their principal axes, where their curvature is diagonal.

    Returns the new objective, `weights` in its coordinates, and the inverse map of weights.
    """
    layer, *later_layers = objective.layers
    inputs = compute_gram_root(objective.inputs, objective.targets.scale_rows)
    sample_count, input_count = inputs.shape[1:]
    is_wide = 2 * sample_count < input_count and sample_count <= MAX_SAMPLE_AXES
    # With an isotropic penalty, the residual from a truncated set of axes remains an input.
    has_residual = (
        layer.is_isotropic and min(sample_count, input_count) > MAX_EXACT_AXES and not is_wide
    )
    if has_residual:
        axes = compute_leading_axes(inputs, LEADING_AXIS_COUNT)
    elif layer.is_isotropic and input_count > sample_count:
        # Weights outside the row space of the inputs only increase the penalty.
        eigenvalues, eigenvectors = torch.linalg.eigh(inputs @ inputs.mT)
        nonzero = eigenvalues > 1e-6 * eigenvalues[:, -1:]
        axes = inputs.mT @ (eigenvectors * torch.where(nonzero, eigenvalues.rsqrt(), 0)[:, None])
    elif not layer.is_isotropic and input_count > MAX_FUNCTIONAL_AXES:
        axes = compute_leading_axes(inputs, min(MAX_FUNCTIONAL_AXES, sample_count))
    else:
        axes = torch.linalg.eigh(inputs.mT @ inputs)[1]
    axis_count = axes.shape[2]
    # A layer with an unpenalised bias needs all its axes.
    if not has_residual and (layer.is_isotropic or len(layer.penalty) > 1):
        axes = _drop_null_axes(axes, inputs)
    dropped_count = axis_count - axes.shape[2]

    def rotate_rows(rows: Tensor) -> Tensor:
        scores = rows @ axes
        if not has_residual:
            return scores
        return torch.cat([scores, rows.baddbmm(scores, axes.mT, alpha=-1)], 2)

    def restore_first_layer(weights: Weights) -> Weights:
        leading, residual = weights[0].tensor_split([axes.shape[2]], 1)
        if not has_residual:
            return axes @ leading, *weights[1:]
        return residual + axes @ (leading - axes.mT @ residual), *weights[1:]

    inputs = map_rows(objective.inputs, rotate_rows)
    layer = layer if layer.is_isotropic else layer.change_basis(axes, None)
    layer = layer._replace(row_count=inputs.shape[2], left=None, dropped_row_count=dropped_count)
    start = (rotate_rows(weights[0].mT).mT, *weights[1:])
    return Objective(inputs, (layer, *later_layers), objective.targets), start, restore_first_layer


def _drop_null_axes(axes: Tensor, inputs: Tensor) -> Tensor:
    """Drop the principal axes, given in ascending order, along which the inputs do not vary.

    SNPs in perfect linkage make about half of a gene's axes null. A member of lower rank than
    another is padded with zeros. Ranks are rounded up to about a quarter of the axes, so that most
    members have the same rank, and a fit's rounding errors seldom depend on its batch.
    """
    axis_count = axes.shape[2]
    squares = vector_norm(inputs @ axes, dim=1, keepdim=True).square()
    tolerance = NULL_RELATIVE_TOLERANCE * squares.amax(2, keepdim=True)
    is_null = squares <= tolerance.clamp(max=NULL_ABSOLUTE_TOLERANCE)
    rank = axis_count - is_null.cumprod(2).sum(2, keepdim=True)
    multiple = 16 * ceil(axis_count / 64)
    retained = torch.arange(axis_count, 0, -1).to(rank) <= (rank / multiple).ceil() * multiple
    return (axes * retained)[..., retained.any(0)[0]]


def precondition_objective(
    objective: Objective, weights: Weights, lam: Tensor
) -> tuple[Objective, list[BasisChange], Tensor]:
    """Rotate each layer so that its Gauss–Newton matrix is nearly diagonal.

    Returns the rotated objective, the rotations, and that diagonal. The matrix is approximated by
    the Kronecker product of the inputs' Gram matrix and the mean curvature of the loss in the
    layer's outputs, and the two factors are diagonalised separately.
    """
    _, caches = run_forward(objective.inputs, objective.layers, weights)
    curvature = _compute_output_curvature(objective)
    scale_rows = objective.targets.scale_rows
    layers = []
    rotations = []
    diagonals = []
    for depth in reversed(range(len(caches))):
        layer = objective.layers[depth]
        inputs, _, dense, _, output_factor = caches[depth]
        if depth:
            design = scale_rows(prepend_ones(inputs))
            row_spectrum, row_basis = _diagonalise_gram(
                multiply_matrices(transpose_matrix(layer.left), design.mT @ design, layer.left)
            )
        else:  # `rotate_inputs` has already diagonalised the first layer's Gram matrix
            row_spectrum = vector_norm(compute_gram_root(inputs, scale_rows), dim=1).square()
            row_basis = None
        if curvature is None and layer.right is None:
            column_spectrum = row_spectrum.new_ones(1, layer.column_count)
            column_basis = None
        else:
            column_spectrum, column_basis = _diagonalise_gram(
                multiply_matrices(layer.right, curvature, transpose_matrix(layer.right))
            )
        if depth:
            derivatives = scale_rows(inputs * (1 - inputs))
            outgoing = multiply_matrices(dense[:, 1:], output_factor)
            mean_products = derivatives.mT @ derivatives / derivatives.shape[1]
            curvature = mean_products * multiply_matrices(outgoing, curvature, outgoing.mT)

        is_hidden = depth < len(caches) - 1
        if is_hidden:
            full_spectrum = torch.nn.functional.pad(row_spectrum, (0, layer.dropped_row_count))
            row_median = full_spectrum.quantile(0.5, 1, keepdim=True)
            row_spectrum = row_spectrum + ROW_DAMPING * row_median
            column_mean = column_spectrum.mean(1, keepdim=True)
            column_spectrum = column_spectrum + COLUMN_DAMPING * column_mean
        rotated = layer.change_basis(row_basis, column_basis)
        if layer.is_isotropic:  # the identity is invariant under rotation
            rotated = rotated._replace(penalty=layer.penalty)
        diagonal = _multiply_outer(row_spectrum, column_spectrum)
        for a, c in rotated.penalty:
            term = 1 if a is None else _multiply_outer(_get_diagonal(a), _get_diagonal(c))
            diagonal += lam[..., None] * term
        if not depth and len(layer.penalty) > 1:
            diagonal.clamp_(min=1e-20)  # a null axis has zero curvature and zero gradient
        layers.append(rotated)
        rotations.append(BasisChange(row_basis, column_basis))
        diagonals.append(diagonal if is_hidden or not depth else OUTPUT_DAMPING * diagonal)
    rotated_objective = objective._replace(layers=tuple(layers[::-1]))
    return rotated_objective, rotations[::-1], flatten_weights(diagonals[::-1])


def _compute_output_curvature(objective: Objective) -> Matrix:
    """Compute the mean over samples of half the Hessian of the loss in the outputs."""
    targets = objective.targets
    if targets.design is None and targets.weights is None and not targets.binary:
        return None
    weights = torch.ones_like(targets.values) if targets.weights is None else targets.weights
    weights = weights / objective.inputs.shape[1] / (4 if targets.binary else 1)
    if targets.design is None:
        return torch.diag_embed(weights.sum(1))
    return targets.design.mT @ (weights * targets.design)


def _diagonalise_gram(gram: Tensor) -> tuple[Tensor, Tensor]:
    """Return the eigenvalues, raised to at least their rounding error, and the eigenvectors."""
    eigenvalues, eigenvectors = torch.linalg.eigh(gram)
    return eigenvalues.maximum(1e-7 * eigenvalues[:, -1:]), eigenvectors


def _get_diagonal(matrix: Matrix) -> Tensor:
    return multiply_matrices(matrix).diagonal(dim1=1, dim2=2).abs()


def _multiply_outer(rows: Tensor, columns: Tensor) -> Tensor:
    return rows[:, :, None] * columns[:, None]


def _compute_inverse_root(terms: tuple[Matrix, ...]) -> Matrix:
    """Return T with TᵀST = I, where S is the sum of `terms`."""
    if all(term is None for term in terms):
        return None
    total = sum(map(multiply_matrices, terms[1:]), multiply_matrices(terms[0]))
    unpenalised = total.diagonal(dim1=1, dim2=2) == 0  # such a bias is not rescaled
    factor = torch.linalg.cholesky(total + unpenalised.diag_embed())
    identity = torch.eye(factor.shape[1], dtype=factor.dtype, device=factor.device)
    return torch.linalg.solve_triangular(factor.mT, identity, upper=True)


def compute_leading_axes(rows: Tensor, axis_count: int) -> Tensor:
    """Approximate each member's leading right singular vectors, as columns in ascending order."""

    def multiply_gram(basis: Tensor) -> Tensor:
        return rows.mT @ torch.linalg.qr(rows @ basis)[0]

    noise = torch.randn(rows.shape[1], axis_count, generator=torch.Generator().manual_seed(0))
    start = torch.linalg.qr(rows.mT @ noise.to(rows))[0]
    basis = iterate_subspace(multiply_gram, start, SUBSPACE_STEP_COUNT, torch.linalg.qr)
    scores = rows @ basis
    return basis @ torch.linalg.eigh(scores.mT @ scores)[1]
