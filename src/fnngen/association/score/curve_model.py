"""The mixed model of the curves without any variant, which gives each individual a score vector.

Individual i has yᵢ = Xᵢα + Zᵢuᵢ + eᵢ. Z holds a few functions of time, uᵢ has an unstructured
covariance D, and each covariate has a curve of its own. The scores are sᵢ = ZᵢᵀVᵢ⁻¹rᵢ, for the
residuals r, and their information is Aᵢ = ZᵢᵀVᵢ⁻¹Zᵢ. D only makes the test efficient: its level
rests on `variances`.

"Empirical" marks a tuning constant with no derivation.
"""

from typing import NamedTuple

import numpy as np

from fnngen.association.least_squares import build_covariate_basis
from fnngen.association.smooth_basis import SmoothBasis
from fnngen.errors import InputError
from fnngen.numerics.logistic import compute_working_response
from fnngen.numerics.random_curves import compute_individual_products

DEFAULT_FUNCTION_COUNT = 5  # the default number of functions in an effect curve
MAX_FUNCTION_COUNT = 12
MEAN_FUNCTION_COUNT = 20  # of the mean curve, which may be rougher than any effect
MIN_SAMPLES_PER_FUNCTION = 6  # empirical
SCORING_STEPS = 2  # empirical
MIN_NOISE_FRACTION = 1e-4  # of the residual variance, for curves that were smoothed beforehand
MAX_TIME_POINTS = 4096  # that define the basis, or at which an effect is reported
# An effect is reported on an even grid of this many points if the distinct times are more numerous,
# and either exceed MAX_TIME_POINTS or average fewer than MIN_OBSERVATIONS_PER_POINT observations.
EFFECT_GRID_SIZE = 101
MIN_OBSERVATIONS_PER_POINT = 10
# Numerical guards.
MIN_RESIDUAL_FRACTION = 1e-16  # of the mean square
RANK_TOLERANCE = 1e-11


class Observations(NamedTuple):
    """A trait, with a row for each observed value."""

    individuals: np.ndarray  # the index of each observation's individual
    values: np.ndarray
    times: np.ndarray | None = None
    depths: np.ndarray | None = None  # relative to their mean; `values` are already divided by them
    covariates: np.ndarray | None = None  # the time-varying ones
    binary: bool = False


class Scores(NamedTuple):
    """What the tests need of the trait. The first function is 1, and the second is linear."""

    scores: np.ndarray  # individuals × functions
    information: np.ndarray  # individuals × functions × functions
    covariates: np.ndarray  # orthonormal, the first constant
    points: np.ndarray  # the times at which an effect is reported
    functions: np.ndarray  # points × functions
    time_sd: float  # the second function rises by 1 over this time
    binary: bool


class _TimeBasis(NamedTuple):
    points: np.ndarray
    at_points: np.ndarray  # points × functions
    at_observations: np.ndarray  # observations × functions
    time_sd: float


class _Design(NamedTuple):
    individuals: np.ndarray
    functions: np.ndarray  # observations × functions
    fixed_columns: np.ndarray  # observations × columns that have one coefficient each
    covariates: np.ndarray  # individuals × columns that have a curve each


class _Solution(NamedTuple):
    residuals: np.ndarray  # times the square roots of the weights
    scores: np.ndarray
    inverses: np.ndarray  # each individual's (noise · I + ZᵀZD)⁻¹


