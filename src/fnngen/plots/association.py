"""Figures of a region's statistics, and of effect curves."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fnngen.association.effect import Effect
from fnngen.association.methods import METHODS
from fnngen.plots.style import DARK_GREY, GREY, assign_colours, create_figure, styled

METHOD_COLOURS = assign_colours(METHODS) | {"score": "#619CFF"}
SIGNIFICANCE_LEVEL = 0.05  # of the site-wide test
SECONDS_PER_DAY = 86400


def draw_effect(axes: Axes, effect: Effect, method: str, has_dates: bool = False) -> None:
    axes.axhline(0, color=GREY, lw=0.8)
    if len(effect.points) == 1:  # a scalar trait
        axes.errorbar(0, effect.estimate, effect.upper - effect.estimate, fmt="o", color=DARK_GREY)
        axes.set_xticks([])
        return
    x = (effect.points * SECONDS_PER_DAY).astype("datetime64[s]") if has_dates else effect.points
    axes.fill_between(x, effect.lower, effect.upper, color=METHOD_COLOURS[method], alpha=0.4, lw=0)
    axes.plot(x, effect.estimate, color=DARK_GREY, lw=1)
    if not has_dates:
        axes.ticklabel_format(axis="x", style="plain", useOffset=False)


@styled
def plot_region_scan(
    variants: pd.DataFrame,
    effect: Effect,
    method: str,
    title: str,
    effect_labels: tuple[str, str],
    has_dates: bool = False,
) -> Figure:
    """Plot each variant's statistic above one effect, whose x and y axes have `effect_labels`."""
    figure, grid = create_figure(2, 1, (7.5, 6), title, height_ratios=[2, 3])
    scan_axes, effect_axes = grid[:, 0]
    is_one_chromosome = "chrom" not in variants or variants.chrom.nunique() == 1
    x = variants.position if is_one_chromosome else pd.Series(np.arange(1, len(variants) + 1))
    is_significant = (variants.p_site <= SIGNIFICANCE_LEVEL).to_numpy()
    for mask, fill, relation in ((is_significant, DARK_GREY, "≤"), (~is_significant, "white", ">")):
        label = f"site-wide p {relation} {SIGNIFICANCE_LEVEL}"
        scan_axes.scatter(
            x[mask], variants.statistic[mask], 22, fill, ec=DARK_GREY, lw=0.7, label=label
        )
    x_label = "Variant's position" if is_one_chromosome else "Variants in order"
    scan_axes.set(xlabel=x_label, ylabel="Statistic")
    scan_axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    scan_axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
    draw_effect(effect_axes, effect, method, has_dates)
    effect_axes.set(xlabel=effect_labels[0], ylabel=effect_labels[1])
    return figure
