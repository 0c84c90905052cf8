"""The importance of each LD block, as in Figure 2 of the LD-block CNN's paper."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from fnngen.plots.style import DARK_GREY, GREY, add_legend, create_figure, styled

TOP_BLOCK_COUNT = 15
CAUSAL_COLOURS = {"additive": "#D62728", "interacting": "#2A5BB8"}


@styled
def plot_importance(tables: Mapping[str, pd.DataFrame], title: str) -> Figure:
    """Draw each table from `rank_blocks`: all blocks along the genome, and the top blocks."""
    size = (10, 0.5 + 3.1 * len(tables))
    figure, axes = create_figure(len(tables), 2, size, title, width_ratios=[2.5, 1])
    for (name, table), (genome_ax, top_ax) in zip(tables.items(), axes, strict=True):
        roles = table["causal"] if "causal" in table else [""] * len(table)
        table = table.assign(fill=[CAUSAL_COLOURS.get(role, GREY) for role in roles])
        causal = table[table.fill != GREY]
        top = table.head(TOP_BLOCK_COUNT)
        genome_ax.vlines(table.block, 0, table.importance, color=DARK_GREY, linewidth=0.7)
        genome_ax.scatter(causal.block, causal.importance, 22, list(causal.fill), zorder=3)
        genome_ax.set(title=name, xlabel="LD block", ylabel="Share of all importance")
        top_ax.barh(top.block.astype(str), top.importance, color=list(top.fill))
        if "position" in top:  # label each block with its first variant
            starts = top.chrom.astype(str) + ":" + top.position.astype(str).str.partition("|")[0]
            top_ax.set_yticks(range(len(top)), starts.str.lstrip(":"))
        top_ax.set(title="Leading blocks", xlabel="Share of all importance", ylabel="LD block")
        top_ax.invert_yaxis()
    if any("causal" in table for table in tables.values()):
        add_legend(figure, {f"Causal, {role}": fill for role, fill in CAUSAL_COLOURS.items()})
    return figure
