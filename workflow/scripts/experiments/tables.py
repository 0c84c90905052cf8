from fnngen.jobs.preloaded import hand_over

hand_over()

from fnngen.evaluate.comparison import Comparison
from fnngen.files import read_results, write_table
from fnngen.jobs import job
from fnngen.studies.experiments.cells import Cell
from fnngen.studies.experiments.tables import add_factor_columns

with job(snakemake):
    cells = [Cell(**levels) for levels in snakemake.params.cells]
    comparison = Comparison(read_results(*snakemake.input), held_out=0)
    for name, path in snakemake.output.items():
        write_table(add_factor_columns(getattr(comparison, name), cells), path)
