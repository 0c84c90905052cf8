"""The score test's cost for each variant against `plink2 --glm`, its power, and its scale.

python benchmarks/genome_scan.py [speed] [power] [scale]

It needs `plink2` on the path. All cohorts are simulated, with five irregular visits and two
covariates. PLINK tests each individual's mean and slope. `scale` takes about five minutes.
"""

import sys
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import measure_cpu_seconds, print_measurement, run_command

from fnngen.association.genome import scan_genome
from fnngen.association.inputs import read_scan_inputs
from fnngen.association.kinship.relatedness import Relatedness
from fnngen.association.null_models import estimate_relatedness
from fnngen.association.options import ScanOptions
from fnngen.association.results import GenomeResults
from fnngen.association.score.curve_model import Observations
from fnngen.files import read_results, write_table
from fnngen.runtime import configure_allocator
from fnngen.studies.association import cohorts, power

SAMPLE_COUNT = 2000
VARIANT_COUNTS = {"small": 20_000, "large": 420_000}  # by file stem
BATCH_SIZE = 2000
FNNGEN_COMMAND = (
    *(sys.executable, "-c", "from fnngen.cli import main; main()", "associate", "--threads", 1),
    *("--phenotypes", "visits.csv", "--covariates", "covariates.tsv", "--out", "out"),
)
PLINK_COMMAND = (
    *("plink2", "--pheno", "lines.tsv", "--covar", "covariates.tsv", "--glm", "hide-covar"),
    *("--threads", 1, "--memory", 2000),
)


def pack_dosages(dosages: np.ndarray) -> np.ndarray:
    codes = np.array([3, 2, 0], np.uint8)[dosages.astype(np.uint8)].reshape(len(dosages), -1, 4)
    return codes[..., 0] | codes[..., 1] << 2 | codes[..., 2] << 4 | codes[..., 3] << 6


