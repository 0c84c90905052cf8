"""Prediction metrics: the columns of every metrics table."""

import numpy as np
from scipy.special import xlogy


def compute_metrics(
    observed: np.ndarray, predicted: np.ndarray, baseline: np.ndarray, binary: bool = False
) -> dict[str, float]:
    """Return the metrics over the non-missing values of `observed`, which is rows × outputs.

    `baseline` is each output's training mean. `explained` is the proportion of the squared error
    about it that the model removes, the dissertation's m(f). `r` is the correlation of deviations
    from it, so that the mean curve common to all samples does not inflate the correlation.
    """
    is_observed = ~np.isnan(observed)
    if not is_observed.any():
        return {}
    deviations = (observed - baseline)[is_observed]
    predicted_deviations = (predicted - baseline)[is_observed]
    errors = deviations - predicted_deviations
    mse = errors @ errors / len(errors)
    baseline_mse = deviations @ deviations / len(deviations)
    metrics = {
        "mse": mse,
        "mae": np.abs(errors).mean(),
        "r": _compute_correlation(deviations, predicted_deviations),
        "explained": 1 - mse / baseline_mse if baseline_mse else np.nan,
    }
    if binary:
        metrics |= _compute_binary_metrics(observed[is_observed], predicted[is_observed])
    return metrics


def _compute_correlation(observed: np.ndarray, predicted: np.ndarray) -> float:
    """Return Pearson's r, or NaN if either input is constant up to rounding."""
    observed = observed - observed.mean()
    predicted = predicted - predicted.mean()
    observed_norm = np.sqrt(observed @ observed)
    predicted_norm = np.sqrt(predicted @ predicted)
    if predicted_norm > 1e-9 * observed_norm > 0:
        return observed @ predicted / (observed_norm * predicted_norm)
    return np.nan


def _compute_binary_metrics(cases: np.ndarray, probability: np.ndarray) -> dict[str, float]:
    from sklearn.metrics import roc_auc_score

    probability = probability.clip(1e-15, 1 - 1e-15)
    return {
        "auc": roc_auc_score(cases, probability) if 0 < cases.mean() < 1 else np.nan,
        "log_loss": -np.mean(xlogy(cases, probability) + xlogy(1 - cases, 1 - probability)),
    }
