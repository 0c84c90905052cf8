from fnngen.io.genotypes.reader import read_genotypes
from fnngen.io.own_panel import make_panel
from fnngen.jobs import job

with job(snakemake):
    options = dict(snakemake.params.reading)
    genotypes = read_genotypes(options.pop("genotypes"), **options)
    make_panel(genotypes).save(snakemake.output[0])
