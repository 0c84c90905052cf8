# Mutation and recombination rates from coalescent samples: Lee (2010), and a better estimator.

COALESCENT_DIRECTORY = f"{OUT}/coalescent"
COALESCENT_TABLES = {f"table{n}": f"{COALESCENT_DIRECTORY}/table{n}.tsv" for n in range(1, 5)}
COALESCENT_MINUTES = config["coalescent"]["scale"] * (1 + config["coalescent"]["test_sets"] / 20)


rule coalescent_thesis:
    """Tables 1 to 4, and the points of Figures 3 and 4."""
    output:
        **COALESCENT_TABLES,
        estimates=f"{COALESCENT_DIRECTORY}/data/estimates.tsv",
    log:
        f"{OUT}/logs/coalescent/thesis.log",
    benchmark:
        f"{OUT}/benchmarks/coalescent/thesis.tsv"
    conda:
        ENV
    resources:
        **needs(minutes=COALESCENT_MINUTES, gigabytes=1 + 2 * config["coalescent"]["scale"]),
    params:
        sizes=config["coalescent"],
        seed=config["seed"],
        code=code("coalescent/thesis.py"),
    script:
        "../scripts/coalescent/thesis.py"


rule coalescent_joint:
    """Train and test the estimator of θ and ρ together."""
    output:
        errors=f"{COALESCENT_DIRECTORY}/joint.tsv",
        refusals=f"{COALESCENT_DIRECTORY}/refusals.tsv",
        points=f"{COALESCENT_DIRECTORY}/data/points.tsv",
    log:
        f"{OUT}/logs/coalescent/joint.log",
    benchmark:
        f"{OUT}/benchmarks/coalescent/joint.tsv"
    conda:
        ENV
    resources:
        **needs(minutes=COALESCENT_MINUTES, gigabytes=1 + config["coalescent"]["scale"]),
    params:
        sizes=config["coalescent"],
        seed=config["seed"],
        code=code("coalescent/joint.py"),
    script:
        "../scripts/coalescent/joint.py"


rule coalescent_figures:
    input:
        estimates=rules.coalescent_thesis.output.estimates,
        points=rules.coalescent_joint.output.points,
    output:
        network=[*map(str, figure(f"{COALESCENT_DIRECTORY}/fig3"))],
        watterson=[*map(str, figure(f"{COALESCENT_DIRECTORY}/fig4"))],
        joint=[*map(str, figure(f"{COALESCENT_DIRECTORY}/joint"))],
    log:
        f"{OUT}/logs/coalescent/figures.log",
    localrule: True
    conda:
        ENV
    params:
        code=code("coalescent/plot.py"),
    script:
        "../scripts/coalescent/plot.py"


rule coalescent:
    input:
        study(
            "coalescent",
            COALESCENT_TABLES.values(),
            rules.coalescent_joint.output.errors,
            rules.coalescent_joint.output.refusals,
            rules.coalescent_figures.output,
        ),


OFFLINE += rules.coalescent.input
