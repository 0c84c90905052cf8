"""The boxplot of an experiment, with a panel for each combination of its other factors."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cbook import boxplot_stats
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from fnngen.plots.boxes import REFERENCE_LINE_STYLE, draw_boxes
from fnngen.plots.style import DARK_GREY, create_figure, format_label, styled
from fnngen.studies.experiments.cells import Cell

# The first factor that varies is on the x axis.
FACTOR_LABELS = {
    "train": "Training samples",
    "p": "SNPs",
    "heritability": "Heritability",
    "sigma": "Noise SD",
    "test": "Test samples",
    "function": "Function",
    "shape": "Shape",
    "panel": "Panel",
}
# Okabe and Ito's palette, with grey for black. The markers make colour redundant.
COLOURS = ("#E69F00", "#0072B2", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#999999")
MARKERS = "os^DvPX*<"
PAGE_WIDTH = 7.0  # inches
PANEL_HEIGHT = 2.2
MAX_SLOTS_PER_ROW = 48  # boxes and the gaps between their groups
MAX_COLUMNS = 3
MAX_PANELS = 24
MIN_BOX_REPLICATES = 10  # fewer are drawn as points
MAX_LINEAR_RATIO = 20  # a wider range of errors has a logarithmic axis


@styled
def plot_experiment(metrics: pd.DataFrame, cells: Sequence[Cell], title: str) -> Figure:
    """Draw each model's test MSE in each cell. Levels and models keep their order."""
    errors = metrics[metrics.split == "test"]
    design = pd.DataFrame([cell.get_levels() for cell in cells], index=[c.name for c in cells])
    varied = [name for name in FACTOR_LABELS if name in design and design[name].nunique() > 1]
    x, *facets = varied or ["train"]
    fixed = design.drop(columns=[x, *facets]).iloc[0].to_dict()
    levels = list(design[x].unique())
    design["noise_variance"] = [cell.noise_variance for cell in cells]
    facets.reverse()  # the last one changes along a row of panels
    codes = [pd.factorize(design[facet])[0] for facet in facets] or [np.zeros(len(design))]
    panels = [panel for _, panel in design.groupby(pd.MultiIndex.from_arrays(codes))]

    styles: dict[str, dict[str, Any]] = {
        label: {"color": colour, "marker": marker, "mec": DARK_GREY, "mew": 0.7, "ls": ""}
        for label, colour, marker in zip(errors.model.unique(), cycle(COLOURS), cycle(MARKERS))
    }
    replicate_count = errors.replicate.nunique()
    has_boxes = replicate_count >= MIN_BOX_REPLICATES
    title += f": {replicate_count} simulated replicate{'s' * (replicate_count > 1)}"
    title += "; a marker is a box's mean" * has_boxes
    title += f"; the first {MAX_PANELS} of {len(panels)} panels" * (len(panels) > MAX_PANELS)
    title = "\n".join(textwrap.fill(line, 76) for line in (title, _describe_levels(fixed, ", ")))
    panels = panels[:MAX_PANELS]

    slot_count = len(levels) * (len(styles) + 1)
    column_count = max(1, min(MAX_SLOTS_PER_ROW // slot_count, MAX_COLUMNS, len(panels)))
    if facets and 1 < (level_count := design[facets[-1]].nunique()) < column_count:
        column_count = level_count
    row_count = ceil(len(panels) / column_count)
    legend_columns = max(1, min(5, 100 // (8 + max(12, *map(len, map(format_label, styles))))))
    margin_height = 1.1 + 0.2 * ceil((len(styles) + 1) / legend_columns)
    panel_height = max(PANEL_HEIGHT, 3 / row_count) + 0.15 * len(facets)
    size = (PAGE_WIDTH, margin_height + panel_height * row_count)
    is_noise_faceted = bool({"sigma", "heritability"} & set(facets))
    figure, axes = create_figure(row_count, column_count, size, title, sharey=not is_noise_faceted)
    is_logarithmic = bool(errors.mse.max() > MAX_LINEAR_RATIO * errors.mse.min() > 0)
    tick_labels = list(map(str, levels))
    is_crowded = column_count * len(levels) * (max(map(len, tick_labels)) + 1) > 70

    for index, (ax, panel) in enumerate(zip(axes.flat, panels, strict=False)):
        _draw_panel(ax, errors[errors.dataset.isin(panel.index)], panel.index, styles, has_boxes)
        floors = panel.noise_variance.where(panel.noise_variance > 0)
        centres = np.arange(len(levels))
        ax.hlines(floors, centres - 0.45, centres + 0.45, **REFERENCE_LINE_STYLE)
        ax.set_title(_describe_levels(panel[facets].astype(object).iloc[0].to_dict(), "\n"), size=9)
        ax.set_xticks(centres, tick_labels, rotation=90 * is_crowded)
        ax.set_xlim(-0.55, len(levels) - 0.45)
        ax.xaxis.grid(False)
        if is_logarithmic:
            ax.set_yscale("log")
            ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            ax.yaxis.set_major_formatter("{x:g}")
            ax.yaxis.set_minor_formatter(NullFormatter())
        if index % column_count == 0:
            ax.set_ylabel("Test MSE" + " (log scale)" * is_logarithmic)
        if index + column_count >= len(panels):
            ax.set_xlabel(FACTOR_LABELS[x])
    for ax in axes.flat[len(panels) :]:
        ax.remove()
    handles = [Line2D([], [], label=format_label(name), **style) for name, style in styles.items()]
    handles.append(Line2D([], [], label="Noise variance", **REFERENCE_LINE_STYLE))
    figure.legend(handles=handles, loc="outside lower center", ncols=legend_columns)
    return figure


def _draw_panel(
    ax: Axes,
    errors: pd.DataFrame,
    cell_names: pd.Index,
    styles: Mapping[str, dict[str, Any]],
    has_boxes: bool,
) -> None:
    slot_width = min(0.84 / len(styles), 0.22)
    boxes = []
    for (cell_name, label), values in errors.groupby(["dataset", "model"], sort=False).mse:
        offset = list(styles).index(label) - (len(styles) - 1) / 2
        centre = cell_names.get_loc(cell_name) + slot_width * offset
        if has_boxes:
            boxes.append(boxplot_stats(values)[0] | {"x": centre, "fill": styles[label]["color"]})
        points = [values.mean()] if has_boxes else values
        ax.plot(np.full(len(points), centre), points, markersize=4.5, zorder=5, **styles[label])
    draw_boxes(ax, pd.DataFrame(boxes), 0.85 * slot_width)


def _describe_levels(levels: Mapping[str, object], separator: str) -> str:
    return separator.join(f"{factor}={level}" for factor, level in levels.items())
