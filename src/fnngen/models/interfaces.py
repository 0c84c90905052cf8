"""Optional capabilities of a fitted `Model`.

A model has a capability by defining its methods, and callers test for it with `isinstance`. No
caller tests for a model's class, so a new model gains intervals or transfer without an edit here.
"""

from collections.abc import Sequence
from typing import Protocol, Self, runtime_checkable

import numpy as np

from fnngen.data.dataset import Dataset


@runtime_checkable
class SupportsIntervals(Protocol):
    """A predictive distribution, which `predict --level` and `predict --observed` require."""

    def predict_distribution(
        self, data: Dataset, level: float = ..., observed: Dataset | None = ..., /
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the predictions, and the lower and upper limits of their intervals at `level`.

        `observed` holds earlier visits of the same samples, on which the result is conditioned.
        """


@runtime_checkable
class SupportsVariantEffects(Protocol):
    """Variant effects in linear time. Other models predict two synthetic samples per variant."""

    def variant_effects(
        self, covariates: Sequence[float], times: np.ndarray | None, /
    ) -> np.ndarray:
        """Return variants × times (or traits): dosage 1 minus dosage 0, others at their means."""


@runtime_checkable
class SupportsVarianceSummary(Protocol):
    """A summary of the genetic variance, for the log of `fit` and the title of `plot_effects`."""

    def describe_shares(self) -> str:
        """Return one sentence with the proportion of variance due to each kind of effect."""


@runtime_checkable
class SupportsTransfer(Protocol):
    """A model's own transfer method. Networks are transferred by `models.transfer.Transfer`."""

    def transferred(self, data: Dataset, /) -> Self:
        """Return a new model for `data`, which has this model's variants and covariates."""

    def describe_transfer(self) -> str:
        """Return one sentence on how this result of `transferred` uses its source."""


@runtime_checkable
class SupportsBlockImportance(Protocol):
    """The importance of LD blocks, which `fit --plots` reports."""

    blocks_: np.ndarray  # the block index of each variant

    def importance_in(self, data: Dataset, /) -> np.ndarray:
        """Return the importance of each block for the samples in `data`."""
