"""Visits at each individual's own times, decomposed into scores on a few axes.

An individual's curve is the covariates' mean curve plus a random combination of smooth functions,
whose covariance is fitted by EM (Yao, Müller and Wang 2005, JASA 100:577; James, Hastie and Sugar
2000).
"""

import numpy as np
from scipy.linalg import eigh

from fnngen.data.dataset import Dataset, Visits
from fnngen.models.base import build_fixed_design
from fnngen.models.blend.interpolation import interpolate_at_times, interpolate_at_visits
from fnngen.models.blend.residuals import ResidualCovariance
from fnngen.models.blend.time_bases import build_visit_basis
from fnngen.numerics.chunks import subsample_evenly
from fnngen.numerics.random_curves import compute_individual_products

EM_ITERATIONS = 30
MAX_EM_INDIVIDUALS = 2000
PRIOR_SAMPLE_SIZE = 3  # the weight of the prior covariance, in individuals
SMOOTHING_ITERATIONS = 20
MIN_AXES = 2  # retained even if their reliability is below `MIN_RELIABILITY`
MIN_RELIABILITY = 0.02


class VisitAxes:
    """The interface of `TraitAxes`, for visits.

    The sufficient statistics are each individual's cross-products of the columns (basis functions,
    time-varying covariates, value). An individual's *contrast* is the combination of those columns
    that gives its residuals.
    """

    def __init__(self, data: Dataset, visits: Visits) -> None:
        values = data.phenotypes[:, 0]
        visit_counts = np.bincount(visits.rows, minlength=len(data))
        self.has_visits = visit_counts > 0
        self._build_basis(visits, visit_counts[self.has_visits].mean())
        size = self.basis_size
        self.is_time_varying = _find_time_varying_columns(data, visits)
        self.fixed_design = build_fixed_design(data)[:, ~self.is_time_varying]
        columns = [interpolate_at_visits(self.nodes, self.functions, visits)]
        if data.visit_covariates is not None:
            changes = data.covariate_changes()
            covariates = data.visit_covariates if changes is None else changes
            constant = interpolate_at_times(self.nodes, self.constant_function[None], visits.times)
            columns.append(covariates[:, self.is_time_varying[1:]] * constant)
        self.value_scale = np.sqrt(np.mean(np.square(values, dtype=float))) or 1.0
        scaled_values = values / self.value_scale
        products = _compute_products(
            np.column_stack([*columns, scaled_values]), visits, visit_counts
        )

        no_genetic_effect = np.zeros((len(data), size))
        variance = max(np.var(scaled_values), 1e-8)
        _, contrasts = self._fit_mean(products / variance, no_genetic_effect)
        subset = subsample_evenly(np.flatnonzero(self.has_visits), MAX_EM_INDIVIDUALS)
        self._fit_covariance(products[subset], contrasts[subset], visit_counts[subset].sum())
        # The Woodbury identity turns each AᵀB into AᵀV⁻¹B, in place.
        inner = products[:, :size, :size] + self.noise * np.linalg.inv(self.curve_covariance)
        products -= products[:, :size].mT @ np.linalg.solve(inner, products[:, :size])
        self.weighted_products = np.divide(products, self.noise, out=products)
        self.mean, self.contrasts = self._fit_mean(self.weighted_products, no_genetic_effect)
        self._fit_axes()

    def compute_residual_scores(self, genetic_scores: np.ndarray) -> np.ndarray:
        """Return each individual's Zᵀ·V⁻¹·r, divided by the mean information to be unbiased."""
        contrasts = self.contrasts.copy()
        contrasts[:, : self.basis_size] -= genetic_scores @ self.directions
        gradients = np.matvec(self.weighted_products[:, : self.basis_size], contrasts)
        return gradients @ self.directions.T * self.value_scale**2

    def refit_mean(self, genetic_scores: np.ndarray) -> np.ndarray:
        return self._fit_mean(self.weighted_products, genetic_scores @ self.directions)[0]

    def estimate_covariance(self) -> ResidualCovariance:
        factors = np.linalg.cholesky(self.curve_covariance).T @ self.functions * self.value_scale
        noise = np.full(len(self.nodes), self.noise * self.value_scale**2)
        return ResidualCovariance(factors, noise)

    def _build_basis(self, visits: Visits, mean_visit_count: float) -> None:
        curve_size = min(len(visits.rows) ** 0.25 + 2, 6 + mean_visit_count, 20)
        max_size = int(curve_size if visits.times.ndim == 1 else min(curve_size**2 / 2, 36))
        times = np.concatenate([column for column in visits[1:] if column is not None])
        self.nodes, self.functions = build_visit_basis(times, max_size)
        self.constant_function = self.functions[0]
        if visits.baseline is not None and len(self.functions) > 1:
            self.functions = self.functions[1:]  # the constant cancels in a change
        self.basis_size = len(self.functions)

    def _fit_axes(self) -> None:
        """Find the directions in which scores are uncorrelated, in decreasing reliability."""
        size = self.basis_size
        root = np.linalg.cholesky(self.curve_covariance)
        information = self.weighted_products[self.has_visits, :size, :size].mean(axis=0)
        values, vectors = eigh(root.T @ information @ root)
        axis_count = max(min(MIN_AXES, size), np.sum(values > MIN_RELIABILITY))
        reliability = values[::-1][:axis_count].clip(1e-9, 1)
        leading = vectors[:, ::-1][:, :axis_count]
        self.directions = (root @ leading / np.sqrt(reliability)).T / self.value_scale
        self.axes = self.directions @ self.functions * self.value_scale
        self.reliability = reliability.clip(0.05)
        self.patterns = [(self.has_visits, list(range(axis_count)))]

    def _fit_covariance(
        self, products: np.ndarray, contrasts: np.ndarray, visit_count: int
    ) -> None:
        """Set `curve_covariance`, of the random coefficients, and the variance `noise` by EM."""
        size = self.basis_size
        grams = products[:, :size, :size]
        residual_products = np.matvec(products, contrasts)
        residual_squares = np.vdot(residual_products, contrasts)
        projections = residual_products[:, :size]
        variance = max(residual_squares / visit_count, 1e-12)
        decay = 1 / (1 + np.arange(size)) ** 3
        decay_variance = decay @ grams.sum(axis=0).diagonal() / visit_count or 1
        prior = np.diag(decay * variance / 2 / decay_variance)
        self.curve_covariance = prior
        self.noise = variance / 2
        for _ in range(EM_ITERATIONS):
            covariances = np.linalg.inv(grams / self.noise + np.linalg.inv(self.curve_covariance))
            means = np.matvec(covariances, projections) / self.noise
            moments = covariances + means[:, :, None] * means[:, None]
            scatter = moments.sum(axis=0) + PRIOR_SAMPLE_SIZE * prior
            self.curve_covariance = scatter / (len(products) + PRIOR_SAMPLE_SIZE)
            squares = residual_squares - 2 * np.vdot(means, projections) + np.vdot(moments, grams)
            self.noise = max(squares / visit_count, 1e-6 * variance)

    def _fit_mean(
        self, products: np.ndarray, genetic_coefficients: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean, (1, covariates) × nodes, and each individual's contrast."""
        size = self.basis_size
        design = self.fixed_design
        individual_count, column_count, _ = products.shape
        varying_count = column_count - size - 1
        contrasts = np.zeros((individual_count, column_count))
        contrasts[:, :size] = -genetic_coefficients
        contrasts[:, -1] = 1
        # Each coefficient multiplies one column of `design` and one column of `products`.
        curve_coefficient_count = design.shape[1] * size
        covariates, columns = np.divmod(np.arange(curve_coefficient_count), size)
        covariates = np.append(covariates, np.zeros(varying_count, int))
        columns = np.append(columns, np.arange(size, size + varying_count))
        flat_products = products.reshape(individual_count, -1)
        sums = np.stack([(design * column[:, None]).T @ flat_products for column in design.T])
        sums = sums.reshape(*sums.shape[:2], column_count, column_count)
        gram = sums[covariates[:, None], covariates, columns[:, None], columns]
        moments = (design.T @ np.matvec(products, contrasts))[covariates, columns]
        roughness = np.where(columns < size, columns, 0) ** 3.0
        coefficients = _solve_penalised(gram, moments, roughness, covariates)
        curve_coefficients = coefficients[:curve_coefficient_count].reshape(-1, size)
        varying_effects = coefficients[curve_coefficient_count:]
        contrasts[:, :size] -= design @ curve_coefficients
        contrasts[:, size:-1] -= varying_effects
        mean = np.empty((len(self.is_time_varying), len(self.nodes)))
        mean[~self.is_time_varying] = curve_coefficients @ self.functions
        mean[self.is_time_varying] = np.outer(varying_effects, self.constant_function)
        return mean * self.value_scale, contrasts


def _solve_penalised(
    gram: np.ndarray, moments: np.ndarray, roughness: np.ndarray, curve_indices: np.ndarray
) -> np.ndarray:
    """Solve penalised least squares, with each curve's penalty maximising the evidence (MacKay)."""
    scale = gram.diagonal().mean() or 1.0
    penalties = np.full(curve_indices.max() + 1, 1e-4 * scale)
    for _ in range(SMOOTHING_ITERATIONS):
        ridge = penalties[curve_indices] * roughness
        inverse = np.linalg.inv(gram + np.diag(ridge + 1e-10 * scale))
        coefficients = inverse @ moments
        degrees = np.bincount(curve_indices, (roughness > 0) * (1 - ridge * inverse.diagonal()))
        squares = np.bincount(curve_indices, roughness * coefficients**2)
        penalties = (degrees / (squares + 1e-12 / scale)).clip(1e-12 * scale, 1e4 * scale)
    return coefficients


def _find_time_varying_columns(data: Dataset, visits: Visits) -> np.ndarray:
    """Return a mask of the (1, covariates) that change between an individual's visits."""
    if data.covariates is None or data.visit_covariates is None:
        return np.zeros(build_fixed_design(data).shape[1], bool)
    is_constant = np.isclose(data.visit_covariates, data.covariates[visits.rows]).all(axis=0)
    return np.append(False, ~is_constant)


def _compute_products(columns: np.ndarray, visits: Visits, visit_counts: np.ndarray) -> np.ndarray:
    """Return individuals × columns × columns, allowing for the error of a shared baseline."""
    (products,) = compute_individual_products(visits.rows, len(visit_counts), columns, columns)
    if visits.baseline is not None:
        ones = np.ones((len(columns), 1))
        (sums,) = compute_individual_products(visits.rows, len(visit_counts), ones, columns)
        products -= sums.mT * (sums / (1 + visit_counts[:, None, None]))
    return products
