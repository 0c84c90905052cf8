"""The layers of the LD-block CNN, as functions of their weights."""

from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor
from torch.nn.functional import pad

from fnngen.numerics.chunks import iter_chunks

RESPONSE_CHUNK_SIZE = 2**17  # kernel responses computed at a time, so that they fit in the cache


class BlockWindows(NamedTuple):
    """Every position of each block's kernel. A shorter block is padded to one window.

    The first window of every block comes first, in block order; the other windows follow.
    """

    variants: Tensor  # windows × kernel size; padding has the index after the last variant
    blocks: Tensor  # the block of each window

    @classmethod
    def from_blocks(cls, blocks: np.ndarray, kernel_size: int) -> Self:
        """Build the windows from each variant's block, numbered from 0 without gaps."""
        order = np.argsort(blocks, kind="stable")
        sizes = np.bincount(blocks)
        sorted_blocks = blocks[order]
        offsets = np.arange(len(blocks)) - (np.cumsum(sizes) - sizes)[sorted_blocks]
        is_later_start = (offsets > 0) & (offsets + kernel_size <= sizes[sorted_blocks])
        starts = np.concatenate([np.flatnonzero(offsets == 0), np.flatnonzero(is_later_start)])
        taps = np.arange(kernel_size)
        in_block = offsets[starts, None] + taps < sizes[sorted_blocks[starts], None]
        variants = np.where(in_block, order.take(starts[:, None] + taps, mode="clip"), len(blocks))
        return cls(torch.from_numpy(variants), torch.from_numpy(sorted_blocks[starts]))


def convolve_blocks(x: Tensor, windows: BlockWindows, kernels: Tensor) -> Tensor:
    """Convolve each block with its own kernel and max-pool the responses, for all blocks at once.

    `x` is samples × variants, and `kernels` is blocks × channels × kernel size. The result is
    samples × blocks × channels.
    """
    block_count = len(kernels)
    patches = pad(x.T, (0, 0, 0, 1)).index_select(0, windows.variants.flatten())
    patches = patches.unflatten(0, windows.variants.shape)
    maxima = kernels @ patches[:block_count]
    if len(later_blocks := windows.blocks[block_count:]):
        responses = kernels.index_select(0, later_blocks) @ patches[block_count:]
        index = later_blocks[:, None, None].expand_as(responses)
        maxima = maxima.scatter_reduce(0, index, responses, "amax")
    return maxima.flatten(0, 1).T.contiguous().unflatten(1, (block_count, -1))


def convolve_sequence(x: Tensor, kernels: Tensor) -> Tensor:
    """Convolve a sequence, padded to at least the kernel size, and max-pool over its positions.

    `x` is samples × positions × depth, and `kernels` is channels × kernel size × depth. The result
    is samples × channels. Only the maximal window has a gradient, so it is found without autograd.
    """
    channel_count, kernel_size, depth = kernels.shape
    x = pad(x, (0, 0, 0, max(0, kernel_size - x.shape[1]))).flatten(1)
    kernels = kernels.flatten(1)
    positions = _find_max_positions(x.detach().numpy(), kernels.detach().numpy(), depth)
    indices = depth * torch.from_numpy(positions)[:, :, None] + torch.arange(kernel_size * depth)
    patches = x.gather(1, indices.flatten(1)).unflatten(1, (channel_count, -1))
    return (patches * kernels).sum(2)


def _find_max_positions(x: np.ndarray, kernels: np.ndarray, depth: int) -> np.ndarray:
    """Return the position of each kernel's largest response, samples × channels."""
    windows = sliding_window_view(x, kernels.shape[1], axis=1)[:, ::depth]
    positions = np.empty((len(x), len(kernels)), int)
    chunks = list(iter_chunks(len(kernels), windows.shape[1], RESPONSE_CHUNK_SIZE))
    for sample_windows, sample_positions in zip(windows, positions, strict=True):
        columns = sample_windows.T.copy()
        for chunk in chunks:
            (kernels[chunk] @ columns).argmax(1, out=sample_positions[chunk])
    return positions