def fit_curves(
    trait: Observations, covariates: np.ndarray, functions: int = DEFAULT_FUNCTION_COUNT
) -> Scores:
    """Fit the model, and return each individual's scores.

    Args:
        trait: The observations.
        covariates: Orthonormal columns, which include each individual's mean of the time-varying
            covariates.
        functions: The number of functions of time. Few individuals or few cases lower it.
    """
    if not isinstance(functions, int) or not 2 <= functions <= MAX_FUNCTION_COUNT:
        raise InputError(f"`functions` is a whole number from 2 to {MAX_FUNCTION_COUNT}.")
    individual_count, covariate_count = covariates.shape
    values = trait.values
    informative_count = individual_count - covariate_count
    if trait.binary:
        informative_count = min(informative_count, int(min(values.sum(), (1 - values).sum())))
    function_count = min(functions, max(2, informative_count // MIN_SAMPLES_PER_FUNCTION))

    basis = _build_time_basis(trait.times, len(values))
    # Few cases cannot support a rough mean, so a binary trait's has no further functions.
    mean_function_count = function_count if trait.binary else MEAN_FUNCTION_COUNT
    fixed_columns = basis.at_observations[:, function_count:mean_function_count]
    if trait.covariates is not None:
        time_varying = build_covariate_basis(trait.covariates)[:, 1:] * len(values) ** 0.5
        fixed_columns = np.hstack([fixed_columns, time_varying])
    design = _Design(
        individuals=trait.individuals,
        functions=basis.at_observations[:, :function_count],
        fixed_columns=fixed_columns,
        covariates=covariates * np.sqrt(individual_count),
    )
    scores, information = _MixedModel(design, *_compute_response(trait, design)).fit()
    return Scores(
        scores=scores,
        information=information,
        covariates=covariates,
        points=basis.points,
        functions=basis.at_points[:, :function_count],
        time_sd=basis.time_sd,
        binary=trait.binary,
    )


def _build_time_basis(times: np.ndarray | None, observation_count: int) -> _TimeBasis:
    if times is None or not np.ptp(times):
        constant = np.ones((observation_count, 1))
        return _TimeBasis(np.full(1, np.nan), np.ones((1, 1)), constant, np.nan)
    ranks = np.linspace(0, observation_count - 1, min(observation_count, MAX_TIME_POINTS))
    quantiles = np.sort(times)[ranks.astype(int)]
    basis = SmoothBasis(quantiles, min(MEAN_FUNCTION_COUNT, len(np.unique(quantiles))))
    points, point_indices = np.unique(times, return_inverse=True)
    at_observations = basis(points)[point_indices]
    max_point_count = min(MAX_TIME_POINTS, observation_count / MIN_OBSERVATIONS_PER_POINT)
    if len(points) > max(EFFECT_GRID_SIZE, max_point_count):
        points = np.linspace(points[0], points[-1], EFFECT_GRID_SIZE)
    return _TimeBasis(points, basis(points), at_observations, float(quantiles.std()))


def _compute_response(trait: Observations, design: _Design) -> tuple[np.ndarray, np.ndarray]:
    """The response and its weights. A binary trait has the working ones of a logistic fit."""
    if not trait.binary:
        weights = np.ones(len(trait.values)) if trait.depths is None else trait.depths
        return trait.values - trait.values.mean(), weights

    def fit_weighted(response: np.ndarray, weights: np.ndarray) -> np.ndarray:
        solution = _MixedModel(design, response, weights).solve_without_random_effects()
        return response - solution.residuals / np.sqrt(weights)

    return compute_working_response(trait.values, fit_weighted)


class _MixedModel:
    """The model, computed from weighted products within each individual."""

    def __init__(self, design: _Design, response: np.ndarray, weights: np.ndarray) -> None:
        root_weights = np.sqrt(weights)[:, None]
        self._individuals = design.individuals
        self._covariates = design.covariates
        self._functions = design.functions * root_weights
        self._columns = np.column_stack([design.fixed_columns, response]) * root_weights
        self._grams, self._cross_products = compute_individual_products(
            self._individuals,
            len(self._covariates),
            self._functions,
            self._functions,
            self._columns,
        )
        self._column_gram = self._columns.T @ self._columns

    def fit(self) -> tuple[np.ndarray, np.ndarray]:
        """The scores and information, after a few steps of Fisher scoring for D and the noise."""
        solution = self.solve_without_random_effects()
        residual_variance = np.mean(solution.residuals**2)
        if residual_variance <= MIN_RESIDUAL_FRACTION * np.mean(self._columns[:, -1] ** 2):
            raise InputError(
                "The covariates and time explain the trait, so nothing is left to test."
            )
        if len(solution.residuals) == len(solution.scores):
            # With one observation each, D cannot be separated from the noise.
            return solution.scores / residual_variance, self._grams / residual_variance
        covariance = np.zeros(self._grams.shape[1:])
        noise = 1.0
        for _ in range(SCORING_STEPS):
            covariance, noise = self._update_variances(covariance, noise, solution)
            noise = max(noise, MIN_NOISE_FRACTION * residual_variance)
            solution = self.solve(covariance, noise)
        return solution.scores, solution.inverses @ self._grams

    def solve_without_random_effects(self) -> _Solution:
        return self.solve(np.zeros(self._grams.shape[1:]), 1.0)

    def solve(self, covariance: np.ndarray, noise: float) -> _Solution:
        """Generalised least squares, given D and the noise variance."""
        covariates = self._covariates
        individual_count, function_count, column_count = self._cross_products.shape
        inverses = np.broadcast_to(np.eye(function_count) / noise, self._grams.shape)
        if covariance.any():
            inverses = np.linalg.inv(noise * np.eye(function_count) + self._grams @ covariance)
        information = inverses @ self._grams
        weighted_cross = inverses @ self._cross_products

        # The normal equations have a block for the covariates' curves and one for the columns.
        curve_size = covariates.shape[1] * function_count
        flattened = information.reshape(individual_count, -1)
        curve_block = (
            np.array([(covariates * column[:, None]).T @ flattened for column in covariates.T])
            .reshape(covariates.shape[1], -1, function_count, function_count)
            .swapaxes(1, 2)
            .reshape(curve_size, curve_size)
        )
        cross_block = covariates.T @ weighted_cross.reshape(individual_count, -1)
        cross_block = cross_block.reshape(curve_size, column_count)
        predicted = (covariance @ weighted_cross).reshape(-1, column_count)
        explained = self._cross_products.reshape(-1, column_count).T @ predicted
        column_block = (self._column_gram - explained) / noise
        normal = np.block([[curve_block, cross_block], [cross_block.T, column_block]])
        coefficients = _solve_normal_equations(normal[:-1, :-1], normal[:-1, -1])

        mean_curves = covariates @ coefficients[:curve_size].reshape(-1, function_count)
        contrast = np.append(-coefficients[curve_size:], 1)
        residuals = self._columns @ contrast - self._evaluate_curves(mean_curves)
        scores = weighted_cross @ contrast - np.vecdot(information, mean_curves[:, None])
        return _Solution(residuals, scores, inverses)

    def _update_variances(
        self, covariance: np.ndarray, noise: float, solution: _Solution
    ) -> tuple[np.ndarray, float]:
        """Solve tr(V⁻¹ ∂V V⁻¹ V′) = rᵀV⁻¹ ∂V V⁻¹r for the next V′, which is linear in both."""
        residuals, scores, inverses = solution
        individual_count, size = scores.shape
        information = inverses @ self._grams
        flattened = information.reshape(individual_count, -1)
        covariance_block = (flattened.T @ flattened).reshape((size,) * 4).swapaxes(1, 2)
        covariance_block = covariance_block.reshape(size**2, -1)
        cross_block = np.tensordot(information, inverses, ((0, 2), (0, 2))).reshape(-1, 1)
        noise_entry = (len(residuals) - scores.size) / noise**2 + np.vdot(inverses, inverses.mT)
        noise_block = np.full((1, 1), noise_entry)
        errors = residuals - self._evaluate_curves(scores @ covariance)
        parameters = _solve_normal_equations(
            np.block([[covariance_block, cross_block], [cross_block.T, noise_block]]),
            np.append(scores.T @ scores, errors @ errors / noise**2),
        )
        eigenvalues, eigenvectors = np.linalg.eigh(parameters[:-1].reshape(size, size))
        return eigenvectors * eigenvalues.clip(0) @ eigenvectors.T, parameters[-1]

    def _evaluate_curves(self, coefficients: np.ndarray) -> np.ndarray:
        """Each observation's weighted value of its individual's curve."""
        return np.vecdot(self._functions, coefficients[self._individuals])


def _solve_normal_equations(matrix: np.ndarray, right_side: np.ndarray) -> np.ndarray:
    """The minimum-norm solution at a unit diagonal, since columns may be collinear."""
    scale = np.sqrt(np.abs(matrix.diagonal()).clip(1e-300))
    scaled = matrix / np.outer(scale, scale)
    return np.linalg.lstsq(scaled, right_side / scale, RANK_TOLERANCE)[0] / scale
