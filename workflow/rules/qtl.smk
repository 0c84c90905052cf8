# The QTL of three real crosses, for the target `curves`.

QTL = f"{OUT}/curves/qtl"
CROSSES = {"moore": "input_rev.csv", "grav2": "grav2.zip", "gough": "gough.zip"}


rule qtl_scan:
    input:
        lambda wildcards: download(CROSSES[wildcards.cross]),
    output:
        f"{QTL}/data/{{cross}}.tsv",
    log:
        f"{OUT}/logs/curves/qtl/{{cross}}.log",
    benchmark:
        f"{OUT}/benchmarks/curves/qtl/{{cross}}.tsv"
    conda:
        ENV
    resources:
        **needs(minutes=1),
    params:
        code=code("association/qtl.py"),
    script:
        "../scripts/association/qtl.py"


rule qtl_peaks:
    input:
        **{cross: f"{QTL}/data/{cross}.tsv" for cross in CROSSES},
    output:
        peaks=f"{QTL}/peaks.tsv",
        figure=figure(f"{QTL}/manhattan"),
    log:
        f"{OUT}/logs/curves/peaks.log",
    localrule: True
    conda:
        ENV
    params:
        code=code("association/peaks.py"),
    script:
        "../scripts/association/peaks.py"


QTL_RESULTS = study(
    "curves/qtl", rules.qtl_peaks.output, sources=[*map(download, CROSSES.values())]
)
ONLINE += QTL_RESULTS
