from fnngen.files import write_table
from fnngen.jobs import job
from fnngen.studies.imaging.analysis import load_study_data
from fnngen.studies.imaging.block_importance import compute_block_importance

with job(snakemake):
    source = snakemake.wildcards.source
    params = snakemake.params
    data, variants = load_study_data(params.seed, params.design, *snakemake.input)
    table = compute_block_importance(source, data, variants, params.seed, params.settings)
    write_table(table, snakemake.output[0])
