"""The score test's error rates and power, and its scans of the real crosses."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fnngen.plots.genome_scan import draw_manhattan
from fnngen.plots.style import DARK_GREY, GREY, PALETTE, create_figure, styled

CROSS_TITLES = {
    "moore": "Moore: root angle of Arabidopsis lines",
    "grav2": "grav2: a second experiment on those lines",
    "gough": "Gough: weight of F2 mice",
}
POWER_TESTS = ("score", "least squares, means", "least squares, slopes", "gene", "best variant")


@styled
def plot_checks(level: pd.DataFrame, tail: pd.DataFrame, power: pd.DataFrame) -> Figure:
    figure, grid = create_figure(1, 3, (12, 4.2), "The score test on simulated cohorts")
    _draw_level(grid[0, 0], level)
    _draw_tail(grid[0, 1], tail)
    _draw_power(grid[0, 2], power)
    return figure


@styled
def plot_crosses(scans: Mapping[str, pd.DataFrame]) -> Figure:
    figure, grid = create_figure(len(scans), 1, (10, 2.7 * len(scans)))
    for axes, (cross, variants) in zip(grid[:, 0], scans.items(), strict=True):
        draw_manhattan(axes, variants, variants.p.count())
        axes.set_title(CROSS_TITLES[cross], loc="left")
    return figure


def _draw_level(axes: Axes, table: pd.DataFrame) -> None:
    axes.axvspan(3.5, 6.5, color=GREY, alpha=0.4, lw=0)
    for offset, column, colour in ((-0.12, "variants", PALETTE[0]), (0.12, "gene", PALETTE[1])):
        rows = np.arange(len(table)) + offset
        margins = 196 * table[f"{column}_se"]  # 95%, in per cent
        axes.errorbar(100 * table[column], rows, xerr=margins, fmt="o", color=colour, label=column)
    _label_axes(axes, table.design, f"Per cent rejected at 5%, over {table.traits.min():,} traits")
    axes.set_xlim(0, 10)


def _draw_tail(axes: Axes, table: pd.DataFrame) -> None:
    axes.axvspan(0.25, 2, color=GREY, alpha=0.4, lw=0)
    for column, label, fill in (
        ("ratio_without", "no saddlepoint", "white"),
        ("ratio", "score", DARK_GREY),
    ):
        axes.plot(table[column], range(len(table)), "o", color=DARK_GREY, mfc=fill, label=label)
    row_labels = table.design + ", " + table.level.map("{:.0e}".format)
    _label_axes(axes, row_labels, f"Rate ÷ level, over {table.tests.min():,} tests")
    axes.set(xscale="log", xlim=(0.1, 3000))
    axes.xaxis.set_major_formatter("{x:g}")


def _draw_power(axes: Axes, table: pd.DataFrame) -> None:
    effects = list(table.effect.unique())
    for test, colour in zip(POWER_TESTS, PALETTE, strict=False):
        rows = table[table.test == test]
        axes.plot(rows.power, rows.effect.map(effects.index), "o", color=colour, label=test)
    _label_axes(axes, pd.Series(effects), f"Power, over {table.traits.min():,} traits")
    axes.set_xlim(-0.05, 1.05)


def _label_axes(axes: Axes, row_labels: pd.Series, x_label: str) -> None:
    count = len(row_labels)
    axes.set(yticks=range(count), yticklabels=row_labels, xlabel=x_label, ylim=(count - 0.5, -0.5))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
