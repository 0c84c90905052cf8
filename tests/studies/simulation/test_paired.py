import pandas as pd
import pytest

from fnngen.errors import InputError
from fnngen.evaluate.runner import evaluate
from fnngen.simulate.replicates import simulate_replicate
from fnngen.simulate.scenarios import Scenario
from fnngen.studies.simulation.figures import plot_paired_fits
from fnngen.studies.simulation.paired import (
    pair_fits,
    read_published_fits,
    summarise_paired_agreement,
)
from fnngen.studies.simulation.protocol import make_published_models


@pytest.fixture(scope="module")
def published(reference_directory):
    return read_published_fits(
        [reference_directory / f"data/Sim{number}.csv" for number in (1, 2, 3)]
    )


def compute_mse_ratios(panel, published, scenario, numbers, model, solver="fast"):
    replicates = [simulate_replicate(panel, scenario, number, "published") for number in numbers]
    models = make_published_models(scenario.shape, solver, changes={model: {}}, seed="published")
    fits = pair_fits(
        evaluate(str(scenario), replicates, models, "published"), published, "published"
    )
    assert len(fits) == 2 * len(numbers)
    return fits.mse / fits.published_mse


def test_published_fits_are_read_without_duplicates(published):
    assert len(published) == 21 * 100 * 3 * 2


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario("scalar", sigma=1.2),  # in replicates 9 and 13 the pseudoinverse drops directions
        Scenario("matrix"),
        Scenario(function="logist"),
        Scenario(function="linear", sigma=0.3),
        Scenario(p=500),
    ],
    ids=str,
)
def test_flm_matches_published_errors(panel_1000g, published, scenario):
    assert (
        compute_mse_ratios(panel_1000g, published, scenario, [9, 13, 77], "flm") - 1
    ).abs().max() < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("model", ["nn", "fnn"])
def test_adadelta_matches_published_errors(panel_1000g, published, model):
    """Fits are least sensitive to rounding at σ = 1.2. Those of `fast` differ by 2% to 4%."""
    ratios = compute_mse_ratios(
        panel_1000g, published, Scenario(sigma=1.2), range(21, 33), model, "adadelta"
    )
    assert (ratios - 1).abs().median() < 0.015


def test_agreement_reports_all_and_held_out_replicates():
    keys = {"dataset": "d", "model": "nn", "split": "test"}
    metrics = pd.DataFrame(keys | {"replicate": [1, 21, 22, 101], "mse": [4, 1.005, 1, 9]})
    published_fits = pd.DataFrame(keys | {"replicate": [22, 21, 1], "published_mse": [1, 1, 0.5]})
    fits = pair_fits(metrics, published_fits, "published")
    table = summarise_paired_agreement(fits).set_index(["dataset", "from_replicate"])
    assert table.loc["all", "fits"].tolist() == [3, 2]
    assert table.loc["d", "ratio"].tolist() == pytest.approx([8.04 ** (1 / 3), 1.005**0.5])
    assert table.loc["d", "within_1_percent"].tolist() == pytest.approx([2 / 3, 1])
    assert table.loc["d", "within_0.1_percent"].tolist() == pytest.approx([1 / 3, 1 / 2])
    assert len(plot_paired_fits(fits, "").axes[0].lines[0].get_xdata()) == 3
    with pytest.raises(InputError, match="not seed=1"):
        pair_fits(metrics, published_fits, 1)
