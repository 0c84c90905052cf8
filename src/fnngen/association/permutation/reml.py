"""REML for curves that are sums of fixed curves, two levels of random curves, and noise.

The levels are the individual and its repeated curve. Every term is a vector of coefficients on
shared functions, so the data enter only through sufficient statistics, and one operation
integrates out each level in turn. Covariances are multiples of the noise variance, which is
profiled out. The gradient comes from the same operations in reverse.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from fnngen.association.curves import Curves
from fnngen.errors import FitError

DIFFUSE_VARIANCE = 1e12  # of the prior on a fixed curve's intercept and slope
PARAMETER_BOUND = 12  # the parameters are the inverse sinh of standard deviations
# Standard deviations of the effect's nonlinear part, on which the prior is flat.
EFFECT_SD_GRID = np.geomspace(1e-4, 1e4, 46)


class SufficientStatistics(NamedTuple):
    """BᵀV⁻¹B, BᵀV⁻¹y, yᵀV⁻¹y and log |V| of some units (curves or individuals), for a basis B."""

    gram: np.ndarray  # units × functions × functions; one matrix if all units share it
    score: np.ndarray  # units × functions
    squares: float
    log_determinant: float = 0

    def integrate_out(self, covariance: np.ndarray) -> tuple[SufficientStatistics, np.ndarray]:
        """Add a random curve of each unit to V. Also return (I + gram × covariance)⁻¹."""
        inflation = np.eye(len(covariance)) + self.gram @ covariance
        shrinkage = np.linalg.inv(inflation)
        score = _multiply_rows(shrinkage, self.score)
        squares = self.squares - np.vdot(self.score @ covariance, score)
        increment = np.linalg.slogdet(inflation)[1].sum() * len(score) / len(inflation)
        marginal = SufficientStatistics(
            shrinkage @ self.gram, score, squares, self.log_determinant + increment
        )
        return marginal, shrinkage


class RemlFit(NamedTuple):
    parameters: np.ndarray
    criterion: float  # −2 × the restricted log likelihood, up to a constant
    gradient: np.ndarray
    noise_variance: float
    fixed_statistics: SufficientStatistics  # of all fixed curves jointly
    prior_variances: np.ndarray  # of the fixed curves, columns of the design × functions
    information: np.ndarray  # BᵀV⁻¹B of each individual
    score: np.ndarray  # BᵀV⁻¹(y − fixed curves) of each individual

    def compute_effect_posterior(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the last fixed curve's posterior mean and covariance, marginal over smoothness.

        The REML estimate is often a straight line, which would give curvature zero variance.
        """
        size = self.prior_variances.shape[1]
        nuisance_variances = self.prior_variances.copy()
        nuisance_variances[-1] = 0
        marginal, _ = self.fixed_statistics.integrate_out(np.diag(nuisance_variances.ravel()))
        effect = SufficientStatistics(
            marginal.gram[:, -size:, -size:], marginal.score[:, -size:], 0
        )
        log_weights = []
        means = []
        covariances = []
        for sd in EFFECT_SD_GRID:
            variances = np.where(np.arange(size) < 2, DIFFUSE_VARIANCE, sd**2)
            conditional, shrinkage = effect.integrate_out(np.diag(variances))
            deviance = conditional.squares / self.noise_variance + conditional.log_determinant
            log_weights.append(np.log(sd) - deviance / 2)
            means.append(variances * conditional.score[0])
            covariances.append(self.noise_variance * variances[:, None] * shrinkage[0])
        weights = softmax(log_weights)
        covariance_of_means = np.cov(means, rowvar=False, aweights=weights, ddof=0)
        return weights @ means, np.tensordot(weights, covariances, 1) + covariance_of_means


