"""The style of every figure: ggplot2's, as in the dissertation, with one colour per model."""

from collections.abc import Iterable, Sequence
from itertools import cycle

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fnngen.files import StrPath, write_atomically

STYLE = {
    "axes.facecolor": "#EBEBEB",
    "axes.linewidth": 0,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "figure.titlesize": 11,
    "font.size": 9,
    "grid.color": "white",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 130,
    "text.parse_math": False,  # a $ in a user's label is literal
    "xtick.color": "#4D4D4D",
    "ytick.color": "#4D4D4D",
}
DARK_GREY = "#333333"
GREY = "#A6A6A6"
# name: (label, colour)
MODEL_STYLES = {
    "flm": ("FLM", "#F8766D"),
    "nn": ("NN", "#00BA38"),
    "nn1": ("NN1", "#00BA38"),
    "nn2": ("NN2", "#007A25"),
    "fnn": ("FNN", "#619CFF"),
    "fnn1": ("FNN1", "#619CFF"),
    "fnn2": ("FNN2", "#2A5BB8"),
    "flm-additive": ("FLM, additive", "#FCC4C0"),
    "flm-dominance": ("FLM, dominance", "#B8342B"),
    "fnn-additive": ("FNN, additive", "#BFD7FF"),
    "mean": ("Training mean", GREY),
    "covariates": ("Covariates alone", "#6E6E6E"),
    "gblup": ("GBLUP", "#D89000"),
    "blend": ("Blend", "#00A5A8"),
    "rkhs": ("RKHS", "#E76BF3"),
    "brnn": ("BRNN", "#00BFC4"),
    "brnn-g": ("BRNN on G", "#00787B"),
    "ldcnn": ("LD-block CNN", "#7B52D6"),
    "cnn": ("Naive CNN", "#C9B8F2"),
    "linear": ("Linear", "#8C564B"),
    "ridge": ("Ridge", "#D89000"),
    "lasso": ("LASSO", "#A3A500"),
    "elastic": ("Elastic net", "#D6D87A"),
    "rmr": ("In the manner of RMR", "#FF62BC"),
    "tsalpm": ("In the manner of TSALPM", "#00C08B"),
}
PALETTE = ("#D89000", "#00BFC4", "#E76BF3", "#A3A500", "#9590FF", "#8C564B", "#FF62BC", GREY)
PANEL_LABELS = {"1000g": "1000 Genomes segment", "coalescent": "Simulated coalescent panel"}


def format_label(name: object) -> str:
    return MODEL_STYLES[name][0] if name in MODEL_STYLES else str(name)


def assign_colours(names: Iterable[object]) -> dict[object, str]:
    """Map each model to its fixed colour, and any other name to the next free one of `PALETTE`."""
    names = list(names)
    fixed_colours = {colour for name, (_, colour) in MODEL_STYLES.items() if name in names}
    palette = cycle([colour for colour in PALETTE if colour not in fixed_colours] or PALETTE)
    return {
        name: MODEL_STYLES[name][1] if name in MODEL_STYLES else next(palette) for name in names
    }


def create_figure(
    rows: int = 1,
    columns: int = 1,
    size: tuple[float, float] = (7, 4),
    title: str = "",
    **subplots: object,
) -> tuple[Figure, np.ndarray]:
    """Return a figure and its rows × columns of axes. Call it inside a `styled` function."""
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(title)
    return figure, figure.subplots(rows, columns, squeeze=False, **subplots)  # type: ignore[call-overload]


def add_legend(figure: Figure, fills: dict[object, str], extra: Sequence = ()) -> None:
    patches = [
        Patch(fc=fill, ec=DARK_GREY, lw=0.6, label=format_label(name))
        for name, fill in fills.items()
    ]
    figure.legend(handles=[*patches, *extra], loc="outside right center")


# A decorator for each plotting function. It restores the user's rcParams afterwards.
styled = mpl.rc_context(STYLE)  # type: ignore[arg-type]


@styled
def save_figure(figure: Figure, *paths: StrPath) -> None:
    """Write PNG or PDF files, without a date, so that a rerun gives the same bytes."""
    for path in paths:
        with write_atomically(path) as partial:
            metadata = {"CreationDate": None} if partial.suffix == ".pdf" else None
            figure.savefig(partial, metadata=metadata)
        figure.set_layout_engine("none")  # reuse the layout for the remaining paths
