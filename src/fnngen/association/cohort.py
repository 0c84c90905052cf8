"""The samples of a scan: a user's tables, matched to the genotype file as for `fit`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fnngen.association.trait import Trait
from fnngen.data.dataset import Dataset
from fnngen.errors import InputError, format_names
from fnngen.genetics.imputation import compute_observed_means, fill_missing
from fnngen.io.cohort import match_tables
from fnngen.io.genotypes.file import GenotypeFile
from fnngen.io.tables.cells import normalise_column_name
from fnngen.io.tables.parsing import TableSource


@dataclass(frozen=True)
class ScanCohort:
    """The samples that have the trait.

    The null model takes them in the order of the genotype file, so that no block is reordered.

    Attributes:
        data: Their ids, families and covariates, without variants.
        trait: Their trait.
        file_rows: Each sample's row in the genotype file.
        cross_directions: Samples × indicators of each combination of sex and direction of a cross,
            which determines the possible genotypes on X.
    """

    data: Dataset
    trait: Trait
    file_rows: np.ndarray
    cross_directions: np.ndarray

    @cached_property
    def file_order(self) -> np.ndarray:
        """The indices that sort the samples into the order of the genotype file."""
        return self.file_rows.argsort()

    @property
    def sorted_file_rows(self) -> np.ndarray:
        return self.file_rows[self.file_order]

    def append_covariates(self, extra_covariates: np.ndarray) -> np.ndarray:
        """Return samples × the covariates, followed by the columns of `extra_covariates`."""
        if self.data.covariates is None:
            return extra_covariates
        return np.hstack([self.data.covariates, extra_covariates])


def read_scan_cohort(
    genotypes: GenotypeFile,
    phenotypes: TableSource,
    covariates: TableSource | None = None,
    curve: str | None = None,
    depth: str | None = None,
    **table_options: Any,
) -> ScanCohort:
    """Read one trait and its covariates, whose missing values are mean-imputed.

    The column `curve` identifies a sample's repeated curves. The column `depth`, in either table,
    holds library sizes and is not used as a covariate.
    """
    data = match_tables(
        genotypes, phenotypes, covariates, curve=curve, depth=depth, **table_options
    )
    times = data.times()
    if len(data.traits) > 1 or (times is not None and times.ndim > 1):
        raise InputError(
            f"The phenotypes are {format_names(data.traits)}, but not one trait or one curve "
            "along one axis. Choose a column with --value, name the column of times with --time, "
            "or pass --wide=curve if the columns are the times of one curve."
        )
    covariate_depths = None
    if depth and data.depths is None:
        data, covariate_depths = _extract_depths(data, depth)
    data = _impute_covariates(data)
    file_rows = pd.Index(genotypes.samples).get_indexer(data.samples)
    directions = _encode_cross_directions(genotypes, file_rows, data.sex)
    return ScanCohort(data, Trait.from_dataset(data, covariate_depths), file_rows, directions)


def _extract_depths(data: Dataset, column_name: str) -> tuple[Dataset, np.ndarray]:
    """Return the data without the covariate `column_name`, and that covariate's values."""
    key = normalise_column_name(column_name)
    is_depth = np.array([normalise_column_name(name) == key for name in data.covariate_names])
    if not is_depth.any() or data.covariates is None or data.times() is None:
        raise InputError(
            f"Neither the curves nor the covariates have a numeric column '{column_name}'."
        )
    return data.take_covariates(np.flatnonzero(~is_depth)), data.covariates[:, is_depth.argmax()]


def _impute_covariates(data: Dataset) -> Dataset:
    if data.covariates is None:
        return data
    means = np.nan_to_num(compute_observed_means(data.covariates)[0])
    data = replace(data, covariates=fill_missing(data.covariates.copy(), means))
    if data.visit_covariates is None:
        return data
    return replace(data, visit_covariates=fill_missing(data.visit_covariates.copy(), means))


def _encode_cross_directions(
    genotypes: GenotypeFile, file_rows: np.ndarray, sex: np.ndarray | None
) -> np.ndarray:
    directions = genotypes.read_cross_directions()
    if directions is None:
        return np.empty((len(file_rows), 0))
    sex_labels = "" if sex is None else sex.astype(str).astype(object)
    return pd.get_dummies(directions[file_rows] + " " + sex_labels, dtype=float).to_numpy()
