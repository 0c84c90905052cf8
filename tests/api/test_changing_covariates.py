"""Modelling a change in the trait with a time-varying covariate."""

import numpy as np
import pandas as pd
import pytest

import fnngen

SAMPLE_COUNT = 80
DOSE_EFFECT = 3


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(2)
    variants = pd.DataFrame({"chrom": "1", "position": np.arange(1, 7), "id": list("uvwxyz")})
    genotypes = fnngen.Dataset(
        rng.binomial(2, 0.3, (SAMPLE_COUNT, 6)).astype(np.float32),
        variants=variants.assign(other="A", counted="G", region="1"),
        samples=[f"p{k}" for k in range(SAMPLE_COUNT)],
    )
    rows = np.arange(SAMPLE_COUNT).repeat(4)
    time = np.sort(rng.uniform(0, 10, (SAMPLE_COUNT, 4))).ravel()
    dose = rng.normal(size=SAMPLE_COUNT)[rows] + rng.normal(size=len(rows))
    value = 5 * rng.normal(size=SAMPLE_COUNT)[rows] - time + DOSE_EFFECT * dose
    visits = {"sample": genotypes.samples[rows], "time": time, "dose": dose}
    return genotypes, pd.DataFrame(visits | {"value": value + rng.normal(0, 0.3, len(rows))})


@pytest.mark.parametrize("name", ["blend", "covariates", "gblup", "fnn"])
def test_predicted_change_includes_covariate_change(cohort, tmp_path, name):
    genotypes, table = cohort
    options = {"value": "value", "covariate_columns": "dose", "change": True}
    fnngen.fit(genotypes, table, model=name, **options).save(tmp_path / "model.npz")
    model = fnngen.load(tmp_path / "model.npz")
    visits = pd.DataFrame({"sample": "p1", "time": [2, 4, 6, 8], "dose": [1.0, 1, 2, -1]})
    predicted = model.predict(genotypes, visits=visits).predicted
    assert predicted.tolist() == pytest.approx(
        [0, -2, -4 + DOSE_EFFECT, -6 - 2 * DOSE_EFFECT], abs=0.3
    )
    constant_dose = model.predict(genotypes, visits.drop(columns="time")[:1], at=[2, 8]).predicted
    assert constant_dose.tolist() == pytest.approx([0, -6], abs=0.3)
    if name == "blend":
        observed = visits[:2].assign(value=[10, 8])
        forecast = model.predict(genotypes, visits=visits, observed=observed, level=0.9)
        assert forecast.predicted.tolist() == pytest.approx(predicted.tolist(), abs=0.3)
        assert (forecast.high - forecast.low).max() < 2
