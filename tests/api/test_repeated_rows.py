"""Covariates that change between visits, and replicated plots, through every command."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fnngen
from fnngen.errors import InputError


@pytest.fixture(scope="module")
def visits(study):
    treated = np.random.default_rng(0).integers(0, 2, 320)
    return study["phenotypes"].assign(treated=treated, value=lambda t: t.value + 5 * treated)


@pytest.mark.parametrize("name", ["covariates", "gblup", "flm", "fnn"])
def test_time_varying_covariate_applies_per_visit(study, visits, name, tmp_path):
    genotypes = study["genotypes"]
    fnngen.fit(genotypes, visits, model=name, covariate_columns="treated").save(tmp_path / "m.npz")
    model = fnngen.load(tmp_path / "m.npz")
    shuffled = visits.sample(frac=1, random_state=0)
    result = model.predict(genotypes, visits=shuffled).predicted
    untreated = pd.DataFrame({"sample": genotypes.samples, "treated": 0})
    gain = result - model.predict(genotypes, untreated, visits=shuffled).predicted
    treated = shuffled.treated.to_numpy() == 1
    assert_allclose(gain[~treated], 0, atol=1e-4)
    assert gain[treated].mean() == pytest.approx(5, abs=1.2)
    assert_allclose(model.predict(genotypes, visits).predicted[shuffled.index], result, atol=1e-4)


def test_compare_uses_time_varying_covariate(study, visits):
    def compute_test_mse(**options):
        result = fnngen.compare(study["genotypes"], visits, models="flm", replicates=2, **options)
        return result.metrics.query("split == 'test' and model == 'flm'").mse.mean()

    assert compute_test_mse(covariate_columns="treated") < compute_test_mse() / 2


def test_time_varying_covariate_raises_for_constant_covariate_model(study, visits):
    model = fnngen.fit(study["genotypes"], visits, visits[::4], model="flm")
    with pytest.raises(InputError, match="second value"):
        model.predict(study["genotypes"], visits)


def test_replicate_plots_do_not_leak_across_split(study):
    """Each line has a non-genetic random effect, which a leak would reveal."""
    rng = np.random.default_rng(1)
    genotypes = study["genotypes"]
    plots = pd.DataFrame({"line": genotypes.samples.repeat(3), "rep": np.tile([1, 2, 3], 80)})
    plots = plots.assign(y=rng.normal(size=80).repeat(3) + rng.normal(0, 0.1, 240))
    plots = plots.assign(env=rng.choice(["dry", "wet"], 240))
    result = fnngen.compare(genotypes, plots, models="rkhs", replicates=10).metrics
    assert result.query("split == 'test'").mse.mean() > 0.7 * plots.y.var()
    model = fnngen.fit(genotypes, plots, model="gblup", covariate_columns="env")
    assert len(model.predict(genotypes, plots)) == 80
