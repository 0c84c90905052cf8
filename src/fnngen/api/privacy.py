"""Anonymisation of training data, so that a saved model discloses no individual.

No level, covariate or exact time of fewer than `MIN_GROUP_SIZE` samples reaches an estimator's
attributes. `training_mask` selects the samples that are counted.
"""

import logging
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from fnngen.api.levels import reencode_covariates, split_by_covariate
from fnngen.data.dataset import POOLED_LEVEL, Dataset, Levels
from fnngen.data.privacy_limits import MIN_GROUP_SIZE
from fnngen.data.variants import format_variant_names
from fnngen.errors import format_names
from fnngen.io.tables.cells import normalise_label
from fnngen.io.tables.covariates import list_encoded_names

logger = logging.getLogger(__name__)

OUTLIER_THRESHOLD = 9  # median absolute deviations: 6 standard deviations of a normal trait
# The limits of a time range are rounded to about 1/20 of its width, and other times to 1/100.
LIMIT_STEP_COUNT = 20
TIME_STEP_COUNT = 100
_SHORT_CODE = re.compile(r"\d{1,4}|.{1,2}")  # a level such as `3` equals an ID only by coincidence


def anonymise_dataset(data: Dataset, training_mask: np.ndarray) -> Dataset:
    """Keep only the levels, covariates and times that enough training samples share."""
    if (is_disclosive := _find_outlier_singletons(data, training_mask)).any():
        data = data.take_variants(~is_disclosive)
    if data.covariates is not None:
        data = reencode_covariates(data, _pool_rare_levels(data, training_mask))
        data = _drop_rare_covariates(data, training_mask)
    if data.visits is None:
        return data
    rows, *time_arrays = (array for array in data.visits if array is not None)
    is_training = np.tile(training_mask[rows], len(time_arrays))
    sample_rows = np.tile(rows, len(time_arrays))[is_training]
    times = np.concatenate(time_arrays)[is_training]
    axes = [_round_times(axis, sample_rows) for axis in times.reshape(len(times), -1).T]
    rounded = np.column_stack([np.resize(axis, max(map(len, axes))) for axis in axes])
    return replace(data, rounded_times=rounded if times.ndim > 1 else rounded[:, 0])


def log_anonymisation(cohort: Dataset, anonymised: Dataset) -> None:
    """Warn of the variants, covariates and levels that `anonymise_dataset` removed."""
    singletons = cohort.variants[_find_outlier_singletons(cohort, np.ones(len(cohort), bool))]
    if len(singletons):
        logger.warning(
            "Dropped variants whose only carrier is an outlier, since their effects would "
            "disclose that sample's trait: %s.",
            format_names(format_variant_names(singletons)),
        )
    for name, categories in cohort.levels.items():
        if name not in anonymised.levels:
            logger.warning(
                "Dropped the covariate '%s', which singles out fewer than %d samples.",
                name,
                MIN_GROUP_SIZE,
            )
            continue
        retained = anonymised.levels[name] or ()
        if pooled := [level for level in categories or () if level not in retained]:
            logger.warning(
                "Pooled the levels of '%s' that have fewer than %d samples or are sample IDs: %s.",
                name,
                MIN_GROUP_SIZE,
                format_names(pooled),
            )


def _find_outlier_singletons(data: Dataset, training_mask: np.ndarray) -> np.ndarray:
    """Return a mask of the variants whose only carrier has an outlying trait.

    Tuning lowers the penalty to fit such a sample, so that one weight would reproduce its trait.
    """
    rows = np.arange(len(data)) if data.visits is None else data.visits.rows
    is_training = training_mask[rows]
    values = pd.DataFrame(data.phenotypes[is_training])
    deviations = (values - values.median()).abs()
    median_deviation = deviations.median()
    threshold = OUTLIER_THRESHOLD * median_deviation.where(median_deviation > 0)
    outlier_rows = np.unique(rows[is_training][(deviations > threshold).any(axis=1)])
    is_disclosive = np.zeros(len(data.variants), bool)
    if len(outlier_rows):
        dosages = data.diploid().genotypes
        for is_carrier in (dosages > 0.5, dosages < 1.5):
            is_singleton = is_carrier[training_mask].sum(axis=0) == 1
            is_disclosive |= is_singleton & is_carrier[outlier_rows].any(axis=0)
    return is_disclosive


