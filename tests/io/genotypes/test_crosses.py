import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fnngen.data.recoding import recode_dataset
from fnngen.errors import InputError
from fnngen.io.cohort import read_cohort
from fnngen.io.genotypes.formats import list_genotype_files
from fnngen.io.genotypes.reader import read_cross_tables, read_genotypes

NAN = np.nan
CONTROL = """# An inbred cross
crosstype: riself
sep: ";"
geno: [one.csv, two.csv]
geno_transposed: true
gmap: map.csv
pheno: traits.csv
covar: about.csv
sex: {covar: Sex, 0: female, 1: male}
alleles: [N, Y]
genotypes: {N: 1, Y: 2}
na.strings: ["-", ND]
"""
TABLES = {
    "one.csv": "# calls\n# nrow 2\nmarker;a;b;c\nm1;N;Y;-\nm2;Y;Y;N\n",
    "two.csv": "marker;c;a\nm3;Y;N\nunmapped;N;Y\n",
    "map.csv": "marker;chr;pos\nm3;2;5.5\nm1;1;0\nm2;1;0\n",
    "traits.csv": "id;weight\nb;1.5\na;ND\nc;2\n",
    "about.csv": "id;Sex;cage\na;0;x\nb;1;y\nc;1;x\n",
    "cross.yaml": CONTROL,
}


def write_qtl2_cross(directory, old="", new=""):
    for name, text in TABLES.items():
        (directory / name).write_text(text.replace(old, new))
    return directory / "cross.yaml"


def test_qtl2_control_file_settings(tmp_path):
    actual = read_genotypes(path := write_qtl2_cross(tmp_path))
    assert_array_equal(actual.genotypes, [[0, 2, 0, 2], [2, 2, NAN, NAN], [NAN, 0, 2, 0]])
    assert actual.variants.chrom.tolist() == ["1", "1", "2", "0"]
    assert (actual.sex.tolist(), actual.variants.cm[2], actual.variants.counted[0]) == (
        [2, 1, 1],
        5.5,
        "Y",
    )
    assert {file.name for file in list_genotype_files(path)} == set(TABLES)
    traits, covariates = read_cross_tables(path)
    assert traits.to_numpy().tolist() == [["b", "1.5"], ["a", ""], ["c", "2"]]
    assert covariates.to_dict("list") == {
        "sample": ["b", "a", "c"],
        "sex": ["male", "female", "male"],
    }
    assert read_cross_tables(path, ["cage"])[1].cage.tolist() == ["y", "x", "x"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("m2;Y;Y", "m2;Y;H", "codes 'H' in 20% .* neither"),
        ("gmap: map", "gmap: other", "other.csv"),
        ("geno: ", "genome: ", "names no `geno`"),
        ("5.5", "far", "non-numeric position"),
    ],
)
def test_invalid_qtl2_cross_is_refused(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read_genotypes(write_qtl2_cross(tmp_path, old, new))


@pytest.mark.parametrize(
    "codes", ["A H B -", "A H B D", "BB BD DD NA", "B H D U", "1 2 3 *", "0 1 2 -"]
)
@pytest.mark.parametrize("has_map", [True, False])
def test_qtl_csv_codings(tmp_path, codes, has_map):
    text = "y,m1,m2\n,1,1\n" + ",0,7.5\n" * has_map + "1.5,{0},{2}\n2.5,{1},{3}\n3.5,{2},{0}\n"
    (tmp_path / "cross.csv").write_text(text.format(*codes.split()))
    assert_array_equal(read_genotypes(tmp_path / "cross.csv").genotypes, [[0, 2], [1, NAN], [2, 0]])


def test_x_coded_with_a_and_h_is_recoded(tmp_path):
    rows = ["y,sex,pgm,m1", ",,,X", ",,,3", "1,1,0,A", "2,1,1,H", "3,0,0,A", "4,0,1,A", "5,0,1,H"]
    (tmp_path / "cross.csv").write_text("\n".join(rows))
    actual = read_genotypes(tmp_path / "cross.csv")
    assert (actual.genotypes[:, 0].tolist(), actual.sex.tolist()) == (
        [0, 2, 0, 2, 1],
        [1, 1, 2, 2, 2],
    )


def test_cross_cohort_keeps_all_markers_unflipped(tmp_path):
    calls = np.random.default_rng(0).choice(3, (30, 3), p=[0.1, 0.3, 0.6])
    rows = ["T0,T5,sex,m1,m2,m3", ",,,1,1,2", ",,,4,4,0"]
    rows += [
        f"{index},{index * index}.5,{'fm'[index % 2]}," + ",".join("AHB"[call] for call in row)
        for index, row in enumerate(calls)
    ]
    (path := tmp_path / "cross.csv").write_text("\n".join(rows))
    data = recode_dataset(read_cohort(path, path))
    assert_array_equal(data.genotypes, calls)
    assert (data.points.tolist(), data.covariate_names) == ([0, 5], ("sex=male",))
    assert data.phenotypes[:, 0].tolist() == list(range(30))


@pytest.mark.parametrize(
    ("name", "region", "shape", "covariates"),
    [
        ("input_rev.csv", None, (164, 234, 241), ()),
        ("grav2.zip", "1", (162, 26, 241), ()),
        pytest.param("gough.zip", "10", (1212, 693, 16), ("sex=male",), marks=pytest.mark.slow),
    ],
)
def test_public_crosses_load_unmodified(reference_directory, name, region, shape, covariates):
    data = read_cohort(
        reference_directory / "data" / name, reference_directory / "data" / name, region=region
    )
    assert (*data.genotypes.shape, len(data.points), data.covariate_names) == (*shape, covariates)
