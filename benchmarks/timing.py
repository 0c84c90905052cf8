"""Measure CPU time on one thread. A benchmark times its baselines in the same run."""

import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from math import inf
from multiprocessing import get_context
from pathlib import Path
from threading import TIMEOUT_MAX, Timer

from threadpoolctl import threadpool_limits

TIMEOUT_SECONDS = 600  # wall seconds, after which a row's time is reported as infinite


def time_call[Result](function: Callable[[], Result]) -> tuple[float, Result]:
    """Return the CPU seconds of one call of `function`, and its result."""
    with threadpool_limits(1):
        start = time.process_time()
        result = function()
        return time.process_time() - start, result


def measure_cpu_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the minimum of `repeats` timings, which excludes imports and other one-off costs."""
    return min(time_call(function)[0] for _ in range(repeats))


def get_peak_megabytes() -> float:
    """Return the peak resident memory of this process."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def print_measurement(name: str, value: float, target: str = "") -> None:
    print(f"{name:<64}{value:>10.4g}   {target}", flush=True)


def run_command(
    *command: object, directory: Path | str = ".", timeout: float | None = None
) -> tuple[float, float, float]:
    """Return a command's wall seconds, CPU seconds and the peak megabytes of its largest process.

    After `timeout` seconds its process group is killed, and both times are infinite.
    """
    start = time.monotonic()
    arguments = [*map(str, command)]
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            arguments, cwd=directory, stdout=output, stderr=output, start_new_session=bool(timeout)
        )
        timer = Timer(timeout or TIMEOUT_MAX, os.killpg, (process.pid, signal.SIGKILL))
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            timer.cancel()
        wall_seconds = time.monotonic() - start
        megabytes = usage.ru_maxrss / 1024
        if status and timeout and wall_seconds >= timeout:
            return inf, inf, megabytes
        if status:
            output.seek(0)
            sys.exit(output.read().decode())
    return wall_seconds, usage.ru_utime + usage.ru_stime, megabytes


def run_in_subprocess(
    function: Callable[[], float | None], timeout: float = TIMEOUT_SECONDS
) -> tuple[float, float]:
    """Call `function` in a fork. Return the seconds that it returns, and the peak megabytes."""
    context = get_context("fork")
    measurements = context.Array("d", [inf, inf])

    def run_child() -> None:
        measurements[:] = function() or 0, get_peak_megabytes()

    process = context.Process(target=run_child)
    process.start()
    process.join(timeout)
    if process.exitcode:
        sys.exit(process.exitcode)
    process.kill()
    return measurements[0], measurements[1]


def is_selected(row: str) -> bool:
    """Return whether `row` matches one of the script's arguments, which are regular expressions."""
    return any(re.search(pattern, row) for pattern in sys.argv[1:] or [""])
