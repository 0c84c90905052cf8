import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fnngen.genetics import kinship
from fnngen.genetics.imputation import compute_observed_means, fill_missing, impute_mean
from fnngen.numerics.chunks import iter_chunks

INCOMPLETE = np.array([[0, np.nan, 2, 2], [1, 1, 0, 0], [np.nan] * 4], np.float32)


def test_chunked_products_match_dense_products(monkeypatch):
    monkeypatch.setattr(kinship, "iter_chunks", lambda count, width: iter_chunks(count, width, 20))
    genotypes = np.random.default_rng(0).integers(3, size=(6, 11), dtype=np.int8)
    means = genotypes.mean(axis=0)
    centred = genotypes - means
    expected = centred @ centred.T
    assert_allclose(kinship.compute_kinship(genotypes, means), expected)
    assert_allclose(kinship.compute_cross_kinship(genotypes[:2], genotypes, means), expected[:2])
    effects = kinship.compute_variant_effects(genotypes, means, np.eye(6))
    assert_allclose(kinship.compute_genetic_values(genotypes, means, effects), expected)


@pytest.mark.parametrize("order", ["C", "F"])
def test_impute_mean_fills_rows_without_changing_its_input(order):
    rows = INCOMPLETE.copy(order)
    imputed, means, call_counts = impute_mean(rows)
    assert_allclose(imputed, [[0, 4 / 3, 2, 2], [1, 1, 0, 0], [0] * 4])
    assert_allclose(means, [4 / 3, 0.5, 0])
    assert call_counts.tolist() == [3, 4, 0]
    assert_array_equal(rows, INCOMPLETE)


def test_column_means_fill_like_row_means():
    columns = INCOMPLETE.T.copy()
    means, counts = compute_observed_means(columns)
    assert counts.tolist() == [3, 4, 0]
    assert np.isnan(means[2])
    assert_allclose(fill_missing(columns, np.nan_to_num(means)).T, impute_mean(INCOMPLETE)[0])
