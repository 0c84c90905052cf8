"""A run under another seed fails in the dry run, and deletes nothing."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fnngen.files import read_results

ROOT = Path(__file__).parents[2]
SMALL_CONFIG = {"replicates": 2, "simulation": {"models": {"flm": {}}}}
SCENARIO_TABLE = "scenarios/vector-polyno-p80-sigma0.6.tsv"
REAL_RUN, SIMULATED_RUN = (f"results/simulation/{panel}/fast" for panel in ("1000g", "coalescent"))


@pytest.mark.slow
def test_forced_rerun_keeps_published_seed(run_snakemake, reference_directory, tmp_path):
    settings = SMALL_CONFIG | {"mirror": str(reference_directory / "data")}
    table = tmp_path / REAL_RUN / SCENARIO_TABLE
    run_snakemake(tmp_path, f"{REAL_RUN}/{SCENARIO_TABLE}", seed="published", **settings)
    before = table.read_bytes()
    old_mtime = table.stat().st_mtime_ns
    run_snakemake(tmp_path, "--force", f"{REAL_RUN}/{SCENARIO_TABLE}", **settings)
    assert table.stat().st_mtime_ns > old_mtime
    assert table.read_bytes() == before
    plan = run_snakemake(tmp_path, "--dry-run", panel="1000g", **settings).stdout
    assert "paired.png" in plan
    assert "keeps its seed=published" in plan


@pytest.fixture(scope="module")
def seed_7_run(run_snakemake, tmp_path_factory):
    directory = tmp_path_factory.mktemp("seed-7")
    run_snakemake(directory, f"{SIMULATED_RUN}/{SCENARIO_TABLE}", seed=7, **SMALL_CONFIG)
    return directory


@pytest.mark.parametrize("config", [{}, {"seed": "published"}])
def test_forced_rerun_rejects_different_seed(run_snakemake, seed_7_run, config):
    before = (seed_7_run / SIMULATED_RUN / SCENARIO_TABLE).read_bytes()
    process = run_snakemake(
        seed_7_run,
        "--force",
        f"{SIMULATED_RUN}/{SCENARIO_TABLE}",
        check=False,
        **SMALL_CONFIG | config,
    )
    assert process.returncode
    assert "was made with seed=7" in process.stdout
    assert (seed_7_run / SIMULATED_RUN / SCENARIO_TABLE).read_bytes() == before


def read_results_tree(directory):
    return {
        path: path.read_bytes() for path in (directory / "results").rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("arguments", [[], ["--dry-run"], ["--forceall"]])
def test_study_with_different_seed_changes_no_file(run_snakemake, seed_7_run, tmp_path, arguments):
    directory = shutil.copytree(seed_7_run, tmp_path / "copy")
    (directory / SIMULATED_RUN / "notes.txt").write_text("the user's own")
    before = read_results_tree(directory)
    process = run_snakemake(
        directory, "simulation", *arguments, check=False, seed=8, **SMALL_CONFIG
    )
    assert process.returncode
    assert "--config outdir=results/seed-8" in process.stdout
    assert "Traceback" not in process.stdout
    assert read_results_tree(directory) == before


def test_suggested_outdir_keeps_both_seeds(run_snakemake, seed_7_run, tmp_path):
    directory = shutil.copytree(seed_7_run, tmp_path / "copy")
    before = read_results_tree(directory)
    target = f"{SIMULATED_RUN}/{SCENARIO_TABLE}".replace("results", "results/seed-8")
    run_snakemake(directory, target, seed=8, outdir="results/seed-8", **SMALL_CONFIG)
    assert before.items() <= read_results_tree(directory).items()
    assert not read_results(directory / target).equals(
        read_results(directory / SIMULATED_RUN / SCENARIO_TABLE)
    )


def test_shared_panel_rejects_different_seed(run_snakemake, seed_7_run):
    process = run_snakemake(seed_7_run, "beyond", "--dry-run", check=False, seed=8, **SMALL_CONFIG)
    assert process.returncode
    assert "results/panels was made with seed=7" in process.stdout


def test_seed_edited_in_default_config_is_explicit(tmp_path):
    for name in ("workflow", "config", "envs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    (tmp_path / REAL_RUN).mkdir(parents=True)
    (tmp_path / REAL_RUN / "seed-published.txt").touch()
    config = tmp_path / "config/config.yaml"
    config.write_text(config.read_text().replace("seed: 1\n", "seed: 2\n"))
    command = [sys.executable, "-m", "snakemake", "--dry-run", "--config", "panel=1000g"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode
    assert "was made with seed=published, and this run has seed=2" in process.stderr
