"""Prediction intervals that are calibrated on the quantiles of held-out errors."""

import numpy as np
from scipy.special import ndtri

from fnngen.data.privacy_limits import MIN_GROUP_SIZE

LEVELS = np.array([0.5, 0.8, 0.9, 0.95, 0.99])


def estimate_interval_scales(standardised_errors: np.ndarray) -> np.ndarray:
    """Return, at each of `LEVELS`, the quantile of |error| over that of a standard normal."""
    magnitudes = np.abs(standardised_errors[np.isfinite(standardised_errors)])
    if len(magnitudes) < 2 * MIN_GROUP_SIZE:
        return np.ones(len(LEVELS))
    # Extreme quantiles would reveal single samples, so the levels are capped.
    levels = np.minimum(LEVELS, 1 - MIN_GROUP_SIZE / len(magnitudes))
    return np.quantile(magnitudes, levels, method="weibull") / ndtri((1 + levels) / 2)


def compute_half_width(scales: np.ndarray, level: float) -> float:
    """Return an interval's half-width in standard deviations, from `estimate_interval_scales`.

    Outside the range of `LEVELS`, the scale at the nearest level applies.
    """
    normal_quantiles = ndtri((1 + LEVELS) / 2)
    half_widths = np.maximum.accumulate(scales * normal_quantiles)
    quantile = ndtri((1 + level) / 2)
    clipped = quantile.clip(normal_quantiles[0], normal_quantiles[-1])
    return float(np.interp(clipped, normal_quantiles, half_widths) * quantile / clipped)
