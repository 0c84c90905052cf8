"""The blend's prediction intervals, and its forecasts of a curve's second half from its first."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV

from fnngen.data.dataset import Dataset, Replicate
from fnngen.models.blend import Blend, Prediction
from fnngen.models.blend.traits import convert_to_visits
from fnngen.seeds import Seed, make_generator

LEVEL = 0.9
SPARSE_VISIT_COUNT = 4  # drawn from the first half, for each individual
RIDGE_PENALTIES = np.logspace(-3, 4, 22)
EXAMPLE_COUNT = 4


def evaluate_intervals(
    name: str, split: Replicate, seed: Seed
) -> tuple[list[dict[str, Any]], pd.DataFrame]:
    """Return a row of test coverage and MSE for each task, and a table of example curves."""
    training_data = split.data.take(split.train)
    test_data = split.data.take(~split.train)
    model = Blend()
    model.fit_each([model], [training_data])
    keys = {"dataset": name, "replicate": split.number}
    observed = test_data.phenotypes
    prediction = model.predict_distribution(test_data, LEVEL)
    rows = [keys | {"task": "prediction", **_score_prediction(observed, prediction, 0)}]
    if test_data.points is None:
        return rows, pd.DataFrame()
    split_index = (len(test_data.points) + 1) // 2
    forecasts = {}
    rng = make_generator(seed, name, split.number)
    for task, history_mask in _iter_history_masks(observed.shape, split_index, rng):
        history = replace(test_data, phenotypes=np.where(history_mask, observed, np.nan))
        forecasts[task] = model.predict_distribution(test_data, LEVEL, convert_to_visits(history))
        scores = _score_prediction(observed, forecasts[task], split_index)
        rows.append(keys | {"task": task, **scores})
    ridge_forecast = _forecast_with_ridge(training_data, test_data, split_index)
    rows[1]["ridge_mse"] = np.nanmean(np.square(ridge_forecast - observed[:, split_index:]))
    examples = _select_examples(test_data, prediction, forecasts["forecast"], split_index)
    return rows, examples.assign(dataset=name)


def summarise_intervals(scores: pd.DataFrame) -> pd.DataFrame:
    """Average the scores of each data set and task over the splits."""
    tasks = scores.drop(columns="replicate").groupby(["dataset", "task"], sort=False)
    return tasks.mean().assign(splits=tasks.size()).reset_index()


def _iter_history_masks(
    shape: tuple[int, ...], split_index: int, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each forecasting task's name, and a mask of the values that it conditions on."""
    columns = np.broadcast_to(np.arange(shape[1]), shape)
    yield "forecast", columns < split_index
    mask = np.zeros(shape, bool)
    mask[:, :split_index] = rng.permuted(columns[:, :split_index], axis=1) < SPARSE_VISIT_COUNT
    yield f"forecast from {SPARSE_VISIT_COUNT} visits", mask


def _score_prediction(
    phenotypes: np.ndarray, prediction: Prediction, first_column: int
) -> dict[str, float]:
    is_observed = ~np.isnan(phenotypes[:, first_column:])
    observed, predicted, low, high = (
        matrix[:, first_column:][is_observed] for matrix in (phenotypes, *prediction)
    )
    return {
        "coverage": np.mean((low <= observed) & (observed <= high)),
        "mse": np.mean(np.square(observed - predicted)),
        "ridge_mse": np.nan,
    }


def _forecast_with_ridge(
    training_data: Dataset, test_data: Dataset, split_index: int
) -> np.ndarray:
    """Regress the later values on the earlier ones, with λ chosen by leave-one-out error."""
    training_curves, test_curves = (
        pd.DataFrame(data.phenotypes).interpolate(axis=1, limit_direction="both").to_numpy()
        for data in (training_data, test_data)
    )
    model = RidgeCV(RIDGE_PENALTIES)
    model.fit(training_curves[:, :split_index], training_curves[:, split_index:])
    return model.predict(test_curves[:, :split_index])


def _select_examples(
    test_data: Dataset, prediction: Prediction, forecast: Prediction, split_index: int
) -> pd.DataFrame:
    """Tabulate the individual in the middle of each quartile of the predictions, low to high."""
    order = np.argsort(prediction.predicted.mean(axis=1))
    rows = order[((np.arange(EXAMPLE_COUNT) + 0.5) * len(test_data) / EXAMPLE_COUNT).astype(int)]
    times = np.asarray(test_data.points)
    matrices = {"observed": test_data.phenotypes, **prediction._asdict()}
    for name, matrix in forecast._asdict().items():
        matrices[f"forecast_{name}"] = np.where(np.arange(len(times)) < split_index, np.nan, matrix)
    labels = {
        "sample": test_data.samples[rows].repeat(len(times)),
        "time": np.tile(times, EXAMPLE_COUNT),
    }
    return pd.DataFrame(labels | {name: matrix[rows].ravel() for name, matrix in matrices.items()})
