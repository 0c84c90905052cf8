"""Merging of samples that have the same inputs into one weighted row.

A short gene has a few hundred distinct genotypes at any sample size. Fitting each genotype's mean
phenotype, weighted by its number of carriers, changes a squared error by a constant and leaves a
deviance unchanged.
"""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from fnngen.data.dataset import Dataset
from fnngen.numerics.distinct_rows import DistinctRows, find_distinct_rows

MIN_SAMPLES_TO_MERGE = 600  # below this, the search for repeated rows costs more than it saves
ROW_MULTIPLE = 32  # rows are padded to a multiple of this, so that replicates can share a batch


class MergedRows(NamedTuple):
    """Distinct rows with their mean phenotypes."""

    data: Dataset
    counts: np.ndarray  # rows × outputs: the number of values in each mean; zero in the padding

    @classmethod
    def from_samples(cls, data: Dataset, distinct: DistinctRows, mask: np.ndarray) -> Self:
        """Merge the samples that `mask` selects. `distinct` describes all samples of `data`."""
        labels = distinct.labels[mask]
        values = data.phenotypes[mask]
        observed = ~np.isnan(values)

        def sum_by_label(table: np.ndarray) -> np.ndarray:
            label_count = len(distinct.counts)
            return np.column_stack([np.bincount(labels, column, label_count) for column in table.T])

        label_counts = sum_by_label(observed)
        present = np.flatnonzero(label_counts.any(axis=1))
        padded = np.resize(present, len(present) + -len(present) % ROW_MULTIPLE)
        counts = label_counts[padded].astype(float)
        means = sum_by_label(np.where(observed, values, 0))[padded] / np.maximum(counts, 1)
        counts[len(present) :] = 0
        return cls(replace(data.take(distinct.first_indices[padded]), phenotypes=means), counts)

    def __or__(self, other: Self) -> Self:
        """Concatenate the rows."""
        fields: dict[str, Any] = {
            name: np.concatenate([getattr(self.data, name), getattr(other.data, name)])
            for name in ("genotypes", "phenotypes", "covariates", "samples", "offsets")
            if getattr(self.data, name) is not None
        }
        counts = np.concatenate([self.counts, other.counts])
        return type(self)(replace(self.data, groups=None, **fields), counts)


def find_distinct_inputs(data: Dataset) -> DistinctRows:
    """Find the distinct combinations of genotypes and covariates."""
    if data.covariates is None:
        return find_distinct_rows(data.genotypes)
    return find_distinct_rows(data.genotypes, data.covariates)


def find_mergeable_rows(data: Dataset) -> DistinctRows | None:
    """Return the distinct inputs if merging would at least halve the row count, or else None."""
    if len(data) < MIN_SAMPLES_TO_MERGE or data.visits is not None:
        return None
    distinct = find_distinct_inputs(data)
    return distinct if distinct.labels.max() < len(data) / 2 else None
