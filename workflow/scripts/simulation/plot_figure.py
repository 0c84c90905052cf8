from fnngen.jobs.preloaded import hand_over

hand_over()

from fnngen.files import read_results
from fnngen.jobs import job
from fnngen.plots.style import save_figure
from fnngen.studies.simulation.figures import describe_run, plot_scenario_boxes
from fnngen.studies.simulation.layouts import FIGURES

with job(snakemake):
    metrics = read_results(*snakemake.input)
    wildcards = snakemake.wildcards
    run_label = describe_run(wildcards.panel, wildcards.solver, metrics.replicate.nunique())
    title = f"Figure {wildcards.figure.replace('_', '.')}. {run_label}"
    figure = plot_scenario_boxes(
        metrics, FIGURES[wildcards.figure].factor, title, snakemake.params.clip
    )
    save_figure(figure, *snakemake.output)
