from pathlib import Path

from fnngen.association.results import GenomeResults
from fnngen.files import write_table
from fnngen.jobs import job

with job(snakemake):
    results = GenomeResults(list(map(Path, snakemake.input)))
    write_table(results.make_gene_table(), snakemake.output[0])
