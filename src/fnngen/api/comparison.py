"""Comparison of models on random splits of one cohort."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fnngen.api.fitting import prepare_training_data
from fnngen.data.dataset import Dataset
from fnngen.data.regions import Regions
from fnngen.data.splits import random_splits
from fnngen.errors import InputError
from fnngen.evaluate.comparison import Comparison
from fnngen.evaluate.runner import evaluate
from fnngen.io.cohort import read_cohort
from fnngen.io.covariate_tables import CovariateSources
from fnngen.io.genotypes.reader import GenotypeSource
from fnngen.io.tables.parsing import TableSource
from fnngen.models import DEFAULT_COMPARED_MODELS, make_models
from fnngen.models.base import Model
from fnngen.models.external import adapt_estimator

type Models = str | Iterable[str] | Mapping[str, Any]
DATASET_NAME = "cohort"  # seeds derive from it, so that a comparison's own name changes no result


def compare(
    genotypes: GenotypeSource,
    phenotypes: TableSource,
    covariates: CovariateSources | None = None,
    *,
    region: Regions = None,
    models: Models = DEFAULT_COMPARED_MODELS,
    replicates: int = 100,
    seed: int = 1,
    **options: Any,
) -> Comparison:
    """Score models on random 80:20 splits of a cohort, which keep samples and families intact.

    Args:
        genotypes: A file, a list of files, a `{chrom}` pattern, or the result of `read_genotypes`.
        phenotypes: A file or a DataFrame.
        covariates: A file or a DataFrame, or a list of them.
        region: One or more regions to read, such as `1:1000000-1020000`.
        models: Names, or a dictionary from labels to settings or to unfitted estimators, which may
            be any scikit-learn regressors. Settings may include `estimator`, as in the config.
        replicates: The number of splits.
        seed: Seeds the splits and the fits.
        **options: How to read the tables, as for `fit`.

    Examples:
        >>> result = compare("genotypes.vcf", "phenotypes.csv", models="mean,gblup", replicates=2)
        >>> result.differences[["model", "versus", "replicates"]].values.tolist()
        [['gblup', 'mean', 2]]
    """
    if replicates < 1:
        raise InputError(f"A comparison needs at least 1 replicate, not {replicates}.")
    estimators = resolve_models(models)
    cohort = read_cohort(genotypes, phenotypes, covariates, region, **options)
    return Comparison(score_splits(cohort, estimators, range(1, replicates + 1), seed))


def score_splits(
    cohort: Dataset,
    models: Mapping[str, Model],
    replicate_numbers: Iterable[int],
    seed: int,
    progress: Callable[[int], object] = lambda count: None,
) -> pd.DataFrame:
    """Return the metrics of the splits. Each training set sets its minor alleles and imputation."""
    replicates = (
        split._replace(data=prepare_training_data(cohort, split.train))
        for split in random_splits(cohort, replicate_numbers, seed, DATASET_NAME)
    )
    return evaluate(DATASET_NAME, replicates, models, seed, progress)


def standardise_trait(cohort: Dataset, log: bool = False) -> Dataset:
    """Divide the trait, or log(1 + trait), by its standard deviation, to scale the metrics."""
    values = cohort.phenotypes
    if log and np.nanmin(values) < 0:
        raise InputError(f"'{cohort.traits[0]}' should be a count, but has negative values.")
    values = np.log1p(values) if log else values
    return replace(cohort, phenotypes=values / np.nanstd(values))


def resolve_models(models: Models, **shared: Any) -> dict[str, Model]:
    """Return unfitted estimators by label. Built-in ones take the `shared` settings they have."""
    if isinstance(models, str):
        models = models.replace(",", " ").split()
    if not isinstance(models, Mapping):
        names: list[Any] = [models] if hasattr(models, "fit") else list(models)
        if not all(isinstance(name, str) for name in names):
            raise InputError("Give estimators labels: models={'label': estimator, 'flm': {}}.")
        models = {name.lower(): {} for name in names}
    if not models:
        raise InputError("Name at least one model.")
    return {
        label: make_models({label: entry}, **shared)[label]
        if isinstance(entry, Mapping)
        else adapt_estimator(entry, label)
        for label, entry in models.items()
    }
