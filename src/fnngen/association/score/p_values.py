"""Natural logarithms of p-values, which stay finite where the p-values would underflow."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import erfcx, gamma, log_ndtr

LOG_10 = np.log(10)
MIN_P_VALUE = 1e-300  # is written for any smaller one, since other programs reject a zero
CAUCHY_MIN_LOG_P = -100  # smaller log p-values are shifted up to this before they are combined
CAUCHY_MAX_P_VALUE = 0.999  # a p-value of 1 would contribute −∞ and hide the others
MIN_ABSOLUTE_TILT = 1e-4  # the saddlepoint formula is 0/0 at the mean, where the tilt is 0


def compute_chi_square_log_p(statistics: np.ndarray, df: int) -> np.ndarray:
    """The log upper tail of χ², in closed form for an integer `df`."""
    half = statistics / 2
    series = erfcx(np.sqrt(half)) if df % 2 else np.zeros_like(half)
    for power in np.arange(df % 2 / 2, df / 2):
        series += half**power / gamma(power + 1)
    return np.minimum(np.log(series) - half, 0)


def combine_cauchy(log_p: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The Cauchy combination (Liu and Xie 2020) of the tests along the first axis."""
    if len(log_p) == 1:
        return log_p[0]
    # Far in the tail it is a harmonic mean, so all the p-values can be scaled up together.
    shift = np.minimum(log_p.min(axis=0) - CAUCHY_MIN_LOG_P, 0)
    p = np.exp(np.minimum(log_p - shift, np.log(CAUCHY_MAX_P_VALUE)))
    statistic = weights @ (1 / np.tan(np.pi * p)) / weights.sum()
    return np.log(np.arctan2(1, statistic) / np.pi) + shift


def compute_mixture_log_p(statistic: float, weights: np.ndarray, df: float) -> float:
    """The log upper tail of a weighted sum of χ² variables, by Kuonen's (1999) saddlepoint."""
    statistic = max(statistic / weights.max(), 1e-9)
    weights = weights / weights.max()

    def compute_mean_difference(tilt: float) -> float:
        return df * (weights / (1 - 2 * tilt * weights)).sum() - statistic

    lower = -df * len(weights) / statistic
    upper = 0.5 - min(df / statistic, 1) / 4
    tilt = brentq(compute_mean_difference, lower, upper)
    if abs(tilt) <= MIN_ABSOLUTE_TILT:
        tilt = MIN_ABSOLUTE_TILT
    tilted_weights = weights / (1 - 2 * tilt * weights)
    rate = tilt * df * tilted_weights.sum() + df / 2 * np.log1p(-2 * tilt * weights).sum()
    signed_root = np.sign(tilt) * np.sqrt(2 * rate)
    wald = tilt * np.sqrt(2 * df * (tilted_weights**2).sum())
    return float(log_ndtr(-signed_root - np.log(wald / signed_root) / signed_root))


def exponentiate_log_p(log_p: np.ndarray) -> np.ndarray:
    return np.maximum(np.exp(log_p), MIN_P_VALUE)


def adjust_sidak(p: np.ndarray, test_count: int) -> np.ndarray:
    """Šidák's probability that any of `test_count` tests gives a p-value as small as `p`."""
    with np.errstate(divide="ignore"):
        return -np.expm1(test_count * np.log1p(-p))
