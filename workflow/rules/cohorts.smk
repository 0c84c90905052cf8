# Comparisons on genotype and phenotype files: a user's own, Figures 2.5 and 2.6, and the mice.

from fnngen.jobs import plans
from fnngen.studies.cohorts import analyses

USER_PLANS = plans.make_user_plans(config)
COHORT_PLANS = analyses.make_cohort_plans(config)
MICE_PLANS = analyses.make_mice_plans(config)
PLANS = USER_PLANS | COHORT_PLANS | MICE_PLANS
COMPARISON_RESULTS = {
    directory: study(
        directory,
        figure(f"{OUT}/{directory}/{plan.figure}"),
        tables(f"{OUT}/{directory}").values(),
        sources=call_or_exit(plan.files),
    )
    for directory, plan in PLANS.items()
}


wildcard_constraints:
    comparison=r"(comparisons|cohorts)/[\w.-]+",


rule panel_own:
    """A panel from the genotypes that `panels` in the config names."""
    input:
        lambda wildcards: own_files(call_or_exit(plans.list_panel_files, config, wildcards.panel)),
    output:
        f"{OUT}/panels/{{panel}}.npz",
    log:
        f"{OUT}/logs/panels/{{panel}}.log",
    benchmark:
        f"{OUT}/benchmarks/panels/{{panel}}.tsv"
    wildcard_constraints:
        panel=rf"(?!({join_alternatives(['1000g',* SIMULATED_PANELS])})\.npz)[\w.-]+",
    conda:
        ENV
    resources:
        **needs(minutes=10, gigabytes=4),
    params:
        reading=lambda wildcards: config["panels"][wildcards.panel],
        contents=lambda wildcards: contents(plans.list_panel_files(config, wildcards.panel)),
        code=code("panels/own.py"),
    script:
        "../scripts/panels/own.py"


for cohort in ("smoking", "hippocampus"):

    rule:
        name:
            f"cohorts_simulate_{cohort}"
        output:
            **analyses.get_stand_in_paths(OUT, cohort),
        log:
            f"{OUT}/logs/cohorts/data/{cohort}.log",
        benchmark:
            f"{OUT}/benchmarks/cohorts/data/{cohort}.tsv"
        conda:
            ENV
        resources:
            **needs(minutes=1),
        params:
            cohort=cohort,
            seed=config["seed"],
            design={"genetic_share": config["cohorts"][cohort]["genetic_share"]},
            code=code("cohorts/simulate.py"),
        script:
            "../scripts/cohorts/simulate.py"


rule cohorts_mice_files:
    input:
        download("mice.RData"),
    output:
        **analyses.get_mice_paths(OUT, "{trait}"),
    log:
        f"{OUT}/logs/cohorts/data/mice-{{trait}}.log",
    benchmark:
        f"{OUT}/benchmarks/cohorts/data/mice-{{trait}}.tsv"
    conda:
        ENV
    resources:
        **needs(minutes=1),
    params:
        locus=lambda wildcards: analyses.MICE_LOCI[wildcards.trait],
        code=code("cohorts/mice.py"),
    script:
        "../scripts/cohorts/mice.py"


rule comparison_fit:
    input:
        lambda wildcards: own_files(PLANS[wildcards.comparison].files()),
    output:
        temp(f"{OUT}/{{comparison}}/parts/{{first}}-{{last}}.tsv"),
    log:
        f"{OUT}/logs/{{comparison}}/parts/{{first}}-{{last}}.log",
    conda:
        ENV
    resources:
        **needs(minutes={"fast": 10, "adadelta": 60}[config["solver"]], gigabytes=4, gpu=True),
    params:
        seed=config["seed"],
        reading=lambda wildcards: PLANS[wildcards.comparison].reading,
        contents=lambda wildcards: contents(PLANS[wildcards.comparison].files()),
        response=lambda wildcards: PLANS[wildcards.comparison].response,
        models=lambda wildcards: PLANS[wildcards.comparison].models,
        code=lambda wildcards: code("cohorts/fit.py", PLANS[wildcards.comparison].models),
    script:
        "../scripts/cohorts/fit.py"


rule comparison_tables:
    input:
        expand(
            rules.comparison_fit.output[0].replace("{first}-{last}", "{part}"),
            part=parts({"fast": 50, "adadelta": 10}[config["solver"]]),
            allow_missing=True,
        ),
    output:
        **tables(f"{OUT}/{{comparison}}"),
        gains=f"{OUT}/{{comparison}}/gains.tsv",
    log:
        f"{OUT}/logs/{{comparison}}/tables.log",
    localrule: True
    conda:
        ENV
    params:
        code=code("tables.py"),
    script:
        "../scripts/tables.py"


rule comparison_plot:
    input:
        rules.comparison_tables.output.metrics,
    output:
        figure(f"{OUT}/{{comparison}}/{{stem}}"),
    log:
        f"{OUT}/logs/{{comparison}}/{{stem}}.log",
    wildcard_constraints:
        stem="comparison|fig2_[56]",
    localrule: True
    conda:
        ENV
    params:
        title=lambda wildcards: PLANS[wildcards.comparison].title,
        clip=config["clip"],
        code=code("boxplot.py"),
    script:
        "../scripts/boxplot.py"


rule comparisons:
    """The comparisons that the config declares."""
    input:
        lambda _: call_or_exit(plans.require_comparison_results, USER_PLANS, COMPARISON_RESULTS),


rule cohorts:
    input:
        [COMPARISON_RESULTS[directory] for directory in COHORT_PLANS | MICE_PLANS],


OFFLINE += [
    path for directory in USER_PLANS | COHORT_PLANS for path in COMPARISON_RESULTS[directory]
]
ONLINE += [path for directory in MICE_PLANS for path in COMPARISON_RESULTS[directory]]
