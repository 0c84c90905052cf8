from fnngen.jobs import job
from fnngen.studies.transfer.biobank import simulate_cohorts
from fnngen.studies.transfer.gene_cohorts import save_gene

with job(snakemake):
    params = snakemake.params
    cohorts = simulate_cohorts(
        snakemake.wildcards.gene, params.design["people"], params.design["share"], params.seed
    )
    save_gene(cohorts, snakemake.output[0])
