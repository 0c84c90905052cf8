from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from matplotlib.collections import PolyCollection

from fnngen.errors import InputError
from fnngen.jobs.config import load_config
from fnngen.simulate.genomes import PANEL_POPULATION_SIZES
from fnngen.simulate.scenarios import SAMPLE_COUNTS
from fnngen.simulate.species import plan_species_panel
from fnngen.studies.experiments.cells import Cell
from fnngen.studies.experiments.design import plan_experiments
from fnngen.studies.experiments.figure import plot_experiment
from fnngen.studies.experiments.simulation import simulate_cell

ROOT = Path(__file__).parents[3]
CELL = Cell("coalescent", "vector", "linear", 20, 0.5, None, 300, 300)
TRAITS = """
import numpy as np

def burden(genotypes, t, axes, rng):
    return genotypes.sum(axis=1)

def slope(genotypes, t, axes, rng):
    return lambda points: np.outer(genotypes.sum(axis=1), points[:, 0])

def linear(genotypes, t, axes, rng):
    return genotypes.sum(axis=0)

def unseeded(genotypes, t, axes, rng):
    return genotypes @ np.random.default_rng().normal(size=len(t))

def infinite(genotypes, t, axes, rng):
    return genotypes[:, 0] + np.inf
"""


@pytest.fixture(autouse=True)
def trait_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my_traits.py").write_text(TRAITS)


def plan_experiment(settings, panels="{}"):
    given = yaml.safe_load(f"{{experiments: {{a: {{{settings}}}}}, panels: {panels}}}")
    schema = ROOT / "workflow/schemas/config.schema.yaml"
    return plan_experiments(load_config(given, ROOT / "config/config.yaml", schema))["a"]


def test_design_is_product_of_levels():
    experiment = plan_experiment("sigma: [1, 0.5], train: [40, 400], p: 30, models: [flm, nn2]")
    assert [(cell.sigma, cell.train, cell.p) for cell in experiment.cells.values()] == [
        (sigma, train, 30) for sigma in (1, 0.5) for train in (40, 400)
    ]
    assert experiment.models == {"flm": {}, "nn2": {"solver": "fast"}}
    assert plan_experiment("sigma: 1.0, train: 40, p: 30").cells.keys() < experiment.cells.keys()


@pytest.mark.parametrize(
    ("settings", "panels", "message"),
    [
        ("trian: [40]", "{}", "Did you mean 'train'"),
        ("train: [40, 40]", "{}", "non-unique"),
        ("heritability: [30]", "{}", "maximum of 1"),
        ("heritability: 0.3, sigma: 1", "{}", "not both"),
        ("shape: vectr", "{}", "experiments.a.*Did you mean 'vector'"),
        ("function: poly", "{}", "Did you mean 'polyno'"),
        ("function: 'my_traits.py:burdn'", "{}", "Did you mean 'burden'"),
        ("function: [linear, 'my_traits.py:linear']", "{}", "its own name"),
        ("train: 1000", "{}", "need 1200 samples.*has 1092"),
        ("p: 3001", "{}", "allows 3000"),
        ("models: {../up: {estimator: flm}}", "{}", "does not match"),
        ("panel: b", "{b: {species: HomSap, samples: 300}}", "need 400 samples.*has 300"),
        ("", "{b: {species: HomSap}}", "samples"),
        ("", "{b: {region: '1'}}", "either"),
        ("", "{b: {genotypes: g.vcf, samples: 50}}", "`samples` does not apply"),
        ("", "{b: {species: EscCol, samples: 50}}", "Unknown diploid species"),
        ("", "{b: {species: HomSap, samples: 50, demography: x}}", "panels.b.*OutOfAfrica_3G09"),
        ("", "{b: {species: HomSap, samples: 50, demography: AncientEurope_4A21}}", "only ancient"),
        ("", "{b: {species: HomSap, samples: {CEU: 50}}}", "Unknown population 'CEU'"),
    ],
)
def test_invalid_design_names_its_cause(settings, panels, message):
    with pytest.raises(InputError, match=message):
        plan_experiment(settings, panels)


