from fnngen.datasets.mice import read_mice
from fnngen.files import write_table
from fnngen.jobs import job, part
from fnngen.studies.association.level import run_genome_replicates

with job(snakemake):
    mice, _ = read_mice(snakemake.input[0])
    rows = run_genome_replicates(mice, part(snakemake), snakemake.params.seed)
    write_table(rows, snakemake.output[0])
