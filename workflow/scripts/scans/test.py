from pathlib import Path

from fnngen.association.genome import scan_genome
from fnngen.jobs import job
from fnngen.jobs.scans import load_prepared_scan, read_job_regions
from fnngen.runtime import make_progress_logger

with job(snakemake):
    inputs, relatedness = load_prepared_scan(snakemake.input.prepared)
    scan_genome(
        inputs,
        relatedness,
        read_job_regions(snakemake.input.job_list, int(snakemake.wildcards.shard)),
        Path(snakemake.output[0]),
        snakemake.threads,
        make_progress_logger("Testing", 0, "variants"),
    )
