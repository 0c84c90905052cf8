import numpy as np
import pytest
from matplotlib.image import imread

from fnngen.files import read_results
from fnngen.plots.style import save_figure
from fnngen.studies.association.method_figures import plot_rates

SMALL_CONFIG = {
    "permutations": 99,
    "simulated_permutations": 19,
    "methods": ["pointwise", "nugget"],
}


def test_simulated_rates_are_tabulated_and_plotted_offline(run_snakemake, tmp_path):
    run_snakemake(tmp_path, "association_rates", replicates=1, association=SMALL_CONFIG)
    directory = tmp_path / "results/association/simulated"
    rates = read_results(directory / "rates.tsv")
    assert len(rates) == 4 * 2 * 2
    assert (rates[rates.effect == "null"].sets == 10).all()
    assert (rates[rates.effect == "strong"].rejected == 1).all()
    assert not (tmp_path / "results/downloads").exists()

    figure = plot_rates(rates)
    assert figure.get_suptitle() == "Simulated counts: 10 null data sets, 2 for each effect"
    panels = [(effect, "rejected") for effect in ("null", "smooth", "narrow")]
    panels.append(("smooth", "coverage"))
    expected_heights = [
        rates[(rates.design == design) & (rates.effect == effect)][metric].tolist()
        for design in ("single", "repeated")
        for effect, metric in panels
    ]
    assert [[bar.get_height() for bar in axes.patches] for axes in figure.axes] == expected_heights
    assert [text.get_text() for text in figure.legends[0].texts] == SMALL_CONFIG["methods"]
    save_figure(figure, tmp_path / "expected.png")
    difference = imread(directory / "rates.png") - imread(tmp_path / "expected.png")
    assert np.abs(difference).mean() < 1e-4  # the table's values are rounded


@pytest.mark.slow
def test_real_examples_reproduce_known_effects(run_snakemake, reference_directory, tmp_path):
    mirror = str(reference_directory / "data")
    run_snakemake(tmp_path, "association", replicates=1, association=SMALL_CONFIG, mirror=mirror)
    directory = tmp_path / "results/association/real"
    scan = read_results(directory / "dnase_scan.tsv")
    weather = read_results(directory / "weather.tsv")
    assert scan.variant[scan.statistic.idxmax()] == "chr17.10161485"
    assert read_results(directory / "dnase_effect.tsv").position.is_unique
    assert (weather[weather.region == "Arctic"].mean_effect < -10).all()
