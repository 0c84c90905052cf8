"""What Figures 2.2 to 2.4 draw."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from fnngen.evaluate.summary import summarise_metrics
from fnngen.plots.style import MODEL_STYLES
from fnngen.simulate.scenarios import Scenario
from fnngen.studies.simulation.figures import plot_scenario_boxes
from fnngen.studies.simulation.layouts import FIGURES

MODELS = ("flm", "nn", "fnn")
SPLITS = ("train", "test")


def make_metrics(scenarios):
    rows = product(map(str, scenarios), range(1, 22), MODELS, SPLITS)
    metrics = pd.DataFrame(rows, columns=["dataset", "replicate", "model", "split"])
    return metrics.assign(mse=np.random.default_rng(0).lognormal(size=len(metrics)))


@pytest.mark.parametrize("clip", [False, True])
@pytest.mark.parametrize(
    ("name", "factor", "levels", "column_titles"),
    [
        ("2_2", "shape", ["scalar", "vector", "matrix"], ["scalar", "vector", "matrix"]),
        ("2_3", "function", ["polyno", "logist", "linear"], ["polyno", "logist", "linear"]),
        ("2_4", "p", [80, 200, 500], ["p = 80", "p = 200", "p = 500"]),
    ],
)
def test_panels_draw_summary_quartiles(get_drawn_boxes, name, factor, levels, column_titles, clip):
    layout = FIGURES[name]
    metrics = make_metrics(layout.list_scenarios())
    summary = summarise_metrics(metrics).set_index(["dataset", "split", "model"])

    figure = plot_scenario_boxes(metrics, layout.factor, "Title", clip)

    axes = np.reshape(figure.axes, (3, 3))
    assert figure.get_suptitle().startswith("Title")
    assert ("clipped" in figure.get_suptitle()) == clip
    assert figure.get_supylabel() == "MSE"
    assert [ax.get_title() for ax in axes[0]] == column_titles
    assert [ax.texts[0].get_text() for ax in axes[:, -1]] == ["σ = 0.3", "σ = 0.6", "σ = 1.2"]
    assert [label.get_text() for label in axes[-1, 0].get_xticklabels()] == list(SPLITS)
    legend = [text.get_text() for text in figure.legends[0].get_texts()]
    assert legend == ["FLM", "NN", "FNN", "Noise floor σ²"]
    for ax, (sigma, level) in zip(axes.flat, product((0.3, 0.6, 1.2), levels), strict=True):
        dataset = str(Scenario(sigma=sigma, **{factor: level}))
        keys = list(product([dataset], SPLITS, MODELS))
        quartiles, colours = get_drawn_boxes(ax)
        np.testing.assert_allclose(quartiles, summary.loc[keys, ["q25", "median", "q75"]])
        assert colours == [MODEL_STYLES[model][1] for _, _, model in keys]
        assert list(ax.lines[-1].get_ydata()) == [sigma**2] * 2
