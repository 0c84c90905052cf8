from functools import partial

from fnngen.files import write_table
from fnngen.jobs import job
from fnngen.runtime import make_progress_logger
from fnngen.studies.coalescent.assessment import (
    measure_accuracy,
    measure_refusal_rates,
    train_estimator,
)

with job(snakemake):
    params = snakemake.params
    output = snakemake.output
    scale = params.sizes["scale"]
    test_set_count = scale * params.sizes["test_sets"]
    make_progress = partial(make_progress_logger, "θ and ρ", unit="training samples")
    estimator = train_estimator(params.seed, scale, snakemake.config["device"], make_progress)
    errors, estimates = measure_accuracy(estimator, test_set_count)
    write_table(errors, output.errors)
    write_table(estimates, output.points)
    write_table(measure_refusal_rates(estimator, test_set_count), output.refusals)
