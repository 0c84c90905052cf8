from fnngen.jobs.preloaded import hand_over

hand_over()

from fnngen.files import read_results
from fnngen.jobs import job
from fnngen.plots.style import save_figure
from fnngen.studies.transfer.boxplots import plot_transfer_figure

with job(snakemake):
    metrics = read_results(*snakemake.input)
    params = snakemake.params
    is_simulated = params.origin == "simulated"
    figure = plot_transfer_figure(metrics, snakemake.wildcards.name, is_simulated, params.clip)
    save_figure(figure, *snakemake.output)
