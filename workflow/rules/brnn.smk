# The Bayesian regularised network: two toy examples, and wheat against the standard baselines.

WHEAT_DIRECTORY = f"{OUT}/brnn/wheat"
BRNN_SPLIT_COUNT = min(config["brnn"]["splits"], config["replicates"])
BRNN_SCORING = {"score": "r", "held_out": 0.1}


rule brnn_example:
    input:
        lambda wildcards: [download("twoinput.RData")] if wildcards.example == "twoinput" else [],
    output:
        figure=figure(f"{OUT}/brnn/{{example}}/fit"),
        table=f"{OUT}/brnn/{{example}}/fit.tsv",
    log:
        f"{OUT}/logs/brnn/{{example}}.log",
    wildcard_constraints:
        example="triangle|twoinput",
    localrule: True
    conda:
        ENV
    params:
        seed=config["seed"],
        code=code("brnn/example.py"),
    script:
        "../scripts/brnn/example.py"


rule brnn_fit:
    input:
        download("wheat.RData"),
    output:
        temp(f"{WHEAT_DIRECTORY}/parts/{{environment}}/{{first}}-{{last}}.tsv"),
    log:
        f"{OUT}/logs/brnn/wheat/{{environment}}/{{first}}-{{last}}.log",
    wildcard_constraints:
        environment="E[1-4]",
    conda:
        ENV
    resources:
        **needs(minutes=1.5),
    params:
        seed=config["seed"],
        models=config["brnn"]["models"],
        scoring=BRNN_SCORING,
        code=code("brnn/fit.py", config["brnn"]["models"]),
    script:
        "../scripts/brnn/fit.py"


rule brnn_tables:
    input:
        [
            f"{WHEAT_DIRECTORY}/parts/E{number}/{part}.tsv"
            for number in config["brnn"]["environments"]
            for part in parts(25, BRNN_SPLIT_COUNT)
        ],
    output:
        **tables(WHEAT_DIRECTORY),
    log:
        f"{OUT}/logs/brnn/wheat/tables.log",
    localrule: True
    conda:
        ENV
    params:
        scoring=BRNN_SCORING,
        code=code("tables.py"),
    script:
        "../scripts/tables.py"


rule brnn_report:
    input:
        rules.brnn_tables.output.metrics,
    output:
        figure=figure(f"{WHEAT_DIRECTORY}/splits"),
        correlations=f"{WHEAT_DIRECTORY}/correlations.tsv",
    log:
        f"{OUT}/logs/brnn/wheat/report.log",
    localrule: True
    conda:
        ENV
    params:
        code=code("brnn/report.py"),
    script:
        "../scripts/brnn/report.py"


BRNN_OFFLINE = study("brnn/triangle", expand(rules.brnn_example.output, example="triangle"))
BRNN_ONLINE = study(
    "brnn/twoinput",
    expand(rules.brnn_example.output, example="twoinput"),
    sources=[download("twoinput.RData")],
) + study(
    "brnn/wheat",
    rules.brnn_tables.output,
    rules.brnn_report.output,
    sources=[download("wheat.RData")],
)


rule brnn:
    input:
        BRNN_OFFLINE,
        BRNN_ONLINE,


OFFLINE += BRNN_OFFLINE
ONLINE += BRNN_ONLINE
