"""The tested trait in long format: the one conversion of a `Dataset` for association."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from fnngen.association.curves import Curves
from fnngen.association.score.curve_model import Observations
from fnngen.data.dataset import Dataset
from fnngen.errors import InputError, format_names


@dataclass(frozen=True)
class Trait:
    """One trait, with a row for each observation.

    The score test takes these rows, and the permutation methods take them pivoted, as `curves`.

    Attributes:
        sample_ids: The id of each sample, for error messages.
        sample_indices: Each observation's index in `sample_ids`.
        values: Its value, not normalised for depth.
        times: Its time, unless the trait is a scalar.
        curve_labels: Which of its sample's repeated curves it belongs to.
        depths: Its library size.
        visit_covariates: The covariates at its visit, if they change between visits.
        is_binary: Whether the values are 0 and 1.
        has_positions: Whether the table's header names the times as positions in a sequence.
    """

    sample_ids: np.ndarray
    sample_indices: np.ndarray
    values: np.ndarray
    times: np.ndarray | None = None
    curve_labels: np.ndarray | None = None
    depths: np.ndarray | None = None
    visit_covariates: np.ndarray | None = None
    is_binary: bool = False
    has_positions: bool = False

    @classmethod
    def from_dataset(cls, data: Dataset, sample_depths: np.ndarray | None = None) -> Self:
        """Convert the only trait of `data`. `sample_depths` replace its library sizes."""
        if data.times() is None:
            indices = np.arange(len(data))
            return cls(data.samples, indices, data.phenotypes[:, 0], is_binary=data.binary)
        visits, values = data.observations()
        depths = data.depths if sample_depths is None else sample_depths[visits.rows]
        if depths is not None:
            _check_depths(depths > 0, data.samples[visits.rows])
        return cls(
            data.samples,
            visits.rows,
            values,
            visits.times,
            data.repeats,
            depths,
            data.visit_covariates,
            data.binary,
            data.has_positions,
        )

    @cached_property
    def curves(self) -> Curves:
        labels = 0 if self.curve_labels is None else pd.factorize(self.curve_labels, sort=True)[0]
        keys = self.sample_indices * (np.max(labels) + 1) + labels
        _, first_rows, curve_indices = np.unique(keys, return_index=True, return_inverse=True)
        individuals = self.sample_indices[first_rows]
        depths = None
        if self.depths is not None:
            depths = self.depths[first_rows]
            is_constant = self.depths == depths[curve_indices]
            _check_depths(is_constant, self.sample_ids[self.sample_indices])
        return Curves.from_visits(curve_indices, self.times, self.values, individuals, depths)

    def get_observations(self, model_rows: np.ndarray) -> Observations:
        """Return the score test's input, in which sample i has the row `model_rows[i]`."""
        depths = None if self.depths is None else self.depths / self.depths.mean()
        values = self.values if depths is None else self.values / depths
        rows = model_rows[self.sample_indices]
        return Observations(rows, values, self.times, depths, self.visit_covariates, self.is_binary)


def _check_depths(is_valid: np.ndarray, sample_ids: np.ndarray) -> None:
    if len(invalid_ids := pd.unique(sample_ids[~is_valid])):
        raise InputError(
            f"Each curve needs one depth above zero, unlike those of {format_names(invalid_ids)}."
        )
