"""Time the library, excluding imports: each model's tuned fit to arrays, and each call on files.

Each row runs in a separate process. Arguments select rows, as in `every_command.py`.
"""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from inputs import (
    GENE_SIZES,
    GENOME_SIZES,
    GENOTYPE_WRITERS,
    PHENOTYPE_FILES,
    iter_input_directories,
)
from scale import time_fit_in_subprocess
from timing import is_selected, print_measurement, run_in_subprocess, time_call

from fnngen import compare, fit, load, read_cohort, read_genotypes
from fnngen.association import Curves, associate
from fnngen.models import MODELS

ARRAY_SIZES = ((100, 50), (500, 200), (5000, 200), (500, 2000))
VISIT_FILES = ("g.bed", "visits.csv", "covariates.csv")
ALL_SIZES = GENE_SIZES + GENOME_SIZES


def fit_and_save(*files: str) -> None:
    fit(*files).save("library.npz")


def load_and_predict(genotypes: str, covariates: str, observed: str | None = None) -> None:
    load("library.npz").predict(genotypes, covariates, level=0.9, observed=observed)


def run_score_test(genotypes: str, curves: str) -> None:
    values = pd.read_csv(curves, index_col=0).to_numpy()
    associate(Curves(values), read_genotypes(genotypes).genotypes)


# name: (function, file arguments, input sizes)
CALLS = {
    "fit, visits": (fit_and_save, VISIT_FILES, ALL_SIZES),
    "fit, curves": (fit, ("g.bed", "curves.csv", "covariates.csv"), ALL_SIZES),
    "fit, a number": (fit, ("g.bed", "number.csv", "covariates.csv"), ALL_SIZES),
    "fit, source": (partial(fit, source="library.npz"), VISIT_FILES, ALL_SIZES),
    "predict, level": (load_and_predict, ("g.bed", "covariates.csv"), ALL_SIZES),
    "predict, observed": (load_and_predict, ("g.bed", "covariates.csv", "early.csv"), ALL_SIZES),
    "compare": (
        partial(compare, models="covariates,gblup,blend", replicates=1),
        VISIT_FILES,
        ALL_SIZES,
    ),
    "associate": (run_score_test, ("g.bed", "curves.csv"), ALL_SIZES),
    **{
        f"read_genotypes, {name}": (read_genotypes, (name,), GENOME_SIZES)
        for name in GENOTYPE_WRITERS
    },
    **{
        f"read_genotypes, a region of {name}": (
            partial(read_genotypes, region="1:1-20000"),
            (name,),
            GENOME_SIZES,
        )
        for name in ("g.raw", "g.traw")
    },
    **{
        f"read_cohort, {name}": (
            partial(read_cohort, average=name == "plots.csv"),
            ("g.bed", name),
            GENE_SIZES,
        )
        for name in PHENOTYPE_FILES
    },
}


def time_in_directory(
    function: Callable[..., object], files: tuple[str, ...], directory: Path
) -> float:
    os.chdir(directory)
    return time_call(lambda: function(*files))[0]


if __name__ == "__main__":
    for name, (function, files, sizes) in CALLS.items():
        for row, directory in iter_input_directories(name, files, sizes):
            seconds, megabytes = run_in_subprocess(
                partial(time_in_directory, function, files, directory)
            )
            print_measurement(f"{row}: CPU seconds", seconds, f"{megabytes:.0f} MB")
    for name in MODELS:
        for sample_count, variant_count in ARRAY_SIZES:
            if is_selected(row := f"model {name}, {sample_count} x {variant_count}"):
                seconds, megabytes = time_fit_in_subprocess(
                    name, sample_count=sample_count, variant_count=variant_count, point_count=1
                )
                print_measurement(f"{row}: CPU seconds", seconds, f"{megabytes:.0f} MB")
