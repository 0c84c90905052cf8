"""The training mean: the baseline for every other model."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from fnngen.data.dataset import Dataset
from fnngen.models.base import Model


class Mean(Model):
    """Each output's training mean, regardless of genotypes and covariates: y = μ + ε.

    Args:
        points: Each output's time, which lets `predict` interpolate between the outputs.
        binary: Whether the trait is coded 0 and 1.

    Attributes:
        mean_: μ in standard units or, for a binary trait, as log odds.

    Examples:
        >>> Mean().fit([[0], [1], [2]], [1.0, 2.0, 6.0]).predict([[2]]).round(6).tolist()
        [3.0]
    """

    def __init__(self, points: ArrayLike | None = None, *, binary: bool = False) -> None:
        self.points = points
        self.binary = binary

    def _fit(self, data: Dataset) -> None:
        mean = np.nanmean(data.phenotypes, axis=0, dtype=float)
        self.mean_ = logit(mean.clip(1e-9, 1 - 1e-9)) if data.binary else mean

    def _predict(self, data: Dataset) -> np.ndarray:
        return np.tile(self.mean_, (len(data), 1))
