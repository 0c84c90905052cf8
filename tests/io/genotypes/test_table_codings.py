"""Codings of a genotype table other than 0, 1, 2, and tables that hold no diploid calls."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fnngen
from fnngen.errors import InputError
from fnngen.io.genotypes.reader import read_genotypes, read_genotypes_at

NAN = np.nan
RNG = np.random.default_rng(0)
CALLS = pd.DataFrame(
    RNG.binomial(2, np.linspace(0.1, 0.45, 12), (40, 12)),
    pd.Index([f"s{index}" for index in range(40)], name="id"),
).add_prefix("rs")


def write_table(directory, table, **keywords):
    table.to_csv(directory / "g.csv", **keywords)
    return directory / "g.csv"


def read_text(directory, text, **options):
    (directory / "g.txt").write_text(text)
    return read_genotypes(directory / "g.txt", **options)


@pytest.mark.parametrize("is_transposed", [False, True])
def test_halved_calls_are_doubled(tmp_path, is_transposed):
    expected = CALLS.astype(float)
    expected.iloc[3, 2] = 0.62  # an imputed mean
    path = write_table(tmp_path, expected.T / 2 if is_transposed else expected / 2)
    assert_allclose(read_genotypes(path).genotypes, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "region", "expected"),
    [
        ("<Numeric>\n<Marker> m1 m2\na 1 0.9\nb 0 1\n", None, [[2, 1.8], [0, 2]]),
        ("chr pos a b\n1 5000 0 1\n2 5000 0.5 1\n", "1", [[0], [2]]),
        ("chr pos a b\n1 5000 0.5 1\n2 5000 2 1\n", "1", [[0.5], [1]]),
        ("id m1 m2\na 0.5 0.02\nb 0.97 0\n", None, [[0.5, 0.02], [0.97, 0]]),
        ("id m1 m2\na 1 0\nb 0 1\n", None, [[1, 0], [0, 1]]),
        ("id m1 m2\na -0.08 2.3\nb 1 2\nc 0 1.1\n", None, [[0, 2], [1, 2], [0, 1.1]]),
        ("id m1 m2\na -1.2 1.1\nb 0 1\nc -1 0.1\n", None, [[0, 2], [1, 2], [0, 1.1]]),
        ("id m1 m2\na -0.04 0\nb 1 0\n", None, [[0, 0], [1, 0]]),
    ],
)
def test_scale_is_inferred_from_whole_table(tmp_path, text, region, expected):
    assert_allclose(read_text(tmp_path, text, region=region).genotypes, expected, rtol=1e-6)


def test_heterozygous_line_in_halved_table_is_a_sample(tmp_path):
    text = "marker Hybrid Col Ler Cvi\nm1 0.5 0 1 1\nm2 0.5 1 0 1\nm3 0.5 1 0 0\n"
    assert list(read_text(tmp_path, text).samples) == ["Hybrid", "Col", "Ler", "Cvi"]


def test_model_predicts_equally_from_halved_calls(tmp_path):
    model = fnngen.fit(write_table(tmp_path, CALLS), CALLS.rs5 + CALLS.rs9, model="gblup")
    expected = model.predict(write_table(tmp_path, CALLS))
    pd.testing.assert_frame_equal(model.predict(write_table(tmp_path, CALLS / 2)), expected)


@pytest.mark.parametrize("divisor", [1, 2])
@pytest.mark.parametrize("values", [[0, 1], [0, 0, 0, 1, 0, 0, 1, 0, 0, 0.5, 0, 1]])
def test_single_sample_has_scale_of_training_table(tmp_path, divisor, values):
    path = write_table(tmp_path, CALLS / divisor)
    variants = fnngen.fit(path, CALLS.rs5 + CALLS.rs9, model="gblup").variants
    sample = pd.DataFrame([np.resize(values, 12)], CALLS.index[:1], CALLS.columns)
    actual = read_genotypes_at(write_table(tmp_path, sample), variants)
    assert_array_equal(actual.genotypes, sample * divisor)


def test_several_tables_must_show_one_scale(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    (CALLS.iloc[:, :6] / 2).to_csv(paths[0])
    (CALLS.iloc[:, 6:] / 2).to_csv(paths[1])
    assert_array_equal(read_genotypes(paths).genotypes, CALLS)
    (CALLS.iloc[:, 6:] // 2).to_csv(paths[1])
    with pytest.raises(InputError, match=r"a\.csv is coded 0, 0\.5, 1, but .*b\.csv"):
        read_genotypes(paths)


def test_only_model_without_scale_gets_halved_calls(tmp_path):
    path = write_table(tmp_path, CALLS / 2)
    fnngen.fit(path, CALLS.rs5 + CALLS.rs9, model="gblup").save(tmp_path / "model.npz")
    variants = fnngen.load(tmp_path / "model.npz").variants
    variants = variants.assign(mean=CALLS.mean().to_numpy() / 2, flipped=False)
    assert_array_equal(read_genotypes_at(path, variants).genotypes, CALLS)
    assert_array_equal(read_genotypes_at(path, variants.drop(columns="scale")).genotypes, CALLS / 2)


@pytest.mark.parametrize("model_chrom", ["1", "1.0"])
def test_model_finds_chromosome_with_decimal_point(tmp_path, model_chrom):
    sites = pd.DataFrame({"chrom": 1.0, "pos": np.arange(12) * 100 + 5000}, CALLS.columns)
    path = write_table(tmp_path, sites.join(CALLS.T), index_label="id")
    model = fnngen.fit(path, CALLS.rs5 + CALLS.rs9, model="gblup")
    stored = replace(model, variants=model.variants.assign(chrom=model_chrom))
    pd.testing.assert_frame_equal(stored.predict(path), model.predict(read_genotypes(path)))


TETRAPLOID = CALLS + CALLS.to_numpy()[::-1, ::-1]
KINSHIP = CALLS.T.corr()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TETRAPLOID, "polyploid"),
        (TETRAPLOID * 0.97, "polyploid"),
        (TETRAPLOID / 4, "tetraploid"),
        (TETRAPLOID.map(lambda count: "A" * (4 - count) + "G" * count), "polyploid"),
        (TETRAPLOID.map(lambda count: "/".join("0" * (4 - count) + "1" * count)), "polyploid"),
        (CALLS + 1, "subtract 1"),
        (CALLS.iloc[:, :3] - 0.2, "centred or standardised"),
        (KINSHIP, "kinship"),
        (pd.DataFrame(np.eye(40), CALLS.index, CALLS.index), "kinship"),
    ],
)
def test_table_without_diploid_calls_is_named(tmp_path, table, message):
    with pytest.raises(InputError, match=message) as error:
        read_genotypes(write_table(tmp_path, table))
    assert "--missing" not in str(error.value)


@pytest.mark.parametrize("has_index", [True, False])
def test_kinship_matrix_without_header_is_named(tmp_path, has_index):
    with pytest.raises(InputError, match="kinship"):
        read_genotypes(write_table(tmp_path, KINSHIP, header=False, index=has_index))


def test_symmetric_calls_are_genotypes(tmp_path):
    assert read_text(tmp_path, ",0,1,2\n0,0,1,2\n1,1,0,0\n2,2,0,1\n").genotypes.shape == (3, 3)


@pytest.mark.parametrize(
    ("alleles", "calls", "expected"),
    [
        ("+/-", "+ 0 - N", [0, 1, 2, NAN]),
        ("+/-", "++ -+ -- NN", [0, 1, 2, NAN]),
        ("-/C", "- 0 C N", [0, 1, 2, NAN]),
        ("CT/-", "CT/CT CT/- -/- N", [0, 1, 2, NAN]),
        ("-/CT", "DD DI II --", [0, 1, 2, NAN]),
        ("A/G", "A 0 G -", [0, NAN, 2, NAN]),
        ("A/-", "0 0 0 0", [1, 1, 1, 1]),
    ],
)
def test_hapmap_indels(tmp_path, alleles, calls, expected):
    text = f"rs# alleles chrom pos a b c d\nm1 {alleles} 1 5000 {calls}\nm2 A/C 1 6000 A M C A\n"
    actual = read_text(tmp_path, text)
    assert_array_equal(actual.genotypes[:, 0], expected)
    assert f"{actual.variants.other[0]}/{actual.variants.counted[0]}" == alleles


def test_numeric_calls_of_indel_are_dosages(tmp_path):
    actual = read_text(tmp_path, "rs# alleles chrom pos a b c\nm1 A/- 1 5000 0 2 -\n")
    assert_array_equal(actual.genotypes[:, 0], [0, 2, NAN])


@pytest.mark.parametrize(
    ("text", "expected", "counted"),
    [
        ("id m1 m2\na DD aa\nb Dd AG\nc dd gg\n", [[0, 0], [1, 1], [2, 2]], ["d", "G"]),
        ("id m1 m2\na AA aa\nb aa AA\n", [[0, 2], [2, 0]], ["a", "a"]),
        ("id m1 m2\na AA CC\nb aa TT\n", [[0, 0], [0, 2]], [".", "T"]),
        ("snp ref alt a b\nm1 d D dd Dd\nm2 D d dd dd\n", [[0, 2], [1, 2]], ["D", "d"]),
        ("snp ref alt a b\nm1 d D 0 1\nm2 D d 2 2\n", [[0, 2], [1, 2]], ["D", "d"]),
    ],
)
def test_alleles_that_differ_only_in_case(tmp_path, text, expected, counted):
    actual = read_text(tmp_path, text)
    assert (actual.genotypes.tolist(), list(actual.variants.counted)) == (expected, counted)


def test_suffix_is_an_allele_only_in_raw_file(tmp_path):
    names = "snp_a_2 snp_b_1(/2) snp_c_d 1:500_I"
    raw = read_text(tmp_path, f"FID IID PAT MAT SEX PHENOTYPE {names}\nf a 0 0 1 -9 0 1 2 1\n")
    assert raw.variants[["id", "other", "counted"]].to_numpy().tolist() == [
        ["snp_a", "", "2"],
        ["snp_b", "2", "1"],
        ["snp_c", "", "d"],
        ["1:500", "", "I"],
    ]
    plain = read_text(tmp_path, "id snp_a_2 snp_c_d\na 0 1\n")
    assert list(plain.variants.id) == ["snp_a_2", "snp_c_d"]


def test_column_names_are_split_as_in_training_file(tmp_path):
    (raw := tmp_path / "g.raw").write_text("FID IID PAT MAT SEX PHENOTYPE m_2\nf a 0 0 1 -9 1\n")
    (plain := tmp_path / "g.txt").write_text("id m_2\na 1\n")
    for training, target, expected in ((raw, plain, "m"), (plain, raw, "m_2")):
        actual = read_genotypes_at(target, read_genotypes(training).variants)
        assert list(actual.variants.id) == [expected]


def test_name_that_map_lists_is_not_split(tmp_path):
    (tmp_path / "g.txt").write_text("id r1_0 r2_A\na 1 0\nb 2 1\n")
    (tmp_path / "map.txt").write_text("marker chrom position\nr1_0 1 100\nr2 1 200\n")
    variants = read_genotypes(tmp_path / "g.txt", map=tmp_path / "map.txt").variants
    assert variants[["id", "position"]].to_numpy().tolist() == [["r1_0", 100], ["r2", 200]]


def test_code_for_genotypes_leaves_phenotypes_unchanged(tmp_path):
    calls = CALLS.copy()
    calls.iloc[0, 0] = -1
    trait = pd.Series(np.resize([-1, 0.5, -0.25, 2], len(calls)), calls.index, name="y")
    data = fnngen.read_cohort(write_table(tmp_path, calls), trait, missing="genotypes:-1")
    assert np.isnan(data.genotypes).sum() == 1
    assert len(data) == len(calls)
