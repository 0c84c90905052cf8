# Figures 4.3 to 4.7: genes in four cohorts → experiments → tables → figures.

from fnngen.studies.transfer.planning import (
    STAND_IN_GENES,
    list_gene_inputs,
    plan_figures,
)

TRANSFER_SETTINGS = config["transfer"]
TRANSFER_FIGURES = call_or_exit(plan_figures, TRANSFER_SETTINGS)
TRANSFER_GENES = list(TRANSFER_SETTINGS["genes"]) or STAND_IN_GENES
TRANSFER_ORIGIN = "measured" if TRANSFER_SETTINGS["genes"] else "simulated"
TRANSFER_SUBDIRECTORY = f"transfer/{TRANSFER_ORIGIN}/{TRANSFER_SETTINGS['solver']}"
TRANSFER_DIRECTORY = f"{OUT}/{TRANSFER_SUBDIRECTORY}"
TRANSFER_LOGS = f"{OUT}/logs/{TRANSFER_SUBDIRECTORY}"
TRANSFER_PARTS = parts({"fast": 100, "adam": 10}[TRANSFER_SETTINGS["solver"]])
TRANSFER_MINUTES = {"fast": 5, "adam": 60}[TRANSFER_SETTINGS["solver"]]
TRANSFER_MILLION_SAMPLES = sum(TRANSFER_SETTINGS["people"].values()) / 1e6
TRANSFER_ADAM_SPLIT_COUNT = min(config["replicates"], TRANSFER_SETTINGS["adam_splits"])


rule transfer_simulate:
    """One gene and its trait, in all the cohorts of the stand-in."""
    output:
        f"{OUT}/transfer/simulated/data/{{gene}}.npz",
    log:
        f"{OUT}/logs/transfer/simulated/data/{{gene}}.log",
    benchmark:
        f"{OUT}/benchmarks/transfer/simulated/data/{{gene}}.tsv"
    conda:
        ENV
    resources:
        **needs(minutes=1 + TRANSFER_MILLION_SAMPLES, gigabytes=2 + TRANSFER_MILLION_SAMPLES),
    params:
        seed=config["seed"],
        design={key: TRANSFER_SETTINGS[key] for key in ("people", "share")},
        code=code("transfer/simulate.py"),
    script:
        "../scripts/transfer/simulate.py"


rule transfer_read:
    input:
        lambda wildcards: own_files(
            call_or_exit(list_gene_inputs, TRANSFER_SETTINGS, wildcards.gene)
        ),
    output:
        f"{OUT}/transfer/measured/data/{{gene}}.npz",
    log:
        f"{OUT}/logs/transfer/measured/data/{{gene}}.log",
    benchmark:
        f"{OUT}/benchmarks/transfer/measured/data/{{gene}}.tsv"
    conda:
        ENV
    resources:
        **needs(minutes=10, gigabytes=8),
    params:
        region=lambda wildcards: TRANSFER_SETTINGS["genes"][wildcards.gene],
        files=lambda _: TRANSFER_SETTINGS["cohorts"],  # Snakemake would expand {chrom} in a value
        contents=lambda wildcards: contents(list_gene_inputs(TRANSFER_SETTINGS, wildcards.gene)),
        code=code("transfer/read.py"),
    script:
        "../scripts/transfer/read.py"


rule transfer_fit:
    input:
        expand(f"{OUT}/transfer/{TRANSFER_ORIGIN}/data/{{gene}}.npz", gene=TRANSFER_GENES),
    output:
        temp(f"{TRANSFER_DIRECTORY}/parts/{{experiment}}/{{first}}-{{last}}.tsv"),
    log:
        f"{TRANSFER_LOGS}/parts/{{experiment}}/{{first}}-{{last}}.log",
    conda:
        ENV
    resources:
        **needs(TRANSFER_MINUTES, gigabytes=2 + TRANSFER_MILLION_SAMPLES, gpu=True),
    params:
        seed=config["seed"],
        genes=TRANSFER_GENES,
        origin=TRANSFER_ORIGIN,
        solver=TRANSFER_SETTINGS["solver"],
        lambdas=TRANSFER_SETTINGS["lambdas"],
        code=code("transfer/fit.py"),
    script:
        "../scripts/transfer/fit.py"


rule transfer_experiment:
    input:
        lambda wildcards: expand(
            f"{TRANSFER_DIRECTORY}/parts/{wildcards.experiment}/{{part}}.tsv",
            part=(
                f"1-{TRANSFER_ADAM_SPLIT_COUNT}"
                if wildcards.experiment == "solvers"
                else TRANSFER_PARTS
            ),
        ),
    output:
        f"{TRANSFER_DIRECTORY}/parts/{{experiment}}.tsv",
    log:
        f"{TRANSFER_LOGS}/parts/{{experiment}}.log",
    wildcard_constraints:
        experiment=r"[a-z-]+",
    localrule: True
    conda:
        ENV
    shell:
        JOIN_TABLES


rule transfer_tables:
    input:
        expand(rules.transfer_experiment.output, experiment=flatten(TRANSFER_FIGURES.values())),
    output:
        **tables(TRANSFER_DIRECTORY),
    log:
        f"{TRANSFER_LOGS}/tables.log",
    localrule: True
    conda:
        ENV
    params:
        scoring={"score": "explained"},
        code=code("tables.py"),
    script:
        "../scripts/tables.py"


rule transfer_plot:
    input:
        lambda wildcards: expand(
            rules.transfer_experiment.output, experiment=TRANSFER_FIGURES[wildcards.name]
        ),
    output:
        figure(f"{TRANSFER_DIRECTORY}/{{name}}"),
    log:
        f"{TRANSFER_LOGS}/{{name}}.log",
    wildcard_constraints:
        name="|".join(TRANSFER_FIGURES),
    localrule: True
    conda:
        ENV
    params:
        clip=config["clip"],
        origin=TRANSFER_ORIGIN,
        code=code("transfer/plot.py"),
    script:
        "../scripts/transfer/plot.py"


rule transfer:
    input:
        study(
            TRANSFER_SUBDIRECTORY,
            [figure(f"{TRANSFER_DIRECTORY}/{name}") for name in TRANSFER_FIGURES],
            rules.transfer_tables.output,
            sources=rules.transfer_fit.input,
        ),


OFFLINE += rules.transfer.input
