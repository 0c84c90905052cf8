"""The LD-block CNN's layers against torch's, and its importances against the causal blocks."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import conv1d, pad

from fnngen import LDCNN
from fnngen.data.blocks import find_blocks
from fnngen.errors import InputError
from fnngen.models.ldcnn.convolutions import BlockWindows, convolve_blocks, convolve_sequence

SMALL_SETTINGS = {"channels": 40, "hidden": 40, "global_kernel": 20}


def draw_tensor(rng, *shape):
    return torch.tensor(rng.normal(size=shape), requires_grad=True)


def assert_values_and_gradients_close(actual, expected, *inputs):
    torch.testing.assert_close(actual, expected)
    gradients = (torch.autograd.grad(value.square().sum(), inputs) for value in (actual, expected))
    torch.testing.assert_close(*gradients)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6), st.integers(1, 5), st.booleans())
def test_convolve_blocks_matches_loop_of_conv1d(block_sizes, kernel_size, is_shuffled):
    rng = np.random.default_rng(0)
    blocks = np.repeat(np.arange(len(block_sizes)), block_sizes)
    blocks = rng.permutation(blocks) if is_shuffled else blocks
    x = draw_tensor(rng, 4, len(blocks))
    kernels = draw_tensor(rng, len(block_sizes), 3, kernel_size)
    expected = []
    for block, size in enumerate(block_sizes):
        padded = pad(x[:, None, blocks == block], (0, max(0, kernel_size - size)))
        expected.append(conv1d(padded, kernels[block, :, None]).amax(2))
    actual = convolve_blocks(x, BlockWindows.from_blocks(blocks, kernel_size), kernels)
    assert_values_and_gradients_close(actual, torch.stack(expected, 1), x, kernels)


@pytest.mark.parametrize(
    ("length", "kernel_size", "depth"), [(700, 3, 5), (150, 100, 1), (2, 3, 5)]
)
def test_convolve_sequence_matches_max_of_conv1d(length, kernel_size, depth):
    rng = np.random.default_rng(1)
    x = draw_tensor(rng, 3, length, depth)
    kernels = draw_tensor(rng, 400, kernel_size, depth)
    expected = conv1d(pad(x.mT, (0, max(0, kernel_size - length))), kernels.mT).amax(2)
    assert_values_and_gradients_close(convolve_sequence(x, kernels), expected, x, kernels)


def simulate_linked_genotypes(rng, sample_count, block_count):
    """Blocks of three copies of a founder variant, in which 3% of the genotypes are redrawn."""
    G = rng.binomial(2, 0.3, (sample_count, block_count)).repeat(3, axis=1)
    return np.where(rng.uniform(size=G.shape) < 0.03, rng.binomial(2, 0.3, G.shape), G)


def test_find_blocks_follows_linkage_and_splits_at_regions():
    G = simulate_linked_genotypes(np.random.default_rng(2), 200, 3)
    assert find_blocks(G).tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert find_blocks(G, np.arange(9) > 3).tolist() == [0, 0, 0, 1, 2, 2, 3, 3, 3]
    G[:, 1] = 2 - G[:, 1]
    G[:, 4] = 1
    assert find_blocks(G).tolist() == [0, 0, 0, 1, 2, 3, 4, 4, 4]


def test_causal_blocks_have_highest_importance():
    rng = np.random.default_rng(3)
    G = simulate_linked_genotypes(rng, 500, 40)
    y = G[:, 3 * 4] - G[:, 3 * 17] + G[:, 3 * 31] + rng.normal(0, 0.7, 500)
    importance = LDCNN(**SMALL_SETTINGS, max_epochs=60).fit(G, y).block_importance(G)
    assert set(np.argsort(importance)[-3:]) == {4, 17, 31}


def test_block_labels_are_numbered_by_first_occurrence():
    rng = np.random.default_rng(4)
    G = simulate_linked_genotypes(rng, 60, 2)
    model = LDCNN(blocks=list("zzaazm"), **SMALL_SETTINGS, max_epochs=1).fit(G, rng.normal(size=60))
    assert model.blocks_.tolist() == [0, 0, 1, 1, 0, 2]


def test_many_correlated_outputs_do_not_diverge():
    rng = np.random.default_rng(5)
    G = simulate_linked_genotypes(rng, 200, 5)
    Y = G[:, :1] + rng.normal(0, 0.1, (200, 500))
    assert LDCNN(**SMALL_SETTINGS, max_epochs=100).fit(G, Y).score(G, Y) > 0.5


@pytest.mark.parametrize(
    "settings", [{"blocks": [1]}, {"dropout": 1}, {"span": 0}, {"momentum": "x"}]
)
def test_error_names_invalid_setting(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        LDCNN(**settings).fit(np.eye(5), np.arange(5))
