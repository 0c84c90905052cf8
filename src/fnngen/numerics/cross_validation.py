"""Validation folds, and the exact leave-group-out errors of linear smoothers."""

from collections.abc import Iterator
from math import ceil

import numpy as np


def assign_cyclic_folds(groups: np.ndarray, fold_count: int) -> np.ndarray:
    """Each sample's fold, without randomness: groups take turns in the order of their labels."""
    return np.unique(groups, return_inverse=True)[1] % fold_count


def iter_validation_masks(
    folds: np.ndarray, value_count: int = 1, sufficient_count: int | None = None
) -> Iterator[np.ndarray]:
    """Yield a mask of each fold's validation samples, from each sample's fold index.

    Args:
        folds: Each sample's fold, counted from 0.
        value_count: The number of independent values in all folds together.
        sufficient_count: If given, stop once about so many of those have been validated, since
            further folds would change a choice little.
    """
    fold_count = int(folds.max()) + 1
    if sufficient_count is not None:
        fold_count = min(fold_count, ceil(sufficient_count * fold_count / value_count))
    return (folds == index for index in range(fold_count))


def group_by_size(groups: np.ndarray) -> list[np.ndarray]:
    """For each size that occurs, the sample indices of the groups of that size: groups × size."""
    _, indices, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.argsort(indices, kind="stable")
    ordered_sizes = sizes[indices[order]]
    return [order[ordered_sizes == size].reshape(-1, size) for size in np.unique(sizes)]


class LeaveGroupOut:
    """Errors of refitting without each group g, as (I − H_gg)⁻¹ times the group's residuals.

    The smoother's hat matrix is H = basis·diag(shrinkage)·basisᵀ.

    Args:
        basis: Samples × orthonormal directions, the fixed effects among them.
        groups: Each sample's label, or None to leave out single samples.
        jitter: The floor on 1 − leverage or, for groups, a ridge on I − H_gg. A covariate that
            singles out one sample gives it a leverage of 1.
    """

    def __init__(self, basis: np.ndarray, groups: np.ndarray | None, jitter: float) -> None:
        self.basis = basis
        self.jitter = jitter
        self.members_by_size = None if groups is None else group_by_size(groups)
        self.squared_basis = np.square(basis) if groups is None else None

    def compute_errors(self, residuals: np.ndarray, shrinkage: np.ndarray) -> np.ndarray:
        """`residuals` is samples × outputs, and `shrinkage` is directions × (outputs or 1)."""
        if self.members_by_size is None:
            return residuals / (1 - self.squared_basis @ shrinkage).clip(self.jitter)
        errors = np.empty_like(residuals)
        for members in self.members_by_size:
            basis = self.basis[members]
            identity = (1 + self.jitter) * np.eye(members.shape[1])
            for index, factors in enumerate(shrinkage.T):
                columns = slice(index, index + 1) if shrinkage.shape[1] > 1 else slice(None)
                hat = (basis * factors) @ basis.mT
                errors[members, columns] = np.linalg.solve(
                    identity - hat, residuals[members, columns]
                )
        return errors
