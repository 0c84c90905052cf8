"""Heteroscedasticity among individuals: strata to permute within, and inflation of the bands."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc, fdtrc

from fnngen.association.curves import Curves
from fnngen.association.least_squares import (
    ROUNDING_TOLERANCE,
    Regressions,
    build_covariate_basis,
    divide_or_zero,
)
from fnngen.numerics.projection import project_out

SIGNIFICANCE_LEVEL = 0.01  # of the tests for heteroscedasticity and for a predictor's effect
CORRELATION_Z = 2.5  # above this z-score, a predictor is correlated with the modelled variances
CARRIER_VARIANCE_Z = 1.5  # above this z-score, its carriers have larger residual variances
STRATUM_WIDTH = np.log(1.3)  # in log variance
TIME_BIN_COUNT = 4  # for irregular times
MAX_LEVERAGE = 0.4  # above this, a carrier's noise is not separable from the effect


def find_variance_strata(
    curves: Curves, covariates: np.ndarray, predictors: np.ndarray
) -> np.ndarray | None:
    """Return each individual's stratum, or None if unrestricted permutations are valid.

    They are invalid only if a predictor varies most among the individuals with the largest or
    smallest variances. Those variances are modelled by the amount of data and by the covariates,
    and then estimated from each individual's residuals, which detects a group that no covariate
    identifies. `predictors` are orthogonal to `covariates`.
    """
    individual_count, rank = covariates.shape
    curve_indices, _, _ = curves.get_observations()
    exposures = np.bincount(
        curves.individuals[curve_indices], curves.relative_depths[curve_indices], individual_count
    )
    residuals = _compute_residuals(curves, covariates)
    log_variances = _compute_log_variances(residuals)
    fitted = log_variances - project_out(log_variances, covariates)
    statistic = (
        individual_count * (fitted @ fitted) / (log_variances @ log_variances + ROUNDING_TOLERANCE)
    )
    variance_models = [np.log(exposures.clip(1e-3))]
    if rank > 1 and chdtrc(rank - 1, statistic) < SIGNIFICANCE_LEVEL:
        variance_models.append(fitted)
    moments = np.hstack([predictors, predictors**2])
    correlated_models = [
        model
        for model in variance_models
        if np.abs(_compute_correlation_z(moments, model)).max() > CORRELATION_Z
        and np.ptp(model) > STRATUM_WIDTH
    ]
    strata = _assign_strata(correlated_models, individual_count)

    unit_predictors = predictors / np.linalg.norm(predictors, axis=0)
    residuals = _remove_significant_effect(residuals, unit_predictors)
    # The methods weight low and high frequencies differently, so each has its own variance.
    estimates = [_compute_log_variances(residuals), _compute_log_variances(np.diff(residuals))]
    within_strata = (
        logs - (np.bincount(strata, logs) / np.bincount(strata))[strata] for logs in estimates
    )
    if any(
        _compute_correlation_z(predictors**2, logs).max() > CARRIER_VARIANCE_Z
        for logs in within_strata
    ):
        # Individuals with small variances can share one stratum.
        floored = [logs.clip(np.median(logs) - STRATUM_WIDTH) for logs in estimates]
        strata = _assign_strata(floored, individual_count)
    return strata if strata.any() else None


def compute_design_effect(
    curves: Curves, covariates: np.ndarray, predictor: np.ndarray, families: ArrayLike | None
) -> float:
    """Return an effect's variance relative to that for independent, homoscedastic individuals."""
    unit = predictor / np.linalg.norm(predictor)
    if families is None and find_variance_strata(curves, covariates, unit[:, None]) is None:
        return 1.0
    residuals = _remove_effect(_compute_residuals(curves, covariates), unit)
    clusters = np.arange(len(unit)) if families is None else np.asarray(families)
    cluster_scores = pd.DataFrame(unit[:, None] * residuals).groupby(clusters).sum()
    sandwich_variance = (cluster_scores**2).sum(axis=None)
    model_variance = unit**2 @ ~np.isnan(residuals) @ _compute_mean_squares(residuals, axis=0)
    return max(float(divide_or_zero(sandwich_variance, model_variance)), 1.0)


