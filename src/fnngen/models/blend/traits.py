"""Phenotypes on shared columns, decomposed into scores on a few axes: traits, and curves."""

from dataclasses import replace

import numpy as np

from fnngen.data.dataset import Dataset, group_by_missingness
from fnngen.data.privacy_limits import MIN_GROUP_SIZE
from fnngen.models.base import build_fixed_design
from fnngen.models.blend.residuals import ResidualCovariance, estimate_curve_covariance
from fnngen.models.blend.time_bases import build_grid_basis
from fnngen.models.linear.effects import solve_least_squares
from fnngen.numerics.chunks import iter_chunks, subsample_evenly
from fnngen.numerics.low_rank import compute_principal_axes

MAX_AXES = 20
MIN_AXES = 4  # retained even if they do not exceed the noise
MAX_COVARIANCE_SAMPLES = 1000
MAX_IMPUTATION_SAMPLES = 2000
MAX_IMPUTATION_FACTORS = 10
IMPUTATION_ITERATIONS = 4


class TraitAxes:
    """Separate traits, each of which is an axis. `CurveAxes` and `VisitAxes` share the interface.

    Attributes:
        nodes: The times at which functions are tabulated.
        mean: (1, covariates) × nodes, fitted without genotypes.
        axes: Axes × nodes.
        reliability: The share of each axis that is not measurement error.
        patterns: Masks of samples, each with the axes on which those samples have scores.
    """

    def __init__(self, data: Dataset) -> None:
        self.groups = data.groups
        self.fixed_design = build_fixed_design(data)
        self.nodes = np.arange(data.phenotypes.shape[1]) if data.points is None else data.points
        self.mean = self._regress_on_covariates(data.phenotypes)
        self.residuals = data.phenotypes - self.fixed_design @ self.mean
        self._fit_axes()

    def compute_residual_scores(self, genetic_scores: np.ndarray) -> np.ndarray:
        """Return samples × axes: the scores after subtracting `mean` and `genetic_scores`."""
        return self.residuals - genetic_scores

    def refit_mean(self, genetic_scores: np.ndarray) -> np.ndarray:
        """Return `mean`, refitted to the phenotypes minus their genetic part."""
        return self.mean + self._regress_on_covariates(self.residuals - genetic_scores @ self.axes)

    def estimate_covariance(self) -> ResidualCovariance:
        """Return the covariance of the phenotypes about `mean`."""
        noise = np.nanmean(np.square(self.residuals), axis=0)
        return ResidualCovariance(np.empty((0, len(noise))), noise)

    def _fit_axes(self) -> None:
        self.axes = np.eye(len(self.nodes))
        self.reliability = np.ones(len(self.nodes))
        self.patterns = group_by_missingness(self.residuals)

    def _regress_on_covariates(self, values: np.ndarray) -> np.ndarray:
        return solve_least_squares(self.fixed_design, values, rcond=1e-9)


