from pathlib import Path

from fnngen.jobs import job
from fnngen.jobs.seeds import write_marker

with job(snakemake):
    write_marker(Path(snakemake.output[0]), snakemake.wildcards.seed)
