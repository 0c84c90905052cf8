# Chapter 3 by simulation: a large panel → fits at each training size → slopes → a figure.

from fnngen.simulate.scenarios import Scenario

CONSISTENCY_DIRECTORY = f"{OUT}/consistency"
CONSISTENCY_LOGS = f"{OUT}/logs/consistency"
CONSISTENCY_SETTINGS = config["consistency"]
CONSISTENCY_SCENARIO = call_or_exit(Scenario.parse, CONSISTENCY_SETTINGS["scenario"])
CONSISTENCY_MAX_SIZE = max(CONSISTENCY_SETTINGS["sizes"])
CONSISTENCY_GIGABYTES = 2 + CONSISTENCY_MAX_SIZE / 40_000
CONSISTENCY_REPLICATES = min(config["replicates"], CONSISTENCY_SETTINGS["replicates"])


rule consistency_panel:
    output:
        f"{CONSISTENCY_DIRECTORY}/data/panel.npz",
    log:
        f"{CONSISTENCY_LOGS}/panel.log",
    benchmark:
        f"{OUT}/benchmarks/consistency/panel.tsv"
    conda:
        ENV
    resources:
        **needs(minutes=1, gigabytes=CONSISTENCY_GIGABYTES),
    params:
        seed=config["seed"],
        size={
            "sample_count": CONSISTENCY_MAX_SIZE + CONSISTENCY_SETTINGS["test"],
            "snp_count": 10 * CONSISTENCY_SCENARIO.p,
        },
        code=code("consistency/panel.py"),
    script:
        "../scripts/consistency/panel.py"


rule consistency_fit:
    input:
        rules.consistency_panel.output,
    output:
        temp(f"{CONSISTENCY_DIRECTORY}/parts/{{first}}-{{last}}.tsv"),
    log:
        f"{CONSISTENCY_LOGS}/parts/{{first}}-{{last}}.log",
    benchmark:
        f"{OUT}/benchmarks/consistency/parts/{{first}}-{{last}}.tsv"
    conda:
        ENV
    resources:
        **needs(1 + CONSISTENCY_MAX_SIZE // 4000, CONSISTENCY_GIGABYTES, gpu=True),
    params:
        seed=config["seed"],
        scenario=str(CONSISTENCY_SCENARIO),
        sample_sizes={
            "train": sorted(CONSISTENCY_SETTINGS["sizes"]),
            "test": CONSISTENCY_SETTINGS["test"],
        },
        code=code("consistency/fit.py"),
    script:
        "../scripts/consistency/fit.py"


rule consistency_report:
    input:
        expand(f"{CONSISTENCY_DIRECTORY}/parts/{{part}}.tsv", part=parts(5, CONSISTENCY_REPLICATES)),
    output:
        figure=figure(f"{CONSISTENCY_DIRECTORY}/excess_error"),
        slopes=f"{CONSISTENCY_DIRECTORY}/slopes.tsv",
        summary=f"{CONSISTENCY_DIRECTORY}/summary.tsv",
        metrics=f"{CONSISTENCY_DIRECTORY}/metrics.tsv",
    log:
        f"{CONSISTENCY_LOGS}/report.log",
    localrule: True
    conda:
        ENV
    params:
        scenario=str(CONSISTENCY_SCENARIO),
        code=code("consistency/report.py"),
    script:
        "../scripts/consistency/report.py"


rule consistency:
    input:
        study(
            "consistency", rules.consistency_report.output, sources=rules.consistency_panel.output
        ),


OFFLINE += rules.consistency.input
