"""Reruns depend on file contents and the config, both of which the provenance records."""

import hashlib
import json
import os
import shutil

import numpy as np
import pytest
from bed_reader import to_bed

OUTPUT_DIRECTORY = "results/comparisons/a"
COMPARISON = {"genotypes": "g", "phenotypes": "p.csv", "models": ["mean"]}
CONFIG = {"comparisons": {"a": COMPARISON}, "replicates": 2}
UP_TO_DATE_MESSAGE = "Nothing to be done"


@pytest.fixture(scope="module")
def completed_run(run_snakemake, tmp_path_factory):
    directory = tmp_path_factory.mktemp("stale")
    rng = np.random.default_rng(0)
    ids = [f"s{number}" for number in range(40)]
    labels = {"iid": ids, "chromosome": ["1"] * 5, "bp_position": range(1, 6)}
    to_bed(directory / "g.bed", rng.integers(3, size=(40, 5)).astype("i1"), labels)
    (directory / "p.csv").write_text(
        "sample,y\n" + "".join(f"{sample_id},{rng.normal()}\n" for sample_id in ids)
    )
    run_snakemake(directory, "comparisons", **CONFIG)
    return directory


@pytest.fixture
def run_directory(completed_run, tmp_path):
    return shutil.copytree(completed_run, tmp_path / "copy")


def modify_and_backdate(path):
    """Flip one bit, keep the size, and set the modification time to 0."""
    content = bytearray(path.read_bytes())
    content[-2] ^= 1
    path.write_bytes(content)
    os.utime(path, (0, 0))


def test_file_contents_trigger_reruns_without_snakemake_metadata(run_snakemake, run_directory):
    shutil.rmtree(run_directory / ".snakemake")
    (run_directory / "p.csv").touch()
    assert UP_TO_DATE_MESSAGE in run_snakemake(run_directory, "comparisons", "-n", **CONFIG).stdout
    modify_and_backdate(run_directory / "g.bim")
    assert (
        "rule comparison_fit:" in run_snakemake(run_directory, "comparisons", "-n", **CONFIG).stdout
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "change", ["g.bed", "g.fam", "p.csv", {"replicates": 3}, {"replicates": 1}]
)
@pytest.mark.parametrize("delete_metadata", [False, True])
def test_changed_input_or_config_triggers_refit(
    run_snakemake, run_directory, change, delete_metadata
):
    if delete_metadata:
        shutil.rmtree(run_directory / ".snakemake")
    if isinstance(change, str):
        modify_and_backdate(run_directory / change)
    config = CONFIG | (change if isinstance(change, dict) else {})
    assert (
        "rule comparison_fit:" in run_snakemake(run_directory, "comparisons", "-n", **config).stdout
    )


@pytest.mark.parametrize("deleted_directory", [".snakemake", "results/.records"])
def test_comparison_with_different_seed_is_not_replaced(
    run_snakemake, run_directory, deleted_directory
):
    shutil.rmtree(run_directory / deleted_directory)
    process = run_snakemake(run_directory, "comparisons", "-n", check=False, seed=2, **CONFIG)
    assert process.returncode
    assert f"{OUTPUT_DIRECTORY} was made with seed=1" in process.stdout
    shutil.rmtree(run_directory / OUTPUT_DIRECTORY)
    assert (
        "rule comparison_fit:"
        in run_snakemake(run_directory, "comparisons", "-n", seed=2, **CONFIG).stdout
    )


def test_changed_input_reruns_with_database_backend(run_snakemake, run_directory):
    shutil.rmtree(run_directory / ".snakemake")
    arguments = ("comparisons", "--persistence-backend", "db")
    assert UP_TO_DATE_MESSAGE in run_snakemake(run_directory, *arguments, **CONFIG).stdout
    modify_and_backdate(run_directory / "p.csv")
    assert "rule comparison_fit:" in run_snakemake(run_directory, *arguments, **CONFIG).stdout
    assert UP_TO_DATE_MESSAGE in run_snakemake(run_directory, *arguments, **CONFIG).stdout


def test_replot_records_checksums_of_fitted_inputs(run_snakemake, run_directory):
    fitted_checksum = hashlib.sha256((run_directory / "p.csv").read_bytes()).hexdigest()
    modify_and_backdate(run_directory / "p.csv")
    replot = ("comparisons", "--rerun-triggers", "mtime", "--forcerun", "comparison_plot")
    assert "comparison_fit" not in run_snakemake(run_directory, *replot, **CONFIG, clip=True).stdout
    provenance = json.loads((run_directory / OUTPUT_DIRECTORY / "provenance.json").read_text())
    assert (provenance["seed"], provenance["config"]["seed"], provenance["config"]["clip"]) == (
        1,
        1,
        True,
    )
    assert set(provenance["inputs"]) == {"g.bed", "g.bim", "g.fam", "p.csv"}
    assert provenance["inputs"]["p.csv"] == fitted_checksum


def test_missing_input_fails_dry_run(run_snakemake, run_directory):
    (run_directory / "g.fam").unlink()
    process = run_snakemake(run_directory, "comparisons", "-n", check=False, **CONFIG)
    assert process.returncode
    assert "names g.fam, but there is no such file" in process.stdout
    assert "Traceback" not in process.stdout
