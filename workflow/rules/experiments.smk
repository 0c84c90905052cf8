# A user's own simulation study: a job for each cell, model and range of replicates.

from fnngen.studies.experiments import design

EXPERIMENTS = call_or_exit(design.plan_experiments, config)
EXPERIMENT_DIRECTORY = f"{OUT}/experiments/{{experiment}}"
EXPERIMENT_PART = "experiments/{experiment}/parts/{cell}/{label}/{first}-{last}"


include: "experiment_inputs.smk"


wildcard_constraints:
    experiment=r"[\w.-]+",


rule experiment_fit:
    """Its parts are kept, so that a new model or level fits only what is new."""
    input:
        panel=lambda wildcards: f"{OUT}/panels/{find_experiment_fit(wildcards).cell.panel}.npz",
        sources=lambda wildcards: own_files(find_experiment_fit(wildcards).list_source_files()),
    output:
        f"{OUT}/{EXPERIMENT_PART}.tsv",
    log:
        f"{OUT}/logs/{EXPERIMENT_PART}.log",
    benchmark:
        f"{OUT}/benchmarks/{EXPERIMENT_PART}.tsv"
    conda:
        ENV
    resources:
        **needs(
            lambda wildcards: find_experiment_fit(wildcards).estimate_minutes(),
            lambda wildcards: find_experiment_fit(wildcards).estimate_gigabytes(),
            gpu=True,
        ),
    params:
        seed=config["seed"],
        cell=lambda wildcards: find_experiment_fit(wildcards).cell._asdict(),
        models=lambda wildcards: find_experiment_fit(wildcards).models,
        code=compute_experiment_fingerprint,
    script:
        "../scripts/experiments/fit.py"


rule experiment_tables:
    input:
        list_experiment_parts,
    output:
        **tables(EXPERIMENT_DIRECTORY),
    log:
        f"{OUT}/logs/experiments/{{experiment}}/tables.log",
    localrule: True
    conda:
        ENV
    params:
        cells=list_experiment_cells,
        labels=lambda wildcards: list(EXPERIMENTS[wildcards.experiment].models),
        code=code("experiments/tables.py"),
    script:
        "../scripts/experiments/tables.py"


rule experiment_plot:
    input:
        rules.experiment_tables.output.metrics,
    output:
        figure(f"{EXPERIMENT_DIRECTORY}/comparison"),
    log:
        f"{OUT}/logs/experiments/{{experiment}}/plot.log",
    localrule: True
    conda:
        ENV
    params:
        cells=list_experiment_cells,
        code=code("experiments/plot.py"),
    script:
        "../scripts/experiments/plot.py"


EXPERIMENT_RESULTS = {
    name: study(
        f"experiments/{name}",
        figure(f"{OUT}/experiments/{name}/comparison"),
        tables(f"{OUT}/experiments/{name}").values(),
        sources=sorted({f"{OUT}/panels/{cell.panel}.npz" for cell in experiment.cells.values()}),
    )
    for name, experiment in EXPERIMENTS.items()
}


rule experiments:
    """The experiments that the config declares."""
    input:
        lambda _: call_or_exit(design.require_results, EXPERIMENT_RESULTS),


for name, experiment in EXPERIMENTS.items():
    is_online = any(cell.panel == "1000g" for cell in experiment.cells.values())
    (ONLINE if is_online else OFFLINE).extend(EXPERIMENT_RESULTS[name])
