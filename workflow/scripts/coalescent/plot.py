from fnngen.files import read_results
from fnngen.jobs import job
from fnngen.plots.style import save_figure
from fnngen.studies.coalescent.scatterplots import plot_joint_estimates, plot_thesis_figure

with job(snakemake):
    estimates = read_results(snakemake.input.estimates)
    output = snakemake.output
    save_figure(plot_thesis_figure(estimates, "network"), *output.network)
    save_figure(plot_thesis_figure(estimates, "watterson"), *output.watterson)
    save_figure(plot_joint_estimates(read_results(snakemake.input.points)), *output.joint)
