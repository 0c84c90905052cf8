from pathlib import Path

from fnngen.association.results import GenomeResults
from fnngen.association.tables import write_genome_tables
from fnngen.jobs import job, logger
from fnngen.jobs.scans import load_prepared_scan
from fnngen.plots.genome_scan import iter_genome_figures
from fnngen.plots.style import save_figure

with job(snakemake):
    inputs, _ = load_prepared_scan(snakemake.input.prepared)
    results = GenomeResults(list(map(Path, snakemake.input.shards)), inputs.options.variant)
    get_output_path = Path(snakemake.output[0]).with_name
    write_genome_tables(results, inputs.cohort.data.dates, get_output_path)
    for name, figure in iter_genome_figures(results, inputs.cohort.data):
        save_figure(figure, get_output_path(name))
    logger.info(results.format_summary())
