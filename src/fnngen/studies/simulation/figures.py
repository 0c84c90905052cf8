"""Figures 2.2 to 2.4, and how they and their genomes compare with the originals."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from fnngen.data.panel import Panel
from fnngen.plots.boxes import draw_boxes, plot_box_grid
from fnngen.plots.style import (
    DARK_GREY,
    PANEL_LABELS,
    add_legend,
    assign_colours,
    create_figure,
    format_label,
    styled,
)
from fnngen.simulate.scenarios import Scenario

VERDICT_STYLES = {
    "holds": ("Published order holds", "o", DARK_GREY),
    "unclear": ("Interval covers zero", "o", "white"),
    "reversed": ("Published order reversed", "X", "#D62728"),
}


def describe_run(panel: str, solver: str, replicate_count: int) -> str:
    panel_label = PANEL_LABELS.get(panel, f"Panel {panel}")
    return f"{panel_label}, solver {solver}, {replicate_count} replicates"


def plot_scenario_boxes(
    metrics: pd.DataFrame, factor: str, title: str, clip: bool = False
) -> Figure:
    """Plot a row for each noise level, and a column for each level of `factor`."""
    scenarios = {name: Scenario.parse(name) for name in metrics.dataset.unique()}
    prefix = "p = " if factor == "p" else ""
    table = metrics.assign(
        noise=metrics.dataset.map(lambda name: f"σ = {scenarios[name].sigma:g}"),
        level=metrics.dataset.map(lambda name: f"{prefix}{getattr(scenarios[name], factor)}"),
        floor=metrics.dataset.map(lambda name: scenarios[name].sigma ** 2),
    )
    return plot_box_grid(table, row="noise", column="level", floor="floor", title=title, clip=clip)


@styled
def plot_fidelity(boxes: pd.DataFrame, conclusions: pd.DataFrame, title: str) -> Figure:
    """Plot each box next to the published one, and below them paired differences in test MSE."""
    names = sorted(boxes.dataset.unique(), key=lambda name: Scenario.parse(name).sigma)
    colours = assign_colours(boxes.model.unique())
    conclusions = conclusions[conclusions.verdict.isin(VERDICT_STYLES)]
    pairs = conclusions.groupby(["model", "versus"], sort=False)
    heights = [2.2, 2.2] + [1] * pairs.ngroups
    figure, axes = create_figure(
        len(heights), 1, (15, 2.2 + 1.25 * sum(heights)), title, sharex=True, height_ratios=heights
    )
    columns = {"whislo": "q05", "q1": "q25", "med": "median", "q3": "q75", "whishi": "q95"}
    for ax, split in zip(axes[:2, 0], ("train", "test"), strict=True):
        split_boxes = boxes[boxes.split == split]
        noise_variance = split_boxes.dataset.map(lambda name: Scenario.parse(name).sigma ** 2)
        offsets = (split_boxes.model.map(list(colours).index) + 0.5) / len(colours) - 0.5
        x = split_boxes.dataset.map(names.index) + 0.84 * offsets
        for prefix, side, colour in (
            ("published_", -1, "white"),
            ("", 1, split_boxes.model.map(colours)),
        ):
            box_statistics = pd.DataFrame(
                {
                    key: split_boxes[prefix + column] / noise_variance
                    for key, column in columns.items()
                }
            )
            width = 0.36 / len(colours)
            draw_boxes(ax, box_statistics.assign(x=x + side * width / 2, fill=colour), width)
        ax.set_yscale("log", base=2)
        ax.yaxis.set_major_formatter("{x:g}")
        ax.set_ylabel(f"{split.capitalize()} MSE / σ²\n(whiskers at 5% and 95%)")
    for ax, ((model, versus), pair) in zip(axes[2:, 0], pairs, strict=True):
        x = pair.dataset.map(names.index)
        ax.axhline(0, color=DARK_GREY, linewidth=0.6)
        ax.vlines(x, pair.low, pair.high, color=DARK_GREY, linewidth=1)
        for verdict, (_, marker, colour) in VERDICT_STYLES.items():
            mask = pair.verdict == verdict
            ax.plot(
                x[mask], pair.difference[mask], marker, mfc=colour, mec=DARK_GREY, ms=5, mew=0.6
            )
        ax.set_ylabel(f"{format_label(model)} − {format_label(versus)}\ntest MSE, 95% CI")
    axes[-1, 0].set_xticks(range(len(names)), names, rotation=35, ha="right")
    axes[-1, 0].set_xlim(-0.6, len(names) - 0.4)
    markers = [
        Line2D([], [], ls="", marker=marker, mfc=colour, mec=DARK_GREY, mew=0.6, label=label)
        for label, marker, colour in VERDICT_STYLES.values()
    ]
    add_legend(figure, {"Published (1000 Genomes)": "white", **colours}, markers)
    return figure


@styled
def plot_paired_fits(fits: pd.DataFrame, title: str) -> Figure:
    """Plot our test MSE against the published one, with a point per fit and a panel per model."""
    test_fits = fits[fits.split == "test"]
    colours = assign_colours(test_fits.model.unique())
    size = (0.4 + 3.6 * max(len(colours), 2), 4.2)
    figure, (axes,) = create_figure(1, len(colours), size, title, sharex=True, sharey=True)
    errors = test_fits[["mse", "published_mse"]].to_numpy()
    limits = (errors.min() / 1.15, errors.max() * 1.15)
    for ax, (model, colour) in zip(axes, colours.items(), strict=True):
        model_fits = test_fits[test_fits.model == model]
        ratio = model_fits.mse / model_fits.published_mse
        style = {"color": colour, "ms": 3, "alpha": 0.6, "rasterized": True}
        ax.plot(model_fits.published_mse, model_fits.mse, ".", **style)
        ax.plot(limits, limits, color=DARK_GREY, linewidth=0.5)
        summary = (
            f"{len(model_fits):,} fits\n{(abs(ratio - 1) <= 0.01).mean():.1%} within 1%\n"
            f"Geometric mean ratio {np.exp(np.log(ratio).mean()):.3f}"
        )
        ax.text(0.04, 0.96, summary, transform=ax.transAxes, va="top")
        ax.set(xscale="log", yscale="log", xlim=limits, ylim=limits)
        ax.set(title=format_label(model), xlabel="Published test MSE")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(LogLocator(subs=(1, 3)))
            axis.set_major_formatter("{x:g}")
        ax.minorticks_off()
    axes[0].set_ylabel("Our test MSE")
    return figure


@styled
def plot_panel_statistics(panels: Mapping[str, Panel]) -> Figure:
    """Plot allele frequencies and the decay of linkage disequilibrium, for each panel."""
    figure, ((spectrum_ax, decay_ax),) = create_figure(1, 2, (9, 3.6), "Common SNPs of each panel")
    distances = np.unique(np.geomspace(1, 500, 20).astype(int))
    for name, colour in assign_colours(panels).items():
        panel = panels[str(name)]
        label = f"{PANEL_LABELS.get(str(name), name)} ({len(panel.positions):,} SNPs)"
        spectrum_ax.hist(
            panel.compute_frequencies(), 25, (0, 0.5), histtype="step", color=colour, lw=1.5
        )
        decay_ax.plot(distances, panel.compute_ld_decay(distances), color=colour, label=label)
    spectrum_ax.set(xlabel="Minor allele frequency", ylabel="SNPs")
    decay_ax.set(xlabel="SNPs apart", ylabel="Mean r²", xscale="log", ylim=(0, None))
    decay_ax.xaxis.set_major_formatter("{x:g}")
    decay_ax.legend(loc="lower left")
    return figure
