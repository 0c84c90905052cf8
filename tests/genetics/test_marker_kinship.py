"""The marker sample, and the kinship, principal components and close relatives that it gives."""

import numpy as np
import pandas as pd
import pytest

from fnngen.genetics.chromosomes import Chromosomes
from fnngen.genetics.marker_kinship import ALL_MARKERS, MarkerKinship
from fnngen.genetics.markers import MarkerSampler
from fnngen.genetics.relatives import select_close_relatives
from fnngen.studies.association.cohorts import draw_dosages, draw_sibships


def make_sample(dosages, chroms="1", spacing=10**5, capacity=2**15, batch_size=333):
    variants = pd.DataFrame({"chrom": chroms, "position": np.arange(len(dosages)) * spacing})
    sampler = MarkerSampler(dosages.shape[1], capacity)
    for start in range(0, len(dosages), batch_size):
        batch = slice(start, start + batch_size)
        sampler.add_batch(variants[batch], dosages[batch].__getitem__)
    return sampler.get_sample()


def draw_common_dosages(variant_count, sample_count=60):
    return draw_dosages(np.full((variant_count, 1), 0.5), sample_count, np.random.default_rng(0))


def standardise_rows(dosages):
    centred = np.nan_to_num(dosages - np.nanmean(dosages, axis=1, keepdims=True))
    return centred / centred.std(axis=1, keepdims=True)


def test_sampler_filters_imputes_and_standardises():
    dosages = draw_common_dosages(6, 100)
    dosages[0, :10] = np.nan
    dosages[1, :30] = np.nan  # a low call rate
    dosages[2] = np.arange(100) < 4  # rare
    dosages[3] = 1  # constant
    dosages[4] = np.nan
    sample = make_sample(dosages, spacing=1)
    assert sample.positions.tolist() == [0, 5]
    expected = standardise_rows(dosages[[0, 5]])
    np.testing.assert_allclose(sample.decode_calls(np.arange(2)), expected, atol=1 / 32)


@pytest.mark.parametrize("batch_size", [1, 7, 100])
def test_sampler_thins_evenly_for_any_batch_size(batch_size):
    dosages = draw_common_dosages(100)
    sample = make_sample(dosages, spacing=1, capacity=30, batch_size=batch_size)
    assert sample.positions.tolist() == list(range(0, 100, 4))
    np.testing.assert_array_equal(sample.calls, make_sample(dosages).calls[::4])


def test_matrix_leaves_out_tested_chromosome_and_x():
    dosages = draw_common_dosages(600)
    kinship = MarkerKinship(make_sample(dosages, np.repeat(["1", "2", "3", "X"], 150)))
    for chrom, used in (("1", slice(150, 450)), ("X", slice(450)), ("absent", slice(450))):
        standardised = standardise_rows(dosages[used])
        expected = standardised.T @ standardised / len(standardised)
        actual = kinship.compute_matrix(kinship.get_fold(chrom))
        np.testing.assert_allclose(actual, expected, atol=0.02)


@pytest.mark.parametrize(
    ("names", "file_names", "expected_count"),
    [
        (["1", "22", "23"], None, 20),
        (["1", "23", "29"], None, 30),
        (["1", "22", "23"], ["1", "22", "23", "29"], 30),
        (["1", "Z", "W"], None, 10),
        (["0", "PAR1", "chrM"], None, 10),
    ],
)
def test_kinship_uses_only_autosomal_markers(names, file_names, expected_count):
    sample = make_sample(draw_common_dosages(30), np.repeat(names, 10))
    kinship = MarkerKinship(sample, file_names and Chromosomes(file_names))
    assert kinship.count_markers() == expected_count


def test_single_gene_has_too_few_markers():
    dosages = draw_common_dosages(300)
    assert not MarkerKinship(make_sample(dosages, spacing=100)).has_enough_markers()
    one_chromosome = MarkerKinship(make_sample(dosages))
    assert one_chromosome.has_enough_markers()
    assert one_chromosome.get_fold("1") == ALL_MARKERS


def test_low_rank_factor_matches_leading_eigenpair():
    rng = np.random.default_rng(1)
    frequencies = rng.uniform(0.2, 0.8, (1200, 2)).repeat(100, axis=1)
    sample = make_sample(draw_dosages(frequencies, 200, rng), np.repeat(["1", "2", "3"], 400))
    kinship = MarkerKinship(sample)
    low_rank = kinship.compute_low_rank()
    vectors, singular_values, _ = np.linalg.svd(kinship.compute_factor(low_rank))
    expected_values, expected_vectors = np.linalg.eigh(kinship.compute_matrix())
    assert singular_values[0] ** 2 == pytest.approx(expected_values[-1], rel=1e-3)
    assert abs(vectors[:, 0] @ expected_vectors[:, -1]) > 0.999
    # Samples of one population are correlated, but are not close relatives.
    assert low_rank.close_relatives.max(axis=None) == 1
    assert (low_rank.close_relatives > 0.2).nnz == 200


def test_dense_and_screened_relatives_are_the_siblings():
    sample = make_sample(draw_sibships(4000, 150, 4, np.random.default_rng(2)), capacity=2500)
    assert (sample.positions % (2 * 10**5) == 0).all()
    assert len(sample.positions) > 1800
    kinship = MarkerKinship(sample)
    expected = np.arange(600)[:, None] // 4 == np.arange(600) // 4
    screened = kinship.compute_low_rank().close_relatives
    np.testing.assert_array_equal(screened.toarray() > 0.3, expected)
    selected = select_close_relatives(kinship.compute_matrix())
    np.testing.assert_array_equal(selected.toarray() > 0.3, expected)
    assert selected.nnz < 1.5 * expected.sum()
