"""Regression under a quadratic penalty, with λ chosen by cross-validation."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from fnngen.data.dataset import group_by_missingness
from fnngen.models.linear.effects import cache_by_pattern
from fnngen.models.tuning import choose_lambda
from fnngen.numerics.cross_validation import iter_validation_masks
from fnngen.numerics.logistic import compute_deviance, fit_logistic

# Relative to each column's sum of squares. It regularises the directions that neither the data nor
# the penalty determine.
JITTER = 1e-10
# Relative to each column's mean square. It keeps the weights finite where an unpenalised direction
# separates cases from controls.
SEPARATION_RIDGE = 1e-6
GINV_TOLERANCE = np.finfo(float).eps ** 0.5  # the default of R's MASS::ginv


def fit_penalised(
    design: np.ndarray,
    outputs: np.ndarray,
    penalty: np.ndarray,
    folds: np.ndarray,
    lambdas: Sequence[float] | float | None,
    default_lambdas: Sequence[float],
    binary: bool = False,
    pseudoinverse: bool = False,
) -> tuple[np.ndarray, float]:
    """Regress each output on the design under the penalty λ·wᵀ·penalty·w, with one λ for all.

    Args:
        design: Samples × features, with the intercept first.
        outputs: Samples × outputs, NaN where missing.
        penalty: Features × features.
        folds: Each sample's fold index.
        lambdas: The candidate values of λ, or None to search from `default_lambdas`.
        default_lambdas: The initial grid, which `choose_lambda` may extend.
        binary: Whether to fit logistic regressions instead of least squares.
        pseudoinverse: Whether least squares uses the published program's pseudoinverse.

    Returns:
        The weights, features × outputs, and the selected λ.
    """
    # Outputs that are missing for the same samples share their normal equations.
    patterns = group_by_missingness(outputs)
    problem_class: type[_LeastSquares | _Logistic]
    if binary:
        problem_class = _Logistic
        patterns = [(rows, [column]) for rows, columns in patterns for column in columns]
    else:
        problem_class = _TruncatedLeastSquares if pseudoinverse else _LeastSquares
    get_problems = cache_by_pattern(
        lambda rows, columns: problem_class(design[rows], outputs[:, columns][rows], folds[rows]),
        patterns,
        design.size + (folds.max() + 1) * penalty.size,
    )
    jitter = JITTER * np.diag(np.einsum("ij,ij->j", design, design) + 1)

    def compute_losses(candidates: Sequence[float], _: np.ndarray) -> np.ndarray:
        penalties = np.multiply.outer(candidates, penalty) + jitter
        losses = [problem.compute_validation_losses(penalties) for problem in get_problems()]
        return np.sum(losses, axis=0)[:, None]

    best_lambda = float(choose_lambda(compute_losses, lambdas, default_lambdas)[0])
    weights = np.empty((design.shape[1], outputs.shape[1]))
    for (_, columns), problem in zip(patterns, get_problems(), strict=True):
        weights[:, columns] = problem.fit_weights(best_lambda * penalty + jitter)
    return weights, best_lambda


class _LeastSquares:
    """Cross-validation on sufficient statistics: a training set's are the total minus its fold's.

    The arrays have one entry per fold. Folds are padded to equal size with rows of zeros.
    """

    def __init__(self, design: np.ndarray, outputs: np.ndarray, folds: np.ndarray) -> None:
        fold_sizes = np.bincount(folds)
        is_sample = np.arange(fold_sizes.max()) < fold_sizes[:, None]
        padded = np.zeros((*is_sample.shape, design.shape[1] + outputs.shape[1]))
        padded[is_sample] = np.hstack([design, outputs])[np.argsort(folds, kind="stable")]
        self.designs, self.outputs = np.split(padded, [design.shape[1]], axis=2)
        self.grams = self.designs.mT @ self.designs
        self.moments = self.designs.mT @ self.outputs

    def compute_validation_losses(self, penalties: np.ndarray) -> np.ndarray:
        """Return the sum of squared validation errors under each of the stacked `penalties`."""
        training_grams = self.grams.sum(axis=0) - self.grams
        training_moments = self.moments.sum(axis=0) - self.moments
        # Solve for whichever has fewer columns: the validation samples, or the outputs.
        has_small_folds = self.designs.shape[1] <= min(self.moments.shape[1:])
        losses = np.empty(len(penalties))
        for index, penalty in enumerate(penalties):
            matrices = training_grams + penalty
            if has_small_folds:
                errors = self.solve_equations(matrices, self.designs.mT).mT @ training_moments
                errors -= self.outputs
                losses[index] = np.vdot(errors, errors)
            else:
                weights = self.solve_equations(matrices, training_moments)
                losses[index] = np.vdot(self.grams @ weights - 2 * self.moments, weights)
        return losses if has_small_folds else losses + np.square(self.outputs).sum()

    def fit_weights(self, penalty: np.ndarray) -> np.ndarray:
        """Return the weights of the fit to all samples, features × outputs."""
        matrix = self.grams.sum(axis=0) + penalty
        return self.solve_equations(matrix[None], self.moments.sum(axis=0)[None])[0]

    def solve_equations(self, matrices: np.ndarray, right_sides: np.ndarray) -> np.ndarray:
        """Solve stacked normal equations by Cholesky factorisation.

        A matrix that rounding has left indefinite gives NaN, which `choose_lambda` skips. NumPy's
        and SciPy's batched solvers would raise an error for the whole stack instead.
        """
        solutions = np.empty(right_sides.shape)
        for index, matrix in enumerate(matrices):
            _, solution, status = lapack.dposv(matrix.T, right_sides[index], lower=True)
            solutions[index] = solution if status == 0 else np.nan
        return solutions


class _TruncatedLeastSquares(_LeastSquares):
    """The published solution: R's pseudoinverse of the centred normal equations.

    Where breaks lie close together, the penalty is so large that the pseudoinverse truncates
    directions that the data determine.
    """

    def solve_equations(self, matrices: np.ndarray, right_sides: np.ndarray) -> np.ndarray:
        counts = matrices[:, :1, :1]
        means = matrices[:, 1:, :1] / counts
        centred = matrices[:, 1:, 1:] - matrices[:, 1:, :1] * means.mT
        is_truncated = np.array([_may_be_truncated(matrix) for matrix in centred])
        if not is_truncated.any():
            return super().solve_equations(matrices, right_sides)
        totals = right_sides[:, :1]
        centred_sides = right_sides[:, 1:] - means * totals
        slopes = np.empty(centred_sides.shape)
        is_exact = ~is_truncated
        slopes[is_exact] = super().solve_equations(centred[is_exact], centred_sides[is_exact])
        inverses = np.linalg.pinv(centred[is_truncated], rtol=GINV_TOLERANCE, hermitian=True)
        slopes[is_truncated] = inverses @ centred_sides[is_truncated]
        return np.concatenate([totals / counts - means.mT @ slopes, slopes], axis=1)


class _Logistic:
    """Logistic regression of one binary output, with the interface of `_LeastSquares`."""

    def __init__(self, design: np.ndarray, outputs: np.ndarray, folds: np.ndarray) -> None:
        self.design = design
        self.cases = outputs[:, 0].astype(float)
        self.folds = folds

    def compute_validation_losses(self, penalties: np.ndarray) -> np.ndarray:
        """Return the validation deviance under each of the stacked `penalties`."""
        losses = np.zeros(len(penalties))
        for mask in iter_validation_masks(self.folds):
            log_odds = self._fit_rows(penalties, ~mask) @ self.design[mask].T
            losses += compute_deviance(log_odds, self.cases[mask]).sum(axis=1)
        return losses

    def fit_weights(self, penalty: np.ndarray) -> np.ndarray:
        return self._fit_rows(penalty[None], slice(None)).T

    def _fit_rows(self, penalties: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        design = self.design[rows]
        mean_squares = np.einsum("ij,ij->j", design, design) / max(len(design), 1)
        ridge = SEPARATION_RIDGE * np.diag(mean_squares)
        return fit_logistic(design, self.cases[rows], penalties + ridge)


def _may_be_truncated(matrix: np.ndarray) -> bool:
    """Return whether an eigenvalue lies below `GINV_TOLERANCE` times the Frobenius norm.

    A Cholesky factorisation decides this at a tenth of the cost of an eigendecomposition.
    """
    shifted = matrix.copy()
    shifted.flat[:: len(matrix) + 1] -= GINV_TOLERANCE * np.sqrt(np.vdot(matrix, matrix))
    return lapack.dpotrf(shifted.T, lower=True, clean=False, overwrite_a=True)[1] > 0
