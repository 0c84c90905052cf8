"""The dissertation's boxplot for one cohort."""

from matplotlib.figure import Figure

from fnngen.evaluate.comparison import Comparison
from fnngen.plots.boxes import plot_box_grid

MAX_TRAITS = 12


def plot_comparison(comparison: Comparison, title: str = "", clip: bool = False) -> Figure:
    """Draw boxplots of each model's training and test scores, with one panel row per trait.

    Args:
        comparison: The result of `compare`.
        title: The first line of the figure's title.
        clip: Clip each box to its 5% and 95% quantiles.

    Examples:
        >>> from fnngen import compare
        >>> result = compare("genotypes.vcf", "phenotypes.csv", models="mean", replicates=2)
        >>> plot_comparison(result).savefig("comparison.png")
    """
    metrics = comparison.metrics
    title = f"{title}\n{metrics.replicate.nunique()} random 80:20 splits".strip()
    if "trait" in metrics and len(traits := metrics.trait.unique()) > MAX_TRAITS:
        metrics = metrics[metrics.trait.isin(traits[:MAX_TRAITS])]
        title += f"; the first {MAX_TRAITS} of {len(traits)} traits"
    if "trait" not in metrics and (verdicts := comparison.verdicts()):
        # Report the default model: selecting the best of several would overstate the gain.
        models = list(comparison.gains.model)
        verdict = verdicts[models.index("blend") if "blend" in models else 0]
        title += "\n" + verdict.replace(": ", ":\n", 1)
    row = "trait" if "trait" in metrics else None
    return plot_box_grid(metrics, comparison.scores[0], row=row, title=title, clip=clip)
