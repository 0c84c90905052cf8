from fnngen.jobs import job
from fnngen.simulate.genomes import simulate_coalescent_panel

with job(snakemake):
    simulate_coalescent_panel(snakemake.params.seed).save(snakemake.output[0])
