"""The functional mixed model of Guo (2002, Biometrics 58:121)."""

from functools import cached_property

import numpy as np

from fnngen.association.curves import Curves
from fnngen.association.effect import Effect
from fnngen.association.least_squares import compute_residual_squares, divide_or_zero
from fnngen.association.permutation.method import PermutationMethod
from fnngen.association.permutation.reml import Reml, RemlFit, SufficientStatistics
from fnngen.association.predictors import Predictors
from fnngen.association.smooth_basis import SmoothBasis
from fnngen.numerics.projection import project_out
from fnngen.numerics.random_curves import compute_individual_products

EFFECT_POINT_COUNT = 101  # for curves that have their own times
MIN_NOISE_FRACTION = 1e-7  # of the variance, for curves that were smoothed beforehand
# The test's grid of prior variances, relative to the smallest sampling variance of a direction.
SIGNAL_RATIOS = np.geomspace(0.5, 1e5, 12)


class Mixed(PermutationMethod):
    """Fixed and random curves are cubic smoothing splines, whose smoothness REML estimates.

    The statistic is the log likelihood ratio for an effect, maximised over its linear part and over
    the variance of its nonlinear part, with the other variances at their null estimates. With
    `functions=2` this is the ordinary mixed model with a random intercept and slope.
    """

    name = "mixed"

    def __init__(self, curves: Curves, covariates: np.ndarray, functions: int = 20) -> None:
        super().__init__(curves, covariates)
        self.basis = SmoothBasis(curves.distinct_points, functions)
        self.value_sd = np.nanstd(curves.values)
        self.curve_statistics = self._compute_curve_statistics()
        self.design = covariates * np.sqrt(len(covariates))

    @property
    def elements_per_predictor(self) -> int:
        return len(self.basis.roughness)

    def compute_statistics(self, predictors: Predictors) -> np.ndarray:
        individual_scores, individual_information = self._null_scores_and_information
        scores = predictors.compute_weighted_sums(individual_scores)
        residual_squares = compute_residual_squares(predictors, self.covariates)
        if len(individual_information) == 1:
            information = individual_information.T * residual_squares
        else:
            # The covariates are assumed to explain the same small fraction of a permuted
            # predictor in every individual.
            residual_fraction = residual_squares / predictors.get_total_squares()
            information = predictors.compute_weighted_squares(individual_information)
            information = information * residual_fraction
        linear_part = divide_or_zero(scores[:2] ** 2, information[:2]).sum(axis=0)
        max_information = information[2:].max(axis=0, initial=0)
        squares = divide_or_zero(scores[2:] ** 2, max_information)
        weights = divide_or_zero(information[2:], max_information)
        nonlinear_parts = [
            (signal * squares / (1 + signal * weights) - np.log1p(signal * weights)).sum(axis=0)
            for signal in SIGNAL_RATIOS
        ]
        return (linear_part + np.max(nonlinear_parts, axis=0)) / 2

    def estimate_effect(self, predictor: np.ndarray, rng: np.random.Generator) -> Effect:
        design = np.column_stack([self.design, predictor / predictor.std()])
        fit = Reml(self.curve_statistics, self.curves, design).fit(self._null_fit)
        mean, covariance = fit.compute_effect_posterior()
        points = self.curves.distinct_points
        if not self.curves.is_on_grid:
            points = np.linspace(points[0], points[-1], EFFECT_POINT_COUNT)
        basis_values = self.evaluate_basis(points) * self.value_sd / predictor.std()
        return Effect.from_variance(
            points,
            basis_values @ mean,
            (basis_values @ covariance * basis_values).sum(axis=1),
            len(design) - design.shape[1],
            noise_sd=np.sqrt(fit.noise_variance) * self.value_sd,
        )

    def evaluate_basis(self, points: np.ndarray) -> np.ndarray:
        """Scale the functions so that equal variances give the smoothing spline's prior."""
        return self.basis(points) / np.sqrt(np.maximum(self.basis.roughness, 1))

    def _compute_curve_statistics(self) -> SufficientStatistics:
        curves = self.curves
        is_observed = ~np.isnan(curves.values)
        values = np.where(is_observed, curves.values - np.nanmean(curves.values), 0) / self.value_sd
        if curves.is_on_grid:  # the basis is evaluated once per point, not per observation
            basis_values = self.evaluate_basis(curves.points)
            masks = is_observed[:1] if curves.is_complete else is_observed
            gram = np.array([basis_values[mask].T @ basis_values[mask] for mask in masks])
            score = values @ basis_values
        else:
            curve_indices, times, _ = curves.get_observations()
            basis_values = self.evaluate_basis(times)
            gram, products = compute_individual_products(
                curve_indices, len(values), basis_values, basis_values, values[is_observed, None]
            )
            score = products[:, :, 0]
        squares = (values**2).sum() + MIN_NOISE_FRACTION * is_observed.sum()
        return SufficientStatistics(gram, score, squares)

    @cached_property
    def _null_fit(self) -> RemlFit:
        return Reml(self.curve_statistics, self.curves, self.design).fit()

    @cached_property
    def _null_scores_and_information(self) -> tuple[np.ndarray, np.ndarray]:
        """Each individual's score and information, along nearly independent directions.

        In a balanced design, all individuals share one row of information.
        """
        fit = self._null_fit
        mean = fit.information.mean(axis=0)
        # Two directions span the lines. The rest span the residuals of the nonlinear functions.
        linear = np.eye(len(mean), 2)
        nonlinear = np.vstack([-np.linalg.solve(mean[:2, :2], mean[:2, 2:]), np.eye(len(mean) - 2)])
        directions = np.hstack(
            [span @ np.linalg.eigh(span.T @ mean @ span)[1] for span in (linear, nonlinear)]
        )
        information = (fit.information @ directions * directions).sum(axis=1)
        return project_out(fit.score @ directions, self.covariates), information.clip(0)
