from pathlib import Path

from fnngen.files import read_results, write_table
from fnngen.jobs import job
from fnngen.studies.association import level, permutation_level, power, tail

SUMMARIES = {
    "level": level.summarise_rejections,
    "power": power.summarise_outcomes,
    "tail": tail.sum_rejections,
    "designs": permutation_level.summarise_rates,
}

with job(snakemake):
    summarise = SUMMARIES[Path(snakemake.output[0]).stem]
    write_table(summarise(read_results(*snakemake.input)), snakemake.output[0])
