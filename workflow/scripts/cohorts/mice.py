from fnngen.datasets.mice import read_mice
from fnngen.files import write_table
from fnngen.io.genotypes.writing import write_vcf
from fnngen.jobs import job

with job(snakemake):
    genotypes, phenotypes = read_mice(snakemake.input[0])
    trait, start, stop = snakemake.params.locus
    write_vcf(genotypes.take_variants(slice(start, stop)), snakemake.output.genotypes)
    table = phenotypes[["SUBJECT.NAME", "cage", trait]].rename(columns={"SUBJECT.NAME": "sample"})
    write_table(table, snakemake.output.phenotypes)
