"""Kernel ridge regression with unpenalised covariates, tuned by exact leave-group-out errors.

One eigendecomposition for each missingness pattern gives the fit and its errors at every λ.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth

from fnngen.data.dataset import Dataset, group_by_missingness
from fnngen.genetics.kinship import compute_kinship, compute_variant_effects
from fnngen.models.base import build_fixed_design
from fnngen.models.linear.effects import cache_by_pattern
from fnngen.models.link import fit_column_links
from fnngen.models.tuning import choose_lambda
from fnngen.numerics.cross_validation import LeaveGroupOut
from fnngen.numerics.low_rank import compute_positive_spectrum
from fnngen.numerics.projection import project_out, project_out_kernel

# λ is the residual variance over the genetic variance, so the last value removes the genetic term.
LAMBDAS = (*(10 ** np.arange(-2, 2.1, 1 / 3)).round(4), 300, 1e3, 1e6)
LEVERAGE_JITTER = 1e-12

# Maps a mask of samples and an orthonormal basis of their fixed effects to the positive eigenvalues
# and the eigenvectors of their kernel, with the fixed effects projected out.
type Decomposer = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class RidgeFit(NamedTuple):
    weights: np.ndarray  # variants × outputs or, in the dual form, samples × outputs
    best_lambda: float
    link: np.ndarray | None  # for a binary trait, (intercept, slope) of the log odds × outputs


def fit_primal_ridge(
    data: Dataset, means: np.ndarray, variance: float, lambdas: Sequence[float] | float | None
) -> RidgeFit:
    """Fit variant effects under the kernel (G − means)·(G − means)ᵀ / variance."""
    genotypes = data.genotypes
    if len(data) > genotypes.shape[1]:
        fit = fit_feature_ridge(data, (genotypes - means) / np.sqrt(variance), lambdas)
    else:
        fit = fit_kernel_ridge(data, compute_kinship(genotypes, means) / variance, lambdas)
    return fit._replace(weights=compute_variant_effects(genotypes, means, fit.weights) / variance)


def fit_kernel_ridge(
    data: Dataset, kernel: np.ndarray, lambdas: Sequence[float] | float | None
) -> RidgeFit:
    """Fit each sample's weight on `kernel`, with one λ for all outputs."""

    def decompose_kernel(
        rows: np.ndarray, fixed_basis: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return compute_positive_spectrum(project_out_kernel(kernel[rows][:, rows], fixed_basis))

    return _fit_dual_weights(data, decompose_kernel, len(kernel), lambdas)


def fit_feature_ridge(
    data: Dataset, features: np.ndarray, lambdas: Sequence[float] | float | None
) -> RidgeFit:
    """`fit_kernel_ridge` for features·featuresᵀ, through the smaller matrix featuresᵀ·features."""

    def decompose_kernel(
        rows: np.ndarray, fixed_basis: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        projected = project_out(features if rows.all() else features[rows], fixed_basis)
        values, vectors = compute_positive_spectrum(projected.T @ projected)
        return values, projected @ (vectors / np.sqrt(values))

    return _fit_dual_weights(data, decompose_kernel, features.shape[1], lambdas)


def _fit_dual_weights(
    data: Dataset,
    decompose_kernel: Decomposer,
    max_rank: int,
    lambdas: Sequence[float] | float | None,
) -> RidgeFit:
    patterns = group_by_missingness(data.phenotypes)
    get_smoothers = cache_by_pattern(
        partial(_Smoother, data, decompose_kernel), patterns, len(data) * max_rank
    )

    def compute_losses(candidates: Sequence[float], _: np.ndarray) -> np.ndarray:
        losses = [
            [np.square(smoother.compute_held_out_errors(value)).sum() for value in candidates]
            for smoother in get_smoothers()
        ]
        return np.sum(losses, axis=0)[:, None]

    best_lambda = float(choose_lambda(compute_losses, lambdas, LAMBDAS)[0])
    weights = np.zeros(data.phenotypes.shape)
    link = np.empty((2, data.phenotypes.shape[1]))
    for (is_observed, columns), smoother in zip(patterns, get_smoothers(), strict=True):
        cells = np.flatnonzero(is_observed)[:, None], columns
        weights[cells] = smoother.compute_residuals(best_lambda) / best_lambda
        if data.binary:
            held_out = smoother.outputs - smoother.compute_held_out_errors(best_lambda)
            link[:, columns] = fit_column_links(smoother.outputs, held_out)
    return RidgeFit(weights, best_lambda, link if data.binary else None)


class _Smoother:
    """The fit of one missingness pattern at any λ: basis·diag(shrinkage)·basisᵀ·outputs."""

    def __init__(
        self, data: Dataset, decompose_kernel: Decomposer, rows: np.ndarray, columns: list[int]
    ) -> None:
        fixed_basis = orth(build_fixed_design(data)[rows])
        values, vectors = decompose_kernel(rows, fixed_basis)
        self.inverse_values = np.concatenate([np.zeros(fixed_basis.shape[1]), 1 / values])
        self.basis = np.hstack([fixed_basis, vectors])
        self.outputs = data.phenotypes[rows][:, columns]
        self.coordinates = self.basis.T @ self.outputs
        self.groups = None if data.groups is None else data.groups[rows]

    @cached_property
    def leave_group_out(self) -> LeaveGroupOut:
        """Built on demand, since it copies the basis and a fixed λ does not need it."""
        return LeaveGroupOut(self.basis, self.groups, LEVERAGE_JITTER)

    def compute_shrinkage(self, penalty: float) -> np.ndarray:
        return 1 / (1 + penalty * self.inverse_values[:, None])

    def compute_residuals(self, penalty: float) -> np.ndarray:
        return self.outputs - self.basis @ (self.compute_shrinkage(penalty) * self.coordinates)

    def compute_held_out_errors(self, penalty: float) -> np.ndarray:
        residuals = self.compute_residuals(penalty)
        return self.leave_group_out.compute_errors(residuals, self.compute_shrinkage(penalty))
