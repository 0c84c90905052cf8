"""Figures that compare the permutation methods."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from fnngen.association.effect import Effect
from fnngen.plots.association import METHOD_COLOURS, draw_effect
from fnngen.plots.style import DARK_GREY, add_legend, create_figure, styled
from fnngen.studies.association.calibration import SIGNIFICANCE_LEVEL

# By title: the simulated effect, the plotted column, and its nominal value.
RATE_PANELS = {
    "No effect: rejected at 5%": ("null", "rejected", SIGNIFICANCE_LEVEL),
    "Smooth effect: power": ("smooth", "rejected", None),
    "Narrow effect: power": ("narrow", "rejected", None),
    "Smooth effect: coverage": ("smooth", "coverage", 0.95),
}


@styled
def plot_effect_grid(
    effects: Mapping[str, Mapping[str, Effect]], title: str, axis_labels: tuple[str, str]
) -> Figure:
    """Plot a row for each method, and a column for each of its effects."""
    row_count = len(effects)
    column_count = len(next(iter(effects.values())))
    size = (2.2 * column_count + 0.6, 1.5 * row_count + 1)
    figure, grid = create_figure(row_count, column_count, size, title, sharex=True, sharey=True)
    for row, (method, named_effects) in zip(grid, effects.items(), strict=True):
        row[0].set_ylabel(method)
        for axes, top_axes, (name, effect) in zip(row, grid[0], named_effects.items(), strict=True):
            draw_effect(axes, effect, method)
            top_axes.set_title(name)
    figure.supxlabel(axis_labels[0], size="medium")
    figure.supylabel(axis_labels[1], size="medium")
    return figure


@styled
def plot_rates(rates: pd.DataFrame) -> Figure:
    """Plot a row for each design: false positives, power for two effects, and coverage."""
    dataset_counts = rates.groupby("effect").sets.max()
    designs = rates.design.unique()
    title = (
        f"Simulated counts: {dataset_counts['null']:,} null data sets, "
        f"{dataset_counts['smooth']:,} for each effect"
    )
    figure, grid = create_figure(len(designs), len(RATE_PANELS), (11, 5), title, sharey="col")
    for top_axes, panel_title in zip(grid[0], RATE_PANELS, strict=True):
        top_axes.set_title(panel_title)
    for row, design in zip(grid, designs, strict=True):
        row[0].set_ylabel(f"{design.capitalize()} curves")
        for axes, (effect, metric, nominal) in zip(row, RATE_PANELS.values(), strict=True):
            subset = rates[(rates.design == design) & (rates.effect == effect)]
            colours = subset.method.map(METHOD_COLOURS)
            axes.bar(subset.method, subset[metric], color=colours, ec=DARK_GREY, lw=0.6)
            if metric == "rejected":
                axes.vlines(subset.method, subset.lower, subset.upper, color=DARK_GREY, lw=1)
            if nominal:
                axes.axhline(nominal, color=DARK_GREY, lw=0.8, ls="--")
            if effect != "null":
                axes.set_ylim(0, 1.02)
            axes.set_xticks([])
    add_legend(figure, {method: METHOD_COLOURS[method] for method in rates.method.unique()})
    return figure
