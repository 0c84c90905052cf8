"""WaveQTL's permutation test against a plain loop, and how each method scales with the data.

python benchmarks/association.py [DIRECTORY]

DIRECTORY holds the DNase-seq example's four files: by default, where the study downloads them.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from timing import get_peak_megabytes, measure_cpu_seconds, print_measurement, time_call

from fnngen.association import METHODS, Curves, Scan, associate
from fnngen.association.permutation.resampling import make_permutation_sampler
from fnngen.association.permutation.strata import find_variance_strata
from fnngen.association.predictors import Predictors
from fnngen.numerics.projection import project_out
from fnngen.seeds import make_generator
from fnngen.studies.association.dnase import read_dnase

PERMUTATION_COUNT = 1000
SITE = "chr17.10160989.10162012"
FILE_NAMES = (f"{SITE}.pheno.dat", f"{SITE}.2kb.cis.geno", "library.read.depth.dat", "PC4.dat")


def compute_p_values_in_loop(scan: Scan) -> np.ndarray:
    """Evaluate the same statistic on the same permutations, one permutation and SNP at a time."""
    method = scan.method
    rng = make_generator(scan.seed, "permutations")
    strata = find_variance_strata(method.curves, method.covariates, scan.predictors)
    sample_permutations = make_permutation_sampler(len(scan.predictors), None, rng, strata)
    exceedance_counts = np.ones(len(scan.names))
    for _ in range(PERMUTATION_COUNT):
        (permutation,) = sample_permutations(1)
        for snp, observed in enumerate(scan.statistics):
            permuted = project_out(scan.predictors[permutation, snp, None], method.covariates)
            statistic = method.compute_statistics(Predictors.from_array(permuted))[0]
            exceedance_counts[snp] += statistic >= observed - 1e-9
    return exceedance_counts / (PERMUTATION_COUNT + 1)


def benchmark_dnase(directory: Path) -> None:
    data = read_dnase(*(directory / name for name in FILE_NAMES))

    def run_scan() -> Scan:
        curves = Curves(data.counts, depths=data.depths)
        return associate(curves, data.dosages, data.components, permutations=PERMUTATION_COUNT)

    batched_seconds = measure_cpu_seconds(run_scan)
    scan = run_scan()
    loop_seconds, p_values = time_call(partial(compute_p_values_in_loop, scan))
    print_measurement(
        "WaveQTL, 24 SNPs × 1,000 permutations: CPU seconds", batched_seconds, "under 1"
    )
    print_measurement(
        "  times as fast as a loop over both", loop_seconds / batched_seconds, "at least 20"
    )
    print_measurement(
        "  largest difference in a p-value", np.abs(p_values - scan.p_values).max(), "0"
    )


def benchmark_scaling() -> None:
    def run_method(method: str, counts: np.ndarray, dosages: np.ndarray) -> None:
        associate(Curves(counts), dosages, method=method, permutations=100).effect()

    rng = np.random.default_rng(0)
    shapes = ((200, 1000), (2000, 1000), (200, 10_000))
    datasets = [(rng.poisson(5, shape), rng.binomial(2, 0.3, (shape[0], 20))) for shape in shapes]
    for method in METHODS:
        base, tall, wide = (
            measure_cpu_seconds(partial(run_method, method, *data), 1) for data in datasets
        )
        print_measurement(f"{method}, 200 × 1,000 counts, 20 SNPs × 100: CPU seconds", base)
        print_measurement("  times as long with ten times the individuals", tall / base)
        print_measurement("  times as long with ten times the points", wide / base)
    print_measurement("Peak memory, MB", get_peak_megabytes())


if __name__ == "__main__":
    benchmark_dnase(Path(sys.argv[1] if len(sys.argv) > 1 else "results/downloads"))
    benchmark_scaling()
