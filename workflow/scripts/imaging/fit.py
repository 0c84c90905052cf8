from fnngen.jobs.preloaded import hand_over

hand_over()

from fnngen.data.splits import random_splits
from fnngen.evaluate.runner import evaluate
from fnngen.files import write_table
from fnngen.jobs import job, part
from fnngen.models import make_models
from fnngen.runtime import make_progress_logger
from fnngen.studies.imaging.analysis import load_study_data

with job(snakemake):
    source = snakemake.wildcards.source
    split_numbers = part(snakemake)
    params = snakemake.params
    data, _ = load_study_data(params.seed, params.design, *snakemake.input)
    models = make_models(params.models)
    splits = random_splits(data, split_numbers, params.seed, source)
    metrics = evaluate(
        source,
        splits,
        models,
        params.seed,
        make_progress_logger(source, len(split_numbers), "runs"),
    )
    write_table(metrics, snakemake.output[0])
