"""What the scatterplots of θ and ρ draw."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fnngen.studies.coalescent.scatterplots import plot_joint_estimates, plot_thesis_figure


@pytest.mark.parametrize(
    ("estimator", "title", "error"),
    [("network", "Figure 3.", "0.50"), ("watterson", "Figure 4.", "5.00")],
)
def test_thesis_figure_draws_its_estimator_on_shared_limits(estimator, title, error):
    estimates = pd.DataFrame(
        {"theta": [3, 5, 7], "network": [3.5, 4, 7], "watterson": [1, 5, 20]}, dtype=float
    )
    figure = plot_thesis_figure(estimates, estimator)
    (ax,) = figure.axes
    assert figure.get_suptitle().startswith(title)
    assert ax.get_title() == f"Mean absolute error {error} in 3 samples"
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("True θ", "Estimated θ")
    assert_allclose(ax.collections[0].get_offsets(), estimates[["theta", estimator]])
    assert_allclose(ax.lines[0].get_xydata(), [[3, 3], [7, 7]])
    assert_allclose(ax.get_ylim(), (0, 20.8))


def test_joint_figure_draws_estimates_and_truth_by_decile():
    rng = np.random.default_rng(0)
    tables = []
    for rate in ("theta", "rho"):
        estimate = np.sort(rng.uniform(1, 8, 200))
        columns = {"rate": rate, "truth": rng.uniform(0, 10, 200), "estimate": estimate}
        tables.append(pd.DataFrame(columns).assign(low=estimate - 1, high=estimate + 2))

    figure = plot_joint_estimates(pd.concat(tables, ignore_index=True))

    columns_of_axes = np.reshape(figure.axes, (2, 2)).T
    for (scatter_ax, decile_ax), table, symbol in zip(columns_of_axes, tables, "θρ", strict=True):
        assert scatter_ax.get_xlabel() == decile_ax.get_ylabel() == f"True {symbol}"
        assert_allclose(scatter_ax.collections[0].get_offsets(), table[["truth", "estimate"]])
        # The estimates are sorted, so each decile is 20 consecutive rows.
        centres = np.median(table.estimate.to_numpy().reshape(10, 20), axis=1)
        quantiles = np.quantile(table.truth.to_numpy().reshape(10, 20), [0.05, 0.5, 0.95], axis=1)
        markers, _, (error_bars,) = decile_ax.containers[0]
        assert_allclose(markers.get_xydata().T, [centres, quantiles[1]])
        assert_allclose(np.array(error_bars.get_segments())[:, :, 1].T, quantiles[[0, 2]])
        x, y = decile_ax.collections[0].get_paths()[0].vertices.T
        assert_allclose(np.unique(x), centres)
        assert set((y - x).round(9)) == {-1, 2}
