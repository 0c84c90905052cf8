"""The proportion π of a scale's wavelet coefficients on which a predictor has an effect.

Given the coefficients' Bayes factors, π has the log likelihood ratio Σ log(1 − π + π BF).
"""

from itertools import pairwise

import numpy as np
from scipy.special import expit, logit, softmax

from fnngen.numerics.splines import compute_midpoints

MAX_LOG_FACTOR = 100  # a larger log Bayes factor no longer changes the estimate of π
TOLERANCE = 1e-12  # of the log likelihood ratio
# Equally likely values of π. They are denser near 1, because a smooth effect changes many
# coefficients by a small amount.
PROPORTION_GRID = np.sqrt(compute_midpoints(100))[:, None]


def split_by_scale(scales: np.ndarray) -> list[slice]:
    """Return a slice for each run of equal values in the sorted array `scales`."""
    edges = [*np.unique(scales, return_index=True)[1], len(scales)]
    return [slice(*pair) for pair in pairwise(edges)]


def compute_log_ratio(log_factors: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Return each column's log likelihood ratio, maximised over the π of every scale."""
    ratios = [estimate_proportion(log_factors[scale])[1] for scale in split_by_scale(scales)]
    return np.sum(ratios, axis=0)


def estimate_proportion(log_factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the maximum-likelihood π and its log ratio, for each column of one scale."""
    excess = np.expm1(log_factors.clip(-30, MAX_LOG_FACTOR))
    # The log ratio is concave, so its derivatives at 0 and 1 show whether its maximum is interior.
    is_positive = excess.sum(axis=0) > 0
    is_interior = is_positive & ((excess / (1 + excess)).sum(axis=0) < 0)
    proportion = is_positive.astype(float)
    proportion[is_interior] = _find_interior_maximum(excess[:, is_interior])
    log_ratios = np.log1p(proportion * excess) + (log_factors - MAX_LOG_FACTOR).clip(0)
    return proportion, log_ratios.sum(axis=0)


def log_mean_exp(logs: np.ndarray) -> np.ndarray:
    """Average along the first axis: the log Bayes factor of an equal mixture of priors."""
    maximum = logs.max(axis=0)
    return maximum + np.log(np.exp(logs - maximum).mean(axis=0))


def compute_plug_in_inclusion(log_factors: np.ndarray) -> np.ndarray:
    """Return the probability of an effect from each prior, priors × coefficients of one scale.

    π is fixed at its maximum-likelihood estimate, and each coefficient draws its own prior.
    """
    mixture = log_mean_exp(log_factors)
    proportion, _ = estimate_proportion(mixture[:, None])
    return softmax(log_factors, axis=0) * expit(logit(proportion) + mixture)


def compute_marginal_inclusion(log_factors: np.ndarray) -> np.ndarray:
    """Return those probabilities for one unknown prior of the scale, marginal over it and π.

    The maximum-likelihood π is often 0, which would give every effect of the scale zero variance.
    """
    log_evidence = np.empty(len(log_factors))
    probabilities = np.empty_like(log_factors)
    for index, prior_log_factors in enumerate(log_factors):
        log_effect_terms = np.log(PROPORTION_GRID) + prior_log_factors
        log_terms = np.logaddexp(np.log1p(-PROPORTION_GRID), log_effect_terms)
        log_ratios = log_terms.sum(axis=1)
        log_evidence[index] = log_mean_exp(log_ratios)
        probabilities[index] = softmax(log_ratios) @ np.exp(log_effect_terms - log_terms)
    return softmax(log_evidence)[:, None] * probabilities


def _find_interior_maximum(excess: np.ndarray) -> np.ndarray:
    """Run Newton's method on each column of BF − 1, bisecting if a step leaves its bracket."""
    column_count = excess.shape[1]
    solution = np.empty(column_count)
    active = np.arange(column_count)
    lower = np.zeros(column_count)
    upper = np.ones(column_count)
    proportion = np.full(column_count, 0.5)
    while len(active):
        terms = excess / (1 + proportion * excess)
        slope = terms.sum(axis=0)
        step = slope / np.einsum("ck,ck->k", terms, terms)
        lower = np.where(slope > 0, proportion, lower)
        upper = np.where(slope > 0, upper, proportion)
        solution[active] = proportion
        is_active = (slope * step > TOLERANCE) & (upper - lower > TOLERANCE)
        proposal = proportion + step
        is_bracketed = (lower < proposal) & (proposal < upper)
        proportion = np.where(is_bracketed, proposal, (lower + upper) / 2)[is_active]
        active = active[is_active]
        lower = lower[is_active]
        upper = upper[is_active]
        excess = excess[:, is_active]
    return solution
