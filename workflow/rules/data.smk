# Public files, and the panels that simulations draw their genomes from.

from fnngen.datasets.sources import SOURCES


rule download:
    output:
        download("{name}"),
    log:
        f"{OUT}/logs/downloads/{{name}}.log",
    priority: 100  # a missing file should stop the run before other work is spent
    localrule: True  # compute nodes often have no internet
    conda:
        ENV
    params:
        sha256=lambda wildcards: SOURCES[wildcards.name].sha256,
    script:
        "../scripts/download.py"


rule panel_1000g:
    input:
        ped=download("ped.zip"),
        info=download("info.txt"),
    output:
        f"{OUT}/panels/1000g.npz",
    log:
        f"{OUT}/logs/panels/1000g.log",
    localrule: True
    conda:
        ENV
    params:
        code=code("panels/1000g.py"),
    script:
        "../scripts/panels/1000g.py"


rule panel_coalescent:
    output:
        f"{OUT}/panels/coalescent.npz",
    log:
        f"{OUT}/logs/panels/coalescent.log",
    localrule: True
    conda:
        ENV
    params:
        seed=config["seed"],
        code=code("panels/coalescent.py"),
    script:
        "../scripts/panels/coalescent.py"


rule panel_species:
    """A panel from the stdpopsim species that `panels` in the config names."""
    output:
        f"{OUT}/panels/{{panel}}.npz",
    log:
        f"{OUT}/logs/panels/{{panel}}.log",
    benchmark:
        f"{OUT}/benchmarks/panels/{{panel}}.tsv"
    wildcard_constraints:
        panel=join_alternatives(SPECIES_PANELS),
    conda:
        ENV
    resources:
        **needs(minutes=10, gigabytes=4),
    params:
        seed=config["seed"],
        settings=lambda wildcards: config["panels"][wildcards.panel],
        code=code("panels/species.py"),
    script:
        "../scripts/panels/species.py"


rule plot_panels:
    """The simulated panel's allele frequencies and LD decay beside the real one's."""
    input:
        **{panel: f"{OUT}/panels/{panel}.npz" for panel in ("1000g", "coalescent")},
    output:
        figure(f"{OUT}/panels/panels"),
    log:
        f"{OUT}/logs/panels/plot.log",
    localrule: True
    conda:
        ENV
    params:
        code=code("panels/plot.py"),
    script:
        "../scripts/panels/plot.py"


rule panels:
    input:
        study("panels", rules.plot_panels.output, sources=rules.panel_1000g.input),


rule seed:
    """Names the seed of a directory of replicates."""
    output:
        f"{OUT}/{{directory}}/{MARKER}",
    log:
        f"{OUT}/logs/{{directory}}/seed-{{seed}}.log",
    localrule: True
    conda:
        ENV
    script:
        "../scripts/seed.py"


rule provenance:
    """A study's config, seed, checksums, code version and package versions."""
    input:
        results=lambda wildcards: STUDIES[wildcards.directory]["results"],
        sources=lambda wildcards: own_files(STUDIES[wildcards.directory]["sources"]),
    output:
        f"{OUT}/{{directory}}/provenance.json",
    log:
        f"{OUT}/logs/{{directory}}/provenance.log",
    localrule: True
    conda:
        ENV
    params:
        settings=lambda wildcards: STUDIES[wildcards.directory]["settings"],
    script:
        "../scripts/provenance.py"


ONLINE += rules.panels.input
