"""Logistic regression by Newton's method, which is iteratively reweighted least squares."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit

MAX_STEPS = 25
NEWTON_TOLERANCE = 1e-8  # on the squared Newton decrement
# Below this squared decrement, a full step is taken: its gain may be within the rounding error of
# the objective.
MIN_DAMPED_DECREMENT = 1e-2
MAX_HALVINGS = 30
PROBABILITY_TOLERANCE = 1e-4
# Bounds on a step and on the log odds, which would diverge in a group without cases.
MAX_LOG_ODDS_STEP = 3
MAX_LOG_ODDS = 12


def compute_deviance(log_odds: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """Twice the log loss of each value, which is on the scale of squared errors."""
    return 2 * (np.logaddexp(0, log_odds) - cases * log_odds)


def fit_logistic(
    design: np.ndarray,
    cases: np.ndarray,
    precisions: np.ndarray,
    prior_mean: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Minimise the log loss plus (w − prior_mean)ᵀ·P·(w − prior_mean) / 2, for each matrix P.

    A step is halved until it lowers the objective. Full steps diverge from a start at which some
    probabilities are near 0 or 1, as under a steep `prior_mean`.

    Args:
        design: Samples × features.
        cases: 0 or 1 for each sample.
        precisions: Priors × features × features.
        prior_mean: Where the weights start, and what they are shrunk towards.

    Returns:
        Priors × features.
    """

    def compute_objectives(weights: np.ndarray) -> np.ndarray:
        deviations = weights - prior_mean
        penalties = np.vecdot(deviations, np.matvec(precisions, deviations))
        return compute_deviance(weights @ design.T, cases).sum(axis=1) + penalties

    weights = np.zeros(precisions.shape[:2]) + prior_mean
    objectives = compute_objectives(weights)
    for _ in range(MAX_STEPS):
        probabilities = expit(weights @ design.T)
        variances = probabilities * (1 - probabilities)
        hessians = design.T @ (variances[:, :, None] * design) + precisions
        gradients = (probabilities - cases) @ design + np.matvec(precisions, weights - prior_mean)
        steps = np.linalg.solve(hessians, gradients[:, :, None])[:, :, 0]
        decrements = np.vecdot(steps, gradients)
        is_damped = decrements > MIN_DAMPED_DECREMENT
        if is_damped.any():
            for _ in range(MAX_HALVINGS):
                trial_objectives = compute_objectives(weights - steps)
                is_worse = is_damped & (trial_objectives > objectives)
                if not is_worse.any():
                    break
                steps[is_worse] /= 2
            objectives = trial_objectives
        weights -= steps
        if decrements.max() < NEWTON_TOLERANCE:
            break
    return weights


def compute_working_response(
    cases: np.ndarray, fit_weighted: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The working response and weights at the maximum, for a design that is never formed.

    Args:
        cases: 0 or 1 for each observation.
        fit_weighted: Maps (response, weights) to the fitted values of weighted least squares.
    """
    log_odds = np.full(len(cases), logit(cases.mean()))
    for _ in range(MAX_STEPS):
        probabilities = expit(log_odds)
        weights = probabilities * (1 - probabilities)
        response = log_odds + (cases - probabilities) / weights
        fitted = fit_weighted(response, weights)
        log_odds = fitted.clip(log_odds - MAX_LOG_ODDS_STEP, log_odds + MAX_LOG_ODDS_STEP)
        log_odds = log_odds.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)
        if np.abs(expit(log_odds) - probabilities).max() < PROBABILITY_TOLERANCE:
            break
    return response, weights
