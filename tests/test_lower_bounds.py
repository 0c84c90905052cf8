"""Install the minimum versions that pyproject.toml allows. torch downloads several GB."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from fnngen.files import read_results

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
BOUNDS = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["workflow"]]
SCENARIO_TABLE = "results/simulation/coalescent/fast/scenarios/vector-polyno-p200-sigma0.6.tsv"
IMPORT_ALL_SCRIPT = """
import fnngen, importlib, pkgutil
for module in pkgutil.walk_packages(fnngen.__path__, "fnngen."):
    importlib.import_module(module.name)
"""


def test_every_dependency_has_lower_bound():
    assert [bound for bound in BOUNDS if ">=" not in bound] == []


@pytest.mark.slow
def test_minimum_versions_run_workflow_and_commands(tmp_path):
    environment = os.environ | {"PYTHONPATH": ""}

    def run_command(*command):
        process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
        assert process.returncode == 0, process.stderr.decode()

    # SLURM's plugin needs newer NumPy and pandas. `make test-slurm` tests its bound.
    pinned_requirements = [bound.replace(">=", "==") for bound in BOUNDS if "slurm" not in bound]
    uv = (sys.executable, "-m", "uv")
    run_command(*uv, "venv", "oldest", "--python", sys.executable)
    run_command(*uv, "pip", "install", "--python", "oldest", ROOT, *pinned_requirements)
    run_command("oldest/bin/python", "-c", IMPORT_ALL_SCRIPT)
    run_command(
        "oldest/bin/snakemake",
        SCENARIO_TABLE,
        "-s",
        ROOT / "Snakefile",
        "-c1",
        "-C",
        "replicates=2",
    )
    errors = read_results(tmp_path / SCENARIO_TABLE).query("split == 'test'").mse
    assert len(errors) == 6
    assert errors.between(0.6**2, 1.2).all()

    input_options = ["--genotypes", "genotypes.vcf", "--phenotypes", "phenotypes.csv"]
    for arguments in (
        ["--help"],
        ["fit", "--help"],
        ["example", "."],
        [
            "fit",
            *input_options,
            "--covariates",
            "covariates.csv",
            "--out",
            "model.npz",
            "--plots",
            "fit",
        ],
        [
            "predict",
            "model.npz",
            *input_options[:2],
            "--covariates",
            "covariates.csv",
            "--at",
            "60",
            "--out",
            "p.tsv",
        ],
        ["compare", *input_options, "--replicates", "2", "--out", "comparison"],
        ["associate", *input_options, "--out", "association"],
    ):
        run_command("oldest/bin/fnngen", *arguments)
    assert len(read_results(tmp_path / "p.tsv").dropna()) == 300
