from fnngen.data.panel import Panel
from fnngen.jobs import job
from fnngen.plots.style import save_figure
from fnngen.studies.simulation.figures import plot_panel_statistics

with job(snakemake):
    panels = {name: Panel.load(path) for name, path in snakemake.input.items()}
    save_figure(plot_panel_statistics(panels), *snakemake.output)
