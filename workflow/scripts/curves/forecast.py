from fnngen.jobs.preloaded import hand_over

hand_over()

import pandas as pd

from fnngen.files import write_table
from fnngen.jobs import job, part
from fnngen.studies.curves.forecasting import evaluate_intervals
from fnngen.studies.curves.loading import iter_splits, read_dataset

with job(snakemake):
    name = snakemake.wildcards.set
    seed = snakemake.params.seed
    replicates = iter_splits(name, read_dataset(name, snakemake.input[0]), part(snakemake), seed)
    scores, examples = zip(
        *(evaluate_intervals(name, split, seed) for split in replicates), strict=True
    )
    write_table(pd.DataFrame([row for rows in scores for row in rows]), snakemake.output.scores)
    write_table(examples[0], snakemake.output.examples)
