# Beyond the dissertation: default models and the field's baselines, on its traits and harder ones.

from fnngen.studies.beyond.layouts import BEYOND_FIGURES, BEYOND_SCENARIOS

BEYOND_DIRECTORY = f"{OUT}/beyond/{{panel}}"


rule beyond_fit:
    input:
        panel=f"{OUT}/panels/{{panel}}.npz",
        seed=lambda wildcards: require_seed_marker(f"beyond/{wildcards.panel}", wildcards.panel),
    output:
        f"{BEYOND_DIRECTORY}/parts/{{scenario}}/{{first}}-{{last}}.tsv",
    log:
        f"{OUT}/logs/beyond/{{panel}}/{{scenario}}/{{first}}-{{last}}.log",
    conda:
        ENV
    resources:
        **needs(minutes=2, gpu=True),
    params:
        seed=lambda wildcards: get_directory_seed(f"beyond/{wildcards.panel}", wildcards.panel),
        models=config["beyond"]["models"],
        code=code("beyond/fit.py", config["beyond"]["models"]),
    script:
        "../scripts/beyond/fit.py"


rule beyond_tables:
    input:
        [
            f"{BEYOND_DIRECTORY}/parts/{scenario}/{part}.tsv"
            for scenario in BEYOND_SCENARIOS
            for part in parts(100)
        ],
    output:
        **tables(BEYOND_DIRECTORY),
    log:
        f"{OUT}/logs/beyond/{{panel}}/tables.log",
    localrule: True
    conda:
        ENV
    params:
        scoring={"held_out": 0},
        code=code("tables.py"),
    script:
        "../scripts/tables.py"


rule beyond_figures:
    input:
        rules.beyond_tables.output.metrics,
    output:
        **{name: figure(f"{BEYOND_DIRECTORY}/{name}") for name in (*BEYOND_FIGURES, "excess")},
        table=f"{BEYOND_DIRECTORY}/excess.tsv",
    log:
        f"{OUT}/logs/beyond/{{panel}}/figures.log",
    localrule: True
    conda:
        ENV
    params:
        clip=config["clip"],
        code=code("beyond/figures.py"),
    script:
        "../scripts/beyond/figures.py"


BEYOND_RESULTS = {
    panel: study(
        f"beyond/{panel}",
        expand([*rules.beyond_figures.output, *rules.beyond_tables.output], panel=panel),
        sources=[f"{OUT}/panels/{panel}.npz", get_seed_marker(f"beyond/{panel}", panel)],
        panel=panel,
        seed=get_directory_seed(f"beyond/{panel}", panel),
    )
    for panel in (config["panel"], "coalescent", "1000g")
}


rule beyond:
    input:
        BEYOND_RESULTS[config["panel"]],


OFFLINE += BEYOND_RESULTS["coalescent"]
ONLINE += BEYOND_RESULTS["1000g"]
