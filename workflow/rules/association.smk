# The error rates and power of the association tests, and two real examples.

ASSOCIATION = f"{OUT}/association"
ASSOCIATION_LOGS = f"{OUT}/logs/association"


rule association_simulate:
    """Run every method on the data sets of a range of replicates."""
    output:
        temp(f"{ASSOCIATION}/simulated/parts/{{first}}-{{last}}.tsv"),
    log:
        f"{ASSOCIATION_LOGS}/parts/{{first}}-{{last}}.log",
    benchmark:
        f"{OUT}/benchmarks/association/parts/{{first}}-{{last}}.tsv"
    conda:
        ENV
    resources:
        **needs(minutes=2),
    params:
        seed=config["seed"],
        settings={
            "methods": config["association"]["methods"],
            "permutations": config["association"]["simulated_permutations"],
        },
        code=code("association/simulate.py"),
    script:
        "../scripts/association/simulate.py"


rule association_sets:
    input:
        expand(f"{ASSOCIATION}/simulated/parts/{{part}}.tsv", part=parts(25)),
    output:
        f"{ASSOCIATION}/simulated/data/sets.tsv",
    log:
        f"{ASSOCIATION_LOGS}/sets.log",
    localrule: True
    conda:
        ENV
    shell:
        JOIN_TABLES


rule association_rates:
    input:
        rules.association_sets.output,
    output:
        table=f"{ASSOCIATION}/simulated/rates.tsv",
        figure=figure(f"{ASSOCIATION}/simulated/rates"),
    log:
        f"{ASSOCIATION_LOGS}/rates.log",
    localrule: True
    conda:
        ENV
    params:
        code=code("association/rates.py"),
    script:
        "../scripts/association/rates.py"


rule association_dnase:
    input:
        counts=download("chr17.10160989.10162012.pheno.dat"),
        genotypes=download("chr17.10160989.10162012.2kb.cis.geno"),
        depths=download("library.read.depth.dat"),
        components=download("PC4.dat"),
    output:
        scan=f"{ASSOCIATION}/real/dnase_scan.tsv",
        effect=f"{ASSOCIATION}/real/dnase_effect.tsv",
        figure=figure(f"{ASSOCIATION}/real/dnase"),
    log:
        f"{ASSOCIATION_LOGS}/dnase.log",
    localrule: True
    conda:
        ENV
    params:
        seed=config["seed"],
        settings={"permutations": config["association"]["permutations"]},
        code=code("association/dnase.py"),
    script:
        "../scripts/association/dnase.py"


rule association_weather:
    input:
        download("CanadianWeather.rda"),
    output:
        table=f"{ASSOCIATION}/real/weather.tsv",
        figure=figure(f"{ASSOCIATION}/real/weather"),
    log:
        f"{ASSOCIATION_LOGS}/weather.log",
    localrule: True
    conda:
        ENV
    params:
        seed=config["seed"],
        methods=["pointwise", "penalised", "mixed", "wavelet", "waveqtl"],
        settings={"permutations": config["association"]["permutations"]},
        code=code("association/weather.py"),
    script:
        "../scripts/association/weather.py"


rule association_check:
    """Measure the score test's level, tail or power in a range of replicates."""
    output:
        temp(f"{ASSOCIATION}/score/parts/{{check}}/{{first}}-{{last}}.tsv"),
    log:
        f"{ASSOCIATION_LOGS}/{{check}}/{{first}}-{{last}}.log",
    benchmark:
        f"{OUT}/benchmarks/association/{{check}}/{{first}}-{{last}}.tsv"
    conda:
        ENV
    resources:
        **needs(minutes=3),
    params:
        seed=config["seed"],
        code=code("association/check.py"),
    script:
        "../scripts/association/check.py"


rule association_check_table:
    input:
        expand(f"{ASSOCIATION}/score/parts/{{{{check}}}}/{{part}}.tsv", part=parts(50)),
    output:
        f"{ASSOCIATION}/score/{{check,level|tail|power}}.tsv",
    log:
        f"{ASSOCIATION_LOGS}/{{check}}.log",
    localrule: True
    conda:
        ENV
    params:
        code=code("association/check_table.py"),
    script:
        "../scripts/association/check_table.py"


SCORE_TABLES = {check: f"{ASSOCIATION}/score/{check}.tsv" for check in ("level", "tail", "power")}


rule association_checks:
    input:
        **SCORE_TABLES,
    output:
        figure(f"{ASSOCIATION}/score/checks"),
    log:
        f"{ASSOCIATION_LOGS}/checks.log",
    localrule: True
    conda:
        ENV
    params:
        code=code("association/check_figure.py"),
    script:
        "../scripts/association/check_figure.py"


rule association_structure:
    """Measure the level on the mice's real genotypes. Each job tests one chromosome."""
    input:
        download("mice.RData"),
    output:
        temp(f"{ASSOCIATION}/structure/parts/{{first}}-{{last}}.tsv"),
    log:
        f"{ASSOCIATION_LOGS}/structure/{{first}}-{{last}}.log",
    benchmark:
        f"{OUT}/benchmarks/association/structure/{{first}}-{{last}}.tsv"
    conda:
        ENV
    resources:
        **needs(minutes=2),
    params:
        seed=config["seed"],
        code=code("association/structure.py"),
    script:
        "../scripts/association/structure.py"


use rule association_check_table as association_structure_table with:
    input:
        expand(f"{ASSOCIATION}/structure/parts/{{part}}.tsv", part=parts(25)),
    output:
        f"{ASSOCIATION}/structure/level.tsv",
    log:
        f"{ASSOCIATION_LOGS}/structure.log",


rule association_permute:
    """Measure the level of the permutation methods on the score test's designs."""
    output:
        temp(f"{ASSOCIATION}/simulated/parts/designs/{{first}}-{{last}}.tsv"),
    log:
        f"{ASSOCIATION_LOGS}/designs/{{first}}-{{last}}.log",
    benchmark:
        f"{OUT}/benchmarks/association/designs/{{first}}-{{last}}.tsv"
    conda:
        ENV
    resources:
        **needs(minutes=2),
    params:
        seed=config["seed"],
        methods=config["association"]["methods"],
        code=code("association/permute.py"),
    script:
        "../scripts/association/permute.py"


use rule association_check_table as association_permute_table with:
    input:
        expand(f"{ASSOCIATION}/simulated/parts/designs/{{part}}.tsv", part=parts(50)),
    output:
        f"{ASSOCIATION}/simulated/designs.tsv",
    log:
        f"{ASSOCIATION_LOGS}/designs.log",


ASSOCIATION_SCORE = study(
    "association/score", rules.association_checks.output, SCORE_TABLES.values()
)
ASSOCIATION_STRUCTURE = study(
    "association/structure",
    rules.association_structure_table.output,
    sources=[download("mice.RData")],
)
ASSOCIATION_SIMULATED = study(
    "association/simulated", rules.association_rates.output, rules.association_permute_table.output
)
ASSOCIATION_REAL = study(
    "association/real",
    rules.association_dnase.output,
    rules.association_weather.output,
    sources=[rules.association_dnase.input, rules.association_weather.input],
)


rule association:
    input:
        ASSOCIATION_SCORE,
        ASSOCIATION_STRUCTURE,
        ASSOCIATION_SIMULATED,
        ASSOCIATION_REAL,


OFFLINE += ASSOCIATION_SCORE + ASSOCIATION_SIMULATED
ONLINE += ASSOCIATION_STRUCTURE + ASSOCIATION_REAL
