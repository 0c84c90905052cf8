# `fnngen associate` on a user's own files, with a job for each chromosome.

from fnngen.jobs import scans

SCANS = f"{OUT}/scans"
SCAN_FILES = {
    name: call_or_exit(scans.list_input_files, entry) for name, entry in config["scans"].items()
}
SCAN_TABLES = ("variants.tsv", "effect.tsv", "top_effects.tsv")
SCAN_FIGURES = ("manhattan.png", "qq.png", "effect.png")


wildcard_constraints:
    scan=r"\w[\w.-]*",
    shard=r"\d+",


checkpoint scan_chromosomes:
    """List the regions of each job."""
    input:
        lambda wildcards: own_files(SCAN_FILES[wildcards.scan]),
    output:
        f"{SCANS}/{{scan}}/parts/chromosomes.jsonl",
    log:
        f"{OUT}/logs/scans/{{scan}}/chromosomes.log",
    conda:
        ENV
    resources:
        **needs(minutes=60),
    params:
        settings=lambda wildcards: config["scans"][wildcards.scan],
        contents=lambda wildcards: contents(SCAN_FILES[wildcards.scan]),
        code=code("scans/chromosomes.py"),
    script:
        "../scripts/scans/chromosomes.py"


list_scan_shards = lambda wildcards: scans.list_shard_directories(
    checkpoints.scan_chromosomes.get(scan=wildcards.scan).output[0]
)


rule scan_prepare:
    """Match the tables, and estimate the kinship."""
    input:
        lambda wildcards: own_files(SCAN_FILES[wildcards.scan]),
    output:
        temp(f"{SCANS}/{{scan}}/parts/prepared.pickle"),
    log:
        f"{OUT}/logs/scans/{{scan}}/prepare.log",
    conda:
        ENV
    resources:
        **needs(minutes=60, gigabytes=4),
    params:
        settings=lambda wildcards: config["scans"][wildcards.scan],
        contents=lambda wildcards: contents(SCAN_FILES[wildcards.scan]),
        code=code("scans/prepare.py"),
    script:
        "../scripts/scans/prepare.py"


rule scan_test:
    input:
        prepared=rules.scan_prepare.output[0],
        job_list=rules.scan_chromosomes.output[0],
    output:
        temp(directory(f"{SCANS}/{{scan}}/parts/{{shard}}")),
    log:
        f"{OUT}/logs/scans/{{scan}}/{{shard}}.log",
    conda:
        ENV
    resources:
        **needs(minutes=60, gigabytes=4),
    params:
        code=code("scans/test.py"),
    script:
        "../scripts/scans/test.py"


rule scan_results:
    input:
        prepared=rules.scan_prepare.output[0],
        shards=list_scan_shards,
    output:
        [f"{SCANS}/{{scan}}/{name}" for name in SCAN_TABLES + SCAN_FIGURES],
    log:
        f"{OUT}/logs/scans/{{scan}}/results.log",
    localrule: True
    conda:
        ENV
    params:
        code=code("scans/results.py"),
    script:
        "../scripts/scans/results.py"


rule scan_genes:
    input:
        list_scan_shards,
    output:
        f"{SCANS}/{{scan}}/genes.tsv",
    log:
        f"{OUT}/logs/scans/{{scan}}/genes.log",
    localrule: True
    conda:
        ENV
    params:
        code=code("scans/genes.py"),
    script:
        "../scripts/scans/genes.py"


SCAN_RESULTS = [
    path
    for name, entry in config["scans"].items()
    for path in study(
        f"scans/{name}",
        [f"{SCANS}/{name}/{file}" for file in SCAN_TABLES + SCAN_FIGURES],
        [f"{SCANS}/{name}/genes.tsv"] * ("genes" in entry),
        sources=SCAN_FILES[name],
    )
]


rule scans:
    """The scans that the config declares."""
    input:
        lambda _: call_or_exit(scans.require_scans, SCAN_RESULTS),


OFFLINE += SCAN_RESULTS
