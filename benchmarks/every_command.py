"""Time each subcommand end to end, on a small input, a typical one, and one ten times that.

A row is named like `predict --level, 2000 x 200`, for its sample and variant counts. Arguments
select the rows that they match: `every_command.py "^predict.* 2000 x"`. The `predict` and `--from`
rows need the model that an earlier `fit` row saves.
"""

import tempfile

from inputs import (
    GENE_SIZES,
    GENOME_SIZES,
    GENOTYPE_WRITERS,
    PHENOTYPE_FILES,
    iter_input_directories,
)
from timing import TIMEOUT_SECONDS, is_selected, print_measurement, run_command

PREDICTOR_OPTIONS = "--genotypes g.bed --covariates covariates.csv"
VISIT_OPTIONS = f"{PREDICTOR_OPTIONS} --phenotypes visits.csv"
PREDICT = f"predict blend.npz {PREDICTOR_OPTIONS} --out predicted.tsv"
SCAN = f"associate {VISIT_OPTIONS} --threads 1 --out tested"
COMPARE = f"compare {VISIT_OPTIONS} --replicates 1 --out compared"
ALL_SIZES = GENE_SIZES + GENOME_SIZES
# name: (arguments, input sizes)
COMMANDS = {
    "fit, visits": (f"fit {VISIT_OPTIONS} --out blend.npz", ALL_SIZES),
    "fit, curves": (f"fit {PREDICTOR_OPTIONS} --phenotypes curves.csv --out other.npz", ALL_SIZES),
    "fit, a number": (
        f"fit {PREDICTOR_OPTIONS} --phenotypes number.csv --out other.npz",
        ALL_SIZES,
    ),
    "fit, changing covariates": (
        "fit --genotypes g.bed --covariates changing.csv --phenotypes visits.csv --out other.npz",
        GENE_SIZES,
    ),
    "fit --plots": (f"fit {VISIT_OPTIONS} --out other.npz --plots plots", ALL_SIZES),
    "fit --from": (f"fit {VISIT_OPTIONS} --from blend.npz --out other.npz", ALL_SIZES),
    "fit --model fnn": (f"fit {VISIT_OPTIONS} --model fnn --out fnn.npz", GENE_SIZES),
    "fit --from, an fnn": (f"fit {VISIT_OPTIONS} --from fnn.npz --out other.npz", GENE_SIZES),
    "predict": (PREDICT, ALL_SIZES),
    "predict --level": (f"{PREDICT} --level 0.9", ALL_SIZES),
    "predict --observed": (f"{PREDICT} --level 0.9 --observed early.csv", ALL_SIZES),
    "compare": (COMPARE, GENE_SIZES),
    "compare, no networks": (f"{COMPARE} --models covariates,gblup,blend", ALL_SIZES),
    "associate": (SCAN, ALL_SIZES),
    "associate --kinship none": (f"{SCAN} --kinship none", GENOME_SIZES),
    "associate --kinship FILE": (f"{SCAN} --kinship k.grm.bin", GENOME_SIZES),
    "associate --genes": (f"{SCAN} --genes genes.bed", GENOME_SIZES),
    **{
        f"associate, from {name}": (SCAN.replace("g.bed", name), GENOME_SIZES)
        for name in GENOTYPE_WRITERS
        if name != "g.bed"
    },
    **{
        f"fit --model mean, from {name}": (
            f"fit --genotypes g.bed --phenotypes {name} --model mean --out other.npz"
            + " --average" * (name == "plots.csv"),
            GENE_SIZES,
        )
        for name in PHENOTYPE_FILES
    },
    "associate --method mixed": (f"{SCAN} --method mixed", GENE_SIZES),
    "associate, counts": (
        "associate --genotypes g.bed --region 1:1-2400 --phenotypes counts.csv --out tested",
        ((20, 200), (100, 200), (1000, 200)),
    ),
    "rates": ("rates phased.vcf --window 10000 --out rates.tsv", ((4, 200), (20, 200), (200, 200))),
}

if __name__ == "__main__":
    for arguments in filter(is_selected, ("--help", "example example")):
        with tempfile.TemporaryDirectory() as directory:
            seconds = run_command("fnngen", *arguments.split(), directory=directory)[1]
        print_measurement(f"{arguments.split()[0]}: CPU seconds", seconds)
    for name, (arguments, sizes) in COMMANDS.items():
        for row, directory in iter_input_directories(name, arguments.split(), sizes):
            _, seconds, megabytes = run_command(
                "fnngen", *arguments.split(), directory=directory, timeout=TIMEOUT_SECONDS
            )
            print_measurement(f"{row}: CPU seconds", seconds, f"{megabytes:.0f} MB")
