"""Fitting a model to files, from scratch or by transfer."""

import inspect
import logging
from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fnngen.api.fitted import FittedModel, load
from fnngen.api.new_samples import require_variant_identity
from fnngen.api.privacy import anonymise_dataset, log_anonymisation
from fnngen.api.source import read_target_cohort, select_target_variants
from fnngen.data.dataset import Dataset
from fnngen.data.privacy_limits import MIN_GROUP_SIZE
from fnngen.data.recoding import recode_dataset
from fnngen.data.regions import Regions
from fnngen.data.variants import VARIANT_COLUMNS
from fnngen.errors import InputError, make_unknown_name_error
from fnngen.files import StrPath
from fnngen.genetics.variant_identity import has_identity
from fnngen.io.cohort import MIN_SCHEDULE_FRACTION, read_cohort
from fnngen.io.covariate_tables import CovariateSources
from fnngen.io.genotypes.reader import GenotypeSource
from fnngen.io.tables.options import TableOptions
from fnngen.io.tables.parsing import TableSource
from fnngen.models import make_model
from fnngen.models.base import Model
from fnngen.models.interfaces import SupportsTransfer, SupportsVarianceSummary
from fnngen.seeds import derive_seed
from fnngen.validation.model_inputs import compute_covariate_moments

logger = logging.getLogger(__name__)

DEFAULT_SEED = 1
STORED_COLUMNS = (
    *VARIANT_COLUMNS,
    "region",
    "ref",
    "approximate",
    "cm",
    "flipped",
    "mean",
    "scale",
)
NETWORK_TRANSFER_SETTINGS = ("lambdas", "device")


def fit(
    genotypes: GenotypeSource,
    phenotypes: TableSource,
    covariates: CovariateSources | None = None,
    *,
    region: Regions = None,
    model: str | Model | None = None,
    source: FittedModel | StrPath | None = None,
    seed: int | None = None,
    **options: Any,
) -> FittedModel:
    """Match the samples, recode each variant to its minor allele, impute, tune and fit.

    Args:
        genotypes: A file, a list of files, a `{chrom}` pattern, or the result of `read_genotypes`.
        phenotypes: A file or DataFrame, long or wide.
        covariates: A file or DataFrame, or a list of them.
        region: The part of the genotypes to read, as in `read_genotypes`.
        model: A name such as `fnn2`, or an estimator with its settings, such as
            `FNN(hidden=20)`. By default, `blend`.
        source: Instead of `model`, a fitted model to transfer from, or its file. A blend is
            weighted by how well it predicts; of an NN or FNN, only the last layer is refitted.
        seed: Every random number derives from it; by default, 1. An estimator keeps its own
            `random_state`, unless that has its default value and `seed` is given.
        **options: How to read the tables, such as `time="age"`. They are the command's options.

    Examples:
        >>> import fnngen
        >>> model = fnngen.fit("genotypes.vcf", "phenotypes.csv", "covariates.csv", model="flm")
        >>> model.levels
        {'sex': ['female', 'male'], 'site': ['a', 'b', 'c']}
    """
    if not isinstance(model, str | Model | None):
        raise InputError(
            f"`model` is a name or one of fnngen's estimators, not {model!r}. `compare` also takes "
            "other regressors."
        )
    keeps_random_state = isinstance(model, Model) and (seed is None or _has_own_seed(model))
    seed = DEFAULT_SEED if seed is None else seed
    if source is None:
        estimator = model if isinstance(model, Model) else make_model((model or "blend").lower())
        cohort = read_cohort(genotypes, phenotypes, covariates, region, **options)
        return fit_cohort(cohort, estimator, None if keeps_random_state else seed)
    if model is not None:
        raise InputError("`source` determines the model: pass `source` or `model`, not both.")
    source = source if isinstance(source, FittedModel) else load(source)
    cohort = read_target_cohort(source, genotypes, phenotypes, covariates, region, **options)
    return transfer_cohort(
        cohort, source, seed, {}, TableOptions.from_genotype_keywords(options).skip_check
    )


def prepare_training_data(cohort: Dataset, training_mask: np.ndarray | None = None) -> Dataset:
    """Anonymise, recode and impute the cohort, with statistics of the training samples alone.

    `fit` and `compare` both call this, so `compare` scores the model that `fit` would save.
    """
    is_identifiable = has_identity(cohort.variants)
    data = cohort
    if is_identifiable.any() and not is_identifiable.all():
        data = cohort.take_variants(is_identifiable)
    if training_mask is None:
        return recode_dataset(anonymise_dataset(data, np.ones(len(data), bool)), slice(None))
    return recode_dataset(anonymise_dataset(data, training_mask), training_mask)