class Reml:
    """Every curve is a line plus a nonlinear part, whose functions share one standard deviation.

    The parameters are that standard deviation for each fixed curve, and then four for each random
    level: the Cholesky factor of the line's covariance, and the nonlinear standard deviation. The
    level of curves exists only if an individual has several.
    """

    def __init__(
        self, curve_statistics: SufficientStatistics, curves: Curves, design: np.ndarray
    ) -> None:
        self.curve_statistics = curve_statistics
        self.curves = curves
        self.design = design
        self.function_count = curve_statistics.score.shape[1]
        self.column_count = design.shape[1]
        self.level_count = 1 if curves.curve_counts.max() == 1 else 2
        self.df = np.count_nonzero(~np.isnan(curves.values)) - 2 * self.column_count
        self.is_balanced = len(curve_statistics.gram) == 1 and np.ptp(curves.curve_counts) == 0
        products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
        self.outer_products = products.mean(axis=0, keepdims=True) if self.is_balanced else products

    def fit(self, nested_fit: RemlFit | None = None) -> RemlFit:
        """Maximise the likelihood, starting from a fit without the last column if one is given."""
        if nested_fit is None:
            initial = np.append(np.ones(self.column_count), np.tile([1, 0, 1, 1], self.level_count))
        else:
            initial = np.insert(nested_fit.parameters, self.column_count - 1, 1)
            initial[np.abs(initial) < 0.1] = 0.1  # a zero standard deviation is a stationary point
        # Preconditioning: every individual informs the parameters of the random levels.
        is_fixed = np.arange(len(initial)) < self.column_count
        scales = np.where(is_fixed, 1, 3 / np.sqrt(len(self.design)))

        def compute_objective(scaled_parameters: np.ndarray) -> tuple[float, np.ndarray]:
            fit = self.evaluate(scaled_parameters * scales)
            return fit.criterion, fit.gradient * scales

        result = minimize(
            compute_objective,
            initial / scales,
            jac=True,
            bounds=np.outer(PARAMETER_BOUND / scales, [-1, 1]),
            options={"ftol": 1e-13, "gtol": 1e-2, "maxcor": 20, "maxiter": 500},
        )
        if result.status == 1 or not np.isfinite(result.fun):
            raise FitError("REML did not converge. There may be too few curves for a mixed model.")
        return self.evaluate(result.x * scales)

    def evaluate(self, parameters: np.ndarray) -> RemlFit:
        size = self.function_count
        shape = (self.column_count, size)
        fixed_sds, random_entries = np.split(np.sinh(parameters), [self.column_count])
        factors = [self._build_factor(entries) for entries in random_entries.reshape(-1, 4)]
        covariances = [factor @ factor.T for factor in factors]
        prior_variances = np.full(shape, DIFFUSE_VARIANCE)
        prior_variances[:, 2:] = fixed_sds[:, None] ** 2

        by_curve = self.curve_statistics
        if self.level_count == 2:
            by_curve, _ = by_curve.integrate_out(covariances[1])
        by_individual, shrinkage = self._sum_by_individual(by_curve).integrate_out(covariances[0])
        fixed_statistics = self._sum_over_design(by_individual)
        marginal, fixed_shrinkage = fixed_statistics.integrate_out(np.diag(prior_variances.ravel()))
        noise_variance = marginal.squares / self.df

        derivatives = marginal.gram[0].diagonal() - marginal.score[0] ** 2 / noise_variance
        gradients = [fixed_sds * derivatives.reshape(shape)[:, 2:].sum(axis=1)]

        mean = self.design @ (prior_variances * marginal.score.reshape(shape))
        blocks = (prior_variances.reshape(-1, 1) * fixed_shrinkage[0]).reshape(*shape, *shape)
        blocks = blocks.swapaxes(1, 2).reshape(-1, size, size)
        posterior = np.tensordot(self.outer_products, blocks, 1)
        score, derivative = _differentiate_level(by_individual, mean, posterior, noise_variance)
        gradients.append(_get_factor_gradient(derivative @ factors[0]))
        if self.level_count == 2:
            individuals = self.curves.individuals
            mean = (mean + score @ covariances[0])[individuals]
            posterior = covariances[0] @ shrinkage + shrinkage.mT @ posterior @ shrinkage
            if not self.is_balanced:
                posterior = posterior[individuals]
            _, derivative = _differentiate_level(by_curve, mean, posterior, noise_variance)
            gradients.append(_get_factor_gradient(derivative @ factors[1]))
        return RemlFit(
            parameters,
            self.df * np.log(noise_variance) + marginal.log_determinant,
            2 * np.concatenate(gradients) * np.cosh(parameters),
            noise_variance,
            fixed_statistics,
            prior_variances,
            by_individual.gram / noise_variance,
            score / noise_variance,
        )

    def _sum_by_individual(self, by_curve: SufficientStatistics) -> SufficientStatistics:
        membership = self.curves.membership
        size = self.function_count
        if len(by_curve.gram) == 1:
            gram = by_curve.gram * self.curves.curve_counts[: len(self.outer_products), None, None]
        else:
            gram = (membership @ by_curve.gram.reshape(-1, size**2)).reshape(-1, size, size)
        return by_curve._replace(gram=gram, score=membership @ by_curve.score)

    def _sum_over_design(self, by_individual: SufficientStatistics) -> SufficientStatistics:
        """Return the statistics of one unit, whose basis is the design ⊗ the functions."""
        size = self.function_count
        gram_count = len(by_individual.gram)
        gram = self.outer_products.T @ by_individual.gram.reshape(gram_count, -1)
        gram = gram * (len(self.design) / gram_count)
        gram = gram.reshape(self.column_count, self.column_count, size, size).swapaxes(1, 2)
        return by_individual._replace(
            gram=gram.reshape(1, self.column_count * size, -1),
            score=(self.design.T @ by_individual.score).reshape(1, -1),
        )

    def _build_factor(self, entries: np.ndarray) -> np.ndarray:
        """Return the Cholesky factor of a level's covariance, from its four parameters."""
        factor = entries[3] * np.eye(self.function_count)
        factor[[0, 1, 1], [0, 0, 1]] = entries[:3]
        return factor


def _get_factor_gradient(derivative: np.ndarray) -> np.ndarray:
    """Reduce the derivative in a Cholesky factor to that in its four parameters."""
    return np.append(derivative[[0, 1, 1], [0, 0, 1]], derivative.diagonal()[2:].sum())


def _differentiate_level(
    level: SufficientStatistics, mean: np.ndarray, posterior: np.ndarray, noise_variance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return a level's residual scores, and the criterion's derivative in its covariance.

    `mean` and `posterior` are the posterior mean and covariance of the sum of the higher levels.
    """
    score = level.score - _multiply_rows(level.gram, mean)
    information = (level.gram - level.gram @ posterior @ level.gram).mean(axis=0) * len(score)
    return score, information - score.T @ score / noise_variance


def _multiply_rows(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Multiply each row of `vectors` by its own matrix, or by the only one."""
    if len(matrices) == 1:
        return vectors @ matrices[0].T
    return (matrices @ vectors[:, :, None])[:, :, 0]
