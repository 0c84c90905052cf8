import numpy as np
import pandas as pd
import pytest

from fnngen.association import Curves
from fnngen.association.methods import select_method, select_method_for_trait
from fnngen.association.trait import Trait
from fnngen.data.dataset import Dataset
from fnngen.io.cohort import match_tables

COUNTS = np.random.default_rng(0).poisson(20, (4, 40))
STEPS = np.arange(40)


@pytest.mark.parametrize(
    ("points", "depths", "expected"),
    [
        (STEPS, None, "score"),
        (20_000 + STEPS, None, "score"),
        (1_700_000_000 + 60 * STEPS, None, "score"),
        (2_500_000 + STEPS, None, "waveqtl"),
        (STEPS, [1, 2, 3, 4], "waveqtl"),
    ],
)
def test_auto_needs_depths_or_coordinates_for_waveqtl(points, depths, expected):
    assert select_method("auto", Curves(COUNTS, points, depths=depths), {}) == expected


def test_auto_is_score_if_each_visit_has_its_own_depth():
    indices = np.arange(4).repeat(40)
    times = np.tile(STEPS, 4)
    trait = Trait(np.arange(4), indices, COUNTS.ravel(), times, depths=100.0 + times)
    assert select_method_for_trait("auto", trait, {}, tests_genes=False) == "score"


@pytest.mark.parametrize(
    ("prefixes", "expected"),
    [(["pos", "bin_", "chr2:", "V"], "waveqtl"), (["", "day ", "X"], "score")],
)
def test_auto_follows_header_of_wide_table(prefixes, expected):
    genotypes = Dataset(np.empty((4, 0)), samples=list("abcd"))
    for prefix in prefixes:
        table = pd.DataFrame(COUNTS, genotypes.samples, [f"{prefix}{step}" for step in STEPS])
        trait = Trait.from_dataset(match_tables(genotypes, table, min_samples=1))
        assert select_method_for_trait("auto", trait, {}, tests_genes=False) == expected
