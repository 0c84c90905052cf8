import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fnngen.numerics.splines import Basis, Splines, compute_midpoints


@given(st.lists(st.integers(0, 50), min_size=1, max_size=60), st.integers(4, 30))
def test_quantile_basis_handles_ties_and_few_points(points, size):
    x = np.array(points) / 50
    splines = Splines.from_quantiles(x, size)
    assert splines.size <= size
    assert (np.diff(splines.breaks) > 0).all()
    np.testing.assert_allclose(splines(x).sum(axis=1), 1)


def test_tensor_mass_matrix_matches_numerical_integral():
    basis = Basis(Splines.from_size(5), Splines(np.array([0, 0.2, 0.3, 1])))
    values = basis(
        np.reshape(np.meshgrid(compute_midpoints(300), compute_midpoints(300)), (2, -1)).T
    )
    np.testing.assert_allclose(values.T @ values / len(values), basis.mass, atol=2e-3)
