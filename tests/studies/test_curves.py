"""The study of real curves."""

import pandas as pd
import pytest

from fnngen.files import read_results
from fnngen.studies.curves.ratios import compute_error_ratios


def test_ratios_use_baseline_with_lower_mean_mse():
    errors = {"covariates": [8, 8], "gblup": [1, 5], "rkhs": [2, 2], "blend": [1, 2]}
    rows = [
        (model, index, mse) for model, values in errors.items() for index, mse in enumerate(values)
    ]
    metrics = pd.DataFrame(rows, columns=["model", "replicate", "mse"])
    blend = compute_error_ratios(metrics.assign(dataset="moore", split="test")).iloc[-1]
    assert blend[["baseline", "ratio", "over_covariates"]].tolist() == ["rkhs", 0.75, 1.5 / 8]


@pytest.mark.slow
def test_blend_ties_with_gblup_on_moore(run_snakemake, tmp_path, reference_directory):
    directory = "results/curves/prediction/parts"
    config = {
        "curves": {"splits": {"small": 20}, "models": {"gblup": {}, "blend": {}}},
        "mirror": str(reference_directory / "data"),
    }
    run_snakemake(
        tmp_path,
        *(f"{directory}/{kind}/moore/1-20.tsv" for kind in ("fits", "intervals")),
        **config,
    )
    ratios = compute_error_ratios(read_results(tmp_path / directory / "fits/moore/1-20.tsv"))
    assert ratios.set_index("model").ratio["blend"] < 1.04
    tasks = read_results(tmp_path / directory / "intervals/moore/1-20.tsv").groupby("task")
    assert tasks.coverage.mean().between(0.85, 0.95).all()
