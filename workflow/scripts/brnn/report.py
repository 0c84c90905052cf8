from fnngen.files import read_results, write_table
from fnngen.jobs import job
from fnngen.plots.style import save_figure
from fnngen.studies.brnn.figures import plot_split_correlations

with job(snakemake):
    metrics = read_results(snakemake.input[0])
    output = snakemake.output
    means = metrics.query("split == 'test'").pivot_table("r", "dataset", "model", sort=False)
    write_table(means.assign(best=means.idxmax(axis=1)).reset_index(), output.correlations)
    title = f"Wheat yield: test correlation in each of {metrics.replicate.nunique()} splits"
    save_figure(plot_split_correlations(metrics, title), *output.figure)
