"""The plot of each variant's effect in a fitted model."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fnngen.api.fitted import FittedModel
from fnngen.models.interfaces import SupportsVarianceSummary
from fnngen.plots.fitted import FIT_COLOUR, MAX_PANELS
from fnngen.plots.style import DARK_GREY, create_figure, styled


@styled
def plot_effects(model: FittedModel) -> Figure:
    """Draw the effect of one minor allele along each region, for each trait or over time.

    Args:
        model: The result of `fnngen.fit` or `fnngen.load`.

    Returns:
        A column of panels for each of the regions with the largest effects.

    Examples:
        >>> import fnngen
        >>> model = fnngen.fit("genotypes.vcf", "phenotypes.csv", model="flm")
        >>> fnngen.plot_effects(model).axes[1].get_ylabel()
        'Time'
    """
    effects = model.effects()
    variants = model.variants
    rows_per_variant = len(effects) // len(variants)
    effects["dosage"] = variants["mean"].to_numpy().repeat(rows_per_variant)
    # A cross counts one parent's allele, whether or not it is the minor allele.
    is_cross = "cm" in variants and variants.cm.notna().all()
    if is_cross:
        effects["position"] = variants.cm.to_numpy().repeat(rows_per_variant)
    max_effects = effects.effect.abs().groupby(effects.region, sort=False).max()
    regions = max_effects.index[max_effects.rank(method="first", ascending=False) <= MAX_PANELS]
    traits = model.traits[:MAX_PANELS]
    has_time_panel = "time" in effects and effects.time.nunique() > 1

    title = _format_title(model, is_cross, omits_regions=len(regions) < len(max_effects))
    row_count = len(traits) + has_time_panel
    width = 2.5 + max(6, 3 * len(regions))
    height = 1.2 + 0.2 * len(title.splitlines()) + 2.3 * row_count
    figure, axes = create_figure(
        row_count, len(regions), (width, height), title, sharex="col", sharey="row"
    )
    limit = max_effects.max() or 1
    for column, region in zip(axes.T, regions, strict=True):
        table = effects[effects.region == region]
        for ax, trait in zip(column, traits, strict=False):
            _draw_effects(ax, table[table.trait == trait] if "trait" in table else table)
        column[0].set_title(f"Chromosome {region}" if region == table.chrom.iloc[0] else region)
        column[-1].set_xlabel("Position, cM" if is_cross else "Position")
        column[-1].xaxis.set_major_formatter("{x:,.0f}")
        column[-1].locator_params("x", nbins=5 if len(regions) == 1 else 2)
        if has_time_panel:
            wide = table.pivot_table(index="time", columns="position", values="effect")
            style = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit, "rasterized": True}
            mesh = column[1].pcolormesh(wide.columns, wide.index, wide, **style)
    quantity = "Effect" if "trait" in effects else "Mean effect"
    for ax, trait in zip(axes[:, 0], traits, strict=False):
        ax.set_ylabel(f"{quantity} on {f'P({trait})' if model.estimator.binary_ else trait}")
    if has_time_panel:
        axes[1, 0].set_ylabel("Time")
        suffix = " on the change since the first time" if model.estimator.predicts_changes_ else ""
        figure.colorbar(mesh, ax=axes[1], label=f"Effect{suffix}")
    return figure


def _format_title(model: FittedModel, is_cross: bool, omits_regions: bool) -> str:
    allele = f"allele {model.variants.counted.iloc[0]}" if is_cross else "minor allele"
    title = f"{type(model.estimator).__name__}: one copy of the {allele} against none"
    if omits_regions:
        title += f" (the {MAX_PANELS} strongest regions)"
    if not is_cross:
        title += "\nSmall dots are rare variants, whose effects are the least certain"
    if isinstance(model.estimator, SupportsVarianceSummary):
        title += "\n" + model.estimator.describe_shares().replace(": ", ":\n")
    return title


def _draw_effects(ax: Axes, effects: pd.DataFrame) -> None:
    means = effects.groupby("position")[["effect", "dosage"]].mean()
    # The markers shrink as the region gets denser.
    marker_sizes = 3 + 45 * means.dosage / max(1, means.dosage.sum() / 15)
    ax.axhline(0, color=DARK_GREY, linewidth=0.6)
    ax.plot(means.effect, color=FIT_COLOUR, linewidth=0.8)
    ax.scatter(means.index, means.effect, marker_sizes, DARK_GREY, lw=0, zorder=3, clip_on=False)
