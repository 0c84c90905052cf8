from fnngen.jobs.preloaded import hand_over

hand_over()

from fnngen.api.comparison import score_splits, standardise_trait
from fnngen.files import write_table
from fnngen.io.cohort import read_cohort
from fnngen.jobs import job, part
from fnngen.models import make_models
from fnngen.runtime import make_progress_logger

with job(snakemake):
    params = snakemake.params
    name = snakemake.wildcards.comparison.split("/")[1]
    split_numbers = part(snakemake)
    models = make_models(params.models, device=snakemake.config["device"])
    cohort = read_cohort(**params.reading)
    if params.response:
        cohort = standardise_trait(cohort, log=params.response.startswith("log"))
    metrics = score_splits(
        cohort, models, split_numbers, params.seed, make_progress_logger(name, len(split_numbers))
    )
    write_table(metrics.assign(dataset=name), snakemake.output[0])
