import json
import os
import random
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCENARIO_DIRECTORY = "results/simulation/coalescent/fast/scenarios"
VECTOR_TABLE, SCALAR_TABLE = (
    f"{SCENARIO_DIRECTORY}/{shape}-polyno-p80-sigma0.6.tsv" for shape in ("vector", "scalar")
)


def read_output_files(directory):
    """Return the content of every file under `directory`, except logs."""
    paths = (path for path in directory.rglob("*") if path.is_file() and "logs" not in path.parts)
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def assert_fails_with(process, message):
    assert process.returncode
    assert message in process.stdout
    assert "Traceback" not in process.stdout


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "results").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a small disk")
    yield disk
    subprocess.run(["umount", disk], check=True)


def test_full_disk_reports_error_and_leaves_no_output(run_snakemake, small_disk):
    process = run_snakemake(small_disk.parent, VECTOR_TABLE, check=False, replicates=2)
    assert_fails_with(
        process, "cannot write results/panels/coalescent.npz: No space left on device"
    )
    assert not [name for name in read_output_files(small_disk) if not name.endswith("seed-1.txt")]


def test_corrupt_download_is_rejected(run_snakemake, tmp_path):
    (tmp_path / "info.txt").write_text("not the published file")
    process = run_snakemake(tmp_path, "results/downloads/info.txt", check=False, mirror=".")
    assert_fails_with(process, "info.txt is truncated or altered")
    assert "truncated or altered" in (tmp_path / "results/logs/downloads/info.txt.log").read_text()
    assert not read_output_files(tmp_path / "results")


def test_diverged_replicate_fails_its_scenario(run_snakemake, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("""
import sys
if sys.orig_argv[-1].endswith("fit.py"):
    from fnngen.models.flm import FLM
    predict = FLM._predict
    factors = iter([1, float("nan"), 1])
    FLM._predict = lambda self, data: predict(self, data) * next(factors)
""")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    config = {"replicates": 3, "simulation": {"models": {"flm": {}}}}
    process = run_snakemake(tmp_path, VECTOR_TABLE, "--keep-going", check=False, **config)
    assert_fails_with(process, "diverged")
    assert "replicate 2" in process.stdout
    assert not [name for name in read_output_files(tmp_path / "results") if name.endswith(".tsv")]


def test_job_limits_thread_pools(tmp_path):
    (tmp_path / "Snakefile").write_text(
        'rule count:\n    output: "threads.json"\n    log: "log"\n    script: "count.py"'
    )
    (tmp_path / "count.py").write_text("""
from fnngen.jobs import job
with job(snakemake), open(snakemake.output[0], "w") as file:
    import scipy.linalg, threadpoolctl, torch
    pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    print([torch.get_num_threads(), *pools], file=file)
""")
    thread_variables = dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "2"
    )
    command = [sys.executable, "-m", "snakemake", "--cores=2"]
    subprocess.run(
        command, cwd=tmp_path, env=os.environ | thread_variables, check=True, capture_output=True
    )
    threads = json.loads((tmp_path / "threads.json").read_text())
    assert len(threads) > 2
    assert set(threads) == {1}


def parse_job_outputs(log, finished_only=False):
    """Return the first output of each job that `log` reports as started."""
    started = re.findall(r"^ +output: ([^,\n]+).*\n +log: .*\n +jobid: (\d+)", log, re.MULTILINE)
    return {
        path for path, job_id in started if not finished_only or f"Finished jobid: {job_id} " in log
    }


def run_and_kill(command, directory, signal_number, finished_count, delay):
    """Signal a run and its jobs, `delay` seconds after `finished_count` jobs have finished."""
    with (path := directory / "killed.log").open("w") as log:
        process = subprocess.Popen(command, cwd=directory, stdout=log, stderr=log, process_group=0)
        while process.poll() is None and not (
            "Execute" in (text := path.read_text())
            and text.count("Finished jobid") >= finished_count
        ):
            time.sleep(0.02)
        time.sleep(delay)
        for _ in range(3):  # a SIGINT while Snakemake starts a thread makes it hang
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal_number)
                process.wait(timeout=30)
                break
        assert process.poll() is not None
    return path.read_text()


@pytest.mark.slow
def test_killed_run_resumes_with_identical_outputs(run_snakemake, tmp_path):
    reference_run = run_snakemake(
        tmp_path / "uninterrupted", VECTOR_TABLE, SCALAR_TABLE, cores=2, replicates=2
    )
    expected = read_output_files(tmp_path / "uninterrupted/results")
    job_count = len(parse_job_outputs(reference_run.stdout))
    rng = random.Random(1)
    finished_counts = set()
    for trial, signal_number in enumerate([signal.SIGINT, signal.SIGKILL] * 10):
        (directory := tmp_path / str(trial)).mkdir()
        (directory / "test.json").write_bytes((tmp_path / "uninterrupted/test.json").read_bytes())
        log = run_and_kill(
            reference_run.args,
            directory,
            signal_number,
            rng.randrange(job_count),
            delay=rng.random() ** 4,
        )
        finished = parse_job_outputs(log, finished_only=True)
        finished_counts.add(len(finished))

        run_snakemake(directory, "--unlock", replicates=2)
        resumed = run_snakemake(directory, VECTOR_TABLE, SCALAR_TABLE, cores=2, replicates=2)
        assert not finished & parse_job_outputs(resumed.stdout)
        actual = read_output_files(directory / "results")
        assert {name: actual[name] for name in expected} == expected
        assert not [name for name in actual if ".partial" in name]
    assert len(finished_counts) >= 5  # the signals arrived at different stages of the run
