# Without `hand_over`: the job's benchmark would miss the time and memory of a fork.
from fnngen.data.panel import Panel
from fnngen.evaluate.runner import evaluate
from fnngen.files import write_table
from fnngen.jobs import job, part
from fnngen.models import make_models
from fnngen.runtime import make_progress_logger
from fnngen.studies.experiments.cells import Cell
from fnngen.studies.experiments.simulation import simulate_cell

with job(snakemake):
    params = snakemake.params
    cell = Cell(**params.cell)
    panel = Panel.load(snakemake.input.panel)
    replicate_numbers = part(snakemake)
    replicates = (simulate_cell(panel, cell, number, params.seed) for number in replicate_numbers)
    models = make_models(params.models, device=snakemake.config["device"])
    progress = make_progress_logger(cell.name, len(replicate_numbers))
    write_table(evaluate(cell.name, replicates, models, params.seed, progress), snakemake.output[0])
