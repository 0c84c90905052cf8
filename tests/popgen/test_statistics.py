from itertools import combinations

import msprime
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fnngen.popgen.features import compute_features
from fnngen.popgen.pairs import SitePairs
from fnngen.popgen.samples import HaplotypeSamples
from fnngen.popgen.statistics import compute_statistics, encode_samples


@st.composite
def draw_batch(draw):
    """Draw samples of one size, which may exceed one 64-bit word, and may have no sites."""
    haplotype_count = draw(st.sampled_from([4, 20, 64, 65, 130]))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    return [
        HaplotypeSamples.from_sites(
            rng.random((sites, haplotype_count)) < rng.random((sites, 1)) ** 3, rng.random(sites)
        )
        for sites in draw(st.lists(st.integers(0, 12), min_size=1, max_size=4))
    ]


def compute_reference_statistics(alleles):
    rows = []
    adjacent = []
    for (i, a), (j, b) in combinations(enumerate(alleles), 2):
        p00, p01, p10, p11 = (np.mean((a == x) & (b == y)) for x in (0, 1) for y in (0, 1))
        p = a.mean()
        q = b.mean()
        d = p11 - p * q
        r = np.corrcoef(a, b)[0, 1]
        max_d = min(p * (1 - q), q * (1 - p)) if d > 0 else min(p * q, (1 - p) * (1 - q))
        has_four_gametes = min(p00, p01, p10, p11) > 0
        rows.append([r, d / max_d, p00 * p11 - p10 * p01, d, r**2, has_four_gametes])
        adjacent += [has_four_gametes] * (j == i + 1)
    return [len(alleles), *([*np.mean(rows, axis=0), np.mean(adjacent)] if rows else [0] * 7)]


@given(draw_batch())
def test_statistics_match_reference_loop(batch):
    expected = [compute_reference_statistics(sample.alleles) for sample in batch]
    np.testing.assert_allclose(
        compute_statistics(HaplotypeSamples.concatenate(batch)), expected, atol=1e-12
    )


def test_r2_matches_tskit():
    ancestry = msprime.sim_ancestry(10, sequence_length=1e9, recombination_rate=2e-9, random_seed=1)
    genomes = msprime.sim_mutations(ancestry, rate=2e-9, random_seed=1)
    sample = HaplotypeSamples.from_sites(genomes.genotype_matrix(), genomes.sites_position / 1e9)
    pairs = SitePairs(sample)
    expected = genomes.ld_matrix(stat="r2")[pairs.left, pairs.right]
    assert len(expected) > 100
    np.testing.assert_allclose(pairs.r**2, expected, atol=1e-12)
    np.testing.assert_allclose(compute_statistics(sample, ["S8"]), expected.mean())


def test_encodings_are_padded_or_truncated_to_100_sites():
    short = HaplotypeSamples.from_sites([[1, 0, 0], [0, 1, 1]], [0.25, 0.5])
    long = HaplotypeSamples.from_sites([[1, 0, 0]] * 120, np.linspace(0, 1, 120))
    s1, s2, s3 = (
        encode_samples(HaplotypeSamples.concatenate([short, long]), name)
        for name in ("S1", "S2", "S3")
    )
    assert s1[0].tolist() == [0.25, 0.5] + [0] * 98
    assert [np.flatnonzero(row).tolist() for row in s2] == [[0, 101, 201], [*range(100)]]
    assert np.array_equal(s3, np.hstack([s2 == 0, s2 == 1]))


@given(draw_batch())
def test_features_are_invariant_to_batch_polarity_order_and_direction(batch):
    rng = np.random.default_rng(0)
    for sample, expected in zip(
        batch, compute_features(HaplotypeSamples.concatenate(batch)), strict=True
    ):
        flipped = sample.alleles ^ (rng.random((len(sample.alleles), 1)) < 0.5)
        changed = HaplotypeSamples.from_sites(
            rng.permutation(flipped, axis=1), 1 - sample.positions
        )
        np.testing.assert_allclose(compute_features(changed)[0], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("sites", "haplotypes", "recombinations"),
    [
        (["0011", "0011", "0001"], 3, 0),
        (["0011", "0101"], 4, 1),
        (["0011", "0011", "0101", "0101"], 4, 1),
        (["0011", "0101", "0011"], 4, 2),
    ],
)
def test_features_count_haplotypes_and_recombinations(sites, haplotypes, recombinations):
    alleles = [[int(allele) for allele in site] for site in sites]
    (features,) = compute_features(
        HaplotypeSamples.from_sites(alleles, np.linspace(0, 1, len(sites)))
    )
    assert (features[13], features[-7]) == (haplotypes, recombinations)