def _compute_residuals(curves: Curves, covariates: np.ndarray) -> np.ndarray:
    """Return residuals on the covariates, individuals × points or time bins; NaN if missing."""
    if curves.is_on_grid:
        means = curves.individual_means
    else:
        curve_indices, times, values = curves.get_observations()
        cubic_trend = build_covariate_basis(np.vander((times - times.mean()) / times.std(), 4))
        time_bins = pd.qcut(times, TIME_BIN_COUNT, False, duplicates="drop")
        detrended = pd.Series(project_out(values, cubic_trend))
        table = detrended.groupby([curves.individuals[curve_indices], time_bins]).mean().unstack()
        means = table.reindex(range(len(covariates))).to_numpy()
    is_observed = ~np.isnan(means)
    weights = None if is_observed.all() else 1.0 * is_observed
    regressions = Regressions(np.nan_to_num(means), covariates, weights)
    return np.where(is_observed, regressions.residuals, np.nan)


def _remove_significant_effect(residuals: np.ndarray, unit_predictors: np.ndarray) -> np.ndarray:
    """Remove the largest effect, if an F test against its carriers' variance is significant.

    A strong effect that remained would inflate its carriers' variances. Removing a chance effect
    would deflate them.
    """
    explained_squares = ((np.nan_to_num(residuals).T @ unit_predictors) ** 2).sum(axis=0)
    top_predictor = unit_predictors[:, explained_squares.argmax()]
    reduced = _remove_effect(residuals, top_predictor)
    filled = np.nan_to_num(reduced)
    gram = filled @ filled.T if len(filled) < filled.shape[1] else filled.T @ filled
    effective_dimension = divide_or_zero(gram.trace() ** 2, np.vdot(gram, gram))
    effective_carriers = 1 / (top_predictor**4).sum()
    carrier_variance = top_predictor**2 @ np.vecdot(filled, filled)
    statistic = divide_or_zero(explained_squares.max(), carrier_variance)
    p_value = fdtrc(effective_dimension, effective_dimension * (effective_carriers - 1), statistic)
    return reduced if p_value * len(explained_squares) < SIGNIFICANCE_LEVEL else residuals


def _remove_effect(residuals: np.ndarray, unit_predictor: np.ndarray) -> np.ndarray:
    """Subtract the effect of a predictor of norm 1, and rescale each row for its leverage."""
    column = unit_predictor[:, None]
    leverages = column**2
    slopes = divide_or_zero(
        unit_predictor @ np.nan_to_num(residuals), unit_predictor**2 @ ~np.isnan(residuals)
    )
    rescaled = (residuals - column * slopes) / np.sqrt(1 - np.minimum(leverages, MAX_LEVERAGE))
    return np.where(leverages < MAX_LEVERAGE, rescaled, residuals)


def _compute_mean_squares(residuals: np.ndarray, axis: int) -> np.ndarray:
    return divide_or_zero(np.nansum(residuals**2, axis), (~np.isnan(residuals)).sum(axis))


def _compute_log_variances(residuals: np.ndarray) -> np.ndarray:
    """Return the centred logarithm of each row's mean square, or zero for a row with no value."""
    mean_squares = _compute_mean_squares(residuals, axis=1)
    if not mean_squares.any():
        return mean_squares
    is_observed = ~np.isnan(residuals).all(axis=1)
    logs = np.log(mean_squares + 0.05 * mean_squares[is_observed].mean())
    return (logs - logs[is_observed].mean()) * is_observed


def _compute_correlation_z(columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the z-score of each column's correlation with `values`."""
    scales = (columns.std(axis=0) + ROUNDING_TOLERANCE) * (values.std() + ROUNDING_TOLERANCE)
    return (values - values.mean()) @ columns / (scales * np.sqrt(len(values)))


def _assign_strata(log_variances: list[np.ndarray], individual_count: int) -> np.ndarray:
    """Give one index to the individuals that share a bin in every array of `log_variances`."""
    bins = [np.rint((logs - np.median(logs)) / STRATUM_WIDTH) for logs in log_variances]
    return np.unique([np.zeros(individual_count), *bins], axis=1, return_inverse=True)[1].ravel()
