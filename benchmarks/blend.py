"""The blend against an FNN on a gene, and against BGLR's BayesB on the wheat.

Run `python benchmarks/blend.py gene [SAMPLE_COUNT ...]`, or
`python benchmarks/blend.py wheat results/downloads/wheat.RData [RSCRIPT]`. The second needs R with
BGLR, such as conda-forge's `r-bglr`. BayesB runs with BGLR's default of 1,500 iterations.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from timing import get_peak_megabytes, measure_cpu_seconds, print_measurement, time_call

from fnngen import Blend
from fnngen.data.dataset import Dataset
from fnngen.data.splits import random_splits
from fnngen.datasets.wheat import ENVIRONMENTS, read_wheat
from fnngen.models import make_model

SPLIT_COUNT = 3
VARIANT_COUNT = 200
HAPLOTYPE_COUNT = 60
POINTS = np.linspace(0, 1, 20)
BAYES_B_SCRIPT = """
X <- as.matrix(read.table("X.txt")); y <- scan("y.txt", na.strings = "nan", quiet = TRUE)
set.seed(1); loadNamespace("BGLR") -> ignored
markers <- list(list(X = X, model = "BayesB"))
time <- system.time(fit <- BGLR::BGLR(y, ETA = markers, verbose = FALSE))
cat(time[1] + time[2], fit$yHat)
"""


def benchmark_gene(sample_count: int) -> None:
    """Time fits on a simulated gene whose genotypes repeat, as those of a real gene do."""
    rng = np.random.default_rng(0)
    uniforms = rng.random((HAPLOTYPE_COUNT, VARIANT_COUNT))
    haplotypes = (uniforms < rng.uniform(0.05, 0.5, VARIANT_COUNT)).astype(np.int8)
    G = haplotypes[rng.integers(HAPLOTYPE_COUNT, size=sample_count)]
    G += haplotypes[rng.integers(HAPLOTYPE_COUNT, size=sample_count)]
    scores = G @ np.sin(np.linspace(0, 6, VARIANT_COUNT), dtype=np.float32)
    Y = np.outer(scores / scores.std(), POINTS) + rng.normal(0, 0.6, (sample_count, len(POINTS)))
    repeats = 3 if sample_count < 2000 else 1
    blend_seconds = measure_cpu_seconds(lambda: Blend(points=POINTS).fit(G, Y), repeats)
    print_measurement(f"{sample_count:,} samples: blend, seconds", blend_seconds)
    print_measurement("  peak megabytes so far", get_peak_megabytes(), "at most 4,000")
    network = make_model("fnn", points=POINTS)
    network_seconds = measure_cpu_seconds(lambda: network.fit(G, Y), repeats)
    print_measurement("  blend over fnn", blend_seconds / network_seconds, "at most 4")


def run_bayes_b(rscript: str, G: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the CPU seconds of the sampler alone, and its predictions where `y` is NaN."""
    with tempfile.TemporaryDirectory() as directory:
        np.savetxt(Path(directory, "X.txt"), G, "%d")
        np.savetxt(Path(directory, "y.txt"), y)
        Path(directory, "fit.R").write_text(BAYES_B_SCRIPT)
        output = subprocess.check_output([rscript, "fit.R"], cwd=directory, text=True)
    seconds, *predicted = map(float, output.split())
    return seconds, np.array(predicted)[np.isnan(y)]


def run_blend(data: Dataset, is_training: np.ndarray) -> np.ndarray:
    """Return the predictions for the test samples."""
    model = Blend()
    Blend.fit_each([model], [data.take(is_training)])
    return model.predict_dataset(data.take(~is_training))[:, 0]


def benchmark_wheat(path: str, rscript: str = "Rscript") -> None:
    total_seconds = np.zeros(2)  # of the blend, and of BayesB
    for environment in ENVIRONMENTS:
        data = read_wheat(path, environment).with_variant_columns(chrom="")
        y = data.phenotypes[:, 0]
        errors = np.zeros(2)
        for _, _, is_training in random_splits(data, range(SPLIT_COUNT), 1, environment):
            runs = [
                time_call(partial(run_blend, data, is_training)),
                run_bayes_b(rscript, data.genotypes, np.where(is_training, y, np.nan)),
            ]
            total_seconds += [seconds for seconds, _ in runs]
            errors += [np.square(predicted - y[~is_training]).mean() for _, predicted in runs]
        print_measurement(
            f"{environment}: test MSE, blend over BayesB", errors[0] / errors[1], "at most 1"
        )
    print_measurement("Time, BayesB over blend", total_seconds[1] / total_seconds[0], "at least 2")


if sys.argv[1] == "wheat":
    benchmark_wheat(*sys.argv[2:])
else:
    for argument in sys.argv[2:] or (200, 20_000, 200_000):
        benchmark_gene(int(argument))
