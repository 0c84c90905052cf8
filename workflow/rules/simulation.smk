# Figures 2.2 to 2.4: panel → replicates → fits → tables → figures.

from fnngen.studies.simulation.layouts import FIGURES, PUBLISHED_SCENARIOS

SIMULATION_DIRECTORY = f"{OUT}/simulation/{{panel}}/{{solver}}"
SIMULATION_LOGS = f"{OUT}/logs/simulation/{{panel}}/{{solver}}"
SCENARIO_TABLE = f"{SIMULATION_DIRECTORY}/scenarios/{{scenario}}.tsv"
SIMULATION_TABLES = ("summary", "fidelity", "differences", "agreement", "metrics")
PUBLISHED_FITS = [download(f"Sim{number}.csv") for number in (1, 2, 3)]


include: "simulation_inputs.smk"


wildcard_constraints:
    solver=r"\w+",
    scenario=r"[\w.-]+",
    figure="|".join(FIGURES),


rule fit:
    """Simulate a range of replicates of a scenario, and fit every model to each."""
    input:
        panel=f"{OUT}/panels/{{panel}}.npz",
        seed=lambda wildcards: require_seed_marker(
            f"simulation/{wildcards.panel}/{wildcards.solver}", wildcards.panel
        ),
    output:
        temp(f"{SIMULATION_DIRECTORY}/parts/{{scenario}}/{{first}}-{{last}}.tsv"),
    log:
        f"{SIMULATION_LOGS}/parts/{{scenario}}/{{first}}-{{last}}.log",
    # The longest jobs start first, so that cores are not idle at the end.
    priority: lambda wildcards: estimate_part_cost(wildcards).minutes
    conda:
        ENV
    threads: lambda wildcards, attempt: estimate_threads(estimate_part_cost(wildcards).minutes, attempt)
    resources:
        **needs(
            lambda wildcards: estimate_part_cost(wildcards).minutes,
            lambda wildcards: estimate_part_cost(wildcards).gigabytes,
            gpu=True,
        ),
    params:
        seed=lambda wildcards: get_directory_seed(
            f"simulation/{wildcards.panel}/{wildcards.solver}", wildcards.panel
        ),
        models=config["simulation"]["models"],
        code=code("simulation/fit.py", config["simulation"]["models"]),
    script:
        "../scripts/simulation/fit.py"


rule scenario:
    input:
        list_scenario_parts,
    output:
        SCENARIO_TABLE,
    log:
        f"{SIMULATION_LOGS}/scenarios/{{scenario}}.log",
    localrule: True
    conda:
        ENV
    shell:
        JOIN_TABLES


rule aggregate:
    input:
        expand(SCENARIO_TABLE, scenario=map(str, PUBLISHED_SCENARIOS), allow_missing=True),
    output:
        **{name: f"{SIMULATION_DIRECTORY}/{name}.tsv" for name in SIMULATION_TABLES},
    log:
        f"{SIMULATION_LOGS}/aggregate.log",
    localrule: True
    conda:
        ENV
    params:
        code=code("simulation/aggregate.py"),
    script:
        "../scripts/simulation/aggregate.py"


rule plot_figure:
    input:
        lambda wildcards: expand(
            SCENARIO_TABLE,
            scenario=map(str, FIGURES[wildcards.figure].list_scenarios()),
            **wildcards,
        ),
    output:
        figure(f"{SIMULATION_DIRECTORY}/fig{{figure}}"),
    log:
        f"{SIMULATION_LOGS}/fig{{figure}}.log",
    localrule: True
    conda:
        ENV
    params:
        clip=config["clip"],
        code=code("simulation/plot_figure.py"),
    script:
        "../scripts/simulation/plot_figure.py"


rule plot_fidelity:
    input:
        boxes=rules.aggregate.output.fidelity,
        conclusions=rules.aggregate.output.differences,
    output:
        figure(f"{SIMULATION_DIRECTORY}/fidelity"),
    log:
        f"{SIMULATION_LOGS}/fidelity.log",
    localrule: True
    conda:
        ENV
    params:
        code=code("simulation/plot_fidelity.py"),
    script:
        "../scripts/simulation/plot_fidelity.py"


rule pair_with_published:
    """Compare each fit with the dissertation's fit of the same replicate."""
    input:
        metrics=f"{OUT}/simulation/1000g/{{solver}}/metrics.tsv",
        published=PUBLISHED_FITS,
    output:
        table=f"{OUT}/simulation/1000g/{{solver}}/paired.tsv",
        figure=figure(f"{OUT}/simulation/1000g/{{solver}}/paired"),
    log:
        f"{OUT}/logs/simulation/1000g/{{solver}}/paired.log",
    localrule: True
    conda:
        ENV
    params:
        replicate_seed=lambda wildcards: get_directory_seed(
            f"simulation/1000g/{wildcards.solver}", "1000g"
        ),
        code=code("simulation/pair.py"),
    script:
        "../scripts/simulation/pair.py"


rule simulation:
    input:
        list_simulation_results(config["panel"]),


OFFLINE += list_simulation_results("coalescent")
ONLINE += list_simulation_results("1000g")
