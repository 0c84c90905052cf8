"""Regression under an L1 penalty: the LASSO, the elastic net and modal regression."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orth
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import enet_path

from fnngen.data.dataset import Dataset
from fnngen.data.splits import assign_folds
from fnngen.models.base import build_fixed_design
from fnngen.models.linear.effects import MarkerEffects, fit_fixed_weights
from fnngen.models.tuning import choose_lambda
from fnngen.numerics.cross_validation import iter_validation_masks

# Markers and outputs are in standard units, so an L1 weight of 1 sets every effect to zero.
LAMBDAS = tuple(np.geomspace(1, 0.01, 13).round(4))
FOLD_COUNT = 5
SUFFICIENT_VALIDATION_VALUES = 2000  # beyond which further folds would not change the choice of λ
TOLERANCE = 1e-3  # on the duality gap, as a fraction of the output's variance
REWEIGHTING_ITERATIONS = 3
# The width of the Gaussian kernel, in robust standard deviations, that is 95% efficient for normal
# errors.
WELSCH_WIDTH = 2.11
MAD_TO_SD = 1.4826  # for normal errors

# Maps λ to effects, variants × outputs. Each call is warm-started from the previous result.
type PathSolver = Callable[[float], np.ndarray]


class SparseRegression(MarkerEffects):
    """Linear regression with few nonzero effects. A subclass implements `_make_path_solver`.

    Args:
        points: Each output's time, which lets `predict` interpolate between the outputs.
        lambdas: The candidate penalties, for standardised markers and half the mean squared error.
        random_state: Seeds the folds on which λ is chosen.

    Attributes:
        lambda_: The chosen penalty, which all outputs share.
        effects_: Variants × outputs, in the outputs' standard units.
        fixed_: The weights of (1, covariates).
    """

    def __init__(
        self,
        points: ArrayLike | None = None,
        *,
        lambdas: Sequence[float] | float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.points = points
        self.lambdas = lambdas
        self.random_state = random_state

    def _make_path_solver(self, markers: np.ndarray, outputs: np.ndarray) -> PathSolver:
        """`markers` is samples × variants, and `outputs` is samples × outputs, NaN if missing."""
        raise NotImplementedError

    def _fit_effects(self, data: Dataset) -> np.ndarray:
        fixed_design = build_fixed_design(data)
        markers = np.subtract(data.genotypes, self.centre_, dtype=np.float32)
        sds = np.where(np.ptp(data.genotypes, axis=0) > 0, markers.std(axis=0), np.inf)
        fixed_basis = orth(fixed_design).astype(np.float32)
        markers -= fixed_basis @ (fixed_basis.T @ markers)  # in place, to spare a copy
        markers /= sds
        outputs = (data.phenotypes - fixed_design @ fit_fixed_weights(data, 0)).astype(np.float32)

        folds = assign_folds(data, FOLD_COUNT, np.random.default_rng(self.random_state))
        value_count = np.isfinite(outputs).sum()
        masks = list(iter_validation_masks(folds, value_count, SUFFICIENT_VALIDATION_VALUES))
        solvers = [self._make_path_solver(markers[~mask], outputs[~mask]) for mask in masks]

        def compute_losses(candidates: Sequence[float], _: np.ndarray) -> np.ndarray:
            """Descend from the largest λ until the loss has risen twice: small ones are slowest."""
            losses = np.full(len(candidates), np.inf)
            for index in reversed(range(len(candidates))):
                losses[index] = sum(
                    np.nansum(np.square(outputs[mask] - markers[mask] @ solve(candidates[index])))
                    for mask, solve in zip(masks, solvers, strict=True)
                )
                recent = losses[index : index + 3]
                if len(recent) == 3 and recent[0] > 1.01 * recent[1] > 1.01 * recent[2]:
                    break
            return losses[:, None]

        self.lambda_ = float(choose_lambda(compute_losses, self.lambdas, LAMBDAS)[0])
        return self._make_path_solver(markers, outputs)(self.lambda_) / sds[:, None]


class Lasso(SparseRegression):
    """Least squares under the penalty λ·Σ|w| (Tibshirani 1996, J R Stat Soc B 58:267).

    The arguments and attributes are those of `SparseRegression`.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> G = rng.binomial(2, 0.3, (100, 10))
        >>> y = G[:, 2:6].sum(axis=1) + rng.normal(0, 0.3, 100)
        >>> Lasso().fit(G[:80], y[:80]).score(G[80:], y[80:]) > 0.7
        True
    """

    ridge = 0.0  # the weight of the L2 penalty, relative to that of the L1 penalty

    def _make_path_solver(self, markers: np.ndarray, outputs: np.ndarray) -> PathSolver:
        markers = np.asfortranarray(markers)
        effects = np.zeros((outputs.shape[1], markers.shape[1]), np.float32)

        def solve_effects(penalty: float) -> np.ndarray:
            for index, output in enumerate(outputs.T):
                rows = ~np.isnan(output)
                if rows.any():
                    design = markers if rows.all() else markers.T.compress(rows, axis=1).T
                    effects[index] = self._solve_output(
                        design, output[rows], penalty, effects[index]
                    )
            return effects.T

        return solve_effects

    def _solve_output(
        self, markers: np.ndarray, output: np.ndarray, penalty: float, start: np.ndarray
    ) -> np.ndarray:
        """Run coordinate descent on an active set, adding the markers that violate optimality."""
        effects = start.copy()
        is_active = start != 0
        for iteration in range(len(start) + 1):
            residuals = output - markers[:, is_active] @ effects[is_active]
            is_entering = (np.abs(residuals @ markers) / len(output) > penalty) & ~is_active
            is_active |= is_entering
            if not is_active.any() or (iteration and not is_entering.any()):
                break
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                effects[is_active] = enet_path(
                    np.asfortranarray(markers[:, is_active]),
                    output,
                    l1_ratio=1 / (1 + self.ridge),
                    alphas=[penalty * (1 + self.ridge)],
                    coef_init=effects[is_active],
                    precompute=False,
                    check_input=False,
                    tol=TOLERANCE,
                )[1][:, 0]
        return effects


class Elastic(Lasso):
    """Least squares under λ·Σ(|w| + w²/2), which spreads an effect over linked markers.

    The source is Zou and Hastie (2005, J R Stat Soc B 67:301).
    The arguments and attributes are those of `SparseRegression`.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> G = rng.binomial(2, 0.3, (100, 10))
        >>> y = G[:, 2:6].sum(axis=1) + rng.normal(0, 0.3, 100)
        >>> Elastic().fit(G[:80], y[:80]).score(G[80:], y[80:]) > 0.7
        True
    """

    ridge = 1.0


class Modal(Lasso):
    """An outlier-robust LASSO, in the manner of regularised modal regression (RMR).

    It maximises the mean Gaussian kernel of the residuals minus λ·Σ|w| by reweighting the LASSO.
    The arguments and attributes are those of `SparseRegression`.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> G = rng.binomial(2, 0.3, (100, 10))
        >>> y = G[:, 2:6].sum(axis=1) + rng.normal(0, 0.3, 100)
        >>> Modal().fit(G[:80], y[:80]).score(G[80:], y[80:]) > 0.7
        True
    """

    def _solve_output(
        self, markers: np.ndarray, output: np.ndarray, penalty: float, start: np.ndarray
    ) -> np.ndarray:
        effects = start
        for _ in range(REWEIGHTING_ITERATIONS):
            residuals = output - markers @ effects
            residuals -= np.median(residuals)
            width = WELSCH_WIDTH * MAD_TO_SD * np.median(np.abs(residuals)) or np.inf
            root_weights = np.exp(-np.square(residuals / width) / 4)
            root_weights /= np.sqrt(np.mean(np.square(root_weights)))
            effects = super()._solve_output(
                markers * root_weights[:, None], output * root_weights, penalty, effects
            )
        return effects
