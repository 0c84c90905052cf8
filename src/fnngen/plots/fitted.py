"""Plots of observed against fitted values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fnngen.api.fitted import FittedModel
from fnngen.api.times import make_time_columns
from fnngen.data.dataset import Dataset, Visits
from fnngen.io.tables.options import TableOptions
from fnngen.plots.style import DARK_GREY, MODEL_STYLES, create_figure, styled

CURVE_PANEL_COUNT = 8
MAX_PANELS = 8  # traits or regions
MAX_SCATTER_POINTS = 5000
FIT_COLOUR = MODEL_STYLES["fnn"][1]


@styled
def plot_curves(
    model: FittedModel, cohort: Dataset, *, skip_check: str | Sequence[str] = ()
) -> Figure:
    """Draw observed against fitted values and, for a curve, eight samples from low to high.

    Args:
        model: The result of `fnngen.fit` or `fnngen.load`.
        cohort: Samples with phenotypes, from `fnngen.read_cohort`.
        skip_check: Plausibility checks of `cohort` that should warn instead of refusing.

    Returns:
        The figure. A binary trait is drawn as the proportion of cases in each decile of risk.

    Examples:
        >>> import fnngen
        >>> model = fnngen.fit("genotypes.vcf", "phenotypes.csv", model="flm")
        >>> cohort = fnngen.read_cohort("genotypes.vcf", "phenotypes.csv")
        >>> len(fnngen.plot_curves(model, cohort).axes)
        9
    """
    data = model.prepare_inputs(
        cohort, TableOptions.from_keywords(skip_check=skip_check).skip_check
    )
    title = f"{type(model.estimator).__name__} on {len(data):,} samples: observed and fitted"
    draw_agreement = _draw_calibration if data.binary else _draw_scatter
    if model.span is None:
        traits = model.traits[:MAX_PANELS]
        fitted = model.predict_curves(data)
        figure, axes = create_figure(1, len(traits), (1 + 3.6 * len(traits), 4), title)
        for column, (ax, trait) in enumerate(zip(axes[0], traits, strict=True)):
            draw_agreement(ax, fitted[:, column], data.phenotypes[:, column], trait)
        return figure

    visits, observed = data.observations()
    if data.visits is None and model.estimator.points_ is not None:
        fitted = model.predict_curves(data)[~np.isnan(data.phenotypes)]
    else:
        fitted = model.predict_in_chunks(replace(data, visits=visits))[:, 0]
    label = f"change in {model.traits[0]}" if visits.baseline is not None else model.traits[0]
    if visits.times.ndim > 1 or not np.ptp(model.span):
        figure, axes = create_figure(1, 1, (5, 4.4), title)
        draw_agreement(axes[0, 0], fitted, observed, label)
        return figure

    layout = {"sharex": True, "sharey": True, "height_ratios": [1, 1, 1.5]}
    figure, axes = create_figure(3, CURVE_PANEL_COUNT // 2, (10, 8), title, **layout)
    curve_axes = axes[:2]
    bottom_row = axes[2, 0].get_gridspec()[2, :]
    for ax in axes[2]:
        ax.remove()
    ranked_rows = pd.Series(fitted).groupby(visits.rows).mean().sort_values().index
    for ax, quantile in zip(curve_axes.flat, np.linspace(0, 1, CURVE_PANEL_COUNT), strict=True):
        row = ranked_rows[round(quantile * (len(ranked_rows) - 1))]
        _draw_curve(ax, model, data, row, visits, observed)
        ax.set_title(cohort.samples[row])
    curve_axes[0, 0].legend()
    for ax in curve_axes[:, 0]:
        ax.set_ylabel(label)
    for ax in curve_axes[-1]:
        ax.set_xlabel("Time")
        ax.tick_params("x", labelbottom=True, rotation=45 if model.dates else 0)
    draw_agreement(figure.add_subplot(bottom_row, box_aspect=0.6), fitted, observed, label)
    return figure


def _draw_curve(
    ax: Axes, model: FittedModel, data: Dataset, row: int, visits: Visits, observed: np.ndarray
) -> None:
    is_sample = visits.rows == row
    times = visits.times[is_sample]
    values = observed[is_sample]
    start, end = np.asarray(model.span)
    if visits.baseline is not None:
        start, end = np.clip([visits.baseline[is_sample][0], times.max()], start, end)
        times = np.append(start, times)
        values = np.append(0, values)
    grid = np.linspace(start, end, 60)
    fitted = model.predict_visits(data, Visits(np.full(len(grid), row), grid))
    grid_x = make_time_columns(grid, model.dates)["time"]
    observed_x = make_time_columns(times, model.dates)["time"]
    ax.plot(grid_x, fitted, color=FIT_COLOUR, linewidth=2, label="Fitted")
    ax.plot(observed_x, values, ".", color=DARK_GREY, label="Observed")


def _draw_scatter(ax: Axes, fitted: np.ndarray, observed: np.ndarray, label: str) -> None:
    step = 1 + len(fitted) // MAX_SCATTER_POINTS
    ax.plot(fitted[::step], observed[::step], ".", color=DARK_GREY, markersize=3, alpha=0.4)
    ax.axline((np.mean(fitted),) * 2, slope=1, color=FIT_COLOUR)
    ax.set(xlabel=f"Fitted {label}", ylabel=f"Observed {label}")


def _draw_calibration(ax: Axes, fitted: np.ndarray, observed: np.ndarray, label: str) -> None:
    """Draw the proportion of cases in each decile of the fitted probabilities."""
    table = pd.DataFrame({"fitted": fitted, "observed": observed}).dropna()
    deciles = table.groupby(np.ceil(10 * table.fitted.rank(pct=True)))
    means = deciles.mean()
    ax.errorbar(
        means.fitted, means.observed, deciles["observed"].sem(), fmt="o", color=DARK_GREY, lw=1
    )
    ax.axline((means.fitted.mean(),) * 2, slope=1, color=FIT_COLOUR)
    ax.set(xlabel=f"Fitted probability of {label}", ylabel="Share of cases ± standard error")
