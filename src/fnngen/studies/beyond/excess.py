"""Excess error: a model's test MSE minus the noise variance σ²."""

import pandas as pd

from fnngen.simulate.scenarios import Scenario
from fnngen.studies.simulation.fidelity import read_published_boxes


def compute_excess_errors(metrics: pd.DataFrame) -> pd.DataFrame:
    """Return each model's mean test MSE and median excess, with the published FNN's if any."""
    test_mse = metrics[metrics.split == "test"].groupby(["dataset", "model"], sort=False).mse
    table = test_mse.agg(replicates="count", mean_mse="mean", median_mse="median").reset_index()
    noise_variance = table.dataset.map(lambda name: Scenario.parse(name).sigma ** 2)
    published = (
        read_published_boxes().query("model == 'fnn' and split == 'test'").set_index("dataset")
    )
    table["excess"] = table.median_mse - noise_variance
    table["published_fnn_excess"] = table.dataset.map(published["median"]) - noise_variance
    return table.assign(ratio=table.excess / table.published_fnn_excess)
