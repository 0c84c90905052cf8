from fnngen.evaluate.summary import summarise_metrics
from fnngen.files import read_results, write_table
from fnngen.jobs import job
from fnngen.plots.style import save_figure
from fnngen.studies.consistency.learning_figure import plot_learning_curves
from fnngen.studies.consistency.slopes import fit_slopes, select_test_errors

with job(snakemake):
    metrics = read_results(*snakemake.input)
    output = snakemake.output
    errors = select_test_errors(metrics)
    slopes = fit_slopes(errors)
    write_table(metrics, output.metrics)
    write_table(summarise_metrics(metrics), output.summary)
    write_table(slopes, output.slopes)
    run_label = f"{snakemake.params.scenario}, {metrics.replicate.nunique()} replicates"
    title = f"Excess error, with bases that grow with n\nSimulated coalescent panel, {run_label}"
    save_figure(plot_learning_curves(errors, slopes, title), *output.figure)
