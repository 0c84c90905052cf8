"""Mean imputation of missing calls and covariates, which are NaN."""

import numpy as np


def compute_observed_sums(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's sum, in double precision, and its number of observed values."""
    is_observed = ~np.isnan(values)
    return values.sum(axis=0, dtype=float, where=is_observed), is_observed.sum(axis=0)


def compute_observed_means(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean, which is NaN if no value is observed, and its number of values."""
    totals, counts = compute_observed_sums(values)
    return totals / np.where(counts, counts, np.nan), counts


def fill_missing(values: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Overwrite the NaNs of `values` with `means`, such as a training set's, and return it.

    `means` is broadcast, so that a vector has one value for each column.
    """
    if values.dtype.kind == "f":
        np.copyto(values, means, "same_kind", np.isnan(values))
    return values


def impute_mean(
    rows: np.ndarray, overwrite: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Impute each row of variants × samples with its own mean, or with 0 if it has no call.

    This is the scan's inner loop. The sums are one matrix product in the dtype of `rows`, and
    complete rows are not copied.

    Args:
        rows: Floating-point dosages.
        overwrite: Whether a C-contiguous `rows` may be imputed in place.

    Returns:
        The imputed rows, each row's mean, and each row's number of calls.
    """
    sample_count = rows.shape[1]
    ones = np.ones(sample_count, rows.dtype)
    totals = rows @ ones
    call_counts = np.full(len(rows), sample_count)
    if np.isnan(totals).any():
        rows = np.array(rows, order="C", copy=None if overwrite else True)
        flat = rows.reshape(-1)
        missing_indices = np.flatnonzero(np.isnan(flat))
        missing_rows = missing_indices // sample_count
        flat[missing_indices] = 0
        totals = rows @ ones
        call_counts -= np.bincount(missing_rows, minlength=len(rows))
        flat[missing_indices] = (totals / call_counts.clip(1))[missing_rows]
    return rows, totals / call_counts.clip(1), call_counts
