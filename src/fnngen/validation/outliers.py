"""Gross outliers: values that no skew explains, and that would dominate a fit."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fnngen.validation.missing_codes import is_survey_code
from fnngen.validation.policy import Check, Severity
from fnngen.validation.table_cells import NumericCells

OUTLIER = Check(
    "outlier", Severity.REFUSE, "A trait, covariate or time has a gross outlier.", "--missing"
)
MILD_OUTLIER = Check(
    "mild-outlier", Severity.WARN, "An outlier lies between half and twice the median.", "--missing"
)

MIN_VALUE_COUNT = 10
MIN_GAP_RATIO = 4  # an outlier's distance from the median, over that of the next value
UNIT_ERROR_RATIO = 100  # no group of samples has such a gap, unless it is in other units
# The gap in tail lengths. A Pareto tail, the heaviest in nature, has it in about 1 trait of 1,000.
MIN_TAIL_LENGTHS = 8
MAX_MEDIAN_SAMPLE_SIZE = 20_000
MIN_SHARED_TIME_COUNT = 5
MAX_UNCHECKED_COVARIATE = 2


class Outlier(NamedTuple):
    value: float
    median: float  # of the values that it was compared with


def check_trait_outliers(cells: NumericCells, times: np.ndarray | None, overridden: bool) -> None:
    """`times` has one entry for each value. `overridden` stands for `--missing=NA`."""
    if outlier := find_outlier(cells.values.ravel(), times):
        _report_outlier(cells, outlier, overridden)


def check_covariate_outliers(cells: NumericCells, overridden: bool) -> None:
    """Principal components and dosages, which lie within ±2, may single out a few samples."""
    if (np.abs(cells.values) > MAX_UNCHECKED_COVARIATE).any():
        check_trait_outliers(cells, None, overridden)


def check_time_outliers(cells: NumericCells, overridden: bool) -> None:
    """A late follow-up that many samples share is no error, unless it looks like a code."""
    if outlier := find_outlier(cells.values.ravel()):
        is_shared = np.count_nonzero(cells.values == outlier.value) >= MIN_SHARED_TIME_COUNT
        if not is_shared or is_survey_code(outlier.value):
            _report_outlier(cells, outlier, overridden)


def find_outlier(values: np.ndarray, times: np.ndarray | None = None) -> Outlier | None:
    """The value farthest from the median, if no skew explains it.

    On a curve, the median is that of the values at about the same time.
    """
    observed = ~np.isnan(values)
    if not observed.all():
        values = values[observed]
        times = None if times is None else times[observed]
    if len(values) < MIN_VALUE_COUNT:
        return None
    medians = np.broadcast_to(_compute_local_medians(values, times), values.shape)
    distances = np.abs(values - medians)
    index = _find_tail_gap(distances, values)
    if index is None and values.min() > 0:  # a tenth of the median is far from it only as a ratio
        index = _find_tail_gap(np.abs(np.log(values / medians)), values)
        if index is not None and distances[index] < 10 * np.median(distances):
            return None  # it is small, as at a limit of detection, but does not dominate a fit
    return None if index is None else Outlier(float(values[index]), float(medians[index]))


def _report_outlier(cells: NumericCells, outlier: Outlier, overridden: bool) -> None:
    is_outlier = cells.values == outlier.value
    finding = f"{cells.describe_first(is_outlier)} is an outlier"
    low, high = sorted((outlier.median / 2, outlier.median * 2))
    if low < outlier.value < high:
        MILD_OUTLIER.report(f"{finding}, and is kept.")
    elif overridden:
        OUTLIER.report(f"{finding}, and is kept.", overridden=True)
    else:
        exclusion = cells.format_missing_option(is_outlier, f"{outlier.value:.15g}")
        OUTLIER.report(
            f"{finding}. Correct it, leave it out with {exclusion} or, if it is a true value, keep "
            f"it with {cells.format_missing_option(is_outlier, 'NA')}."
        )


def _find_tail_gap(distances: np.ndarray, values: np.ndarray) -> int | None:
    """The index of the greatest distance, if a gap separates it, alone or with a few others.

    The gap in the log distances is compared with the length of the tail below it. That length is
    Hill's estimate: the mean by which the next log distances exceed the smallest of them.
    """
    farthest = int(distances.argmax())
    tail_size = int(np.clip(len(values) // 10, 5, 30))
    max_outlier_count = max(1, len(values) // 10)
    # A code may fill many cells, but so may zero, the highest dose or the end of a trial.
    subsample = values[:: 1 + len(values) // 1000]
    is_large = abs(values[farthest]) >= max(1, 10 * np.median(np.abs(subsample)))
    if is_survey_code(values[farthest]) or (len(np.unique(subsample)) > 20 and is_large):
        max_outlier_count += int(np.sum(values == values[farthest])) - 1
    if np.count_nonzero(distances >= distances[farthest] / MIN_GAP_RATIO) > max_outlier_count:
        return None
    top_count = min(max_outlier_count + tail_size + 1, len(values))
    top = np.argpartition(distances, -top_count)[-top_count:]
    top = top[np.argsort(-distances[top])]
    log_distances = np.log(distances[top][distances[top] > 1e-12])
    gaps = -np.diff(log_distances[: max_outlier_count + 1])
    for last_outlier in np.flatnonzero(gaps > np.log(MIN_GAP_RATIO)):
        tail = log_distances[last_outlier + 1 : last_outlier + 2 + tail_size]
        # Many distinct values together are a group of samples, not data-entry errors.
        is_group = len(np.unique(values[top[: last_outlier + 1]])) > 5
        if len(tail) <= 5 or (is_group and gaps[last_outlier] < np.log(UNIT_ERROR_RATIO)):
            continue
        if gaps[last_outlier] > MIN_TAIL_LENGTHS * np.mean(tail[:-1] - tail[-1]):
            return farthest
    return None


def _compute_local_medians(values: np.ndarray, times: np.ndarray | None) -> np.ndarray:
    """For each value, the median of its time bin, estimated from a random subsample."""
    size = min(len(values), MAX_MEDIAN_SAMPLE_SIZE)
    subsample = np.random.default_rng(0).choice(len(values), size, replace=False)
    if times is None or times.ndim > 1:
        return np.median(values[subsample])
    quantiles = np.linspace(0, 1, min(20, size // 10) + 1)[1:-1]
    bins = np.zeros(len(times), np.int8)
    for edge in np.unique(np.quantile(times[subsample], quantiles, method="lower")):
        bins += times > edge
    groups = pd.Series(values[subsample]).groupby(bins[subsample])
    medians = groups.median().where(groups.size() >= 3).reindex(range(len(quantiles) + 1))
    return medians.ffill().bfill().to_numpy()[bins]
