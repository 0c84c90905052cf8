"""The codes of crosses: parents' letters, partial and unlisted calls, X and sex."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fnngen.errors import InputError
from fnngen.io.genotypes.reader import read_cross_tables, read_genotypes

NAN = np.nan
F2 = np.random.default_rng(0).binomial(2, 0.5, (60, 4))
IS_MALE = np.arange(60) % 2 == 1
PGM = np.arange(60) // 2 % 2
# A male is hemizygous, and a female has her paternal grandmother's allele from her father.
X = np.random.default_rng(1).binomial(1, 0.5, (60, 4))
X = np.where(IS_MALE[:, None], 2 * X, X + PGM[:, None])


def spell_calls(dosages, codes):
    return np.array(codes.split(), object)[dosages]


def write_cross(directory, calls, chrom="1", **traits):
    table = pd.DataFrame({"y": np.arange(len(calls)) / 8} | traits)
    marker_count = calls.shape[1]
    rows = [
        [*table, *(f"m{index}" for index in range(marker_count))],
        [""] * table.shape[1] + list(np.broadcast_to(chrom, marker_count)),
        [""] * table.shape[1] + list(range(marker_count)),
        *np.hstack([table.to_numpy(object), calls]).tolist(),
    ]
    pd.DataFrame(rows).to_csv(directory / "cross.csv", header=False, index=False)
    return directory / "cross.csv"


def write_qtl2_zip(directory, calls, settings):
    ids = pd.Index([f"s{index}" for index in range(len(calls))], name="id")
    control = "geno: g.csv\ngmap: m.csv\npheno: c.csv\ncovar: c.csv\nx_chr: X\n" + settings
    with zipfile.ZipFile(directory / "cross.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("c.yaml", control)
        archive.writestr("g.csv", pd.DataFrame(calls, ids, list("abcd")).to_csv())
        archive.writestr("m.csv", "marker,chr,pos\na,X,0\nb,X,1\nc,X,2\nd,X,3\n")
        archive.writestr("c.csv", pd.DataFrame({"sex": IS_MALE + 0, "pgm": PGM}, ids).to_csv())
    return directory / "cross.zip"


@pytest.mark.parametrize(
    ("codes", "alleles"),
    [
        ("SS SB BB", "SB"),
        ("DD Dd dd", "Dd"),
        ("A H a", "Aa"),
        ("a h b", "AB"),
        ("A. \uff28 B", "AB"),
        ("-1 0 1", "AB"),
        ("1.0 2.0 3.0", "AB"),
    ],
)
def test_second_parent_is_counted(tmp_path, codes, alleles):
    actual = read_genotypes(write_cross(tmp_path, spell_calls(F2, codes)))
    assert_array_equal(actual.genotypes, F2)
    assert actual.variants.other[0] + actual.variants.counted[0] == alleles


@pytest.mark.parametrize(
    ("codes", "other_code", "is_reported"),
    [
        ("LL LK KK", "not KK", False),
        ("A H B", "C", False),
        ("A H B", "X", True),
        ("B H D", "A", True),
        ("0 1 2", "9", True),
        ("1 2 3", "0", True),
    ],
)
def test_partial_and_unlisted_calls_are_missing(tmp_path, caplog, codes, other_code, is_reported):
    calls = spell_calls(F2, codes)
    calls[:3, 1] = other_code
    actual = read_genotypes(write_cross(tmp_path, calls))
    assert_array_equal(actual.genotypes, np.where(calls == other_code, NAN, F2))
    assert (f"3 calls with the codes '{other_code}'" in caplog.text) == is_reported


@pytest.mark.parametrize("options", [{"missing": "X"}, {"skip_check": "cross-codes"}])
def test_common_unlisted_code_requires_option(tmp_path, options):
    calls = spell_calls(F2, "A H B")
    calls[:, 0] = "X"
    path = write_cross(tmp_path, calls)
    with pytest.raises(InputError, match="'X' in 25%"):
        read_genotypes(path)
    assert_array_equal(read_genotypes(path, **options).genotypes, np.where(calls == "X", NAN, F2))
    assert len(read_cross_tables(path)[0]) == 60


def test_dominant_markers_are_not_a_four_way_cross(tmp_path):
    calls = np.hstack([spell_calls(F2, codes) for codes in ("1 2 3", "4 4 3", "1 5 5")])
    expected = np.hstack([F2, np.where(F2 == 2, 2, NAN), np.where(F2 == 0, 0, NAN)])
    assert_array_equal(read_genotypes(write_cross(tmp_path, calls)).genotypes, expected)


@pytest.mark.parametrize(
    ("codes", "message"),
    [
        ("1 2 3 4", "four-way"),
        ("A B C D", "four-way"),
        ("AC BC AD BD", "Four-way"),
        ("1 2 3 4 5 6 7 8", "Four-way"),
        ("0 1 1 1 2 2 2 2 3 3 3 4", "polyploid"),
    ],
)
def test_other_cross_types_are_named(tmp_path, codes, message):
    calls = np.random.default_rng(0).choice(codes.split(), (80, 6))
    with pytest.raises(InputError, match=message):
        read_genotypes(write_cross(tmp_path, calls))


@pytest.mark.parametrize("codes", ["A H B", "SS SB BB", "S H B"])
@pytest.mark.parametrize("pgm", [PGM, 1 - PGM], ids=["labelled", "switched"])
@pytest.mark.parametrize("chrom", ["X", "chrX"])
def test_x_calls_are_read_as_spelled(tmp_path, codes, pgm, chrom):
    dosages = X.copy()
    dosages[:3, 0] = [2, 1, 0]  # impossible in a forward female, a male and a reverse female
    path = write_cross(tmp_path, spell_calls(dosages, codes), chrom, sex=IS_MALE + 0, pgm=pgm)
    expected = dosages.astype(float) if codes != "S H B" else 2.0 - dosages
    expected[:3, 0] = NAN
    assert_array_equal(read_genotypes(path).genotypes, expected)


def test_internal_x_coding_of_females_beside_spelled_males(tmp_path):
    calls = spell_calls(np.where(IS_MALE[:, None], X, X % 2), "A H B")
    path = write_cross(tmp_path, calls, "X", sex=IS_MALE + 0, pgm=PGM)
    assert_array_equal(read_genotypes(path).genotypes, X)


def test_advanced_intercross_keeps_both_homozygotes_on_x(tmp_path):
    path = write_cross(tmp_path, spell_calls(F2, "A H B"), "X", sex="f", pgm=PGM)
    assert_array_equal(read_genotypes(path).genotypes, F2)


def test_qtl2_numeric_sex_and_unlisted_calls(tmp_path):
    calls = spell_calls(X, "A H B")
    calls[:2, 0] = ["U", "H"]  # an unlisted code, and a heterozygous male
    settings = "crosstype: f2\nsex: {covar: sex}\ncross_info: {covar: pgm}"
    actual = read_genotypes(write_qtl2_zip(tmp_path, calls, settings))
    expected = X.astype(float)
    expected[:2, 0] = NAN
    assert_array_equal(actual.genotypes, expected)
    assert_array_equal(actual.sex, 2 - IS_MALE)


@pytest.mark.parametrize(
    ("settings", "message"),
    [("crosstype: 4way", "four-way"), ("#" * 10**6, "control file .* exceeds the limit")],
    ids=["four-way", "large control file"],
)
def test_unsupported_qtl2_control_file_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        read_genotypes(write_qtl2_zip(tmp_path, spell_calls(X, "A H B"), settings))


def test_size_limit_applies_to_all_members_of_qtl2_zip(tmp_path, monkeypatch):
    path = write_qtl2_zip(tmp_path, spell_calls(X, "A H B"), "crosstype: f2")
    monkeypatch.setattr("fnngen.io.compression.MAX_TABLE_BYTES", 1000)  # above each member's size
    with pytest.raises(InputError, match=r"cross\.zip exceeds the limit of 1,000 bytes"):
        read_genotypes(path)
