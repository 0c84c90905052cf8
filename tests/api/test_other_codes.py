"""A second file whose calls or labels are coded differently from the training files."""

import numpy as np
import pandas as pd
import pytest

import fnngen
from fnngen.errors import InputError

RNG = np.random.default_rng(0)
IDS = pd.Index([f"s{k}" for k in range(100)], name="id")
CALLS = pd.DataFrame(RNG.binomial(2, 0.2, (100, 40)), IDS).add_prefix("rs")
TRAIT = (CALLS.sum(axis=1) + RNG.normal(size=100)).rename("y")


def write_calls(directory, calls):
    calls.to_csv(directory / "calls.csv")
    return directory / "calls.csv"


def test_halved_dosages_without_heterozygous_code_raise(tmp_path):
    model = fnngen.fit(write_calls(tmp_path, CALLS), TRAIT, model="gblup")
    with pytest.raises(InputError, match="no dosage above 1"):
        model.predict(write_calls(tmp_path, CALLS / 2.1))
    assert len(model.predict(write_calls(tmp_path, CALLS[:1] * 0))) == 1


def test_signed_coding_without_minus_one_raises(tmp_path):
    model = fnngen.fit(write_calls(tmp_path, 1 - CALLS), TRAIT, model="gblup")
    with pytest.raises(InputError, match="no dosage above 1"):
        model.predict(write_calls(tmp_path, 1 - CALLS[:1].clip(upper=1)))


def test_unknown_codes_for_small_pool_require_extrapolate(tmp_path):
    sex = pd.Series(["unknown", *["female", "male", "male"] * 33], IDS, name="sex")
    model = fnngen.fit(calls := write_calls(tmp_path, CALLS), TRAIT, sex, model="gblup")
    coded = sex.map({"female": 2, "male": 1})
    with pytest.raises(InputError, match=r"other codes .* 'male', 'female'"):
        model.predict(calls, coded)
    assert len(model.predict(calls, coded, extrapolate=True)) == 100
    assert len(model.predict(calls, sex[:1])) == 1
