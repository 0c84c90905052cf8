"""Tables and ids as PLINK, SNPTEST and R write them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fnngen.errors import InputError
from fnngen.io.tables.options import TableOptions
from fnngen.io.tables.table import Table


def match_samples(ids, genotype_ids):
    table = Table(pd.DataFrame({"id": ids, "y": 0.5}), TableOptions(), "phenotypes", genotype_ids)
    return dict(zip(table.cells[0], table.rows, strict=True))


def get_trait_by_id(data):
    return dict(zip(data.samples, data.phenotypes[:, 0], strict=True))


def test_iids_may_repeat_across_families(read_tables):
    text = "FID IID ill\nf 1 2\nf 2 1\ng 1 1\ng 2 -9\n"
    data = read_tables(text, ["f_1", "f_2", "g_1", "g_2"])
    assert (get_trait_by_id(data), list(data.groups)) == ({"f_1": 1, "f_2": 0, "g_1": 0}, [0, 0, 1])


def test_joined_fid_iid_matches(read_tables):
    assert get_trait_by_id(read_tables("FID IID y\nf a 2.5\ng b 3\n", ["g_b", "f_a"])) == {
        "f_a": 2.5,
        "g_b": 3,
    }
    with pytest.raises(InputError, match="FID_IID"):
        read_tables("IID y\na 2.5\nb 3\n", ["g_b", "f_a"])


def test_plink_minus_nine_is_always_missing(read_tables):
    text = "FID IID y\n0 a -9\n0 b -10.5\n0 c -8\n0 d 0\n"
    assert get_trait_by_id(read_tables(text)) == {"b": -10.5, "c": -8, "d": 0}
    assert get_trait_by_id(read_tables(text, missing="NA"))["a"] == -9


def test_plink_zero_is_missing_in_status_and_refused_in_score(read_tables):
    text = "FID IID {}\nf a 2\nf b 0\ng c 1\n"
    assert get_trait_by_id(read_tables(text.format("PHENO"))) == {"a": 1, "c": 0}
    with pytest.raises(InputError, match=r"line 3, .* --missing=\w+:0;"):
        read_tables(text.format("smoking"))
    assert get_trait_by_id(read_tables(text.format("smoking"), missing="NA")) == {
        "a": 2,
        "b": 0,
        "c": 1,
    }


def test_psam_has_sex_and_categorical_columns(read_tables):
    text = "#IID SID SEX diet cc\na 1 1 NONE 2\nb 2 2 none 1\nc 3 0 low 1\nd 4 1 low 0"
    data = read_tables(text, names=["a.psam"], covariate_columns="diet")
    assert (data.traits, get_trait_by_id(data)) == (("cc",), {"a": 1, "b": 0, "c": 0})
    assert_array_equal(data.covariates[:, 0], [np.nan, 1, 0])


@pytest.mark.parametrize("families", ["0 0 0", "F0 F0 F1", "fam fam other", "{} {} {}"])
@pytest.mark.parametrize("ids", [["007", "008", "010"], ["HG3", "NA1", "NA2"]])
def test_headerless_plink_tables(read_tables, families, ids):
    def format_table(*rows):
        lines = zip(families.format(*ids).split(), ids, rows, strict=True)
        return "".join(" ".join(line) + "\n" for line in lines)

    pcs = format_table("0.5 -1", "0.25 2e-1", "0 3")
    data = read_tables(
        format_table("-9", "4.5", "6"), ids, covariates=pcs, names=["a.pheno", "a.eigenvec"]
    )
    assert (get_trait_by_id(data), data.covariate_names) == (
        {ids[1]: 4.5, ids[2]: 6},
        ("PC1", "PC2"),
    )
    assert data.covariates.tolist() == [[0.25, 0.2], [0, 3]]
    fam = format_table("0 0 1\t2 7", "0 0 2\t1 8", "0 0 0\t1 9")
    data = read_tables(fam, ids, covariates=fam, names=["a.fam", "a.fam"])
    assert (data.traits, list(data.phenotypes[:, 0])) == (("PHENO1",), [1, 0, 0])
    assert_array_equal(data.covariates[:, 0], [1, 2, np.nan])


def test_oxford_column_types_assign_roles(read_tables):
    text = (
        "ID_1 ID_2 missing site age y\n0 0 0 D C P\n0 0 0.1 3 50 1.5\n1 1 0 4 60 2\n2 2 0 7 NA 4\n"
    )
    data = read_tables(text, ["0", "1", "2"], covariates=text, names=["s.sample", "s.sample"])
    assert get_trait_by_id(data) == {"0": 1.5, "1": 2, "2": 4}
    assert data.covariate_names == ("age", "site=4", "site=7")
    with pytest.raises(InputError, match="row of types has none for the column 'y'"):
        read_tables(text.replace(" C P", " C"), ["0", "1", "2"], names=["s.sample"])


@pytest.mark.parametrize("in_table", [False, True])
@pytest.mark.parametrize(
    ("sizes", "family_count"), [([4] * 30, 30), ([60, 45, 9, 6], None), ([30] + [3] * 30, 60)]
)
def test_large_fids_are_populations(read_tables, sizes, family_count, in_table):
    fids = np.repeat([f"F{index}" for index in range(len(sizes))], sizes).astype(object)
    ids = [f"s{index:03}" for index in range(120)]
    column = fids if in_table else ["0"] * 120
    text = "FID IID y\n" + "".join(
        f"{column[index]} {ids[index]} {index}\n" for index in range(120)
    )
    groups = read_tables(text, ids, family_ids=None if in_table else fids).groups
    assert (None if groups is None else len(set(groups))) == family_count
    if in_table:
        assert len(set(read_tables(text, ids, family="FID").groups)) == len(sizes)


def test_ids_are_compared_as_text():
    assert match_samples(["7", "007", "x"], ["007", "7"]) == {"7": 1, "007": 0}
    assert match_samples(["ab", "c", "d"], ["AB", "0_c", "d_d"]) == {"ab": 0, "c": 1, "d": 2}
    for ids, message in (
        (["7", "100"], "'7' where the genotypes have '007'"),
        (["a", "A"], "also as 'A'"),
        (["x"], "no sample in common"),
    ):
        with pytest.raises(InputError, match=message):
            match_samples(ids, ["007", "100", "a"])


def test_r_syntactic_names_match():
    original = ["1001", "WB-3", "L2", "a b"]
    rewritten = ["X1001", "WB.3", "L2", "a.b"]
    assert list(match_samples(original, rewritten).values()) == [0, 1, 2, 3]
    assert list(match_samples(rewritten, original).values()) == [0, 1, 2, 3]
    assert match_samples(["1e+05"], ["100000"]) == {"1e+05": 0}
    assert match_samples(["12", "13"], ["X12", "13"]) == {"13": 1}  # R would have made X13
    assert match_samples(["a-1", "b"], ["a+1", "b"]) == {"b": 1}
    with pytest.raises(InputError, match="also as"):
        match_samples(["a-1", "a+1"], ["a.1"])
