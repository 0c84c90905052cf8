from fnngen.jobs import job
from fnngen.simulate.species import plan_species_panel

with job(snakemake):
    params = snakemake.params
    plan_species_panel(**params.settings).simulate(params.seed).save(snakemake.output[0])
