"""The option that a message advises gives the right result, and changes no other column."""

import re
import shlex

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fnngen.errors import InputError


def list_advised_values(read_tables, option, *arguments, **options):
    with pytest.raises(InputError) as caught:
        read_tables(*arguments, **options)
    values = re.findall(rf"--{option}=('[^']*'|\S*[^\s.,;])", str(caught.value))
    return [shlex.split(value)[0] for value in values]


def test_advised_zero_code_spares_covariates_and_plink_code(read_tables):
    text = "IID,score\na,0\nb,1\nc,2\nd,-9\ne,2\n"
    covariates = "IID,smoker\na,0\nb,0\nc,1\nd,1\ne,0\n"
    as_missing, as_value = list_advised_values(read_tables, "missing", text)
    data = read_tables(text, covariates=covariates, missing=as_missing)
    assert data.phenotypes[:, 0].tolist() == [0, 1, 1]
    assert data.covariates[:, 0].tolist() == [0, 1, 0]
    assert read_tables(text, missing=as_value).phenotypes[:, 0].tolist() == [0, 1, 2, 2]


def test_advised_outlier_option_applies_to_one_column(read_tables):
    ids = [f"s{index:02}" for index in range(30)]
    rows = [f"{name},{3 + index / 30:.2f},{50 + index}\n" for index, name in enumerate(ids)]
    text = "id,Birth weight (kg),age\n" + "".join(rows).replace("3.00", "60")
    as_missing, as_value = list_advised_values(read_tables, "missing", text, ids)
    phenotypes = read_tables(text, ids, missing=as_missing).phenotypes
    assert np.argwhere(np.isnan(phenotypes)).tolist() == [[0, 0]]
    assert read_tables(text, ids, missing=as_value).phenotypes[0, 0] == 60
    with pytest.raises(InputError, match="'-999' looks like a missing-value code"):
        read_tables(text.replace(",79", ",-999"), ids, missing=as_value)


def test_column_code_applies_to_category(read_tables):
    covariates = "id,site,dose\na,p,9\nb,9,1\nc,q,5\n"
    data = read_tables("id,y\na,1\nb,3\nc,4\n", covariates=covariates, missing="site:9")
    assert_array_equal(data.covariates, [[9, 0], [1, np.nan], [5, 1]])


@pytest.mark.parametrize("template", ["0{}/0{}/1970", "0{}-0{}-70", "{}/{}/1970 00:00"])
def test_advised_date_formats_parse_the_dates(read_tables, template):
    text = f"id,time,y\na,{template.format(1, 1)},3\na,{template.format(1, 2)},5\n"
    formats = list_advised_values(read_tables, "date-format", text)
    assert [read_tables(text, date_format=each).points[1] for each in formats] == [31, 1]


def test_advised_average_keeps_surface(read_tables):
    text = "id,x,y,value\na,0,0,1\na,0,0,3\na,0,1,5\nb,0,0,4\nb,0,1,6\n"
    with pytest.raises(InputError, match="pass --x x --y y --average"):
        read_tables(text)
    assert read_tables(text, x="x", y="y", average=True).phenotypes.tolist() == [[2, 5], [4, 6]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,water,y\na,wet,3\na,dry,1\nb,wet,4", "differ in 'water', and their mean would ignore"),
        ("id,trait,y\na,mass,3\na,area,70\nb,mass,4", "several traits in the column 'trait'"),
        ("id,y\na,3\nb,<0.5\nc,4\nd,5", "censored value.*would drop"),
    ],
)
def test_message_names_what_an_option_would_lose(read_tables, text, message):
    with pytest.raises(InputError, match=message):
        read_tables(text, value="y")
