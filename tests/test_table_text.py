import gzip

import numpy as np
import pandas as pd
import pytest

from fnngen import table_text
from fnngen.files import write_table


def make_long_table(texts):
    rng = np.random.default_rng(0)
    magnitudes = rng.normal(size=4000) * 10.0 ** rng.integers(-320, 307, 4000)
    edge_cases = [
        0,
        -0.0,
        np.nan,
        np.inf,
        -np.inf,
        1,
        1e5,
        1e6,
        999999.5,
        9.999995e-5,
        1e-4,
        0.1234565,
    ]
    return pd.DataFrame(
        {
            "name": np.resize(texts, 4000),
            "full_range": magnitudes,
            "typical": rng.normal(size=4000) * 10.0 ** rng.integers(-7, 8, 4000),
            "short": rng.integers(1, 2000, 4000) * 10.0 ** rng.integers(-9, 6, 4000),
            "edges": np.resize(edge_cases, 4000),
            "float32": rng.random(4000, np.float32),
            "integer": rng.integers(-50, 50, 4000) ** rng.integers(1, 10, 4000),
        }
    )


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("special_text", ["é", "a,b", 'a"b', "a\nb", "a\tb", None, "x" * 2000])
def test_fast_formatter_matches_pandas(monkeypatch, separator, special_text):
    table = make_long_table(
        np.array(["rs1", "", "=A1", "-1e5", "-x", "@", "a-b", "-", special_text], object)
    )
    fast_text = table_text.format_rows(table, separator)
    monkeypatch.setattr(table_text, "MIN_FAST_ROWS", 10**9)
    assert fast_text == table_text.format_rows(table, separator)
    assert b"\n'=A1" in fast_text


def test_plain_table_bypasses_pandas(monkeypatch):
    monkeypatch.delattr(pd.core.generic.NDFrame, "to_csv")
    assert table_text.format_rows(make_long_table(["a"]), "\t").count(b"\n") == 4000


def test_chunked_gzip_output_matches_single_write(tmp_path):
    table = make_long_table(["a"])
    write_table(table, tmp_path / "whole.csv")
    write_table([table[:0], table[:10], table[10:]], tmp_path / "parts.csv.gz")
    parts = gzip.decompress((tmp_path / "parts.csv.gz").read_bytes())
    assert parts == (tmp_path / "whole.csv").read_bytes()