def _pool_rare_levels(data: Dataset, training_mask: np.ndarray) -> Levels:
    """Return each category's common levels, followed by one pooled level for all others.

    If the pooled level is itself rare, `_drop_rare_covariates` removes its indicator. Its samples
    then fall in the reference level, which is therefore the most frequent one.
    """
    if not data.levels:
        return {}
    sample_ids = {normalise_label(str(sample)) for sample in data.samples}
    indicators = split_by_covariate(np.asarray(data.observed_covariates()), data.levels)
    levels = dict(data.levels)
    for name, categories in data.levels.items():
        if categories is None:
            continue
        counts = _count_samples(data, training_mask, indicators[name] > 1e-9)
        common = [
            categories[index]
            for index in np.argsort(-counts, kind="stable")
            if counts[index] >= MIN_GROUP_SIZE
            and (categories[index] not in sample_ids or _SHORT_CODE.fullmatch(categories[index]))
        ]
        if len(common) < len(categories):
            levels[name] = [*(level for level in common if level != POOLED_LEVEL), POOLED_LEVEL]
    return levels


def _drop_rare_covariates(data: Dataset, training_mask: np.ndarray) -> Dataset:
    """Keep the columns in which at least `MIN_GROUP_SIZE` samples differ from the mode."""
    columns = np.asarray(data.observed_covariates())
    training_values = pd.DataFrame(columns[data.observed_in(training_mask)].round(12))
    modes = training_values.mode().reindex([0]).to_numpy(float)
    counts = _count_samples(data, training_mask, np.abs(columns - modes) > 1e-11)
    data = data.take_covariates(np.flatnonzero(counts >= MIN_GROUP_SIZE))
    retained_names = set(data.covariate_names)
    levels = {
        name: categories
        for name, categories in data.levels.items()
        if retained_names.intersection(list_encoded_names({name: categories}))
    }
    return replace(data, levels=levels)


def _count_samples(data: Dataset, training_mask: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Count the training samples in each column of `mask`, which is observations × columns.

    Separate traits have separate effects, so the result is the minimum over the traits.
    """
    mask = mask & data.observed_in(training_mask)[:, None]
    if data.visits is not None:
        return pd.DataFrame(mask).groupby(data.visits.rows).any().sum().to_numpy()
    if data.points is not None:
        return mask.sum(axis=0)
    counts_by_trait = ~np.isnan(data.phenotypes).T @ mask.astype(float)
    return np.where(counts_by_trait > 0, counts_by_trait, mask.sum(axis=0)).min(axis=0)


def _round_times(times: np.ndarray, sample_rows: np.ndarray) -> np.ndarray:
    """Return the times that enough samples share, exactly or rounded, and limits around all."""
    distinct_times = np.unique(times)
    shared_times = _find_shared_times(times, sample_rows)
    if len(shared_times) == len(distinct_times):
        return distinct_times
    start, end = distinct_times[[0, -1]]
    width = end - start or abs(end) or 1
    # Coarser than the resolution of the times, or a limit would be one step from the exact time.
    resolution = np.diff(distinct_times).min(initial=width / 2)
    limit_step = _round_up_step(max(width / LIMIT_STEP_COUNT, 2 * resolution))
    if start not in shared_times:
        rounded_start = _remove_float_error(limit_step * np.ceil(start / limit_step - 1 - 1e-9))
        start = max(rounded_start, 0 if start >= 0 else -np.inf)
    if end not in shared_times:
        end = _remove_float_error(limit_step * np.floor(end / limit_step + 1 + 1e-9))
    time_step = _round_up_step(width / TIME_STEP_COUNT)
    rounded_times = _remove_float_error(time_step * np.round(times / time_step))
    interior_times = _find_shared_times(rounded_times, sample_rows).clip(start, end)
    return np.unique([start, *interior_times, end])


def _find_shared_times(times: np.ndarray, sample_rows: np.ndarray) -> np.ndarray:
    counts = pd.Series(sample_rows).groupby(times).nunique()
    return counts.index[counts >= MIN_GROUP_SIZE].to_numpy(float)


def _round_up_step(min_step: float) -> float:
    """Return the smallest of …, 0.5, 1, 2, 5, 10, … that is at least `min_step`."""
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(min_step))
    return float(steps[steps >= min_step * (1 - 1e-9)][0])


def _remove_float_error(times: np.ndarray) -> np.ndarray:
    """Convert 0.30000000000000004 to 0.3, and −0 to 0."""
    return np.round(times, 12) + 0.0
