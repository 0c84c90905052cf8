from fnngen.jobs.preloaded import hand_over

hand_over()

from fnngen.data.panel import Panel
from fnngen.evaluate.runner import evaluate
from fnngen.files import write_table
from fnngen.jobs import job, part
from fnngen.runtime import make_progress_logger
from fnngen.simulate.replicates import simulate_replicate
from fnngen.simulate.scenarios import Scenario
from fnngen.studies.simulation.costs import choose_batch_size
from fnngen.studies.simulation.protocol import make_published_models

with job(snakemake):
    name = snakemake.wildcards.scenario
    solver = snakemake.wildcards.solver
    seed = snakemake.params.seed
    device = snakemake.config["device"]
    panel = Panel.load(snakemake.input.panel)
    scenario = Scenario.parse(name)
    models = make_published_models(scenario.shape, solver, device, snakemake.params.models, seed)
    replicate_numbers = part(snakemake)
    replicates = (simulate_replicate(panel, scenario, number, seed) for number in replicate_numbers)
    batch_size = choose_batch_size(scenario, solver, device)
    metrics = evaluate(
        name,
        replicates,
        models,
        seed,
        make_progress_logger(name, len(replicate_numbers)),
        batch_size,
    )
    write_table(metrics, snakemake.output[0])
