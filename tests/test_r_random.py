import numpy as np
import pytest
from numpy.testing import assert_allclose

from fnngen.r_random import RGenerator


def test_first_draws_match_r():
    assert_allclose(RGenerator(1).uniform(size=2), [0.2655087, 0.3721239], atol=1e-7)
    assert_allclose(RGenerator(1).standard_normal(2), [-0.6264538, 0.1836433], atol=1e-7)
    assert (1 + RGenerator(1).choice(1092, 3, replace=False)).tolist() == [290, 406, 625]


def test_full_sample_without_replacement_is_permutation():
    assert sorted(RGenerator(629).choice(200, 200, replace=False)) == list(range(200))


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.uniform(),
        lambda rng: rng.uniform([0, 5], [1, 6]),
        lambda rng: rng.standard_normal(),
        lambda rng: rng.standard_normal((2, 3), np.float32),
        lambda rng: rng.standard_normal(out=np.empty(3)),
        lambda rng: rng.normal(0, 2, 4),
        lambda rng: rng.integers(5),
        lambda rng: rng.integers(2, 5, (2, 2)),
        lambda rng: rng.integers(2, 5, 3, endpoint=True),
        lambda rng: rng.integers(2, 5, 3, np.int8),
        lambda rng: rng.choice(["a", "b", "c"], 5),
        lambda rng: rng.choice(4, (2, 2), replace=False),
        lambda rng: rng.choice(3, 2, False, [0.2, 0.3, 0.5]),
        lambda rng: rng.permutation(5),
    ],
)
def test_shapes_and_dtypes_match_numpy_generator(draw):
    actual, expected = (np.asarray(draw(rng)) for rng in (RGenerator(1), np.random.default_rng(1)))
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
