import numpy as np
import pytest

from fnngen.data.panel import Panel
from fnngen.errors import InputError
from fnngen.simulate.replicates import simulate_replicate
from fnngen.simulate.scenarios import FUNCTIONS, MAX_SNPS, SHAPES, Scenario
from fnngen.studies.simulation.layouts import PUBLISHED_SCENARIOS


def test_published_scenario_names_round_trip():
    assert [Scenario.parse(str(scenario)) for scenario in PUBLISHED_SCENARIOS] == list(
        PUBLISHED_SCENARIOS
    )
    assert len(PUBLISHED_SCENARIOS) == 21


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("vektor-polyno-p200-sigma0.6", "Did you mean 'vector'"),
        ("vector-poly-p200-sigma0.6", "Did you mean 'polyno'"),
        ("vector-polyno-200-0.6", "is not a scenario"),
        ("vector-polyno-p200-sigma0.60", "as 'vector-polyno-p200-sigma0.6'"),
        ("vector-polyno-p9000-sigma0.6", "p = 9000"),
    ],
)
def test_invalid_scenario_name_raises(name, message):
    with pytest.raises(InputError, match=message):
        Scenario.parse(name, "coalescent")


def test_panel_counts_minor_allele_of_common_variants():
    counts = np.array([[2, 0, 1, 0], [2, 0, 1, 1], [1, 0, 1, 0]])
    panel = Panel.from_common_variants(counts, np.array([5, 6, 7, 8]))
    assert panel.positions.tolist() == [5, 8]
    assert panel.genotypes.T.tolist() == [[0, 0, 1], [0, 1, 0]]


def test_coalescent_panel_matches_1000g_ld_and_frequencies(panel, panel_1000g):
    assert panel_1000g.genotypes.shape == (1092, 3927)
    distances = np.array([1, 10, 50, 200])
    np.testing.assert_allclose(
        panel.compute_ld_decay(distances), panel_1000g.compute_ld_decay(distances), atol=0.04
    )
    assert (
        abs(np.median(panel.compute_frequencies()) - np.median(panel_1000g.compute_frequencies()))
        < 0.03
    )
    for name, source_panel in (("1000g", panel_1000g), ("coalescent", panel)):
        assert len(simulate_replicate(source_panel, Scenario(p=MAX_SNPS[name]), 1, 1).data) == 250


@pytest.mark.parametrize("function", FUNCTIONS[:3])
def test_phenotype_variance_is_one_plus_noise_variance(panel, function):
    variances = [
        simulate_replicate(panel, Scenario(function=function, sigma=1.2), n, 1)
        .data.phenotypes.var(axis=0)
        .mean()
        for n in range(10)
    ]
    assert np.mean(variances) == pytest.approx(1 + 1.2**2, rel=0.05)


@pytest.mark.parametrize(("shape", "outputs"), [("scalar", 1), ("vector", 20), ("matrix", 400)])
@pytest.mark.parametrize("seed", [1, "published"])
def test_replicate_dimensions_match_shape(panel, shape, outputs, seed):
    first, second = (simulate_replicate(panel, Scenario(shape, p=80), n, seed) for n in (1, 2))
    number, data, training_mask = second
    assert (number, data.phenotypes.shape, training_mask.sum()) == (2, (250, outputs), 200)
    assert (data.genotypes.std(axis=0) > 0).all()
    assert not np.array_equal(data.phenotypes, first.data.phenotypes)


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_trait_is_deterministic_with_published_seed(panel, shape, function):
    first, second = (
        simulate_replicate(panel, Scenario(shape, function), 101, "published") for _ in range(2)
    )
    assert np.isfinite(first.data.phenotypes).all()
    np.testing.assert_array_equal(first.data.phenotypes, second.data.phenotypes)


@pytest.mark.parametrize(
    ("shape", "function", "first_value"),
    [
        ("vector", "polyno", 0.4447092),
        ("scalar", "polyno", -0.4677308),
        ("matrix", "polyno", 1.6312679),
        ("vector", "logist", -6.8972442),
        ("vector", "linear", -0.1756345),
    ],
)
def test_published_seed_reproduces_dissertation_data(panel_1000g, shape, function, first_value):
    data = simulate_replicate(panel_1000g, Scenario(shape, function, 200, 0.3), 1, "published").data
    assert data.genotypes.sum() == 13237
    assert data.phenotypes[0, 0] == pytest.approx(first_value, abs=1e-6)
