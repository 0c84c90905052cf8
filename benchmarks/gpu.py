"""The wall-clock time of the same replicates on a GPU and on one CPU thread.

Run as `python benchmarks/gpu.py results/panels/1000g.npz`.
"""

import sys
import time

import numpy as np
import torch
from timing import print_measurement

from fnngen.data.panel import Panel
from fnngen.evaluate.runner import evaluate
from fnngen.simulate.replicates import simulate_replicate
from fnngen.simulate.scenarios import Scenario
from fnngen.studies.simulation.protocol import make_published_models

SEED = 2021


def time_replicates(replicates: list, solver: str, device: str) -> tuple[float, np.ndarray]:
    """Return the seconds per replicate, and the networks' test MSEs."""
    start = time.monotonic()
    table = evaluate("benchmark", replicates, make_published_models("vector", solver, device), SEED)
    mse = table.query("split == 'test' and model != 'flm'").mse.to_numpy()
    return (time.monotonic() - start) / len(replicates), mse


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(torch.cuda.get_device_name())
    panel = Panel.load(sys.argv[1])
    replicates = [simulate_replicate(panel, Scenario(), number, SEED) for number in range(100)]
    time_replicates(replicates[:2], "fast", "cuda")  # initialises CUDA
    for solver, cpu_replicate_count in (("fast", 100), ("adadelta", 5)):
        gpu_seconds, gpu_mse = time_replicates(replicates, solver, "cuda")
        cpu_seconds, cpu_mse = time_replicates(replicates[:cpu_replicate_count], solver, "cpu")
        log_ratios = np.log(gpu_mse[: len(cpu_mse)] / cpu_mse)
        print_measurement(f"{solver}: GPU seconds per replicate", gpu_seconds)
        print_measurement(f"{solver}: speedup over one CPU thread", cpu_seconds / gpu_seconds)
        print_measurement(
            f"{solver}: test MSE over the CPU's, geometric mean", np.exp(log_ratios.mean())
        )
        print_measurement(
            f"{solver}: median difference in test MSE, %", 100 * np.median(abs(log_ratios))
        )
