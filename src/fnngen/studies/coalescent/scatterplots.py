"""Scatterplots of estimated against true θ and ρ."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fnngen.plots.style import DARK_GREY, MODEL_STYLES, PALETTE, create_figure, styled

NETWORK_COLOUR = MODEL_STYLES["nn"][1]
# estimator: (title, colour)
THESIS_FIGURES = {
    "network": ("Figure 3. The network on S, trained on θ from 0 to 10", NETWORK_COLOUR),
    "watterson": ("Figure 4. Watterson's estimator", PALETTE[0]),
}
BIN_COUNT = 10


@styled
def plot_thesis_figure(estimates: pd.DataFrame, estimator: str) -> Figure:
    """Plot Figure 3 or 4. Unlike in the thesis, the two share their y limits."""
    title, colour = THESIS_FIGURES[estimator]
    figure, ((ax,),) = create_figure(size=(5.5, 4.2), title=title)
    _draw_scatter(ax, "θ", estimates.theta, estimates[estimator], colour)
    ax.set_ylim(0, 1.04 * max(10, estimates[list(THESIS_FIGURES)].max(axis=None)))
    ax.legend(loc="upper left")
    return figure


@styled
def plot_joint_estimates(estimates: pd.DataFrame) -> Figure:
    """Plot each rate's estimates against the truth, and below them the intervals' calibration."""
    title = "θ and ρ estimated together, from 20 simulated haplotypes"
    figure, axes = create_figure(2, 2, (8, 7), title)
    rate_symbols = (("theta", "θ"), ("rho", "ρ"))
    for (scatter_ax, calibration_ax), (rate, symbol) in zip(axes.T, rate_symbols, strict=True):
        rows = estimates[estimates.rate == rate]
        _draw_scatter(scatter_ax, symbol, rows.truth, rows.estimate, NETWORK_COLOUR)
        scatter_ax.set_ylim(0, 10)
        _draw_calibration(calibration_ax, symbol, rows)
    figure.legend(*axes[1, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _draw_scatter(
    ax: Axes, symbol: str, truth: pd.Series, estimate: pd.Series, colour: str
) -> None:
    ax.scatter(truth, estimate, s=7, color=colour, alpha=0.55, lw=0)
    limits = [truth.min(), truth.max()]
    ax.plot(limits, limits, color=DARK_GREY, lw=1, label="Estimate = truth")
    mean_absolute_error = np.abs(estimate - truth).mean()
    ax.set_title(f"Mean absolute error {mean_absolute_error:.2f} in {len(truth):,} samples")
    ax.set(xlabel=f"True {symbol}", ylabel=f"Estimated {symbol}")


def _draw_calibration(ax: Axes, symbol: str, rows: pd.DataFrame) -> None:
    """Draw the nominal interval and the quantiles of the truth, by decile of the estimate."""
    bins = rows.groupby(pd.qcut(rows.estimate, BIN_COUNT, duplicates="drop"), observed=True)
    nominal = bins[["estimate", "low", "high"]].median()
    ax.fill_between(
        *nominal.to_numpy().T, color=NETWORK_COLOUR, alpha=0.3, lw=0, label="Stated 90% interval"
    )
    low, median, high = (bins.truth.quantile(level) for level in (0.05, 0.5, 0.95))
    bar_lengths = [median - low, high - median]
    label = "True rates: median, 5% to 95%"
    ax.errorbar(
        nominal.estimate,
        median,
        bar_lengths,
        fmt="o",
        ms=4,
        color=DARK_GREY,
        lw=1,
        capsize=2,
        label=label,
    )
    ax.set(xlabel=f"Estimated {symbol}, in tenths of the samples", ylabel=f"True {symbol}")
    ax.set(xlim=(0, 10), ylim=(0, 10))
