"""What a training set decides: which columns vary, the counted allele, and imputed values."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fnngen.data.dataset import Dataset
from fnngen.errors import InputError
from fnngen.genetics.imputation import compute_observed_sums, fill_missing


def recode_dataset(data: Dataset, train: np.ndarray | slice = slice(None)) -> Dataset:
    """The data as a model takes them, decided on the samples under `train`.

    Variants and covariates that are constant in those are dropped. Dosages count their minor
    allele (in a cross, one parent's). Missing values take their means, which `variants` records.
    """
    data = data.diploid()
    dosages = data.genotypes[train]
    if not len(columns := find_varying_columns(dosages)):
        raise InputError(f"No variant varies among the {len(dosages):,} training samples.")
    totals, counts = (each[columns] for each in compute_observed_sums(dosages))
    is_major = totals > counts
    # Where neither allele is rarer, count the one that the first homozygote lacks.
    for tie in np.flatnonzero(np.abs(totals - counts) < 1e-7 * counts):
        excess = np.nan_to_num(dosages[:, columns[tie]] - 1)
        is_major[tie] = excess[(excess != 0).argmax()] > 0
    is_major &= not data.cross  # in a cross, chance decides which allele is rarer
    del dosages
    means = np.where(is_major, 2 * counts - totals, totals) / counts
    data = data.take_variants(columns).turned(is_major, in_place=True)
    if data.visit_covariates is not None:
        is_training = np.isin(np.arange(len(data)), np.arange(len(data))[train])
        data = data.take_covariates(
            find_varying_columns(data.visit_covariates[data.observed_in(is_training)])
        )
    elif data.covariates is not None:
        data = data.take_covariates(find_varying_columns(data.covariates[train]))
    covariate_means = (
        None if data.covariates is None else np.nanmean(data.covariates[train], axis=0)
    )
    return _fill_with_means(data.with_variant_columns(mean=means), covariate_means)


def impute_like(aligned: Dataset, covariate_means: Mapping[str, float]) -> Dataset:
    """Impute a data set that is `aligned_to` the variants of a recoded one.

    Only the named covariates are kept. The genotypes are imputed in place.
    """
    data = aligned.take_covariates([aligned.covariate_names.index(n) for n in covariate_means])
    return _fill_with_means(data, np.array(list(covariate_means.values())))


def find_varying_columns(columns: np.ndarray) -> np.ndarray:
    """The indices of the columns that hold two different values."""
    return np.flatnonzero(np.fmax.reduce(columns, axis=0) > np.fmin.reduce(columns, axis=0))


def _fill_with_means(data: Dataset, covariate_means: np.ndarray | None) -> Dataset:
    dosages = data.genotypes
    covariates = data.covariates
    at_visits = data.visit_covariates
    fill_missing(dosages, data.variants["mean"].to_numpy())
    if covariates is not None and covariate_means is not None:
        covariates = np.where(np.isnan(covariates), covariate_means, covariates)
        if at_visits is not None and data.visits is not None:  # from the sample's own mean
            at_visits = np.where(np.isnan(at_visits), covariates[data.visits.rows], at_visits)
    return replace(data, covariates=covariates, visit_covariates=at_visits)
