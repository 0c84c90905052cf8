from fnngen.jobs import job
from fnngen.studies.consistency.large_panel import simulate_large_panel

with job(snakemake):
    panel = simulate_large_panel(**snakemake.params.size, seed=snakemake.params.seed)
    panel.save(snakemake.output[0])
