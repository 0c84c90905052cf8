"""L-BFGS on a batch of independent problems, with one function evaluation per step."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.linalg import solve_triangular, vecdot

INITIAL_STEP_SIZE = 0.5
ARMIJO_CONSTANT = 1e-4
BACKTRACKING_FACTOR = 0.3


def run_lbfgs(
    compute_value_and_gradient: Callable[[Tensor], tuple[Tensor, Tensor]],
    x: Tensor,
    scale: Tensor,
    step_count: int,
    compute_value: Callable[[Tensor], Tensor] | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Take `step_count` trial steps from x, batch × variables.

    Returns the final x, its value and the initial value.

    Gradients are half gradients, and `scale` approximates the inverse square root of half the
    Hessian's diagonal. There is no line search, which would make members wait for each other: a
    step that fails the Armijo condition is rejected, its curvature pair is stored, and the next
    step is shorter. The last step needs no gradient, and uses `compute_value` if that is given.
    """
    batch_size, variable_count = x.shape
    # Steps (s) and gradient changes (y) alternate, in the variables x / scale.
    history = x.new_empty(batch_size, 2 * step_count, variable_count)
    # The dot product of each row of `history` with each gradient change.
    products = x.new_zeros(batch_size, 2 * step_count, step_count)
    change_and_gradient = x.new_empty(batch_size, 2, variable_count)
    change, gradient = change_and_gradient.unbind(1)
    initial_value, unscaled_gradient = compute_value_and_gradient(x)
    value = initial_value
    torch.mul(unscaled_gradient, scale, out=gradient)
    step_length = x.new_ones(batch_size, 1)
    gamma = x.new_full((batch_size, 1), INITIAL_STEP_SIZE)
    step = -gamma * gradient

    for k in range(step_count):
        trial = torch.addcmul(x, step, scale)
        if compute_value and k == step_count - 1:
            trial_value = compute_value(trial)
        else:
            trial_value, unscaled_gradient = compute_value_and_gradient(trial)
        accepted = (trial_value <= value + 2 * ARMIJO_CONSTANT * vecdot(step, gradient))[:, None]
        x = torch.where(accepted, trial, x)
        value = torch.where(accepted[:, 0], trial_value, value)
        if k == step_count - 1:
            break
        torch.sub(unscaled_gradient.mul_(scale), gradient, out=change).nan_to_num_(0, 0, 0)
        gradient.addcmul_(change, accepted.to(x.dtype))
        history[:, 2 * k] = step
        history[:, 2 * k + 1] = change

        stored = history[:, : 2 * k + 2]
        change_products, gradient_products = change_and_gradient.bmm(stored.mT).unbind(1)
        sy = change_products[:, -2:-1]
        yy = change_products[:, -1:]
        gamma = torch.where((sy > 0) & (yy > 0), sy / yy, gamma)
        products[:, : 2 * k + 2, k] = change_products
        products[:, 2 * k + 1, :k] = change_products[:, 1:-1:2]
        coefficients = _solve_coefficients(
            products[:, : 2 * k + 2, : k + 1], gradient_products, gamma
        )
        step_length = torch.where(
            accepted,
            (step_length / BACKTRACKING_FACTOR).clamp_(max=1),
            step_length * BACKTRACKING_FACTOR,
        )
        step = (coefficients * step_length)[:, None].bmm(stored)[:, 0]
        step.addcmul_(gradient, -gamma * step_length)
    return x, value, initial_value


def _solve_coefficients(products: Tensor, gradient_products: Tensor, gamma: Tensor) -> Tensor:
    """Return the history's coefficients in −Hg: the compact form of Byrd, Nocedal and Schnabel."""
    sy = products[:, ::2]
    yy = products[:, 1::2]
    sg = gradient_products[:, ::2, None]
    yg = gradient_products[:, 1::2, None]
    curvature = sy.diagonal(dim1=1, dim2=2)[..., None]
    usable = curvature > 0  # any other pair would make H indefinite, and gets zero weight
    upper = torch.where(usable, sy, 0)
    upper.diagonal(dim1=1, dim2=2).add_(~usable[..., 0])
    a = solve_triangular(upper, sg * usable, upper=True)
    gamma = gamma[..., None]
    b = solve_triangular(upper.mT, usable * (curvature * a + gamma * (yy @ a - yg)), upper=False)
    return torch.cat([-b * usable, gamma * a], 2).flatten(1)
