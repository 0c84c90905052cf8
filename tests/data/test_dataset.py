import numpy as np
import pytest

from fnngen.data.dataset import Dataset, Visits

ROWS = np.array([2, 0, 1, 0, 2, 2])  # unsorted, and the last sample has no visit


@pytest.mark.parametrize(
    "index", [[0, 1, 2, 3], [2, 0], [1, 1, 3, 0, 1], [-2], [3], [True, False, True, False]]
)
def test_take_keeps_each_visit_with_its_sample(index):
    times = np.arange(6.0)
    values = (10 * ROWS + times)[:, None]
    data = Dataset(
        np.arange(4.0)[:, None],
        values,
        visits=Visits(ROWS, times, -times),
        visit_covariates=2 * values,
    )
    taken = data.take(np.array(index))
    originals = np.arange(4)[index]
    assert taken.genotypes[:, 0].tolist() == originals.tolist()
    for row, original in enumerate(originals):
        visits = taken.visits.rows == row
        assert taken.visits.times[visits].tolist() == times[np.equal(ROWS, original)].tolist()
        assert taken.phenotypes[visits].tolist() == values[np.equal(ROWS, original)].tolist()
    assert np.array_equal(taken.visit_covariates, 2 * taken.phenotypes)
    assert np.array_equal(taken.visits.baseline, -taken.visits.times)
