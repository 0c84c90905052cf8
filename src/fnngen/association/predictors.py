"""Weighted sums of predictors over individuals, under many permutations at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Predictors:
    """Individuals × predictors. Every result has a column for each permutation and predictor.

    Permuting the predictors gives the same sum as applying the inverse permutation to the weights,
    so whichever matrix has fewer columns is permuted.
    """

    values: np.ndarray
    squared_values: np.ndarray
    squared_norms: np.ndarray
    permutations: np.ndarray  # permutations × individuals

    @classmethod
    def from_array(cls, values: np.ndarray) -> Self:
        """Wrap one predictor or several, under the identity permutation."""
        matrix = np.ascontiguousarray(values).reshape(len(values), -1)
        squares = np.square(matrix)
        return cls(matrix, squares, squares.sum(axis=0), np.arange(len(matrix))[None])

    def get_total_squares(self) -> np.ndarray:
        """Return Σ x²."""
        return np.tile(self.squared_norms, len(self.permutations))

    def compute_weighted_sums(
        self, weights: np.ndarray, factor: np.ndarray | None = None
    ) -> np.ndarray:
        """Return Σ weight · factor · x, for each column of `weights`."""
        if self._should_permute(weights):
            scaled_weights = weights if factor is None else weights * factor
            return self._multiply_permuted_weights(scaled_weights, self.values)
        permuted = self._permuted_values
        return weights.T @ (permuted if factor is None else permuted * factor)

    def compute_weighted_squares(self, weights: np.ndarray) -> np.ndarray:
        """Return Σ weight · x², for each column of `weights`."""
        if self._should_permute(weights):
            return self._multiply_permuted_weights(weights, self.squared_values)
        return weights.T @ np.square(self._permuted_values)

    def _should_permute(self, weights: np.ndarray) -> bool:
        return weights.shape[1] < self.values.shape[1]

    def _multiply_permuted_weights(self, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
        permuted = weights.take(self._inverse_permutations, axis=0).reshape(len(values), -1)
        weight_count = weights.shape[1]
        sums = (permuted.T @ values).reshape(len(self.permutations), weight_count, -1)
        return sums.swapaxes(0, 1).reshape(weight_count, -1)

    @cached_property
    def _permuted_values(self) -> np.ndarray:
        return self.values.take(self.permutations.T, axis=0).reshape(len(self.values), -1)

    @cached_property
    def _inverse_permutations(self) -> np.ndarray:
        inverses = np.empty_like(self.permutations)
        np.put_along_axis(inverses, self.permutations, np.arange(len(self.values)), axis=1)
        return inverses.T
