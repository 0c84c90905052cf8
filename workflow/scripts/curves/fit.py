from fnngen.jobs.preloaded import hand_over

hand_over()

from fnngen.evaluate.runner import evaluate
from fnngen.files import write_table
from fnngen.jobs import job, part
from fnngen.models import make_models
from fnngen.runtime import make_progress_logger
from fnngen.studies.curves.loading import iter_splits, read_dataset

with job(snakemake):
    name = snakemake.wildcards.set
    split_numbers = part(snakemake)
    seed = snakemake.params.seed
    replicates = iter_splits(name, read_dataset(name, snakemake.input[0]), split_numbers, seed)
    models = make_models(snakemake.params.models)
    metrics = evaluate(
        name, replicates, models, seed, make_progress_logger(name, len(split_numbers), "splits")
    )
    write_table(metrics, snakemake.output[0])
