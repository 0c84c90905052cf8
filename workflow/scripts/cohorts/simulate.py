from fnngen.files import write_table
from fnngen.io.genotypes.writing import write_vcf
from fnngen.jobs import job
from fnngen.studies.cohorts.sage_adni import SIMULATORS

with job(snakemake):
    params = snakemake.params
    output = snakemake.output
    genotypes, phenotypes, covariates = SIMULATORS[params.cohort](params.seed, **params.design)
    write_vcf(genotypes, output.genotypes)
    write_table(phenotypes, output.phenotypes)
    if covariates is not None:
        write_table(covariates, output.covariates)
