from fnngen.files import read_results, write_table
from fnngen.jobs import job
from fnngen.plots.style import save_figure
from fnngen.studies.beyond.excess import compute_excess_errors
from fnngen.studies.beyond.excess_figure import plot_excess_errors
from fnngen.studies.beyond.layouts import BEYOND_FIGURES
from fnngen.studies.simulation.figures import describe_run, plot_scenario_boxes

with job(snakemake):
    metrics = read_results(*snakemake.input)
    run_label = describe_run(snakemake.wildcards.panel, "fast", metrics.replicate.nunique())
    for name, layout in BEYOND_FIGURES.items():
        figure_metrics = metrics[metrics.dataset.isin(map(str, layout.list_scenarios()))]
        title = f"{name.capitalize()} traits. {run_label}"
        figure = plot_scenario_boxes(figure_metrics, layout.factor, title, snakemake.params.clip)
        save_figure(figure, *snakemake.output[name])
    excess = compute_excess_errors(metrics)
    write_table(excess, snakemake.output.table)
    save_figure(plot_excess_errors(excess, f"Excess error. {run_label}"), *snakemake.output.excess)