def fit_cohort(cohort: Dataset, template: Model, seed: int | None = DEFAULT_SEED) -> FittedModel:
    """Fit a copy of `template` to all samples. With `seed=None`, it keeps its `random_state`."""
    require_variant_identity(cohort.variants, cohort.source)
    if dropped_count := (~has_identity(cohort.variants)).sum():
        logger.warning("Dropped %s variants with no position and no name.", f"{dropped_count:,}")
    data = prepare_training_data(cohort)
    log_anonymisation(cohort, data)
    estimator = copy(template)
    parameters = estimator.get_params(deep=False)
    if seed is not None and "random_state" in parameters:
        estimator.random_state = derive_seed(seed, "fit")
    estimator.fit_each([estimator], [data])
    if "lambdas" in parameters:
        logger.info("Tuning chose λ = %.3g.", estimator.lambda_)
    _log_variance_summary(estimator)
    means = [] if data.covariates is None else data.covariates.mean(axis=0).tolist()
    return FittedModel(
        estimator=estimator,
        variants=_select_stored_columns(data.variants),
        traits=cohort.traits,
        levels=data.levels,
        covariate_means=dict(zip(data.covariate_names, means, strict=True)),
        span=_compute_span(data),
        dates=cohort.dates,
        build=cohort.build,
        schedule=_find_schedule(cohort),
        covariate_moments=compute_covariate_moments(cohort, data.levels),
        call_rate=_compute_call_rate(cohort),
        covariates_change=data.visit_covariates is not None,
    )


def transfer_cohort(
    cohort: Dataset,
    source: FittedModel,
    seed: int,
    settings: Mapping[str, Any],
    skip_check: Collection[str],
) -> FittedModel:
    """Fit the result of `read_target_cohort` by transfer from `source`."""
    if settings and isinstance(source.estimator, SupportsTransfer):
        raise InputError(
            f"Transfer from a {type(source.estimator).__name__} has no settings: "
            f"remove '{next(iter(settings))}'."
        )
    for name in settings.keys() - NETWORK_TRANSFER_SETTINGS:
        raise make_unknown_name_error("setting of a transfer:", name, NETWORK_TRANSFER_SETTINGS)
    anonymised = prepare_training_data(cohort)
    polymorphic = _select_stored_columns(anonymised.variants)
    variants, region_labels = select_target_variants(source, cohort, polymorphic, skip_check)
    target = replace(source, variants=variants, build=cohort.build or source.build)
    data = target.prepare_inputs(cohort, skip_check).with_variant_columns(region=region_labels)
    data = replace(data, rounded_times=anonymised.rounded_times)
    estimator = _transfer_estimator(source.estimator, data, seed, settings)
    _log_variance_summary(estimator)
    return replace(
        target,
        estimator=estimator,
        traits=cohort.traits,
        span=_compute_span(anonymised),
        schedule=_find_schedule(cohort),
        dates=cohort.dates,
        call_rate=_compute_call_rate(cohort),
        covariates_change=data.visit_covariates is not None,
    )


def _has_own_seed(estimator: Model) -> bool:
    parameter = inspect.signature(type(estimator)).parameters.get("random_state")
    return parameter is not None and estimator.get_params()["random_state"] != parameter.default


def _transfer_estimator(
    source: Model, data: Dataset, seed: int, settings: Mapping[str, Any]
) -> Model:
    if isinstance(source, SupportsTransfer):
        target = source.transferred(data)
        logger.info("%s", target.describe_transfer())
        return target
    from fnngen.models.transfer import Transfer  # imports torch

    transfer = Transfer(source, random_state=derive_seed(seed, "fit"), **settings)
    transfer.fit_each([transfer], [data])
    logger.info("Refitted the last layer, with λ = %.3g.", transfer.lambda_)
    return transfer.model_


def _log_variance_summary(estimator: Model) -> None:
    if isinstance(estimator, SupportsVarianceSummary):
        logger.info("%s", estimator.describe_shares())


def _select_stored_columns(variants: pd.DataFrame) -> pd.DataFrame:
    """Every model stores `scale`, so that its absence marks one of version 0.3.0 or earlier."""
    variants = variants.assign(scale=variants.get("scale", 1.0))
    return variants.filter(STORED_COLUMNS).astype({"region": str})


def _compute_call_rate(data: Dataset) -> float:
    """Return the fraction of the variants at which the median sample has a call."""
    return round(1 - float(np.median(np.isnan(data.genotypes).mean(axis=1))), 2)


def _find_schedule(cohort: Dataset) -> np.ndarray | None:
    """Return the times if the samples share them, so that no individual's times are stored."""
    visits = cohort.visits
    if visits is None:
        return cohort.points
    times = visits.times
    if visits.baseline is not None:
        times = np.append(times, visits.baseline[np.unique(visits.rows, return_index=True)[1]])
    times, counts = np.unique(times, axis=0, return_counts=True)
    min_count = max(MIN_SCHEDULE_FRACTION * len(cohort), MIN_GROUP_SIZE)
    return times if counts.min() >= min_count else None


def _compute_span(data: Dataset) -> np.ndarray | None:
    times = data.times()
    return None if times is None else np.array([times.min(axis=0), times.max(axis=0)])
