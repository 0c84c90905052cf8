"""Each refusal names an option, and that option gives a usable result."""

import logging

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fnngen.errors import InputError

TRAIT = "id,y\na,1.5\nb,3\nc,4\n"
CURVES = "id,time,y\na,0,1\na,1,2\nb,0,3\nb,1,5\n"
NUMERIC_IDS = [str(number) for number in range(1, 13)]

# For each check: the arguments of `read_tables`, a field of the result, and its expected value.
SKIPPABLE_CASES = {
    "id-spellings": (
        {"phenotypes": "id,time,y\na,0,1\nA,1,4\n"},
        "phenotypes",
        [[1, 4]],
    ),
    "numeric-id": ({"phenotypes": TRAIT + "7,9\n"}, "samples", ["a", "b", "c"]),
    "row-without-id": ({"phenotypes": "id,y\na,1.5\n,2\nb,3\n"}, "phenotypes", [[1.5], [3]]),
    "mixed-separators": ({"phenotypes": TRAIT + "d;5\n"}, "samples", ["a", "b", "c"]),
    "family-conflict": (
        {"phenotypes": "id,family,time,y\na,f,0,1\na,g,1,2\nb,f,0,3\nc,g,0,5\n"},
        "groups",
        [0, 0, 1],
    ),
    "covariate-times": (
        {"phenotypes": CURVES, "covariates": "id,time,dose\na,-2,1\na,0.5,2\nb,-2,3\n"},
        "visit_covariates",
        [[1], [2], [3], [3]],
    ),
    "unseen-level": (
        {
            "phenotypes": TRAIT,
            "covariates": "id,site\na,p\nb,q\nc,r\n",
            "like": {"site": ["p", "q"]},
        },
        "covariates",
        [[0], [1], [np.nan]],
    ),
}


@pytest.mark.parametrize("name", SKIPPABLE_CASES)
def test_skip_check_turns_refusal_into_warning(read_tables, caplog, name):
    arguments, field, expected = SKIPPABLE_CASES[name]
    other_names = [other for other in SKIPPABLE_CASES if other != name]
    with pytest.raises(InputError, match=f"pass --skip-check {name}"):
        read_tables(**arguments, skip_check=other_names)
    assert_array_equal(getattr(read_tables(**arguments, skip_check=name), field), expected)
    warnings = [record.message for record in caplog.records if record.levelno == logging.WARNING]
    assert sum(f"Overridden by --skip-check {name}" in message for message in warnings) == 1


def test_sample_option_overrides_headerless_id_check(read_tables):
    text = "".join(f"{fid} {13 - int(fid)} {fid}.5\n" for fid in NUMERIC_IDS)
    with pytest.raises(InputError, match=r"no header.*--sample IID"):
        read_tables(text, NUMERIC_IDS)
    data = read_tables(text, NUMERIC_IDS, sample="IID")
    assert_array_equal(data.phenotypes[:, 0], 13.5 - data.samples.astype(float))


def test_coordinates_beside_replicates_need_an_option(read_tables):
    text = "id,rep,x,y,value\na,1,0,0,1\na,2,0,1,2\nb,1,0,0,3\nb,2,0,1,6\n"
    with pytest.raises(InputError, match=r"--x x --y y.*--average"):
        read_tables(text)
    assert read_tables(text, x="x", y="y").points.tolist() == [[0, 0], [0, 1]]
    assert read_tables(text, average=True).phenotypes.tolist() == [[1.5], [4.5]]


def test_outlier_on_steep_curve_needs_missing_option(read_tables, caplog):
    ids = [f"s{index}" for index in range(50)]
    ages = np.tile(np.arange(2, 18, 2), 50)
    heights = 75 + 6 * ages + np.random.default_rng(3).normal(0, 4, 400)
    heights[7] = 17.1
    table = pd.DataFrame({"id": np.repeat(ids, 8), "age": ages, "height": heights.round(1)})
    for text in (table.to_csv(index=False), table.pivot(index="id", columns="age").height.to_csv()):
        with pytest.raises(InputError, match=r"'17\.1' is an outlier.* --missing=\w+:17\.1 "):
            read_tables(text, ids)
        assert np.isnan(read_tables(text, ids, missing="17.1").phenotypes).sum() == 1
        assert np.nanmin(read_tables(text, ids, missing="NA").phenotypes) == 17.1
    assert "is kept" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,y\n1,3\n2,4\n", "Only 2 samples can be used; 10 are needed"),
        ("id,y\n" + "".join(f"{name},3\n" for name in NUMERIC_IDS), "'y' does not vary"),
        (
            "id,y,z\n1,3,4\n" + "".join(f"{name},{name}.5,NA\n" for name in NUMERIC_IDS[1:]),
            "Only 1 samples have 'z'",
        ),
    ],
)
def test_unusable_cohort_is_refused(read_tables, text, message):
    with pytest.raises(InputError, match=message):
        read_tables(text, NUMERIC_IDS, min_samples=10)
