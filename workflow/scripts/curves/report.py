from fnngen.files import read_results, write_table
from fnngen.jobs import job
from fnngen.plots.style import save_figure
from fnngen.studies.curves.figures import plot_explained_boxes, plot_fitted_curves
from fnngen.studies.curves.forecasting import summarise_intervals
from fnngen.studies.curves.ratios import compute_error_ratios

with job(snakemake):
    inputs = snakemake.input
    outputs = snakemake.output
    metrics = read_results(inputs.metrics)
    write_table(compute_error_ratios(metrics), outputs.ratios)
    write_table(summarise_intervals(read_results(*inputs.scores)), outputs.intervals)
    save_figure(plot_explained_boxes(metrics), *outputs.boxes)
    save_figure(plot_fitted_curves(read_results(*inputs.examples)), *outputs.fitted)
