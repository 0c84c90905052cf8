"""The study's boxplots, and its fitted curves."""

import pandas as pd
from matplotlib.figure import Figure

from fnngen.plots.boxes import plot_box_grid
from fnngen.plots.style import DARK_GREY, MODEL_STYLES, create_figure, styled
from fnngen.studies.curves.catalogue import CURVE_AXIS_LABELS, DATASETS
from fnngen.studies.curves.forecasting import EXAMPLE_COUNT, LEVEL

# column prefix: (label, colour)
LINE_STYLES = {
    "": ("From genotypes and covariates", MODEL_STYLES["blend"][1]),
    "forecast_": ("Also from the first half", MODEL_STYLES["gblup"][1]),
}


def plot_explained_boxes(metrics: pd.DataFrame) -> Figure:
    """Plot a group of boxes for each data set."""
    test_rows = metrics[metrics.split == "test"]
    labels = test_rows.dataset.map(lambda name: DATASETS[name].title.replace(", ", "\n"))
    title = "The share of the test error that each model explains, over random 80:20 splits"
    return plot_box_grid(
        test_rows.assign(set=labels), "explained", x="set", title=title, value_label="Share"
    )


@styled
def plot_fitted_curves(examples: pd.DataFrame) -> Figure:
    """Plot a row of test individuals for each cross."""
    names = list(examples.dataset.unique())
    title = f"The blend on held-out individuals, with {LEVEL:.0%} intervals"
    size = (11, 0.9 + 2.5 * len(names))
    figure, axes = create_figure(len(names), EXAMPLE_COUNT, size, title, sharey="row")
    for name, row_axes in zip(names, axes, strict=True):
        x_label, y_label = CURVE_AXIS_LABELS[name]
        curves = examples[examples.dataset == name].groupby("sample", sort=False)
        for ax, (sample, curve) in zip(row_axes, curves, strict=True):
            for prefix, (label, colour) in LINE_STYLES.items():
                low = curve[f"{prefix}low"]
                high = curve[f"{prefix}high"]
                ax.fill_between(curve.time, low, high, color=colour, alpha=0.25, linewidth=0)
                ax.plot(curve.time, curve[f"{prefix}predicted"], color=colour, label=label)
            marker_size = 1.5 if len(curve) > 50 else 5
            ax.plot(
                curve.time, curve.observed, ".", color=DARK_GREY, ms=marker_size, label="Observed"
            )
            ax.set(title=f"{DATASETS[name].title}: {sample}", xlabel=x_label)
        row_axes[0].set_ylabel(y_label)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
