"""The figures of the slides on Bayesian regularised networks."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fnngen.data.dataset import Dataset
from fnngen.models.brnn import BRNN
from fnngen.plots.boxes import REFERENCE_LINE_STYLE
from fnngen.plots.style import (
    DARK_GREY,
    MODEL_STYLES,
    add_legend,
    assign_colours,
    create_figure,
    format_label,
    styled,
)
from fnngen.studies.brnn.toy_examples import evaluate_triangle_wave

GRID_SIZE = 50


@styled
def plot_triangle(data: Dataset, model: BRNN) -> Figure:
    figure, ((ax,),) = create_figure(title=f"Simulated triangle wave\n{_describe_fit(model)}")
    x = np.linspace(0, 1, 201)[:, None]
    ax.plot(data.genotypes, data.phenotypes, ".", color=DARK_GREY, label="Observed")
    ax.plot(x, evaluate_triangle_wave(x), label="True", **REFERENCE_LINE_STYLE)
    ax.plot(x, model.predict(x), color=MODEL_STYLES["brnn"][1], linewidth=2, label="Fitted")
    ax.set(xlabel="x", ylabel="y", ylim=(-1.5, 1.5))
    ax.legend()
    return figure


@styled
def plot_surface(data: Dataset, model: BRNN) -> Figure:
    title = f"Two inputs (Paciorek and Schervish 2004)\n{_describe_fit(model)}"
    figure, ((ax,),) = create_figure(size=(6.5, 5.5), title=title, subplot_kw={"projection": "3d"})
    inputs = data.genotypes
    grid = np.meshgrid(*np.linspace(inputs.min(axis=0), inputs.max(axis=0), GRID_SIZE).T)
    fitted = model.predict(np.reshape(grid, (2, -1)).T).reshape(GRID_SIZE, GRID_SIZE)
    ax.plot_surface(*grid, fitted, color=MODEL_STYLES["brnn"][1], alpha=0.7, label="Fitted")
    ax.scatter(*inputs.T, data.phenotypes[:, 0], s=6, color=DARK_GREY, label="Observed")
    ax.set(xlabel="x1", ylabel="x2", zlabel="y", facecolor="white")
    ax.legend()
    return figure


@styled
def plot_split_correlations(metrics: pd.DataFrame, title: str) -> Figure:
    """Plot each split's test correlation, with a row per network and a column per baseline."""
    test_rows = metrics[metrics.split == "test"]
    correlations = test_rows.pivot(index=["dataset", "replicate"], columns="model", values="r")
    names = list(test_rows.model.unique())
    networks = [name for name in names if name.startswith("brnn")] or names[-1:]
    baselines = [name for name in names if name not in networks] or names[:1]
    size = (1.2 + 3 * len(baselines), 0.5 + 3 * len(networks))
    figure, axes = create_figure(
        len(networks), len(baselines), size, title, sharex=True, sharey=True
    )
    colours = assign_colours(test_rows.dataset.unique())
    point_colours = [colours[name] for name in correlations.index.get_level_values("dataset")]
    for ax, (network, baseline) in zip(axes.flat, product(networks, baselines), strict=True):
        ax.scatter(correlations[baseline], correlations[network], 9, point_colours, linewidths=0)
        ax.axline((0.5, 0.5), slope=1, **REFERENCE_LINE_STYLE)
        win_count = (correlations[network] > correlations[baseline]).sum()
        pair_count = len(correlations[[network, baseline]].dropna())
        ax.set(xlabel=format_label(baseline), ylabel=format_label(network))
        ax.set_title(f"{format_label(network)} is higher in {win_count} of {pair_count}")
    add_legend(figure, colours)
    return figure


def _describe_fit(model: BRNN) -> str:
    gamma = model.effective_parameters_[0]
    noise_sd = model.residual_variance_[0] ** 0.5
    return f"{model.neurons} neurons, {gamma:.1f} effective parameters, noise sd {noise_sd:.3f}"
