"""The dissertation's boxplot, for any metrics table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cbook import boxplot_stats
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fnngen.plots.style import DARK_GREY, add_legend, assign_colours, create_figure, styled

REFERENCE_LINE_STYLE: dict[str, Any] = {
    "color": DARK_GREY,
    "linestyle": (0, (4, 3)),
    "linewidth": 0.8,
}
METRIC_LABELS = {"mse": "MSE", "mae": "MAE", "r": "Correlation", "explained": "m(f)", "auc": "AUC"}


@styled
def plot_box_grid(
    table: pd.DataFrame,
    value: str = "mse",
    *,
    x: str = "split",
    hue: str = "model",
    row: str | None = None,
    column: str | None = None,
    title: str = "",
    value_label: str | None = None,
    floor: str | None = None,
    floor_label: str = "Noise floor σ²",
    fills: Mapping[object, str] | None = None,
    clip: bool = False,
    share: str = "row",
) -> Figure:
    """Draw boxes of `value`, grouped by `x`, coloured by `hue`, in panels by `row` and `column`.

    These name columns of `table`, whose values keep their order of first appearance. `floor` names
    a column with each panel's reference line. Every value is drawn, unless `clip` first limits
    each box to its own 5% and 95% quantiles, as the published figures do.
    """
    rows = [None] if row is None else list(table[row].unique())
    columns = [None] if column is None else list(table[column].unique())
    groups = list(table[x].unique())
    fills = dict(fills or assign_colours(table[hue].unique()))
    width = max(2.4, 0.2 * len(groups) * (len(fills) + 1), 4 / len(columns))
    size = (1.9 + width * len(columns), 0.8 + max(2.2, 3.4 / len(rows)) * len(rows))
    title += "\nEach box is clipped to its 5% and 95% quantiles, as published" if clip else ""
    figure, axes = create_figure(len(rows), len(columns), size, title, sharex=True, sharey=share)

    for (i, j), ax in np.ndenumerate(axes):
        panel = table if row is None else table[table[row] == rows[i]]
        panel = panel if column is None else panel[panel[column] == columns[j]]
        boxes = []
        for (group, name), values in panel.groupby([x, hue], sort=False)[value]:
            if len(finite := values.dropna().to_numpy()):
                finite = finite.clip(*np.quantile(finite, [0.05, 0.95])) if clip else finite
                offset = (list(fills).index(name) + 0.5) / len(fills) - 0.5
                centre = groups.index(group) + 0.8 * offset
                boxes.append(boxplot_stats(finite)[0] | {"x": centre, "fill": fills[name]})
        draw_boxes(ax, pd.DataFrame(boxes), 0.7 / len(fills))
        if floor is not None and len(panel):
            ax.axhline(panel[floor].iloc[0], **REFERENCE_LINE_STYLE)
        ax.set_xticks(range(len(groups)), list(map(str, groups)))
        ax.set_xlim(-0.55, len(groups) - 0.45)
        if i == 0 and column is not None:
            ax.set_title(str(columns[j]))
        if j == len(columns) - 1 and row is not None:
            ax.text(1.03, 0.5, str(rows[i]), transform=ax.transAxes, rotation=270, va="center")
    figure.supylabel(value_label or METRIC_LABELS.get(value, value), fontsize=10)
    add_legend(
        figure, fills, [Line2D([], [], label=floor_label, **REFERENCE_LINE_STYLE)] if floor else []
    )  # type: ignore[arg-type]
    return figure


def draw_boxes(ax: Axes, boxes: pd.DataFrame, width: float) -> None:
    """Draw a box for each row: x, fill, whislo, q1, med, q3, whishi, optional fliers.

    A few collections render many times faster than `Axes.bxp`, which adds six artists per box.
    """
    if boxes.empty:
        return
    left = boxes.x - width / 2
    right = boxes.x + width / 2
    corners = np.array([[left, right, right, left], [boxes.q1, boxes.q1, boxes.q3, boxes.q3]]).T
    ax.vlines(boxes.x, boxes.whislo, boxes.whishi, color=DARK_GREY, linewidth=0.7)
    ax.add_collection(
        PolyCollection(list(corners), fc=list(boxes.fill), ec=DARK_GREY, linewidth=0.6, zorder=3)
    )
    ax.hlines(boxes.med, left, right, color=DARK_GREY, linewidth=1.2, zorder=4)
    if "fliers" in boxes:
        flier_x = np.repeat(boxes.x, boxes.fliers.map(len))
        ax.plot(flier_x, np.concatenate(list(boxes.fliers)), ".", color=DARK_GREY, markersize=2.5)
