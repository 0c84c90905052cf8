"""The LD-block CNN's layers against torch's, on a batch of the paper's size."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from timing import measure_cpu_seconds, print_measurement
from torch import Tensor
from torch.nn.functional import conv1d, pad

from fnngen.models.ldcnn.convolutions import BlockWindows, convolve_blocks, convolve_sequence

BATCH_SIZE = 50
BLOCK_COUNT = 800
LOCAL_KERNEL_SIZE = 10
LOCAL_CHANNEL_COUNT = 5
SLIDING_KERNEL_SIZE = 3
SLIDING_CHANNEL_COUNT = 400

type Layer = Callable[[], Tensor]

torch.set_num_threads(1)
torch.manual_seed(0)
# A few blocks are longer than the kernel.
block_sizes = np.random.default_rng(0).geometric(1 / 2.6, BLOCK_COUNT)
windows = BlockWindows.from_blocks(np.arange(BLOCK_COUNT).repeat(block_sizes), LOCAL_KERNEL_SIZE)
x = torch.randn(BATCH_SIZE, block_sizes.sum())
embedded = torch.randn(BATCH_SIZE, BLOCK_COUNT, LOCAL_CHANNEL_COUNT, requires_grad=True)
local_kernels = torch.randn(BLOCK_COUNT, LOCAL_CHANNEL_COUNT, LOCAL_KERNEL_SIZE, requires_grad=True)
sliding_kernels = torch.randn(
    SLIDING_CHANNEL_COUNT, SLIDING_KERNEL_SIZE, LOCAL_CHANNEL_COUNT, requires_grad=True
)


def convolve_blocks_in_loop() -> Tensor:
    maxima = []
    for block, kernel in zip(x.split(list(block_sizes), 1), local_kernels, strict=True):
        padded = pad(block, (0, max(0, LOCAL_KERNEL_SIZE - block.shape[1])))
        maxima.append(conv1d(padded[:, None], kernel[:, None]).amax(2))
    return torch.stack(maxima, 1)


def run_layer(layer: Layer, with_gradients: bool) -> None:
    outputs = layer()
    if with_gradients:
        outputs.square().sum().backward()


def compare_layers(name: str, layer: Layer, baseline: Layer, target: str = "") -> None:
    print_measurement(f"{name}: largest difference", (layer() - baseline()).abs().max().item())
    for label, with_gradients in (("forward", False), ("with gradients", True)):
        baseline_seconds = measure_cpu_seconds(partial(run_layer, baseline, with_gradients), 7)
        seconds = measure_cpu_seconds(partial(run_layer, layer, with_gradients), 7)
        print_measurement(f"{name}: speedup, {label}", baseline_seconds / seconds, target)


compare_layers(
    "Block layer against a loop",
    lambda: convolve_blocks(x, windows, local_kernels),
    convolve_blocks_in_loop,
    "at least 20",
)
compare_layers(
    "Sliding layer against conv1d and max",
    lambda: convolve_sequence(embedded, sliding_kernels),
    lambda: conv1d(embedded.mT, sliding_kernels.mT).max(2).values,
)
