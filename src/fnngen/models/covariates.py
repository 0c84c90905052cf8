"""The model with no genotypes: the baseline against which a genetic gain is measured."""

import numpy as np
from numpy.typing import ArrayLike

from fnngen.data.dataset import Dataset
from fnngen.data.splits import assign_folds
from fnngen.models.base import Model, build_fixed_design, drop_genotypes
from fnngen.models.linear.effects import fit_fixed_weights
from fnngen.models.linear.penalised import fit_penalised
from fnngen.numerics.demmler_reinsch import compute_smooth_modes
from fnngen.numerics.splines import DEGREE, Basis, Splines, scale_to_unit

FOLD_COUNT = 5
# B-splines on each axis, keyed by the number of axes.
GRID_BASIS_SIZES = {1: 30, 2: 20}
VISIT_BASIS_SIZES = {1: 12, 2: 5}
MAX_VISIT_WEIGHTS = 120  # with many covariates, each gets fewer B-splines
MIN_BREAK_GAP = 0.002  # as a fraction of the time range
# A covariate's effect varies less over time than the mean does, so its roughness penalty is larger.
COVARIATE_PENALTY_FACTOR = 30
LAMBDAS = 10.0 ** np.arange(-5, 5)  # per observation
LOGISTIC_RIDGE = 0.25  # keeps finite the effect of a covariate that separates cases from controls
MIN_LOG_ODDS_VARIANCE = 4  # of an estimate from one sample
LEVEL_RIDGE = 1e-9  # identifies the level of a curve of which only changes are observed


