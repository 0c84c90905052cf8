"""Any table gives the correct result or an `InputError`."""

import gzip
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fnngen.errors import InputError

pytestmark = pytest.mark.slow
fuzz_settings = settings(max_examples=600, deadline=None, suppress_health_check=list(HealthCheck))

TABLES = [
    "sample,time,value,dose\na,0,1.5,1\na,6,-2,2\nb,0,0.25,1\nb,6,NA,3\nc,0,7,0\n",
    "id;week1;week2\na;1,5;2\nb;3;1.234\nc;;4\n",
    "FID IID SEX PHENO1\nf a 1 2\nf b 2 1\ng c 0 -9\n",
    "f a 0 0 1 2.5\nf b 0 0 2 1\ng c 0 0 1 -9\n",
    '"line"\t"rep"\t"y"\n"1"\t"a"\t1\t3\n"2"\t"a"\t2\t4\n"3"\t"b"\t1\t5\n',
    "trait,sample,value\nx,a,1\nz,a,2\nx,b,3.5\nz,b,9\n",
    "id,date,y\na,2024-02-01,yes\na,2024-03-15,no\nb,2024-02-01,no\n",
    "ID_1 ID_2 missing site y\n0 0 0 D P\na a 0 1 1.5\nb b 0 2 3\n",
    "id,x,y,value\na,0,1,2\na,1,1,3\nb,0,1,5\n",
]
INSERTIONS = [
    *"\n\r\t,;| \"'#.-0179aeë\0\ufeff²٣",
    *("", "", "NA", "1e999", "-9", "7777", "time", "id", "value", "rep", "FID", "1/2/03", "9" * 30),
]
OPTIONS = [
    *({}, {}, {}, {"missing": "NA"}, {"decimal": ","}, {"average": True}, {"change": True}),
    *({"wide": "curve"}, {"separator": "space"}, {"date_format": "%d/%m/%y"}, {"case": "1"}),
]


@st.composite
def draw_corrupted_table(draw):
    text = draw(st.sampled_from(TABLES))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        length = draw(st.sampled_from([0, 1, 1, 3, 12, 99]))
        text = text[:start] + draw(st.sampled_from(INSERTIONS)) + text[start + length :]
    return text


@fuzz_settings
@given(
    draw_corrupted_table(),
    st.sampled_from(OPTIONS),
    st.sampled_from(["t.csv", "t.fam"]),
    st.booleans(),
)
def test_corrupted_table_raises_only_input_error(read_tables, text, options, name, as_covariates):
    tables = {"phenotypes": text}
    if as_covariates:
        tables = {"phenotypes": "id,time,q\na,0,1\na,6,2\nb,0,4\nb,6,8\n", "covariates": text}
    with suppress(InputError):
        data = read_tables(**tables, names=["p" + name, name], **options)
        assert len(data) and not np.isinf(data.phenotypes).any()


@settings(fuzz_settings, max_examples=100)
@given(st.sampled_from(["t.xlsx", "t.csv.gz"]), st.integers(0, 10**4), st.binary(max_size=4))
def test_corrupted_archive_gives_result_or_input_error(read_tables, tmp_path, name, offset, noise):
    table = pd.DataFrame({"id": ["a", "b"], "y": [1.5, 4]})
    workbook = io.BytesIO()
    table.to_excel(workbook, index=False)
    data = (
        workbook.getvalue() if "xlsx" in name else gzip.compress(table.to_csv(index=False).encode())
    )
    offset %= len(data)
    (tmp_path / name).write_bytes(data[:offset] + noise + data[offset + 2 :])
    with suppress(InputError):
        assert read_tables(tmp_path / name).phenotypes[:, 0].tolist() == [1.5, 4]


@settings(fuzz_settings, max_examples=300)
@given(
    ids=st.lists(st.text('abZë07-_ ,;"#', min_size=1, max_size=4), min_size=4, max_size=30),
    separator=st.sampled_from("\t;,| "),
    decimal_comma=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    layout=st.sampled_from(["long", "wide"]),
    preamble=st.sampled_from(["", "Trial 4, export\n\n", "# by hand\n"]),
    footer=st.sampled_from(["", "\n\n", "Checked\n"]),
    seed=st.integers(0, 99),
)
def test_table_round_trips_in_any_format(
    read_tables, ids, separator, decimal_comma, encoding, layout, preamble, footer, seed
):
    ids = list(dict.fromkeys(f"{name.strip()}{index}" for index, name in enumerate(ids)))
    rng = np.random.default_rng(seed)
    values = rng.uniform(-3000, 3000, (len(ids), 3)).round(2)
    table = pd.DataFrame(values, pd.Index(ids, name="sample"), pd.Index([0, 4, 9], name="time"))
    table = (table.stack().rename("value") if layout == "long" else table).reset_index()
    table = table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    decimal = "," if decimal_comma and separator in "\t;" else "."
    text = table.to_csv(sep=separator, decimal=decimal, index=False, quoting=2)
    data = read_tables(preamble + text + footer, ids, encoding)
    assert_allclose(data.phenotypes, values[np.argsort(ids)])
