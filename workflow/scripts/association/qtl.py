from fnngen.files import write_table
from fnngen.jobs import job
from fnngen.studies.association.crosses import scan_cross

with job(snakemake):
    write_table(scan_cross(snakemake.input[0]), snakemake.output[0])