def write_bed(stem: Path, batches: Iterable[np.ndarray], chromosome_count: int) -> None:
    variant_count = 0
    with stem.with_suffix(".bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for batch in batches:
            bed.write(batch.tobytes())
            variant_count += len(batch)
            sample_count = 4 * batch.shape[1]
    variants = (
        f"{1 + index * chromosome_count // variant_count} rs{index} 0 {1000 * (index + 1)} A G\n"
        for index in range(variant_count)
    )
    samples = (f"0 p{index} 0 0 0 -9\n" for index in range(sample_count))
    stem.with_suffix(".bim").write_text("".join(variants).replace(" ", "\t"))
    stem.with_suffix(".fam").write_text("".join(samples))


def write_trait(directory: Path, cohort: cohorts.Cohort, trait: Observations) -> None:
    ids = np.array([f"p{index}" for index in range(len(cohort.covariates))], object)
    visits = {"sample": ids[trait.individuals], "time": trait.times, "value": trait.values}
    write_table(pd.DataFrame(visits), directory / "visits.csv")
    for name, values in (
        ("covariates", cohort.covariates),
        ("lines", power.fit_individual_lines(trait)),
    ):
        table = pd.DataFrame({"IID": ids, "a": values[:, 0], "b": values[:, 1]})
        write_table(table, directory / f"{name}.tsv")


def compare_speed_with_plink(directory: Path, round_count: int = 5) -> None:
    """The runs are interleaved, so that other load on the machine slows both programs."""
    commands = ((*PLINK_COMMAND, "--bfile"), (*FNNGEN_COMMAND, "--kinship", "none", "--genotypes"))
    measurements = [
        [
            [run_command(*command, stem, directory=directory) for command in commands]
            for stem in VARIANT_COUNTS
        ]
        for _ in range(round_count)
    ]
    small, large = np.min(measurements, axis=0)
    extra_variants = VARIANT_COUNTS["large"] - VARIANT_COUNTS["small"]
    plink_cost, fnngen_cost = (large[:, 1] - small[:, 1]) / extra_variants * 1e6
    print_measurement("plink2 --glm: CPU microseconds for each further variant", plink_cost)
    print_measurement("fnngen associate --kinship none", fnngen_cost)
    print_measurement("  times as long", fnngen_cost / plink_cost, "at most 1.5")
    factor = VARIANT_COUNTS["large"] // VARIANT_COUNTS["small"]
    print_measurement(
        f"  peak memory with {factor} times the variants", large[1, 2] / small[1, 2], "about 1"
    )


def benchmark_speed(directory: Path, rng: np.random.Generator) -> None:
    cohort = cohorts.simulate_unrelated(SAMPLE_COUNT, rng)
    write_trait(directory, cohort, cohort.draw_trait(rng))
    frequencies = rng.uniform(0.01, 0.5, (BATCH_SIZE, 1))
    batch = pack_dosages(cohorts.draw_dosages(frequencies, SAMPLE_COUNT, rng))
    for stem, variant_count in VARIANT_COUNTS.items():
        batches = (rng.permutation(batch, 1) for _ in range(variant_count // BATCH_SIZE))
        write_bed(directory / stem, batches, 2)
    compare_speed_with_plink(directory)

    def run_scan(options: ScanOptions, relatedness: Relatedness | None) -> None:
        shard = directory / "shard"
        scan_genome(read_scan_inputs(options), relatedness, None, shard)
        write_table(GenomeResults([shard]).iter_variant_tables(), directory / "variants.tsv")

    costs = {}
    for kinship in ("none", "auto"):
        paths = (directory / name for name in ("small.bed", "visits.csv", "covariates.tsv"))
        small_options = ScanOptions(*paths, kinship=kinship)
        large_options = replace(small_options, genotypes=directory / "large.bed")
        relatedness = estimate_relatedness(read_scan_inputs(small_options))
        small_cost = measure_cpu_seconds(partial(run_scan, small_options, relatedness), 2)
        costs[kinship] = (
            measure_cpu_seconds(partial(run_scan, large_options, relatedness), 2) - small_cost
        )
    print_measurement(
        "  times as long with kinship, after the null fit", costs["auto"] / costs["none"], "≤ 2"
    )


def benchmark_power(directory: Path, rng: np.random.Generator) -> None:
    """Compare the study's stand-in for PLINK, least squares, with the program itself."""
    cohort = cohorts.simulate_unrelated(SAMPLE_COUNT, rng)
    dosages = cohorts.draw_dosages(np.full((200, 1), power.ALLELE_FREQUENCY), SAMPLE_COUNT, rng)
    trait = cohorts.add_effect(cohort.draw_trait(rng), "level", 0.25 * dosages[0])
    write_trait(directory, cohort, trait)
    write_bed(directory / "power", [pack_dosages(dosages)], 1)
    run_command(*PLINK_COMMAND, "--bfile", "power", directory=directory)
    plink_p = [read_results(directory / f"plink2.{name}.glm.linear").P for name in "ab"]
    study_p = power.compute_least_squares_p_values(trait, cohort.covariates, dosages)
    difference = np.abs(np.log10(study_p) - np.log10(plink_p)).max()
    print_measurement(
        "Least squares against plink2: largest difference in log₁₀ p", difference, "0"
    )


def benchmark_scale(directory: Path, rng: np.random.Generator, sample_count: int = 200_000) -> None:
    """Scan unlabelled sibships of four, whose members share half of their variance."""
    cohort = cohorts.simulate_siblings(sample_count, rng)
    write_trait(directory, cohort, cohort.draw_trait(rng))
    batches = (
        pack_dosages(cohorts.draw_sibships(100, sample_count // 4, 4, rng)) for _ in range(60)
    )
    write_bed(directory / "biobank", batches, 6)
    # Among a million visits, two of one individual can round to the same time.
    options = ("--genotypes", "biobank", "--average")
    _, seconds, megabytes = run_command(*FNNGEN_COMMAND, *options, directory=directory)
    print_measurement(
        f"{sample_count:,} siblings and 6,000 variants, with kinship: CPU seconds", seconds
    )
    print_measurement("  peak memory, MB", megabytes, "under 4,096")
    rejection_rate = (read_results(directory / "out/variants.tsv").p < 0.05).mean()
    print_measurement(
        "  per cent of null variants with p < 0.05", 100 * rejection_rate, "3.5 to 6.5"
    )


if __name__ == "__main__":
    benchmarks = {"speed": benchmark_speed, "power": benchmark_power, "scale": benchmark_scale}
    for name in sys.argv[1:] or benchmarks:
        with tempfile.TemporaryDirectory() as scratch_directory, configure_allocator():
            benchmarks[name](Path(scratch_directory), np.random.default_rng(1))