class CurveAxes(TraitAxes):
    """Curves or surfaces at shared points, whose axes are smoothed principal components."""

    def compute_residual_scores(self, genetic_scores: np.ndarray) -> np.ndarray:
        return self._impute_curves(self.residuals - genetic_scores @ self.axes) @ self.axes.T

    def refit_mean(self, genetic_scores: np.ndarray) -> np.ndarray:
        residuals = self._impute_curves(self.residuals - genetic_scores @ self.axes)
        residuals[~self.has_values] = np.nan
        return self.mean + self._regress_on_covariates(residuals)

    def estimate_covariance(self) -> ResidualCovariance:
        rows = subsample_evenly(np.flatnonzero(self.has_values), MAX_COVARIANCE_SAMPLES)
        residuals = self.residuals[rows]
        return estimate_curve_covariance(
            self._impute_curves(residuals),
            ~np.isnan(residuals),
            self.nodes,
            self.functions,
            None if self.groups is None else self.groups[rows],
        )

    def _fit_axes(self) -> None:
        self.has_values = ~np.isnan(self.residuals).all(axis=1)
        self.functions = build_grid_basis(self.nodes)
        self._fit_imputation_model(
            subsample_evenly(self.residuals[self.has_values], MAX_IMPUTATION_SAMPLES)
        )
        curves = self._impute_curves(self.residuals[self.has_values])
        sample_count, point_count = curves.shape
        max_count = max(1, min(MAX_AXES, sample_count // MIN_GROUP_SIZE))
        coefficients = curves @ self.functions.T
        variances = np.square(coefficients).mean(axis=0) + 1e-100
        noise = np.median(variances[len(variances) * 2 // 3 :])  # from the roughest third
        ranks = 1 + np.arange(len(variances))
        filters = np.maximum(1 - noise / variances, 0.3 / ranks)
        axes = compute_principal_axes(coefficients * filters, max_count)[1] @ self.functions
        # The largest variance that noise alone would give an axis (Marchenko and Pastur).
        noise_edge = noise * (1 + np.sqrt(point_count / sample_count)) ** 2
        exceeds_noise = np.square(curves @ axes.T).mean(axis=0) > (noise + noise_edge) / 2
        axes = axes[exceeds_noise | (np.arange(len(axes)) < MIN_AXES)]
        if len(axes) < min(max_count, point_count):  # add shapes that the filter suppressed
            singular_values, rough_axes = compute_principal_axes(
                curves - curves @ axes.T @ axes, max_count - len(axes)
            )
            threshold = 1.1 * noise_edge + 1e-9 * variances.max()
            axes = np.vstack([axes, rough_axes[singular_values**2 / sample_count > threshold]])
        axis_variances = np.square(curves @ axes.T).mean(axis=0) + 1e-100
        self.axes = axes
        self.reliability = (1 - noise / axis_variances).clip(0.1, 1)
        self.patterns = [(self.has_values, list(range(len(axes))))]

    def _fit_imputation_model(self, curves: np.ndarray) -> None:
        """Fit a factor model to `curves` by alternating imputation and PCA."""
        sample_count, point_count = curves.shape
        self.factors = np.zeros((1, point_count))
        self.noise = np.ones(point_count)
        if not np.isnan(self.residuals).any():
            return
        max_count = min(MAX_IMPUTATION_FACTORS, point_count // 3, sample_count // MIN_GROUP_SIZE)
        for _ in range(IMPUTATION_ITERATIONS):
            imputed = self._impute_curves(curves)
            singular_values, axes = compute_principal_axes(imputed, max(1, max_count))
            noise = np.square(imputed - imputed @ axes.T @ axes).sum() / np.sum(~np.isnan(curves))
            self.noise[:] = noise + 1e-6 * np.square(imputed).mean() + 1e-100
            self.factors = axes * singular_values[:, None] / np.sqrt(sample_count)

    def _impute_curves(self, curves: np.ndarray) -> np.ndarray:
        """Replace each missing value by its conditional mean under the factor model."""
        imputed = np.nan_to_num(curves)
        factor_count = len(self.factors)
        weighted = self.factors / self.noise
        point_products = (weighted[:, None] * self.factors).reshape(factor_count**2, -1)
        incomplete_rows = np.flatnonzero(np.isnan(curves).any(axis=1))
        for chunk in iter_chunks(len(incomplete_rows), factor_count**2 + curves.shape[1]):
            rows = incomplete_rows[chunk]
            is_observed = ~np.isnan(curves[rows])
            information = (is_observed @ point_products.T).reshape(-1, factor_count, factor_count)
            moments = imputed[rows] @ weighted.T
            scores = np.linalg.solve(np.eye(factor_count) + information, moments[..., None])
            imputed[rows] += ~is_observed * (scores[..., 0] @ self.factors)
        return imputed


def convert_to_visits(data: Dataset) -> Dataset:
    """Return the observed values of curves in one column, each with its sample and time."""
    visits, values = data.observations()
    return replace(data, phenotypes=values[:, None], visits=visits, points=None)
