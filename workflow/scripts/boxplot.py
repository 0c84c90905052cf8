from fnngen.jobs.preloaded import hand_over

hand_over()

from fnngen.evaluate.comparison import Comparison
from fnngen.files import read_results
from fnngen.jobs import job
from fnngen.plots.comparison import plot_comparison
from fnngen.plots.style import save_figure

with job(snakemake):
    comparison = Comparison(read_results(*snakemake.input))
    figure = plot_comparison(comparison, snakemake.params.title, snakemake.params.clip)
    save_figure(figure, *snakemake.output)
