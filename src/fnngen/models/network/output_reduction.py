"""Dimension reduction of a wide output layer to the leading principal axes of the targets."""

import torch
from torch import Tensor

from fnngen.models.network.coordinates import compute_leading_axes
from fnngen.models.network.layers import (
    Layer,
    Matrix,
    Weights,
    multiply_matrices,
    prepend_ones,
    run_forward,
)
from fnngen.models.network.objective import Objective

MAX_UNREDUCED_COLUMNS = 128
REDUCED_COLUMN_COUNT = 32
# Each principal axis of a surface is included twice, lightly and heavily smoothed, so that the
# penalty still determines the smoothness.
SMOOTHING_WEIGHTS = (0.01, 1)


def reduce_outputs(objective: Objective) -> tuple[Objective, Matrix]:
    """Restrict a wide last layer to the targets' leading principal axes.

    The targets are projected onto the span of the layer, which changes the loss by a constant.
    Returns the reduced objective, and the basis of the reduced weights' columns.
    """
    targets = objective.targets
    *hidden_layers, last = objective.layers
    if targets.weights is not None or targets.sample_indices is not None or targets.binary:
        return objective, None  # only an unweighted sum of squares is invariant under rotation
    values = targets.values
    basis = None
    is_wide = last.column_count > MAX_UNREDUCED_COLUMNS
    if is_wide and values.shape[1] > REDUCED_COLUMN_COUNT and hidden_layers:
        if last.is_isotropic:
            basis = compute_leading_axes(values.float(), REDUCED_COLUMN_COUNT)
            values = values.float() @ basis
            last = last._replace(column_count=REDUCED_COLUMN_COUNT)
        elif last.right is not None and last.right.shape[2] > MAX_UNREDUCED_COLUMNS:
            axis_count = REDUCED_COLUMN_COUNT // len(SMOOTHING_WEIGHTS)
            axes = compute_leading_axes(values.float(), axis_count)
            basis = _smooth_axes(last, last.right, axes.double())
            last = last.change_basis(None, basis)
    if last.right is not None and last.right.shape[2] > last.column_count:
        span, triangular = torch.linalg.qr(last.right.mT)
        values = values @ span.to(values)
        last = last._replace(right=triangular.mT)
    reduced_targets = targets._replace(values=values)
    return Objective(objective.inputs, (*hidden_layers, last), reduced_targets), basis


def restore_outputs(objective: Objective, weights: Weights, basis: Matrix, lam: Tensor) -> Weights:
    """Convert `weights` of the reduced objective to weights of the original `objective`."""
    if basis is None:
        return weights
    *hidden_weights, last_weights = weights
    if not objective.layers[-1].is_isotropic:
        return *hidden_weights, last_weights @ basis.mT
    # A dense output layer is a ridge regression on the hidden units, and is solved exactly.
    cast_weights = tuple(w.to(objective.inputs.dtype) for w in hidden_weights)
    activations = run_forward(objective.inputs, objective.layers[:-1], cast_weights)[0].sigmoid_()
    design = prepend_ones(activations).double()
    gram = design.mT @ design
    gram.diagonal(dim1=1, dim2=2).add_(lam)
    cross_products = design.mT @ objective.targets.values.double()
    return *hidden_weights, torch.cholesky_solve(cross_products, torch.linalg.cholesky(gram))


def _smooth_axes(layer: Layer, basis_values: Tensor, axes: Tensor) -> Tensor:
    """Return orthonormal coefficients that span penalised spline fits to `axes`."""
    design = basis_values.float()
    gram = design @ design.mT
    cross_products = (design @ axes.float()).double()
    penalty = sum(multiply_matrices(c) for _, c in layer.penalty) * basis_values.shape[2]
    factors = (torch.linalg.cholesky(gram + weight * penalty) for weight in SMOOTHING_WEIGHTS)
    coefficients = [torch.cholesky_solve(cross_products, factor) for factor in factors]
    return torch.linalg.qr(torch.cat(coefficients, 2))[0]
