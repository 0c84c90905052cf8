# The models on real curves from three crosses, and on single traits of wheat and mice.

from fnngen.studies.curves.catalogue import CURVE_AXIS_LABELS, DATASETS

CURVES_DIRECTORY = f"{OUT}/curves/prediction"
CURVE_PARTS = {
    name: parts(
        {"small": 50, "medium": 25, "large": 5}[spec.size],
        min(config["curves"]["splits"][spec.size], config["replicates"]),
    )
    for name, spec in DATASETS.items()
}
CURVE_MODELS = {
    name: config["curves"]["trait_models" if spec.trait else "models"]
    for name, spec in DATASETS.items()
}
CURVE_JOBS = [f"{name}/{part}" for name in DATASETS for part in CURVE_PARTS[name]]


rule curves_fit:
    input:
        lambda wildcards: download(DATASETS[wildcards.set].file),
    output:
        f"{CURVES_DIRECTORY}/parts/fits/{{set}}/{{first}}-{{last}}.tsv",
    log:
        f"{OUT}/logs/curves/fit/{{set}}/{{first}}-{{last}}.log",
    conda:
        ENV
    resources:
        **needs(minutes=3, gigabytes=4),
    params:
        seed=config["seed"],
        models=lambda wildcards: CURVE_MODELS[wildcards.set],
        code=lambda wildcards: code("curves/fit.py", CURVE_MODELS[wildcards.set]),
    script:
        "../scripts/curves/fit.py"


rule curves_forecast:
    input:
        lambda wildcards: download(DATASETS[wildcards.set].file),
    output:
        scores=f"{CURVES_DIRECTORY}/parts/intervals/{{set}}/{{first}}-{{last}}.tsv",
        examples=f"{CURVES_DIRECTORY}/parts/examples/{{set}}/{{first}}-{{last}}.tsv",
    log:
        f"{OUT}/logs/curves/forecast/{{set}}/{{first}}-{{last}}.log",
    conda:
        ENV
    resources:
        **needs(minutes=1, gigabytes=4),
    params:
        seed=config["seed"],
        code=code("curves/forecast.py"),
    script:
        "../scripts/curves/forecast.py"


use rule comparison_tables as curves_tables with:
    input:
        [f"{CURVES_DIRECTORY}/parts/fits/{job}.tsv" for job in CURVE_JOBS],
    output:
        **tables(CURVES_DIRECTORY),
    log:
        f"{OUT}/logs/curves/tables.log",


rule curves_report:
    input:
        metrics=rules.curves_tables.output.metrics,
        scores=[f"{CURVES_DIRECTORY}/parts/intervals/{job}.tsv" for job in CURVE_JOBS],
        examples=[
            f"{CURVES_DIRECTORY}/parts/examples/{name}/{CURVE_PARTS[name][0]}.tsv"
            for name in CURVE_AXIS_LABELS
        ],
    output:
        boxes=figure(f"{CURVES_DIRECTORY}/boxes"),
        fitted=figure(f"{CURVES_DIRECTORY}/fitted"),
        ratios=f"{CURVES_DIRECTORY}/ratios.tsv",
        intervals=f"{CURVES_DIRECTORY}/intervals.tsv",
    log:
        f"{OUT}/logs/curves/report.log",
    localrule: True
    conda:
        ENV
    params:
        code=code("curves/report.py"),
    script:
        "../scripts/curves/report.py"


CURVES_RESULTS = study(
    "curves/prediction",
    rules.curves_tables.output,
    rules.curves_report.output,
    sources=[download(name) for name in dict.fromkeys(spec.file for spec in DATASETS.values())],
)


rule curves:
    input:
        CURVES_RESULTS,
        QTL_RESULTS,


ONLINE += CURVES_RESULTS
