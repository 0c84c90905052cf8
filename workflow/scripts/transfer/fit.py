from fnngen.jobs.preloaded import hand_over

hand_over()

from fnngen.files import write_table
from fnngen.jobs import job, part
from fnngen.studies.transfer.experiments import PUBLISHED_LAMBDAS, TransferExperiments
from fnngen.studies.transfer.gene_cohorts import load_gene

with job(snakemake):
    params = snakemake.params
    wildcards = snakemake.wildcards
    genes = list(map(load_gene, params.genes, snakemake.input, strict=True))
    # The published values suit a weak gene, and would underfit a strong one.
    lambdas = params.lambdas or (PUBLISHED_LAMBDAS if params.origin == "simulated" else None)
    experiments = TransferExperiments(
        genes, part(snakemake), params.seed, params.solver, snakemake.config["device"], lambdas
    )
    metrics = experiments.run_experiment(wildcards.experiment)
    if params.origin == "simulated":
        metrics["dataset"] = "simulated-" + metrics.dataset
    write_table(metrics, snakemake.output[0])
