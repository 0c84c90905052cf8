"""The resources that a job requests from a cluster."""

from collections.abc import Callable, Container, Mapping
from math import ceil
from typing import Any

Size = float | Callable[[Any], float]
# Nodes are often slower than a desktop, and a shared disk is slow to import torch from.
SLOWDOWN = 3
START_MINUTES = 5
MINUTES_PER_THREAD = 60
MAX_THREADS = 8


def estimate_resources(
    minutes: Size,
    gigabytes: Size,
    gpu: bool,
    config: Mapping[str, Any],
    default_resources: Container[str] = (),
) -> dict[str, Any]:
    """The resources of a job that takes `minutes` on a desktop. Each retry doubles them.

    `default_resources` names the default resources that the user has set.
    """

    def estimate_runtime(wildcards: Any, attempt: int) -> int:
        return ceil(START_MINUTES + SLOWDOWN * _resolve_size(minutes, wildcards)) * 2 ** (
            attempt - 1
        )

    def estimate_memory(wildcards: Any, attempt: int) -> int:
        return ceil(1000 * _resolve_size(gigabytes, wildcards)) * 2 ** (attempt - 1)

    def estimate_memory_per_cpu(wildcards: Any, attempt: int, threads: int) -> int:
        return ceil(estimate_memory(wildcards, attempt) / threads)

    resources: dict[str, Any] = {"runtime": estimate_runtime, "mem_mb": estimate_memory}
    if "mem_mb_per_cpu" in default_resources:  # SLURM's plugin then reads nothing else
        resources["mem_mb_per_cpu"] = estimate_memory_per_cpu
    if gpu and config["device"] != "cpu":
        if config["gpu_partition"]:
            resources |= {"gpu": 1, "slurm_partition": config["gpu_partition"]}
        elif config["device"] == "cuda":
            resources["gpu"] = 1
    return resources


def estimate_threads(minutes: float, attempt: int) -> int:
    """A thread for each hour of work. Shorter jobs use cores better side by side."""
    return min(ceil(minutes * 2 ** (attempt - 1) / MINUTES_PER_THREAD), MAX_THREADS)


def _resolve_size(size: Size, wildcards: Any) -> float:
    return size(wildcards) if callable(size) else size
