"""Time each Snakemake target in an empty directory, on a small input and ten times its default.

Public data has a fixed size, so those targets get ten times the small run's replicates. A full run
takes over an hour, and some targets download. Arguments select rows, as in `every_command.py`.
"""

import json
import tempfile
from pathlib import Path

from inputs import GENE_SIZES, GENOME_SIZES, iter_input_directories
from timing import TIMEOUT_SECONDS, is_selected, print_measurement, run_command

SNAKEFILE = Path(__file__).parents[1] / "Snakefile"
SCENARIO = "results/simulation/coalescent/fast/scenarios/vector-polyno-p{}-sigma0.6.tsv"
TWO_REPLICATES = {"replicates": 2}
TRANSFER_SAMPLE_COUNTS = {"source": 2_000_000, "distant": 100_000, "near": 100_000, "study": 10_000}
# study: {size name: (target, config)}
STUDY_RUNS = {
    "simulation": {
        "2 replicates": ("simulation", TWO_REPLICATES),
        "a scenario": (SCENARIO.format(200), {}),
        "a scenario, 1,000 replicates": (SCENARIO.format(200), {"replicates": 1000}),
        "a scenario, 2,000 SNPs": (SCENARIO.format(2000), {}),
    },
    **{
        name: {"2 replicates": (name, TWO_REPLICATES), "20 replicates": (name, {"replicates": 20})}
        for name in ("cohorts", "beyond", "brnn")
    },
    "curves": {
        f"{count} of each set's splits": ("curves", {"replicates": count}) for count in (1, 10)
    },
    "association": {
        "2 replicates": ("association", TWO_REPLICATES),
        "ten times the permutations": (
            "association",
            TWO_REPLICATES
            | {"association": {"permutations": 99_999, "simulated_permutations": 1999}},
        ),
    },
    "transfer": {
        "2 splits": ("transfer", TWO_REPLICATES),
        "2 splits, ten times the targets, the largest source": (
            "transfer",
            TWO_REPLICATES | {"transfer": {"people": TRANSFER_SAMPLE_COUNTS}},
        ),
    },
    "consistency": {
        "1 replicate": ("consistency", {"replicates": 1}),
        "1 replicate, ten times the samples": (
            "consistency",
            {
                "replicates": 1,
                "consistency": {"sizes": [1250 * 2**exponent for exponent in range(8)]},
            },
        ),
    },
    "coalescent": {
        f"2 test sets, scale {scale}": (
            "coalescent",
            {"coalescent": {"test_sets": 2, "scale": scale}},
        )
        for scale in (0.1, 8)
    },
    "imaging": {
        f"1 split of the stand-in, {sample_count:,} samples": (
            "results/imaging/standin/table1.tsv",
            {"replicates": 1, "imaging": {"standin": {"people": sample_count}}},
        )
        for sample_count in (737, 7370)
    },
}

VISIT_FILES = {"genotypes": "g.bed", "phenotypes": "visits.csv", "covariates": "covariates.csv"}
BLEND_COMPARISON = VISIT_FILES | {"models": ["covariates", "gblup", "blend"]}
# name: (target, config entry, input sizes)
USER_ANALYSES = {
    "scans": ("scans", VISIT_FILES, GENOME_SIZES),
    "scans, genes": ("scans", VISIT_FILES | {"genes": "genes.bed"}, GENOME_SIZES),
    "scans, a table": ("scans", VISIT_FILES | {"genotypes": "g.traw"}, GENOME_SIZES),
    "comparisons, a gene": ("comparisons", BLEND_COMPARISON, GENE_SIZES),
    "comparisons, a genome": ("comparisons", BLEND_COMPARISON, GENOME_SIZES),
}


def time_target(row: str, target: str, config: dict, timeout: float = TIMEOUT_SECONDS) -> None:
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "sizes.json").write_text(json.dumps(config | {"device": "cpu"}))
        arguments = (target, "-s", SNAKEFILE, "--cores=1", "--configfile", "sizes.json")
        _, seconds, megabytes = run_command(
            "snakemake", *arguments, directory=directory, timeout=timeout
        )
    print_measurement(f"{row}: CPU seconds", seconds, f"{megabytes:.0f} MB")


if __name__ == "__main__":
    for name, (target, entry, sizes) in USER_ANALYSES.items():
        for row, directory in iter_input_directories(name, list(entry.values()), sizes):
            paths = {key: str(directory / entry[key]) for key in entry.keys() - {"models"}}
            time_target(row, target, {"replicates": 1, target: {"own": entry | paths}})
    for name, sizes in STUDY_RUNS.items():
        for size, (target, config) in sizes.items():
            if is_selected(row := f"{name}, {size}"):
                time_target(row, target, config, 5 * TIMEOUT_SECONDS)
