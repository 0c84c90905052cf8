"""The interface of a permutation method."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from fnngen.association.curves import Curves
from fnngen.association.effect import Effect
from fnngen.association.predictors import Predictors
from fnngen.errors import InputError


class PermutationMethod(ABC):
    """Fits the null model once, so that each predictor and permutation is cheap to evaluate.

    `covariates` (individuals × columns) are orthonormal, and the first is constant. A permuted
    predictor is no longer orthogonal to them, so `compute_statistics` projects them out again.
    """

    name: ClassVar[str]

    def __init__(self, curves: Curves, covariates: np.ndarray) -> None:
        self.curves = curves
        self.covariates = covariates

    @abstractmethod
    def compute_statistics(self, predictors: Predictors) -> np.ndarray:
        """Return a statistic for each permutation and predictor; larger is more significant."""

    @abstractmethod
    def estimate_effect(self, predictor: np.ndarray, rng: np.random.Generator) -> Effect:
        """Estimate the effect curve of one predictor that is orthogonal to the covariates."""

    @property
    def elements_per_predictor(self) -> int:
        """The approximate size of the arrays of `compute_statistics`, for each predictor."""
        return self.curves.values.shape[1]

    def check_requirement(
        self, is_met: bool, requirement: str = "curves at shared points, with no missing values"
    ) -> None:
        if not is_met:
            raise InputError(
                f"The method '{self.name}' needs {requirement}. 'score' takes any curves."
            )
