from fnngen.files import write_table
from fnngen.jobs import job, part
from fnngen.studies.association import level, power, tail

CHECKS = {
    "level": level.run_replicates,
    "power": power.run_replicates,
    "tail": tail.run_replicates,
}

with job(snakemake):
    rows = CHECKS[snakemake.wildcards.check](part(snakemake), snakemake.params.seed)
    write_table(rows, snakemake.output[0])
