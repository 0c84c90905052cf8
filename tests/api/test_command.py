import re
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from fnngen.cli import app, main
from fnngen.cli.options import TABLE_OPTIONS, parse_settings
from fnngen.files import write_table
from fnngen.io.tables.options import TableOptions

ROOT = Path(__file__).parents[2]


def run_command(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def example_directory(tmp_path_factory):
    """A directory with the example's files, a model and a comparison."""
    directory = tmp_path_factory.mktemp("clone") / "cohort"
    directory.mkdir()
    inputs = "--genotypes genotypes.vcf --phenotypes phenotypes.csv --covariates covariates.csv"
    with chdir(directory):
        run_command("example .")
        run_command(f"fit {inputs} --model flm --out model.npz")
        run_command(f"compare {inputs} --models flm --replicates 3 --out comparison")
    return directory


def test_predictions_preserve_ids_and_times(example_directory, monkeypatch):
    monkeypatch.chdir(example_directory)
    inputs = "--genotypes genotypes.vcf --covariates covariates.csv"
    run_command(f"predict model.npz {inputs} --at 60,65,70 --out predictions.tsv")
    predictions = pd.read_csv("predictions.tsv", sep="\t", dtype={"sample": str})
    assert predictions.shape == (900, 3)
    assert predictions.iloc[2, :2].tolist() == ["0001", 70]


@pytest.mark.slow
def test_guide_config_matches_command_and_builds_panel(example_directory, run_snakemake):
    page = (ROOT / "docs/guide/clusters.md").read_text(encoding="utf-8")
    config = yaml.safe_load(re.search(r"# mine.yaml\n(.*?)```", page, re.S)[1])
    config["comparisons"]["decline"]["models"] = ["flm"]
    scenario = "results/simulation/mine/fast/scenarios/scalar-linear-p20-sigma0.3.tsv"
    config["simulation"] = {"models": {"flm": {}}}
    run_snakemake(example_directory.parent, "comparisons", scenario, replicates=3, **config)
    workflow_metrics = pd.read_csv(
        example_directory.parent / "results/comparisons/decline/metrics.tsv", sep="\t"
    )
    command_metrics = pd.read_csv(example_directory / "comparison/metrics.tsv", sep="\t")
    assert_allclose(workflow_metrics.mse, command_metrics.mse, rtol=1e-5)
    assert len(pd.read_csv(example_directory.parent / scenario, sep="\t")) == 6


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fit {inputs} --out phenotypes.csv", "one of the inputs"),
        ("fit {inputs} --out new --region 2", "no chromosome 2"),
        ("fit {inputs} --out new --model rkhs", "never saved"),
        ("fit {inputs} --out new --model fnn --set hiden=3", "Did you mean 'hidden'"),
        ("fit {inputs} --out new --model fnn --set hidden=many", "hidden"),
        ("fit {inputs} --out new --value weight", "no column 'weight'"),
        ("compare {inputs} --out new --models fnn,flim", "Did you mean 'flm'"),
        ("predict genotypes.vcf --genotypes genotypes.vcf --out new", "not a saved fnngen model"),
        ("predict model.npz --genotypes genotypes.vcf --out new", "needs the covariates"),
        ("predict model.npz --genotypes genotypes.vcf --out new.xlsx", "in .tsv or .csv"),
        ("fit {inputs} --out new --out other", "--out takes one value"),
        ("fit {inputs} --out new --model fnn --set hidden=2 --set hidden=3", "more than once"),
        ("example .", "is not replaced"),
    ],
)
def test_invalid_input_exits_with_one_line_and_writes_nothing(
    example_directory, monkeypatch, arguments, cause
):
    monkeypatch.chdir(example_directory)
    original_bytes = Path("phenotypes.csv").read_bytes()
    line = arguments.format(inputs="--genotypes genotypes.vcf --phenotypes phenotypes.csv")
    monkeypatch.setattr(sys, "argv", ["fnngen", *line.split()])
    with pytest.raises(SystemExit, match=f"^Error: .*{cause}.*$"):
        main()
    assert not Path("new").exists()
    assert Path("phenotypes.csv").read_bytes() == original_bytes


def test_table_options_match_command_and_config_schema():
    schema = yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_text())
    keys = schema["properties"]["comparisons"]["additionalProperties"]["properties"]
    assert set(TABLE_OPTIONS) == set(vars(TableOptions())) <= set(keys)


def test_parse_settings_infers_types():
    settings = parse_settings(
        ["hidden=16,4", "ridge = 1e-2", "standardize=False", "coding=additive"]
    )
    assert settings == {
        "hidden": [16, 4],
        "ridge": 0.01,
        "standardize": False,
        "coding": "additive",
    }


def test_csv_ids_are_escaped_against_formulas(tmp_path):
    write_table(pd.DataFrame({"sample": ["=A1", "-1+A1", "-1.5", "a"]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["sample", "'=A1", "'-1+A1", "-1.5", "a"]


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_package_runs_without_clone_or_snakemake(origin, tmp_path):
    def run_python(*command, **kwargs):
        subprocess.run([sys.executable, *map(str, command)], check=True, cwd=tmp_path, **kwargs)

    package = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        run_python("-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    installer = ("-m", "uv", "pip", "install", "--python", sys.executable)
    run_python(*installer, "--no-deps", "--target", "site", package)
    (tmp_path / "site/snakemake.py").write_text("raise ImportError")
    isolated = {"env": {"PYTHONPATH": str(tmp_path / "site"), "OMP_NUM_THREADS": "1"}}
    run_python(
        "-c", f"import fnngen; assert fnngen.__file__.startswith({str(tmp_path)!r})", **isolated
    )
    inputs = ["--genotypes", "genotypes.vcf", "--phenotypes", "phenotypes.csv"]
    for arguments in (
        ["example", "."],
        ["fit", *inputs, "--out", "model.npz", "--plots", "."],
        ["predict", "model.npz", *inputs[:2], "--at", "60", "--out", "predictions.tsv"],
        ["compare", *inputs, "--replicates", "2", "--out", "comparison"],
    ):
        run_python("site/bin/fnngen", *arguments, **isolated)
    assert len(pd.read_csv(tmp_path / "predictions.tsv", sep="\t")) == 300
