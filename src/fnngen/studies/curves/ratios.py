"""Each model's test error relative to the better baseline's, and to that without genotypes."""

import pandas as pd

BASELINES = ("gblup", "rkhs")


def compute_error_ratios(metrics: pd.DataFrame) -> pd.DataFrame:
    """Divide mean test MSE by that of the better of `BASELINES`, and by that of `covariates`.

    `se` is the first ratio's standard error between splits. It measures the variation between
    splits of one data set, not between data sets.
    """
    tables = []
    for name, rows in metrics[metrics.split == "test"].groupby("dataset", sort=False):
        errors = rows.pivot(index="replicate", columns="model", values="mse")[rows.model.unique()]
        means = errors.mean()
        table = pd.DataFrame({"dataset": name, "splits": len(errors), "mse": means})
        if len(baseline_means := means.filter(BASELINES)):
            best_baseline = baseline_means.idxmin()
            standard_errors = errors.sub(errors[best_baseline], axis=0).sem() / means[best_baseline]
            table = table.assign(
                baseline=best_baseline, ratio=means / means[best_baseline], se=standard_errors
            )
        if "covariates" in means:
            table["over_covariates"] = means / means["covariates"]
        tables.append(table.reset_index())
    return pd.concat(tables, ignore_index=True)
