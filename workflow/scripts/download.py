from fnngen.datasets.downloads import fetch_source
from fnngen.jobs import job

with job(snakemake):
    fetch_source(snakemake.wildcards.name, snakemake.output[0], snakemake.config["mirror"])
