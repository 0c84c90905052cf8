from fnngen.jobs import job
from fnngen.studies.transfer.gene_cohorts import read_gene, save_gene

with job(snakemake):
    cohorts = read_gene(snakemake.wildcards.gene, snakemake.params.region, snakemake.params.files)
    save_gene(cohorts, snakemake.output[0])
