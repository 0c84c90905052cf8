"""FLM and FNN on realistic maps: clustered markers, no positions, or many chromosomes."""

import numpy as np
import pytest

from fnngen import FLM
from fnngen.data.dataset import Dataset
from fnngen.data.variants import make_variant_table
from fnngen.errors import InputError
from fnngen.models import flm, make_model
from fnngen.models.linear import effects


def simulate_inbred_lines(line_count, chromosome_count, marker_count, rng):
    rates = [0.5] + [0.05] * (marker_count - 1)
    crossovers = rng.random((line_count, chromosome_count, marker_count)) < rates
    return 2 * (crossovers.cumsum(axis=2) % 2).reshape(line_count, -1)


def compute_test_r2(model, data):
    is_training = np.arange(len(data)) < 0.75 * len(data)
    model.fit_each([model], [data.take(is_training)])
    test = data.take(~is_training)
    return 1 - np.mean((model.predict_dataset(test) - test.phenotypes) ** 2) / test.phenotypes.var()


@pytest.mark.parametrize("name", ["flm", "fnn", "flm-additive", "fnn-additive"])
@pytest.mark.parametrize("spacing", [0, 1, 1500])
def test_fits_clustered_markers(name, spacing):
    rng = np.random.default_rng(spacing)
    G = simulate_inbred_lines(160, 1, 48, rng)
    positions = np.repeat(20_000_000 * np.arange(6), 8) + spacing * np.arange(48)
    y = G[:, [20]] + rng.normal(0, 0.3, (160, 1))
    data = Dataset(G, y, make_variant_table(position=positions))
    assert compute_test_r2(make_model(name), data) > 0.4


@pytest.mark.parametrize("name", ["flm", "fnn"])
def test_principal_axes_outperform_splines_on_shuffled_markers(name):
    rng = np.random.default_rng(0)
    G = simulate_inbred_lines(240, 8, 50, rng)[:, rng.permutation(400)]
    y = G @ rng.normal(size=(400, 1))
    data = Dataset(G, y + rng.normal(0, 0.2 * y.std(), y.shape))
    ordered_r2 = compute_test_r2(make_model(name), data)
    unmapped_r2 = compute_test_r2(make_model(name), data.with_variant_columns(chrom=""))
    assert unmapped_r2 > ordered_r2 + 0.05


@pytest.mark.parametrize("name", ["flm", "flm-additive", "fnn", "nn"])
def test_fits_many_chromosomes(name):
    rng = np.random.default_rng(0)
    G = simulate_inbred_lines(200, 12, 24, rng)
    variants = make_variant_table(position=np.tile(np.arange(24), 12), region=np.arange(288) // 24)
    y = G[:, 5::50].sum(axis=1, keepdims=True) + rng.normal(0, 0.5, (200, 1))
    assert compute_test_r2(make_model(name), Dataset(G, y, variants)) > 0.45


def test_ridge_and_uncached_solvers_match_default(monkeypatch):
    rng = np.random.default_rng(0)
    G = simulate_inbred_lines(80, 1, 30, rng)
    age = rng.normal(size=80)
    Y = np.where(rng.random((80, 4)) < 0.2, np.nan, G[:, 3:7] + rng.normal(size=(80, 4)))
    expected = FLM(lambdas=2).fit(G, Y, covariates=age).predict(G, covariates=age)
    monkeypatch.setattr(effects, "MAX_CACHED_VALUES", 0)
    for max_weights in (256, 0):
        monkeypatch.setattr(flm, "MAX_CROSS_VALIDATED_WEIGHTS", max_weights)
        predicted = FLM(lambdas=2).fit(G, Y, covariates=age).predict(G, covariates=age)
        np.testing.assert_allclose(predicted, expected, atol=1e-5)


@pytest.mark.parametrize(
    "setting", [{"coding": "addtive"}, {"solver": "adm"}, {"lambdas": [-1]}, {"hidden": 0}]
)
def test_make_model_rejects_invalid_setting(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        make_model("fnn", **setting)
