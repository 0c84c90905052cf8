from fnngen.jobs.preloaded import hand_over

hand_over()

from fnngen.data.panel import Panel
from fnngen.evaluate.runner import evaluate
from fnngen.files import write_table
from fnngen.jobs import job, part
from fnngen.models import make_models
from fnngen.runtime import make_progress_logger
from fnngen.simulate.replicates import simulate_replicate
from fnngen.simulate.scenarios import Scenario

with job(snakemake):
    name = snakemake.wildcards.scenario
    seed = snakemake.params.seed
    panel = Panel.load(snakemake.input.panel)
    scenario = Scenario.parse(name)
    replicate_numbers = part(snakemake)
    replicates = (simulate_replicate(panel, scenario, number, seed) for number in replicate_numbers)
    models = make_models(snakemake.params.models, device=snakemake.config["device"])
    metrics = evaluate(
        name, replicates, models, seed, make_progress_logger(name, len(replicate_numbers))
    )
    write_table(metrics, snakemake.output[0])
