# The LD-block CNN against its paper's baselines, on a simulated stand-in and on real mice.

from fnngen.models import split_entry

IMAGING_DIRECTORY = f"{OUT}/imaging/{{source}}"
IMAGING_LOGS = f"{OUT}/logs/imaging/{{source}}"
IMAGING_SOURCES = {"standin": [], "mice": [download("mice.RData")]}
IMAGING_TIME_FACTOR = max(1, config["imaging"]["standin"]["people"] / 737)
IMPORTANCE_ESTIMATOR, IMPORTANCE_SETTINGS = split_entry(
    "ldcnn", config["imaging"]["models"].get("ldcnn", {})
)
IMAGING_RUN_COUNT = min(config["imaging"]["runs"], config["replicates"])


rule imaging_fit:
    input:
        lambda wildcards: IMAGING_SOURCES[wildcards.source],
    output:
        temp(f"{IMAGING_DIRECTORY}/parts/{{first}}-{{last}}.tsv"),
    log:
        f"{IMAGING_LOGS}/parts/{{first}}-{{last}}.log",
    wildcard_constraints:
        source="standin|mice",
    conda:
        ENV
    resources:
        **needs(minutes=4 * IMAGING_TIME_FACTOR),
    params:
        seed=config["seed"],
        design=lambda wildcards: config["imaging"][wildcards.source],
        models=config["imaging"]["models"],
        code=code("imaging/fit.py", config["imaging"]["models"]),
    script:
        "../scripts/imaging/fit.py"


rule imaging_metrics:
    input:
        [f"{IMAGING_DIRECTORY}/parts/{part}.tsv" for part in parts(3, IMAGING_RUN_COUNT)],
    output:
        f"{IMAGING_DIRECTORY}/metrics.tsv",
    log:
        f"{IMAGING_LOGS}/metrics.log",
    localrule: True
    conda:
        ENV
    shell:
        JOIN_TABLES


rule imaging_report:
    input:
        rules.imaging_metrics.output,
    output:
        table=f"{IMAGING_DIRECTORY}/table1.tsv",
        differences=f"{IMAGING_DIRECTORY}/differences.tsv",
    log:
        f"{IMAGING_LOGS}/report.log",
    localrule: True
    conda:
        ENV
    params:
        code=code("imaging/report.py"),
    script:
        "../scripts/imaging/report.py"


rule imaging_importance:
    input:
        lambda wildcards: IMAGING_SOURCES[wildcards.source],
    output:
        f"{IMAGING_DIRECTORY}/importance.tsv",
    log:
        f"{IMAGING_LOGS}/importance.log",
    benchmark:
        f"{OUT}/benchmarks/imaging/{{source}}/importance.tsv"
    wildcard_constraints:
        source="standin|mice",
    conda:
        ENV
    resources:
        **needs(minutes=2 * IMAGING_TIME_FACTOR),
    params:
        seed=config["seed"],
        design=lambda wildcards: config["imaging"][wildcards.source],
        settings=IMPORTANCE_SETTINGS if IMPORTANCE_ESTIMATOR == "ldcnn" else {},
        code=code("imaging/importance.py"),
    script:
        "../scripts/imaging/importance.py"


rule imaging_plot:
    input:
        rules.imaging_importance.output,
    output:
        figure(f"{IMAGING_DIRECTORY}/importance"),
    log:
        f"{IMAGING_LOGS}/plot.log",
    localrule: True
    conda:
        ENV
    params:
        code=code("imaging/plot.py"),
    script:
        "../scripts/imaging/plot.py"


IMAGING_RESULTS = {
    source: study(
        f"imaging/{source}",
        expand(rules.imaging_metrics.output, source=source),
        expand(rules.imaging_report.output, source=source),
        expand(rules.imaging_importance.output, source=source),
        expand(rules.imaging_plot.output, source=source),
        sources=files,
    )
    for source, files in IMAGING_SOURCES.items()
}


rule imaging:
    input:
        *IMAGING_RESULTS.values(),


OFFLINE += IMAGING_RESULTS["standin"]
ONLINE += IMAGING_RESULTS["mice"]
