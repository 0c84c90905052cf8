from fnngen.files import write_table
from fnngen.jobs import job, part
from fnngen.runtime import make_progress_logger
from fnngen.studies.association.calibration import run_replicates

with job(snakemake):
    replicates = part(snakemake)
    params = snakemake.params
    advance = make_progress_logger("association", len(replicates))
    results = run_replicates(replicates, seed=params.seed, advance=advance, **params.settings)
    write_table(results, snakemake.output[0])