class Covariates(Model):
    """Regression on the covariates alone, or the training mean if there are none.

    Each output is y = α + zᵀθ + ε, fitted by least squares. On visits, α and θ are cubic splines
    in time, y(t) = α(t) + zᵀθ(t) + ε, whose smoothness is chosen by cross-validation: the
    varying-coefficient model of Hastie and Tibshirani (1993, J R Stat Soc B 55:757).

    Args:
        points: Each output's time, which lets `predict` interpolate between the outputs.
        smooth: Whether to smooth α and θ over the points too, as far as their noise warrants.
        binary: Whether to fit a logistic regression to a trait coded 0 and 1.
        random_state: Seeds the folds, on visits.

    Attributes:
        weights_: (1, covariates) × outputs or B-splines, in standard units.
        breaks_: The B-splines' breaks on each axis, if there are B-splines.

    Examples:
        >>> G, male, weight = np.zeros((4, 1)), [0, 0, 1, 1], [20.0, 22.0, 27.0, 29.0]
        >>> model = Covariates().fit(G, weight, covariates=male)
        >>> model.predict(G[:2], covariates=[0, 1]).round(6).tolist()
        [21.0, 28.0]
    """

    has_time_axis = True
    takes_visit_covariates = True

    def __init__(
        self,
        points: ArrayLike | None = None,
        *,
        smooth: bool = False,
        binary: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.points = points
        self.smooth = smooth
        self.binary = binary
        self.random_state = random_state

    def _fit(self, data: Dataset) -> None:
        self.breaks_: list[np.ndarray] = []
        if data.visits is not None:
            self.weights_ = self._fit_visits(data)
            return
        if data.binary:
            ridge = np.diag([0.0] + [LOGISTIC_RIDGE] * self.n_covariates_)
            folds = np.zeros(len(data), int)  # unused, since there is only one λ
            self.weights_, _ = fit_penalised(
                build_fixed_design(data), data.phenotypes, ridge, folds, 1.0, (), binary=True
            )
        else:
            self.weights_ = fit_fixed_weights(data, 0)
        if self.smooth and data.points is not None:
            self.weights_ = self._smooth_weights(data, data.points)

    def _predict(self, data: Dataset) -> np.ndarray:
        if data.visits is not None and self.breaks_:
            return self._build_visit_design(data) @ self.weights_.reshape(-1, 1)
        curves = build_fixed_design(data) @ self.weights_
        if self.breaks_:
            return curves @ self._evaluate_splines(np.asarray(self.points_)).T
        return curves if data.visits is None else self._interpolate_curves(curves, data.visits)

    def _fit_visits(self, data: Dataset) -> np.ndarray:
        """Return the varying coefficients, (1, covariates) × B-splines."""
        term_count = 1 + self.n_covariates_
        max_size = max(MAX_VISIT_WEIGHTS // term_count, DEGREE + 1)
        basis = self._fit_basis(data, VISIT_BASIS_SIZES, max_size)
        factors = np.diag([1] + [COVARIATE_PENALTY_FACTOR] * self.n_covariates_)
        penalty = np.kron(factors, basis.roughness + LEVEL_RIDGE * basis.mass)
        design = self._build_visit_design(data)
        sample_folds = assign_folds(data, FOLD_COUNT, np.random.default_rng(self.random_state))
        folds = sample_folds[data.observations()[0].rows]
        lambdas = (len(design) * LAMBDAS).tolist()
        weights, _ = fit_penalised(
            design, data.phenotypes, penalty, folds, lambdas, (), data.binary
        )
        return weights.reshape(term_count, -1)

    def _smooth_weights(self, data: Dataset, points: np.ndarray) -> np.ndarray:
        """Replace each row of the pointwise `weights_` by the spline of lowest Mallows' Cp."""
        basis = self._fit_basis(data, GRID_BASIS_SIZES)
        residuals = data.phenotypes - build_fixed_design(data) @ self.weights_
        noise_variance = MIN_LOG_ODDS_VARIANCE if data.binary else np.nanvar(residuals)
        counts = np.isfinite(data.phenotypes).sum(axis=0)
        splines = self._evaluate_splines(points)
        gram = splines.T @ (counts[:, None] * splines)
        penalty = counts.sum() * (basis.roughness + LEVEL_RIDGE * basis.mass)
        fractions, modes = compute_smooth_modes(gram, penalty)
        moments = (self.weights_ * counts) @ splines @ modes
        inverses = 1 / (fractions + LAMBDAS[:, None] * (1 - fractions))  # λ × modes
        explained_squares = np.square(moments) @ (inverses * (2 - fractions * inverses)).T
        degrees_of_freedom = inverses @ fractions
        best = np.argmax(explained_squares - 2 * noise_variance * degrees_of_freedom, axis=1)
        return (moments * inverses[best]) @ modes.T

    def _fit_basis(self, data: Dataset, sizes: dict[int, int], max_size: int = 100) -> Basis:
        """Set `domain_` and `breaks_` from the training times, and return their basis."""
        times = np.asarray(data.times(), float)
        coordinates = times.reshape(len(times), -1)
        self.domain_ = np.array([coordinates.min(axis=0), coordinates.max(axis=0)])
        size = min(sizes[coordinates.shape[1]], max_size)
        self.breaks_ = [
            Splines.from_quantiles(axis, size, MIN_BREAK_GAP).breaks
            for axis in scale_to_unit(coordinates, *self.domain_).T
        ]
        return Basis(*map(Splines, self.breaks_))

    def _evaluate_splines(self, times: np.ndarray) -> np.ndarray:
        """Return times × B-splines. Curves are constant outside the training times."""
        unit_times = scale_to_unit(times.reshape(len(times), -1), *self.domain_).clip(0, 1)
        return Basis(*map(Splines, self.breaks_))(unit_times)

    def _build_visit_design(self, data: Dataset) -> np.ndarray:
        """Return visits × the products of (1, covariates) with the B-splines."""
        assert data.visits is not None
        rows, times, baseline = data.visits
        baseline_splines = None if baseline is None else self._evaluate_splines(baseline)
        splines = self._evaluate_splines(times)
        if baseline_splines is not None:
            splines = splines - baseline_splines
        terms = build_fixed_design(drop_genotypes(data).by_visit())
        design = terms[:, :, None] * splines[:, None]
        changes = data.covariate_changes()
        if baseline_splines is not None and changes is not None:
            design[:, 1:] += changes[:, :, None] * baseline_splines[:, None]
        return design.reshape(len(rows), -1)
