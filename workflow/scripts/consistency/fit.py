from fnngen.data.panel import Panel
from fnngen.files import write_table
from fnngen.jobs import job, part
from fnngen.simulate.scenarios import Scenario
from fnngen.studies.consistency.learning_curves import compute_learning_curves

with job(snakemake):
    params = snakemake.params
    metrics = compute_learning_curves(
        Panel.load(snakemake.input[0]),
        Scenario.parse(params.scenario),
        part(snakemake),
        params.sample_sizes["train"],
        params.sample_sizes["test"],
        params.seed,
        snakemake.config["device"],
    )
    write_table(metrics, snakemake.output[0])
