from fnngen.jobs.preloaded import hand_over

hand_over()

from fnngen.data.splits import random_splits
from fnngen.datasets.wheat import read_wheat
from fnngen.evaluate.runner import evaluate
from fnngen.files import write_table
from fnngen.jobs import job, part
from fnngen.models import make_models
from fnngen.runtime import make_progress_logger

with job(snakemake):
    environment = snakemake.wildcards.environment
    split_numbers = part(snakemake)
    params = snakemake.params
    models = make_models(params.models)
    seed = params.seed
    data = read_wheat(snakemake.input[0], environment)
    splits = random_splits(data, split_numbers, seed, "wheat", params.scoring["held_out"])
    metrics = evaluate(
        environment,
        splits,
        models,
        seed,
        make_progress_logger(environment, len(split_numbers), "splits"),
    )
    write_table(metrics, snakemake.output[0])
