"""Figures 4.3 to 4.7, and the figures of other SNPs and of solvers."""

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from fnngen.plots.boxes import plot_box_grid

TITLES = {
    "fig4_3": "Figure 4.3. Constraint regularisation, without transfer",
    "fig4_4": "Figure 4.4. Parameter regularisation, without transfer",
    "fig4_5": "Figure 4.5. Transfer to a population of another ancestry",
    "fig4_6": "Figure 4.6. Transfer to a population of the same ancestry",
    "fig4_7": "Figure 4.7. Transfer to a small study",
    "other_snps": "Transfer of an FNN to a target that is typed on other SNPs",
    "solvers": "The published Adam and the fast solver, on the same splits",
}
LABELS = {
    "transfer": "Transfer",
    "unchanged": "Source unchanged",
    "pooled": "Pooled data",
    "transfer-same": "Transfer, same SNPs",
    "adam": "Adam",
    "fast": "Fast",
    "fnn-near": "Population of the same ancestry",
    "fnn-study": "Small study",
    "solvers-constraint": "Constraint, λ = 1",
    "solvers-penalty": "Penalty, log₁₀ λ = −2.5",
}
STAND_IN_SUBTITLE = (
    "Simulated stand-in; the two larger targets have effects of their own in gene4 and gene5"
)


def plot_transfer_figure(
    metrics: pd.DataFrame, name: str, is_simulated: bool, clip: bool
) -> Figure:
    """Plot m(f) by gene, as in the dissertation: training on the left and test on the right."""
    table = metrics.assign(
        percent=100 * metrics.explained,
        model=metrics.model.replace(LABELS).str.replace("log_lambda=", "log₁₀ λ = "),
        dataset=metrics.dataset.str.removeprefix("simulated-").replace(LABELS),
        zero=0,
    )
    colours = None
    if metrics.model.str.startswith("log_lambda").all():
        labels = table.model.unique()
        shades = mpl.colormaps["Greens"](np.linspace(0.15, 0.8, len(labels)))
        colours = dict(zip(labels, map(to_hex, shades), strict=True))
    title = f"{TITLES[name]}, {metrics.replicate.nunique()} splits"
    return plot_box_grid(
        table,
        "percent",
        x="trait",
        column="split",
        row="dataset" if table.dataset.nunique() > 1 else None,
        title=f"{title}\n{STAND_IN_SUBTITLE}" if is_simulated else title,
        value_label="m(f), %",
        floor="zero",
        floor_label="Training mean",
        fills=colours,
        clip=clip,
    )
