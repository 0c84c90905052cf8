import numpy as np
import pandas as pd

from fnngen.simulate.scenarios import Scenario
from fnngen.studies.consistency.learning_curves import compute_learning_curves
from fnngen.studies.consistency.learning_figure import plot_learning_curves
from fnngen.studies.consistency.slopes import fit_slopes, select_test_errors


def test_slopes_recover_power_law_exponent():
    rows = [
        ("fnn", number, n, 3 * number * n**-0.5 if n > 100 else 1.0)
        for number in (1, 2)
        for n in (100, 200, 400, 800)
    ]
    full_fit, tail_fit = fit_slopes(
        pd.DataFrame(rows, columns=["model", "replicate", "samples", "mse"])
    ).iloc
    assert (full_fit["first"], tail_fit["first"]) == (100, 200)
    np.testing.assert_allclose(tail_fit[["slope", "low", "high"]].astype(float), -0.5)
    assert full_fit.low < full_fit.slope < -0.5


def test_fnn_error_decreases_where_flm_error_plateaus(panel):
    scenario = Scenario(p=80)
    metrics = compute_learning_curves(panel, scenario, [1], [200, 800], 250, seed=3)
    excess = select_test_errors(metrics).pivot(index="samples", columns="model", values="mse")
    ratio = excess.loc[800] / excess.loc[200]
    assert ratio.fnn < 0.7 < ratio.flm
    # Only the training samples have noise.
    training_mse = metrics.query("split == 'train' and model == 'fnn'").mse
    assert excess.fnn[800] < scenario.sigma**2 / 2 < training_mse.min()


def test_figure_draws_geometric_means_and_fitted_lines():
    sizes = np.array([100, 200, 400, 800])
    exponents = {"flm": -0.25, "fnn": -1}
    rows = [
        (model, scale, size, scale * float(size) ** exponent)
        for model, exponent in exponents.items()
        for scale in (1, 4)
        for size in sizes
    ]
    errors = pd.DataFrame(rows, columns=["model", "replicate", "samples", "mse"])
    (ax,) = plot_learning_curves(errors, fit_slopes(errors), "").axes
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        "FLM: slope −0.25; from n = 200, −0.25",
        "FNN: slope −1.00; from n = 200, −1.00",
    ]
    # Each model has a line of markers and a fitted line, which coincide for an exact power law.
    for line, exponent in zip(ax.lines, np.repeat(list(exponents.values()), 2), strict=True):
        np.testing.assert_allclose(line.get_xydata().T, [sizes, 2 * sizes**exponent])
