"""Factored inputs for rows that repeat their genotypes, such as an individual's visits.

Each distinct row of genotypes, called a pattern, is multiplied once.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from torch import Tensor


class RepeatedInputs(NamedTuple):
    """The matrix `shared[patterns] + covariates @ embedding`, batch × rows × columns."""

    shared: Tensor  # batch × patterns × columns
    patterns: Tensor  # batch × rows
    covariates: Tensor  # batch × rows × covariates
    embedding: Tensor  # batch × covariates × columns

    @property
    def shape(self) -> tuple[int, ...]:
        return *self.covariates.shape[:2], self.shared.shape[2]

    @property
    def dtype(self) -> torch.dtype:
        return self.shared.dtype

    def bmm(self, other: Tensor) -> Tensor:
        product = self.expand_to_rows(self.shared.bmm(other))
        return product.baddbmm_(self.covariates, self.embedding.bmm(other))

    @property
    def mT(self) -> SimpleNamespace:
        def bmm(other: Tensor) -> Tensor:
            product = self.shared.mT.bmm(self.sum_by_pattern(other))
            return product.baddbmm_(self.embedding.mT, self.covariates.mT.bmm(other))

        return SimpleNamespace(bmm=bmm)

    def expand_to_rows(self, values: Tensor) -> Tensor:
        rows = values.flatten(0, 1).index_select(0, self._flatten_patterns())
        return rows.view(*self.shape[:2], -1)

    def sum_by_pattern(self, values: Tensor) -> Tensor:
        sums = values.new_zeros(*self.shared.shape[:2], values.shape[2])
        sums.flatten(0, 1).index_add_(0, self._flatten_patterns(), values.flatten(0, 1))
        return sums

    def _flatten_patterns(self) -> Tensor:
        """Return each row's index into the flattened (batch, pattern) axes."""
        members = torch.arange(len(self.patterns), device=self.patterns.device)[:, None]
        return (self.patterns + self.shared.shape[1] * members).flatten()


# The functions below take a tensor or a RepeatedInputs.


def map_rows(inputs: Any, linear_map: Callable[[Tensor], Tensor]) -> Any:
    """Apply a linear map to each row."""
    if not isinstance(inputs, RepeatedInputs):
        return linear_map(inputs)
    return inputs._replace(shared=linear_map(inputs.shared), embedding=linear_map(inputs.embedding))


def select_rows(inputs: Any, take_rows: Callable[[Tensor], Tensor]) -> Any:
    if not isinstance(inputs, RepeatedInputs):
        return take_rows(inputs)
    return inputs._replace(
        patterns=take_rows(inputs.patterns), covariates=take_rows(inputs.covariates)
    )


def compute_mean_row(inputs: Any) -> Tensor:
    if not isinstance(inputs, RepeatedInputs):
        return inputs.mean(1, keepdim=True)
    return inputs.mT.bmm(torch.full_like(inputs.covariates[..., :1], 1 / inputs.shape[1])).mT


def compute_gram_root(inputs: Any, scale_rows: Callable[[Tensor], Tensor]) -> Tensor:
    """Return a dense matrix with the same Gram matrix as `scale_rows(inputs)`."""
    if not isinstance(inputs, RepeatedInputs):
        return scale_rows(inputs)
    weights = scale_rows(torch.ones_like(inputs.covariates[..., :1])).square()
    counts = inputs.sum_by_pattern(weights)
    means = inputs.sum_by_pattern(weights * inputs.covariates) / counts.clamp(min=1e-30)
    within = torch.linalg.qr(scale_rows(inputs.covariates - inputs.expand_to_rows(means)))[1]
    between = inputs.shared.baddbmm(means, inputs.embedding).mul_(counts.sqrt())
    return torch.cat([between, within @ inputs.embedding], 1)
