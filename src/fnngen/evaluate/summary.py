"""Summaries of a metrics table: quantiles over replicates, and paired differences of models."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtrit

QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}


def summarise_metrics(metrics: pd.DataFrame, value: str = "mse") -> pd.DataFrame:
    """Return the mean, sd and quantiles of the column `value`, for each model and split."""
    groups = metrics.groupby([*_get_key_columns(metrics), "model", "split"], sort=False)[value]
    summary = groups.agg(replicates="count", mean="mean", sd="std")
    summary.insert(0, "metric", value)
    quantiles = {name: groups.quantile(probability) for name, probability in QUANTILES.items()}
    return summary.assign(**quantiles).reset_index()


def compute_paired_differences(
    metrics: pd.DataFrame, value: str = "mse", held_out: float = 0
) -> pd.DataFrame:
    """Return the mean paired test difference, `model` minus `versus`, with a 95% interval.

    If the replicates are splits of one data set, `held_out` is the test fraction. It widens the
    interval by the correction of Nadeau and Bengio (2003).
    """
    key_columns = _get_key_columns(metrics)
    overlap_correction = held_out / (1 - held_out)
    rows = []
    for key, table in metrics[metrics.split == "test"].groupby(key_columns, sort=False):
        wide = table.pivot(index="replicate", columns="model", values=value)
        for versus, model in combinations(table.model.unique(), 2):
            differences = (wide[model] - wide[versus]).dropna()
            count = len(differences)
            mean = differences.mean()
            standard_error = np.sqrt(differences.var() * (1 / max(count, 1) + overlap_correction))
            margin = stdtrit(count - 1, 0.975) * standard_error
            rows.append((*key, model, versus, value, count, mean, mean - margin, mean + margin))
    columns = ["model", "versus", "metric", "replicates", "difference", "low", "high"]
    return pd.DataFrame(rows, columns=key_columns + columns)


def compute_genetic_gains(
    metrics: pd.DataFrame, value: str = "mse", held_out: float = 0
) -> pd.DataFrame:
    """Return each model's paired reduction of the test error of `covariates`, as a proportion."""
    key_columns = _get_key_columns(metrics)
    test_metrics = metrics.query("split == 'test' and model != 'mean'")
    covariates_first = test_metrics.sort_values(
        "model", key=lambda names: names != "covariates", kind="stable"
    )
    table = compute_paired_differences(covariates_first, value, held_out)
    table = table.query("versus == 'covariates'")
    errors = test_metrics.query("model == 'covariates'").groupby(key_columns)[value].mean()
    table = table.join(errors.rename("covariates_error"), on=key_columns)
    gains = -table[["difference", "high", "low"]].div(table.covariates_error, axis=0)
    table[["gain", "low", "high"]] = gains.clip(upper=1).to_numpy()
    columns = ["model", "metric", "replicates", "covariates_error", "gain", "low", "high"]
    return table[key_columns + columns].reset_index(drop=True)


def _get_key_columns(metrics: pd.DataFrame) -> list[str]:
    return ["dataset", "trait"] if "trait" in metrics else ["dataset"]
