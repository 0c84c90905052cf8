"""Compare this clone with the previous release: one more replicate, and the default run.

    git worktree add ../before 8fb7296
    python benchmarks/release.py ../before

Both run through Snakemake, on the packages that are installed here. They alternate in time slices
of one second, so that background load affects both equally.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import print_measurement

CLONES = {"before": Path(sys.argv[1]).resolve(), "now": Path(__file__).resolve().parents[1]}
SCENARIO = "results/simulation/coalescent/fast/scenarios/vector-polyno-p200-sigma0.6.tsv"
SEED = 20270
MIN_REPLICATES = 10
MAX_REPLICATES = 410
TIME_SLICE_SECONDS = 1
PROCESSES: list[subprocess.Popen] = []  # referenced, so that Python does not reap them before wait4


def start_suspended_run(clone: Path, target: str, replicates: int, directory: Path) -> int:
    """Start a run, suspend it, and return its process ID, which is also its process group ID."""
    directory.mkdir()
    config = (f"seed={SEED}", f"replicates={replicates}", "device=cpu")
    command = ("snakemake", target, "-s", clone / "Snakefile", "--cores=1", "--config", *config)
    redirections = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = os.environ | {"PYTHONPATH": str(clone / "src")}
    PROCESSES.append(
        subprocess.Popen(command, cwd=directory, env=environment, process_group=0, **redirections)
    )
    os.killpg(PROCESSES[-1].pid, signal.SIGSTOP)
    return PROCESSES[-1].pid


def time_interleaved(target: str, replicates: int) -> dict[str, float]:
    """Return each clone's CPU seconds, including those of its child processes."""
    seconds: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as directory:
        process_ids = {
            name: start_suspended_run(clone, target, replicates, Path(directory, name))
            for name, clone in CLONES.items()
        }
        while unfinished := [name for name in process_ids if name not in seconds]:
            for name in unfinished:
                os.killpg(process_ids[name], signal.SIGCONT)
                time.sleep(TIME_SLICE_SECONDS)
                os.killpg(process_ids[name], signal.SIGSTOP)
                exited_id, status, usage = os.wait4(process_ids[name], os.WNOHANG)
                if status:
                    sys.exit(f"The run of {CLONES[name]} failed.")
                if exited_id:
                    seconds[name] = usage.ru_utime + usage.ru_stime
    return seconds


def print_speedup(label: str, seconds: dict[str, float], target: float) -> None:
    for name, value in seconds.items():
        print_measurement(f"{label}, {name}: CPU seconds", value)
    print_measurement(f"{label}: speedup", seconds["before"] / seconds["now"], f"at least {target}")


if __name__ == "__main__":
    short_run, long_run = (
        time_interleaved(SCENARIO, replicates) for replicates in (MIN_REPLICATES, MAX_REPLICATES)
    )
    print_speedup(
        "One more replicate",
        {
            name: (long_run[name] - short_run[name]) / (MAX_REPLICATES - MIN_REPLICATES)
            for name in CLONES
        },
        1,
    )
    print_speedup("The default run", time_interleaved("all", 100), 1.2)
