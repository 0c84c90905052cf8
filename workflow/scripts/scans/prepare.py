from fnngen.association.inputs import read_scan_inputs
from fnngen.association.null_models import estimate_relatedness
from fnngen.jobs import job
from fnngen.jobs.scans import parse_scan_options, save_prepared_scan
from fnngen.runtime import make_progress_logger

with job(snakemake):
    inputs = read_scan_inputs(parse_scan_options(snakemake.params.settings))
    advance = make_progress_logger("Estimating kinship", 0, "variants")
    relatedness = estimate_relatedness(inputs, snakemake.threads, advance)
    save_prepared_scan(inputs, relatedness, snakemake.output[0])
