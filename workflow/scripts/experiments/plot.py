from fnngen.jobs.preloaded import hand_over

hand_over()

from fnngen.files import read_results
from fnngen.jobs import job
from fnngen.plots.style import save_figure
from fnngen.studies.experiments.cells import Cell
from fnngen.studies.experiments.figure import plot_experiment

with job(snakemake):
    cells = [Cell(**levels) for levels in snakemake.params.cells]
    figure = plot_experiment(read_results(*snakemake.input), cells, snakemake.wildcards.experiment)
    save_figure(figure, *snakemake.output)
