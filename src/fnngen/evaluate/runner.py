"""The runner: replicates × models → a metrics table."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from fnngen.data.dataset import Replicate
from fnngen.errors import FitError
from fnngen.evaluate.metrics import compute_metrics
from fnngen.models.base import Model
from fnngen.seeds import PUBLISHED_SEED, Seed, derive_seed

# Replicates fitted in one batch, by device. A CPU batch is small enough to stay in the cache.
BATCH_SIZES = {"cpu": 10, "cuda": 100}
MAX_VALUES_PER_REPLICATE = 2**20  # genotypes and phenotypes; larger replicates shrink the batch


def evaluate(
    name: str,
    replicates: Iterable[Replicate],
    models: Mapping[str, Model],
    seed: Seed,
    progress: Callable[[int], object] = lambda count: None,
    batch: int | None = None,
    by_trait: bool = False,
) -> pd.DataFrame:
    """Tune and fit every model on each replicate's training set, and score it on both sets.

    Args:
        name: The value of the column `dataset`.
        replicates: The data sets with their splits. They supply the positions and points.
        models: Unfitted estimators by label, which are copied for each fit.
        seed: With `name`, the replicate number and the label, it seeds each fit, unless the
            model's `random_state` is `published`.
        progress: Called with the number of replicates in each finished batch.
        batch: The batch size. One above the default suits very small networks.
        by_trait: Add the column `trait` even for one named trait. Several always have it.
    """
    rows: list[dict[str, Any]] = []
    batch_size = batch or max(map(_get_batch_size, models.values()))
    for replicate_batch in _iter_batches(replicates, batch_size):
        fitted_models = {
            label: fit_replicates(name, replicate_batch, label, template, seed)
            for label, template in models.items()
        }
        for index, replicate in enumerate(replicate_batch):
            for label, fitted in fitted_models.items():
                keys = {"dataset": name, "replicate": replicate.number, "model": label}
                with _add_error_context(f"{name}, model {label}, replicate {replicate.number}"):
                    metric_rows = _iter_metric_rows(fitted[index], replicate, by_trait)
                    rows += (keys | row for row in metric_rows)
        progress(len(replicate_batch))
    return pd.DataFrame(rows)


def fit_replicates(
    name: str, replicates: Sequence[Replicate], label: str, template: Model, seed: Seed
) -> list[Model]:
    """Fit a copy of `template` to the training set of each replicate."""
    models = [copy(template) for _ in replicates]
    parameters = template.get_params(deep=False)
    for model, replicate in zip(models, replicates, strict=True):
        if parameters.get("random_state", PUBLISHED_SEED) != PUBLISHED_SEED:
            model.random_state = derive_seed(seed, name, replicate.number, label)
        if "extrapolate" in parameters:  # a test visit may lie just outside the training range
            model.extrapolate = True
    number_range = f"{replicates[0].number}–{replicates[-1].number}"
    with _add_error_context(f"{name}, model {label}, replicates {number_range}"):
        training_sets = [replicate.data.take(replicate.train) for replicate in replicates]
        template.fit_each(models, training_sets)
    return models


@contextmanager
def _add_error_context(context: str) -> Iterator[None]:
    try:
        yield
    except FitError as error:
        raise FitError(f"{context}: {error}") from error


def _iter_metric_rows(
    model: Model, replicate: Replicate, by_trait: bool
) -> Iterator[dict[str, Any]]:
    data = replicate.data
    observed = data.phenotypes.astype(float)
    predicted = model.predict_dataset(data)
    training_rows = data.observed_in(replicate.train)
    baseline = np.nanmean(observed[training_rows], axis=0)
    traits = data.traits if by_trait or len(data.traits) > 1 else ()
    trait_columns = [({"trait": trait}, slice(k, k + 1)) for k, trait in enumerate(traits)]
    for split, rows in (("train", training_rows), ("test", ~training_rows)):
        for key, columns in trait_columns or [({}, slice(None))]:
            metrics = compute_metrics(
                observed[rows, columns], predicted[rows, columns], baseline[columns], data.binary
            )
            yield {"split": split, **key, **metrics, "lambda": model.lambda_}


def _get_batch_size(model: Model) -> int:
    if "device" not in model.get_params(deep=False):
        return BATCH_SIZES["cpu"]
    from fnngen.models.network.batch import find_device  # imports torch, so only for networks

    return BATCH_SIZES[find_device(model.device).type]


def _iter_batches(replicates: Iterable[Replicate], batch_size: int) -> Iterator[list[Replicate]]:
    batch = []
    value_count = 0
    for replicate in replicates:
        batch.append(replicate)
        value_count += replicate.data.genotypes.size + replicate.data.phenotypes.size
        if len(batch) == batch_size or value_count > MAX_VALUES_PER_REPLICATE * batch_size:
            yield batch
            batch = []
            value_count = 0
    if batch:
        yield batch
