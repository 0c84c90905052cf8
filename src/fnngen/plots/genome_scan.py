"""Figures of a genome scan: the Manhattan plot, the QQ plot, and the lead variants' effects."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import betaincinv

from fnngen.association.results import BINS_PER_UNIT, GenomeResults
from fnngen.association.shards import LeadVariant
from fnngen.data.dataset import Dataset
from fnngen.plots.association import SIGNIFICANCE_LEVEL, draw_effect
from fnngen.plots.style import DARK_GREY, GREY, create_figure, styled

POINT_COLOURS = ("#2A5BB8", "#8FB4F5")  # of alternate chromosomes
THRESHOLD_COLOUR = "#B8342B"
STATISTIC_LABEL = "−log₁₀ p"


def iter_genome_figures(results: GenomeResults, data: Dataset) -> Iterator[tuple[str, Figure]]:
    """Yield each file name and figure. `results.iter_variant_tables` must have been exhausted."""
    trait = data.traits[0]
    title = f"{trait}: {results.tested_count:,} variants in {len(data):,} samples"
    yield "manhattan.png", plot_manhattan(results, title)
    yield "qq.png", plot_qq(results, title)
    effect_label = f"{'Log odds of' if data.binary else 'Change in'} {trait} per allele"
    leads = results.list_reported_leads()[: len(results.leads)]
    yield "effect.png", plot_lead_effects(leads, effect_label, data.dates)


@styled
def plot_manhattan(results: GenomeResults, title: str) -> Figure:
    figure, grid = create_figure(size=(10, 3.6), title=title)
    draw_manhattan(grid[0, 0], results.plotted_variants, results.tested_count)
    return figure


def draw_manhattan(axes: Axes, variants: pd.DataFrame, test_count: int) -> None:
    """Draw the columns `chrom`, `position` and `statistic`, and Šidák's threshold."""
    by_chrom = variants.groupby("chrom", sort=False).position
    lengths = by_chrom.max() - by_chrom.min()
    padded_lengths = lengths + (0.3 * lengths.sum() / max(len(lengths), 10) + 1)
    offsets = padded_lengths.cumsum() - padded_lengths
    x = variants.position
    if len(lengths) > 1:
        x = x + variants.chrom.map(offsets - by_chrom.min())
        ticks = (offsets + lengths / 2)[padded_lengths > padded_lengths.sum() / 80]
        axes.set_xticks(ticks, ticks.index)
        axes.xaxis.grid(False)
    else:
        axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    colour_indices = by_chrom.ngroup().to_numpy() % 2
    for index, colour in enumerate(POINT_COLOURS):
        mask = colour_indices == index
        y = variants.statistic[mask]
        axes.plot(x[mask], y, "o", ms=2.5, mew=0, color=colour, rasterized=True)
    threshold = -np.log10(-np.expm1(np.log1p(-SIGNIFICANCE_LEVEL) / test_count))
    label = f"p_site = {SIGNIFICANCE_LEVEL}"
    axes.axhline(threshold, color=THRESHOLD_COLOUR, lw=0.8, ls="--", label=label)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    x_label = "Chromosome" if len(lengths) > 1 else "Position"
    axes.set(xlabel=x_label, ylabel=STATISTIC_LABEL, ylim=0)
    axes.margins(x=0.01)


@styled
def plot_qq(results: GenomeResults, title: str) -> Figure:
    figure, grid = create_figure(size=(4.6, 4.6), title=title)
    axes = grid[0, 0]
    test_count = results.tested_count
    ranks = np.unique(np.append(np.geomspace(1, test_count, 1500), np.arange(1, 200)).astype(int))
    ranks = ranks[ranks <= test_count]
    bins = len(results.histogram) - np.searchsorted(np.cumsum(results.histogram[::-1]), ranks)
    observed = (bins - 0.5) / BINS_PER_UNIT
    expected = -np.log10((ranks - 0.5) / test_count)
    band = (-np.log10(betaincinv(ranks, test_count + 1 - ranks, tail)) for tail in (0.025, 0.975))
    axes.fill_between(
        expected, *band, color=GREY, alpha=0.5, lw=0, label="95% of independent nulls"
    )
    axes.plot(expected, expected, color=DARK_GREY, lw=0.8)
    label = results.inflation and f"Inflation factor λ = {results.inflation:.2f}"
    axes.plot(expected, observed, "o", ms=3, mew=0, color=POINT_COLOURS[0], label=label)
    axes.set(xlabel=f"Expected {STATISTIC_LABEL}", ylabel=f"Observed {STATISTIC_LABEL}")
    axes.set(xlim=0, ylim=0)
    axes.legend(loc="upper left")
    return figure


@styled
def plot_lead_effects(leads: Sequence[LeadVariant], y_label: str, has_dates: bool) -> Figure:
    column_count = min(len(leads), 3)
    row_count = math.ceil(len(leads) / column_count)
    size = (max(3.2 * column_count, 6), 2.4 * row_count + 1.2)
    title = "Effects with 95% pointwise bands, for the top variant of a chromosome"
    figure, grid = create_figure(row_count, column_count, size, title, sharey=True)
    for axes in grid.flat[len(leads) :]:
        axes.remove()
    for axes, lead in zip(grid.flat, leads, strict=False):
        draw_effect(axes, lead.effect, "score", has_dates)
        allele = f" ({lead.counted_allele[:10]})" if lead.counted_allele else ""
        axes.set_title(f"{lead.name[:24]}{allele}, {STATISTIC_LABEL} = {lead.statistic:.1f}")
    figure.supxlabel("Time or position" if len(leads[0].effect.points) > 1 else "", size="medium")
    figure.supylabel(y_label, size="medium")
    return figure
