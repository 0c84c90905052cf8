"""The choice of λ, for every model that has one."""

from collections.abc import Callable, Sequence

import numpy as np

from fnngen.errors import FitError

MAX_GRID_EXTENSIONS = 6  # at each end
MIN_RELATIVE_GAIN = 1e-3  # of an end of the grid over its neighbour, for the grid to be extended

# (values of λ, indices of the batch members to fit) → validation losses, lambdas × members
type LossFunction = Callable[[Sequence[float], np.ndarray], np.ndarray]


def choose_lambda(
    compute_losses: LossFunction,
    lambdas: Sequence[float] | float | None,
    default_lambdas: Sequence[float],
    member_count: int = 1,
) -> np.ndarray:
    """Return the λ with the lowest validation loss for each member of a batch.

    The grid is `lambdas`. If that is None, it is `default_lambdas`, and is extended by a factor of
    10 at a time while the best value is at one of its ends.
    """
    grid = sorted(map(float, np.atleast_1d(default_lambdas if lambdas is None else lambdas)))
    if len(grid) == 1:
        return np.full(member_count, grid[0])
    losses = compute_losses(grid, np.arange(member_count))
    losses[np.isnan(losses)] = np.inf
    for end, neighbour, factor in ((-1, -2, 10), (0, 1, 0.1)) if lambdas is None else ():
        for _ in range(MAX_GRID_EXTENSIONS):
            is_best = losses[end] == losses.min(axis=0)
            is_improving = losses[end] < (1 - MIN_RELATIVE_GAIN) * losses[neighbour]
            members = np.flatnonzero(is_best & is_improving)
            if not len(members):
                break
            new_lambda = float(f"{grid[end] * factor:.6g}")
            new_losses = np.full(member_count, np.inf)
            new_losses[members] = np.nan_to_num(
                compute_losses([new_lambda], members)[0], nan=np.inf
            )
            index = len(grid) if end else 0
            grid.insert(index, new_lambda)
            losses = np.insert(losses, index, new_losses, axis=0)
    if np.isinf(losses.min(axis=0)).any():
        raise FitError(f"The fit diverged at every λ from {grid[0]:g} to {grid[-1]:g}.")
    return np.array(grid)[losses.argmin(axis=0)]
