from fnngen.files import read_results
from fnngen.jobs import job
from fnngen.plots.style import save_figure
from fnngen.studies.association.score_figures import plot_checks

with job(snakemake):
    tables = {name: read_results(path) for name, path in snakemake.input.items()}
    save_figure(plot_checks(**tables), *snakemake.output)