def test_sample_count_matches_coalescent_panel():
    assert SAMPLE_COUNTS["coalescent"] == sum(PANEL_POPULATION_SIZES.values())


def test_species_panel_has_requested_populations():
    plan = plan_species_panel("HomSap", 61, "OutOfAfrica_3G09", 100_000)
    assert plan.population_sizes == {"YRI": 21, "CEU": 20, "CHB": 20}
    genotypes, positions = plan.simulate(seed=1)
    assert len(genotypes) == 61 and set(np.unique(genotypes)) == {0, 1, 2}
    assert positions.max() < 100_000
    african, european = (
        np.ptp(rows, axis=0).astype(bool).sum() for rows in np.split(genotypes[:42], 2)
    )
    assert african > european


@pytest.mark.parametrize("shape", ["scalar", "vector"])
@pytest.mark.parametrize("number", [1, 2])
def test_heritability_and_sigma_set_variances(panel, shape, number):
    def simulate(sigma=None, heritability=None):
        cell = CELL._replace(shape=shape, sigma=sigma, heritability=heritability)
        return simulate_cell(panel, cell, number, seed=1).data.phenotypes

    signal = simulate(heritability=1)
    assert signal.var(axis=0).mean() == pytest.approx(1, rel=1e-4)
    assert (simulate(heritability=0.3) - 0.3**0.5 * signal).var() == pytest.approx(0.7, rel=0.15)
    assert (simulate(sigma=2) - simulate(sigma=0)).var() == pytest.approx(4, rel=0.15)


@pytest.mark.parametrize("name", ["burden", "slope"])
def test_user_function_determines_trait_wherever_its_file_is(panel, name):
    Path("moved.py").write_text(TRAITS)
    data, moved = (
        simulate_cell(panel, CELL._replace(function=f"{file}:{name}", sigma=0), 1, 1).data
        for file in ("my_traits.py", "moved.py")
    )
    correlation = np.corrcoef(data.genotypes.sum(axis=1), data.phenotypes[:, -1])[0, 1]
    assert abs(correlation) == pytest.approx(1)
    np.testing.assert_array_equal(data.phenotypes, moved.phenotypes)


@pytest.mark.parametrize(
    ("name", "message"),
    [("linear", "a row for each sample"), ("unseeded", "`rng`"), ("infinite", "infinite values")],
)
def test_invalid_user_trait_is_refused(panel, name, message):
    with pytest.raises(InputError, match=message):
        simulate_cell(panel, CELL._replace(function=f"my_traits.py:{name}"), 1, 1)


@pytest.mark.parametrize(("replicate_count", "box_count", "point_count"), [(3, 0, 3), (11, 4, 1)])
def test_figure_places_each_cell(replicate_count, box_count, point_count):
    cells = [CELL._replace(function=name, train=n) for name in ("z", "a") for n in (400, 40)]
    rows = [
        {"dataset": cell.name, "replicate": number, "model": model, "mse": 1 + index + offset}
        for index, cell in enumerate(cells)
        for model, offset in (("b", 0), ("flm", 0.5))
        for number in range(replicate_count)
    ]
    figure = plot_experiment(pd.DataFrame(rows).assign(split="test"), cells, "title")
    assert [ax.get_title() for ax in figure.axes] == ["function=z", "function=a"]
    ax = figure.axes[1]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["400", "40"]
    points = sorted(tuple(point) for line in ax.lines for point in line.get_xydata())
    assert [y for _, y in points] == np.repeat([3, 3.5, 4, 4.5], point_count).tolist()
    boxes = [item for item in ax.collections if isinstance(item, PolyCollection)]
    assert sum(len(item.get_paths()) for item in boxes) == box_count
