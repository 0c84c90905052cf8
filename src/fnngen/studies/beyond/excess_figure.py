"""A dot plot of every model's excess error in every scenario."""

import pandas as pd
from matplotlib.figure import Figure

from fnngen.plots.style import DARK_GREY, assign_colours, create_figure, format_label, styled
from fnngen.simulate.scenarios import Scenario

SYMLOG_THRESHOLD = 0.01  # sampling error can make an excess negative, where a log scale fails


@styled
def plot_excess_errors(excess: pd.DataFrame, title: str) -> Figure:
    """Plot a panel for each noise level, a row for each trait, and a dot for each model."""
    table = excess.assign(
        sigma=excess.dataset.map(lambda name: Scenario.parse(name).sigma),
        trait=excess.dataset.str.rsplit("-", n=1).str[0],
    )
    traits = list(table.trait.unique())
    colours = assign_colours(table.model.unique())
    size = (13, 1.5 + 0.5 * len(traits))
    figure, axes = create_figure(1, table.sigma.nunique(), size, title, sharex=True, sharey=True)
    for ax, (sigma, panel) in zip(axes[0], table.groupby("sigma"), strict=True):
        for index, (model, colour) in enumerate(colours.items()):
            rows = panel[panel.model == model]
            y = rows.trait.map(traits.index) + 0.7 * ((index + 0.5) / len(colours) - 0.5)
            label = format_label(model)
            ax.plot(rows.excess, y, "o", mfc=colour, mec=DARK_GREY, mew=0.4, ms=5, label=label)
        published = panel.drop_duplicates("trait")
        y = published.trait.map(traits.index)
        ax.plot(published.published_fnn_excess, y, "|", c=DARK_GREY, ms=22, label="Published FNN")
        ax.set_xscale("symlog", linthresh=SYMLOG_THRESHOLD, linscale=0.4)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.set(title=f"σ = {sigma:g}", yticks=range(len(traits)), yticklabels=traits)
        ax.set_yticks([row + 0.5 for row in range(len(traits))], minor=True)
        ax.tick_params(axis="y", which="minor", length=0)
        ax.grid(False, axis="y")
        ax.grid(True, axis="y", which="minor")
    axes[0, 0].set_ylim(len(traits) - 0.5, -0.5)
    figure.supxlabel("Median test MSE − σ²", fontsize=10)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right center")
    return figure
