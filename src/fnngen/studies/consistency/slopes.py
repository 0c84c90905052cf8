"""The convergence rate of the excess error in the training size."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

TAIL_SIZE_COUNT = 3  # a second slope is fitted over this many of the largest training sizes


def select_test_errors(metrics: pd.DataFrame) -> pd.DataFrame:
    """Return the test rows of `metrics`, with the training size in a column `samples`."""
    test_rows = metrics[metrics.split == "test"]
    return test_rows.assign(samples=test_rows.dataset.str.removeprefix("n").astype(int))


def fit_slopes(errors: pd.DataFrame) -> pd.DataFrame:
    """Regress log(excess error) on log(n) per replicate; return the mean slope and its 95% CI."""
    rows = []
    for model, model_errors in errors.groupby("model", sort=False):
        all_sizes = model_errors.pivot(index="samples", columns="replicate", values="mse")
        for mse in (all_sizes, all_sizes.tail(TAIL_SIZE_COUNT)):
            slopes, intercepts = np.polyfit(np.log(mse.index), np.log(mse), 1)
            margin = stdtrit(len(slopes) - 1, 0.975) * pd.Series(slopes).sem()
            estimate_and_bounds = slopes.mean() + np.array([0, -margin, margin])
            rows.append((model, *mse.index[[0, -1]], *estimate_and_bounds, intercepts.mean()))
    columns = ["model", "first", "last", "slope", "low", "high", "intercept"]
    return pd.DataFrame(rows, columns=columns)
