"""The plot of excess error against training size."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from fnngen.plots.style import assign_colours, create_figure, format_label, styled


@styled
def plot_learning_curves(errors: pd.DataFrame, slopes: pd.DataFrame, title: str) -> Figure:
    """Plot geometric means and quartiles on log–log axes, with each model's fitted line."""
    figure, ((ax,),) = create_figure(size=(7.5, 5), title=title)
    for model, colour in assign_colours(errors.model.unique()).items():
        mse_by_size = errors[errors.model == model].groupby("samples").mse
        means = mse_by_size.agg(lambda values: np.exp(np.log(values).mean()))
        sizes = means.index
        full_fit, tail_fit = slopes[slopes.model == model].itertuples()
        label = (
            f"{format_label(model)}: slope {full_fit.slope:.2f}; "
            f"from n = {tail_fit.first:,}, {tail_fit.slope:.2f}"
        )
        ax.fill_between(sizes, *map(mse_by_size.quantile, (0.25, 0.75)), fc=colour, alpha=0.2)
        ax.plot(means, "o", color=colour, label=label.replace("-", "−"))
        ax.plot(sizes, np.exp(full_fit.intercept) * sizes**full_fit.slope, color=colour)
    ax.set(xscale="log", yscale="log", xlabel="Training samples, n", ylabel="Excess error")
    ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter("{x:g}")
    ax.legend(loc="lower left", title="Geometric mean, quartiles and fitted line", alignment="left")
    return figure
