"""The penalised solver against explicit refits of every fold, and the link of binary traits."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from fnngen.errors import FitError
from fnngen.models.linear.penalised import GINV_TOLERANCE, fit_penalised
from fnngen.models.link import apply_link, fit_link

LAMBDAS = np.geomspace(0.1, 1000, 25).tolist()


def solve_exact(design, y, penalty):
    return np.linalg.solve(design.T @ design + penalty, design.T @ y)


def solve_truncated(design, y, penalty):
    means = design[:, 1:].mean(axis=0)
    centred = design[:, 1:] - means
    inverse = np.linalg.pinv(centred.T @ centred + penalty[1:, 1:], rtol=GINV_TOLERANCE)
    slopes = inverse @ centred.T @ y
    return np.append(y.mean() - means @ slopes, slopes)


def compute_log_loss(log_odds, y):
    return np.sum(np.logaddexp(0, log_odds) - y * log_odds)


def solve_logistic(design, y, penalty):
    return minimize(
        lambda weights: compute_log_loss(design @ weights, y) + weights @ penalty @ weights / 2,
        np.zeros(design.shape[1]),
        jac=lambda weights: design.T @ (expit(design @ weights) - y) + penalty @ weights,
    ).x


def refit_every_fold(solve, design, outputs, penalty, folds):
    """Return what `fit_penalised` should, from a separate fit for each λ, output and fold."""
    losses = np.zeros(len(LAMBDAS))
    for y in outputs.T:
        for fold in np.unique(folds):
            training = ~np.isnan(y) & (folds != fold)
            validation = ~np.isnan(y) & (folds == fold)
            for index, value in enumerate(LAMBDAS):
                weights = solve(design[training], y[training], value * penalty)
                predicted = design[validation] @ weights
                if solve is solve_logistic:
                    losses[index] += compute_log_loss(predicted, y[validation])
                else:
                    losses[index] += np.square(predicted - y[validation]).sum()
    best_lambda = LAMBDAS[losses.argmin()]
    columns = [
        solve(design[~np.isnan(y)], y[~np.isnan(y)], best_lambda * penalty) for y in outputs.T
    ]
    return np.column_stack(columns), best_lambda


def simulate_regression(output_count):
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(43), rng.normal(1, 1, (43, 6))])
    effects = rng.normal(0, 0.5, (6, output_count))
    outputs = (design[:, 1:] - 1) @ effects + rng.normal(size=(43, output_count))
    outputs[:5, 0] = np.nan
    return design, outputs


# With 11 folds and 6 outputs the solver takes its shortcut for small folds.
@pytest.mark.parametrize(("fold_count", "output_count"), [(3, 2), (11, 6)])
@pytest.mark.parametrize(
    ("solve", "max_penalty"),
    # At 1e8 the pseudoinverse truncates the five other directions at some λ only.
    [(solve_exact, 1), (solve_exact, 1e8), (solve_truncated, 1), (solve_truncated, 1e8)],
)
def test_least_squares_matches_refits(solve, max_penalty, fold_count, output_count):
    design, outputs = simulate_regression(output_count)
    penalty = np.diag([0.0, 1, 1, 1, 1, 1, max_penalty])
    folds = np.arange(43) % fold_count
    expected_weights, expected_lambda = refit_every_fold(solve, design, outputs, penalty, folds)
    weights, best_lambda = fit_penalised(
        design, outputs, penalty, folds, LAMBDAS, (), pseudoinverse=solve is solve_truncated
    )
    assert best_lambda == expected_lambda
    np.testing.assert_allclose(weights, expected_weights, atol=1e-6)


def test_pseudoinverse_truncates_directions_swamped_by_penalty():
    design, outputs = simulate_regression(2)
    penalty = np.diag([0.0, 1, 1, 1, 1, 1, 1e12])
    folds = np.zeros(43, int)
    exact, _ = fit_penalised(design, outputs, penalty, folds, 1.0, ())
    truncated, _ = fit_penalised(design, outputs, penalty, folds, 1.0, (), pseudoinverse=True)
    assert np.abs(exact[1:]).max() > 0.1
    np.testing.assert_allclose(truncated[1:], 0, atol=1e-6)
    np.testing.assert_allclose(truncated[0], np.nanmean(outputs, axis=0), atol=1e-6)


def test_logistic_matches_refits():
    design, outputs = simulate_regression(2)
    cases = np.where(np.isnan(outputs), np.nan, outputs > 0)
    penalty = np.diag([0.0, 1, 1, 1, 1, 1, 1])
    folds = np.arange(43) % 3
    expected_weights, expected_lambda = refit_every_fold(
        solve_logistic, design, cases, penalty, folds
    )
    weights, best_lambda = fit_penalised(design, cases, penalty, folds, LAMBDAS, (), binary=True)
    assert best_lambda == expected_lambda
    np.testing.assert_allclose(weights, expected_weights, atol=1e-4)


def test_indefinite_normal_equations_are_skipped():
    design, outputs = simulate_regression(2)
    penalty = np.diag([0.0, 1, 1, 1, 1, 1, -1])
    folds = np.arange(43) % 3
    assert fit_penalised(design, outputs, penalty, folds, [0.1, 1e4], ())[1] == 0.1
    with pytest.raises(FitError, match="every λ"):
        fit_penalised(design, outputs, penalty, folds, [1e3, 1e4], ())


def test_link_is_calibrated_for_rare_trait_with_large_effect():
    """The prior's slope puts the carriers' log odds above 20, far from the optimum."""
    rng = np.random.default_rng(0)
    risk = np.where(rng.random(5000) < 0.02, 0.3, 0.005)
    cases = (rng.random(5000) < risk).astype(float)
    probabilities = expit(apply_link(fit_link(cases, risk), risk))
    np.testing.assert_allclose(probabilities, risk, rtol=0.4)
