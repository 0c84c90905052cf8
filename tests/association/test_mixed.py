"""The functional mixed model against computations on dense covariance matrices."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.stats import t

from fnngen.association import Curves, associate
from fnngen.association.least_squares import build_covariate_basis
from fnngen.association.permutation.mixed import Mixed
from fnngen.association.permutation.reml import Reml


def fit_dense_reml(y, fixed_design, random_design, is_same_individual):
    """Return the fixed effects of an ordinary mixed model, and their covariance."""

    def evaluate_model(parameters):
        factor = np.array([[parameters[0], 0], parameters[1:3]])
        covariance = is_same_individual * (random_design @ factor @ factor.T @ random_design.T)
        covariance += np.exp(parameters[3]) * np.eye(len(y))
        precision = np.linalg.inv(covariance)
        slope_covariance = np.linalg.inv(fixed_design.T @ precision @ fixed_design)
        slopes = slope_covariance @ fixed_design.T @ precision @ y
        residuals = y - fixed_design @ slopes
        log_determinant = np.linalg.slogdet(covariance)[1] - np.linalg.slogdet(slope_covariance)[1]
        return log_determinant + residuals @ precision @ residuals, slopes, slope_covariance

    result = minimize(lambda parameters: evaluate_model(parameters)[0], [1, 0, 1, 0])
    return evaluate_model(result.x)[1:]


def test_two_functions_match_ordinary_mixed_model():
    rng = np.random.default_rng(2)
    individuals = np.repeat(np.arange(30), rng.integers(1, 7, 30))
    times = rng.uniform(0, 2, len(individuals))
    dosages = rng.binomial(2, 0.4, 30)
    covariate = rng.normal(size=30)
    lines = np.column_stack([np.ones(len(times)), times])
    coefficients = rng.normal(size=(30, 2)) + np.outer(dosages, [0.5, -1]) + covariate[:, None]
    y = (lines * coefficients[individuals]).sum(axis=1) + rng.normal(0, 0.5, len(times))
    design = np.hstack(
        [lines, lines * covariate[individuals, None], lines * dosages[individuals, None]]
    )
    slopes, covariance = fit_dense_reml(y, design, lines, individuals[:, None] == individuals)

    curves = Curves.from_visits(individuals, times, y)
    settings = {"functions": 2}
    scan = associate(curves, dosages, covariate, method="mixed", settings=settings, permutations=0)
    effect = scan.method.estimate_effect(scan.predictors[:, 0], rng)  # without the design effect
    basis_values = np.column_stack([np.ones(len(effect.points)), effect.points])
    assert effect.estimate == pytest.approx(basis_values @ slopes[4:], abs=1e-3)
    errors = np.sqrt((basis_values @ covariance[4:, 4:] * basis_values).sum(axis=1))
    assert effect.upper - effect.estimate == pytest.approx(t.ppf(0.975, 27) * errors, rel=2e-3)


@pytest.mark.parametrize("is_irregular", [False, True])
@pytest.mark.parametrize("curve_counts", [[1] * 9, [2] * 9, [1, 2, 3] * 3])
def test_reml_criterion_and_gradient_match_dense_matrices(is_irregular, curve_counts):
    rng = np.random.default_rng(3)
    individuals = np.repeat(np.arange(9), curve_counts)
    values = rng.normal(size=(len(individuals), 6))
    curves = Curves(values, rng.random(values.shape) if is_irregular else None, individuals)
    method = Mixed(curves, build_covariate_basis(rng.normal(size=(9, 1))), functions=5)
    reml = Reml(method.curve_statistics, curves, method.design)
    basis_values = method.evaluate_basis(np.broadcast_to(curves.points, values.shape).ravel())
    linear, nonlinear = np.split(basis_values, [2], axis=1)
    curve_indices = np.repeat(np.arange(len(individuals)), 6)
    levels = (individuals[curve_indices], curve_indices)
    design = method.design[individuals[curve_indices]]
    y = (values - values.mean()).ravel() / values.std()
    fixed_design = np.hstack([linear * column[:, None] for column in design.T])

    def compute_dense_criterion(parameters):
        sds = np.sinh(parameters)
        kernel = nonlinear @ nonlinear.T
        covariance = np.eye(len(y)) + kernel * (design * sds[:2] ** 2 @ design.T)
        for entries, units in zip(sds[2:].reshape(-1, 4), levels, strict=False):
            lines = linear @ [[entries[0], 0], entries[1:3]]
            covariance += (units[:, None] == units) * (lines @ lines.T + entries[3] ** 2 * kernel)
        precision = np.linalg.inv(covariance)
        information = fixed_design.T @ precision @ fixed_design
        residuals = y - fixed_design @ np.linalg.solve(information, fixed_design.T @ precision @ y)
        log_determinant = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(information)[1]
        return log_determinant + (len(y) - 4) * np.log(residuals @ precision @ residuals)

    first, second = rng.uniform(0.2, 1, (2, 2 + 4 * reml.level_count))
    difference = reml.evaluate(first).criterion - reml.evaluate(second).criterion
    expected_difference = compute_dense_criterion(first) - compute_dense_criterion(second)
    assert difference == pytest.approx(expected_difference, abs=1e-4)
    expected_gradient = approx_fprime(first, compute_dense_criterion)
    assert reml.evaluate(first).gradient == pytest.approx(expected_gradient, abs=1e-3)


def test_noiseless_curves_recover_effect():
    rng = np.random.default_rng(4)
    times = np.linspace(0, 1, 30)
    dosages = rng.binomial(2, 0.5, 80)
    random_curves = rng.normal(0, 0.1, (80, 3)) @ times ** np.arange(3)[:, None]
    curves = Curves(random_curves + np.outer(dosages, times**2), times)
    effect = associate(curves, dosages, method="mixed", permutations=0).effect()
    assert effect.estimate == pytest.approx(times**2, abs=0.08)


def test_grid_with_missing_values_matches_irregular_times():
    rng = np.random.default_rng(5)
    values = rng.normal(size=(30, 8)).cumsum(axis=1)
    dosages = rng.binomial(2, 0.5, 30)
    values[rng.random(values.shape) < 0.3] = np.nan
    times = np.arange(8.0)
    on_grid, irregular = (
        associate(Curves(values, points), dosages, method="mixed", permutations=0)
        for points in (times, np.tile(times, (30, 1)))
    )
    assert on_grid.statistics == pytest.approx(irregular.statistics, abs=0.01)  # REML's tolerance
