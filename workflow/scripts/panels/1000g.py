from fnngen.data.panel import read_1000g
from fnngen.jobs import job

with job(snakemake):
    read_1000g(snakemake.input.ped, snakemake.input.info).save(snakemake.output[0])
