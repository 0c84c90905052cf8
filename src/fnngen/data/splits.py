"""Random splits that keep each sample's visits, and each family, on one side."""

from collections.abc import Iterable, Iterator

import numpy as np

from fnngen.data.dataset import Dataset, Replicate
from fnngen.errors import InputError
from fnngen.r_random import RGenerator
from fnngen.seeds import Seed, make_generator

TEST_FRACTION = 0.2
PUBLISHED_TUNING_SEED = 629


def assign_folds(data: Dataset, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each sample's fold, from 0. With fewer than `count` groups, each group is a fold."""
    ranks = _shuffle_groups(data, rng)
    return ranks % count


def assign_published_folds(data: Dataset, count: int) -> np.ndarray:
    """Each sample's fold in the dissertation: equal slices of one fixed order of the groups."""
    group_indices, group_count = _index_groups(data)
    order = RGenerator(PUBLISHED_TUNING_SEED).choice(group_count, group_count, replace=False)
    return (np.argsort(order) * count // group_count)[group_indices]


def draw_training_mask(
    data: Dataset, rng: np.random.Generator, test_fraction: float = TEST_FRACTION
) -> np.ndarray:
    """A mask of the training samples, when `test_fraction` of the groups is held out."""
    ranks = _shuffle_groups(data, rng)
    return ranks >= np.clip(round(test_fraction * (ranks.max() + 1)), 1, ranks.max())


def random_splits(
    data: Dataset,
    numbers: Iterable[int],
    seed: Seed,
    name: str,
    test_fraction: float = TEST_FRACTION,
) -> Iterator[Replicate]:
    """Replicates of one data set, each depending only on the seed, the name and its number."""
    for number in numbers:
        yield Replicate(
            number,
            data,
            draw_training_mask(data, make_generator(seed, name, number), test_fraction),
        )


def _shuffle_groups(data: Dataset, rng: np.random.Generator) -> np.ndarray:
    """The rank of each sample's group in a random order of the groups."""
    group_indices, group_count = _index_groups(data)
    return rng.permutation(group_count)[group_indices]


def _index_groups(data: Dataset) -> tuple[np.ndarray, int]:
    labels = np.arange(len(data)) if data.groups is None else data.groups
    distinct, group_indices = np.unique(labels, return_inverse=True)
    if len(distinct) < 2:
        raise InputError("A split needs at least two unrelated samples, and there is 1 sample.")
    return group_indices, len(distinct)
