"""Measure time and memory by sample, variant and output point count, and the cost of `auto`.

Each fit runs in a separate process, so that peak memory is measured per fit.
"""

import sys

import numpy as np
from inputs import simulate_arrays
from timing import print_measurement, run_in_subprocess, time_call

from fnngen.models import make_models

BASE_SIZE = {"sample_count": 2000, "variant_count": 200, "point_count": 20}
SIZES = {
    "sample_count": (200, 2000, 20_000, 200_000),
    "variant_count": (200, 2000, 20_000),
    "point_count": (20, 400, 4000),
}


def time_fit(name: str, sample_count: int, variant_count: int, point_count: int) -> float:
    """Return the CPU seconds of one tuned fit."""
    model = make_models({name: {}}, device="cpu")[name]
    for size in (
        (50, 50, 20),
        (sample_count, variant_count, point_count),
    ):  # the first size is a warm-up
        genotypes, phenotypes = simulate_arrays(*size)
        if "points" in model.get_params():
            model.set_params(points=np.arange(phenotypes.shape[1]))
        seconds, _ = time_call(
            lambda genotypes=genotypes, phenotypes=phenotypes: model.fit(genotypes, phenotypes)
        )
    return seconds


def time_fit_in_subprocess(name: str, **size: int) -> tuple[float, float]:
    return run_in_subprocess(lambda: time_fit(name, **BASE_SIZE | size))


if __name__ == "__main__":
    for name in sys.argv[1:] or ("flm", "nn", "fnn"):
        for axis, sizes in SIZES.items():
            for size in sizes:
                seconds, megabytes = time_fit_in_subprocess(f"{name}-additive", **{axis: size})
                print_measurement(
                    f"{name}, {axis} = {size}: CPU seconds", seconds, f"{megabytes:.0f} MB"
                )
        for sample_count in (200, 2000):
            default_seconds, additive_seconds = (
                time_fit_in_subprocess(label, sample_count=sample_count)[0]
                for label in (name, f"{name}-additive")
            )
            print_measurement(
                f"{name}, sample_count = {sample_count}: default fit over additive",
                default_seconds / additive_seconds,
                "≤ 4",
            )
    seconds, megabytes = time_fit_in_subprocess("fnn", sample_count=200_000, variant_count=2000)
    print_measurement(f"default fnn, 200000 x 2000 ({seconds:.0f} s): MB", megabytes, "≤ 4000")
