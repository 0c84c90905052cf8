"""Standardisation of simulated scores and traits."""

import numpy as np


def standardise(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    """Scale to mean 0 and variance 1 along `axis`, or over all values. A constant becomes 0."""
    sd = values.std(axis=axis, keepdims=True)
    return (values - values.mean(axis=axis, keepdims=True)) / np.where(sd > 0, sd, 1)
