from fnngen.files import write_table
from fnngen.jobs import job, part
from fnngen.studies.association.permutation_level import run_replicates

with job(snakemake):
    rows = run_replicates(part(snakemake), snakemake.params.methods, snakemake.params.seed)
    write_table(rows, snakemake.output[0])
