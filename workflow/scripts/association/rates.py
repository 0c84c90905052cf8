from fnngen.files import read_results, write_table
from fnngen.jobs import job
from fnngen.plots.style import save_figure
from fnngen.studies.association.calibration import summarise_rates
from fnngen.studies.association.method_figures import plot_rates

with job(snakemake):
    table = summarise_rates(read_results(snakemake.input[0]))
    write_table(table, snakemake.output.table)
    save_figure(plot_rates(table), *snakemake.output.figure)
