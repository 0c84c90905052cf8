from fnngen.jobs.preloaded import hand_over

hand_over()

from fnngen.evaluate.comparison import Comparison
from fnngen.files import read_results, write_table
from fnngen.jobs import job

with job(snakemake):
    comparison = Comparison(read_results(*snakemake.input), **snakemake.params.get("scoring", {}))
    for name, path in snakemake.output.items():
        write_table(getattr(comparison, name), path)
