from fnngen.evaluate.comparison import Comparison
from fnngen.files import read_results, write_table
from fnngen.jobs import job
from fnngen.plots.style import format_label
from fnngen.studies.imaging.analysis import TITLES, summarise_errors

with job(snakemake):
    metrics = read_results(snakemake.input[0]).assign(dataset=TITLES[snakemake.wildcards.source])
    table = summarise_errors(metrics)
    table.insert(2, "method", table.model.map(format_label))
    write_table(table, snakemake.output.table)
    write_table(Comparison(metrics).differences, snakemake.output.differences)
