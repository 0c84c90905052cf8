import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fnngen.errors import InputError
from fnngen.io.genotypes.reader import load_genotypes, read_genotypes

NAN = np.nan


def read_table_text(directory, text, encoding="utf-8", **options):
    (directory / "g.txt").write_bytes(text.encode(encoding))
    return read_genotypes(directory / "g.txt", **options)


@pytest.mark.parametrize(
    "text",
    [
        "taxa\tm1\tm2\n1\ta\t0\t2\n2\tb\t1\tNA\n3\tc\t2\t0\n",
        '"","taxa","m1","m2"\n"1","a",0,2\n"2","b",1,NA\n"3","c",2,0\n',
        "taxa,m1,m2,\n1,a,0,2,\n2,b,1,NA,\n3,c,2,0,\n",
        "A cross,,,\nid,m1,m2,\n,1,1,\n,0,5,\na,A,B,\nb,H,-,\nc,B,A,\n",
        "marker,a,b,c\nm1,A,H,B\nm2,B,-,A\n",
        "line,m1,m2\na,AA,BB\nb,AB,--\nc,BB,AA\n",
        "id;m1;m2\na;a/a;T/T\nb;G/A;N/N\nc;G/G;C/C\n",
        "id m1 m2\na A T\nb R 0\nc G C\n",
        "id,m1,m2\na,0/0,1|1\nb,1/0,./.\nc,1/1,0/0\n",
        "id,m1,m2\na,-1,1\nb,0,\nc,1,-1\n",
        "<Numeric>\n<Marker>\tm1\tm2\na\t0\t2\nb\t1\tNA\nc\t2\t0\n",
        "X,id,m1,m2\n7,a,0,2\n3,b,1,NA\n9,c,2,0\n",
        '"id", "m1", "m2"\n"a", "0", "2"\n"b", "1", "NA"\n"c", "2", "0"\n',
        "snp,minor,major,call_rate,a,b,c\nm1,G,A,1,0,1,2\nm2,T,C,0.67,2,NA,0\n",
        "id,m1,m2\na,0,2\nb,1,NA\nc,2,0\nTotal,3,2\n",
        "snp,chr,pos,a,b,c\n,,(bp),,,\nm1,1,5000,0,1,2\nm2,1,6000,2,,0\nTOTAL,,,2,1,2\n",
        "id,m1,m2\na,AA,TT\nb,\uff21\uff27,NN\nc,GG,CC\n",
        "id,,,a,b,c\nm1,1,0,A,H,B\nm2,1,5,B,-,A\n",
    ],
)
def test_equivalent_layouts_and_codings(tmp_path, text):
    actual = read_table_text(tmp_path, text)
    assert (list(actual.samples), list(actual.variants.id)) == (["a", "b", "c"], ["m1", "m2"])
    assert_array_equal(actual.genotypes, [[0, 2], [1, NAN], [2, 0]])


@pytest.mark.parametrize("corner", ["", "ID", "Marker"])
def test_orientation_is_inferred_from_labels(tmp_path, corner):
    for text in (",a,b\nrs1,0,1\nrs2,2,0\n", ",rs1,rs2\na,0,2\nb,1,0\n"):
        actual = read_table_text(tmp_path, corner + text)
        assert (list(actual.samples), actual.genotypes.tolist()) == (["a", "b"], [[0, 2], [1, 0]])


def test_sample_with_annotation_name(tmp_path):
    actual = read_table_text(tmp_path, "chr,pos,maf,Ann,Gene,CM,Bo\n1,5000,0.5,0,1,2,1\n")
    assert list(actual.samples) == ["Ann", "Gene", "CM", "Bo"]


@pytest.mark.parametrize("name", ["strand", "CM", "BP", "Name", "Gene"])
@pytest.mark.parametrize("sample_index", [0, 1, 2])
def test_sample_with_annotation_name_in_any_column(tmp_path, name, sample_index):
    samples = ["Ann", "Bo"]
    samples.insert(sample_index, name)
    rows = "m1,0,0,0\nm2,2,2,2\nm3,1,1,1\n"
    assert list(read_table_text(tmp_path, f"marker,{','.join(samples)}\n{rows}").samples) == samples


@pytest.mark.parametrize(
    ("samples", "calls"),
    [(["Col", "Ler"], "0,2"), (["Col"], "AG"), (["L1", "L2", "L3", "L4"], "0.01,1.2,0.4,0.99")],
)
def test_unknown_annotation_column_is_not_a_sample(tmp_path, caplog, samples, calls):
    annotations = [("0.31,41", "intron"), ("1,7", "missense"), ("0.002,2", "intron")]
    rows = "".join(
        f"1,{index + 5000},{before},{calls},{after}\n"
        for index, (before, after) in enumerate(annotations)
    )
    actual = read_table_text(tmp_path, f"chr,pos,HWE,AC,{','.join(samples)},effect\n{rows}")
    assert list(actual.samples) == samples
    assert "'HWE', 'AC', 'effect'" in caplog.text


def test_table_with_empty_ids_is_not_a_cross(tmp_path):
    actual = read_table_text(
        tmp_path, "rsid,chr,pos,a,b\n,1,5000,0,1\n,1,6000,2,1\nrs3,1,7000,1,0\n"
    )
    assert (list(actual.samples), actual.positions.tolist()) == (["a", "b"], [5000, 6000, 7000])


def test_unknown_annotation_column_is_not_a_variant(tmp_path):
    text = "id,pop,age,q,rs1,rs2\na,EUR,61,0.2,0,2\nb,AFR,55,0.9,1,0\nc,EUR,70,0.5,2,1\n"
    assert list(read_table_text(tmp_path, text).variants.id) == ["rs1", "rs2"]


@pytest.mark.parametrize(
    "header", ["marker,Col,Ler,Cvi", "marker,NA12878,S1,S2", "id,exm401,rs1,rs2"]
)
def test_low_dosages_are_not_annotations(tmp_path, header):
    text = f"{header}\na,0.01,1.9,0.1\nb,0.3,0.02,1.1\nc,0.9,1,0.2\n"
    assert read_table_text(tmp_path, text).genotypes.shape == (3, 3)


@pytest.mark.parametrize(
    ("header", "calls"),
    [
        (
            "# [1]CHROM [2]POS [3]REF [4]ALT [5]FILTER [6]a:GT [7]b:GT",
            "0/1 ./.,1|1 0/0,1/2 0/0,1 0/1",
        ),
        ("#CHROM POS REF ALT FILTER a:GT b:GT", "A/G ./.,C|C CT/CT,G/T A/A,T G/T"),
        ("#[1]CHROM [2]POS [3]REF [4]ALT [5]FILTER [6]a [7]b", "1.0 -1.0,2.0 0.0,2.0 0.0,2.0 1.0"),
    ],
)
@pytest.mark.parametrize("separator", "\t ")
def test_bcftools_query_output(tmp_path, header, calls, separator):
    records = ["1 10 A G PASS", "1 20 CT C .", "1 30 A G,T PASS", "X 40 G T PASS"]
    rows = [f"{record} {cells}" for record, cells in zip(records, calls.split(","), strict=True)]
    rows.insert(0, rows[0].replace("10 A G PASS", "5 A G LowQual"))
    text = "\n".join([header, *rows]).replace(" ", separator).replace("#\t", "# ")
    (tmp_path / "g.txt").write_text(text)
    actual = load_genotypes(tmp_path / "g.txt")
    assert (list(actual.samples), list(actual.variants.counted)) == (["a", "b"], ["G", "C", "T"])
    assert_array_equal(actual.genotypes, [[1, 2, 2], [NAN, 0, 1]])


def test_chromosome_written_as_float(tmp_path):
    names = ["1.0", "2,0", "1.0E+01", "1E", "3.1", "---"]
    rows = "".join(f"m{index};{name};5000;0;1\n" for index, name in enumerate(names))
    actual = read_table_text(tmp_path, f"snp;chr;pos;a;b\n{rows}")
    assert list(actual.variants.chrom) == ["1", "2", "10", "1E", "3.1", "0"]


def test_separator_option(tmp_path):
    actual = read_table_text(tmp_path, "id m1\na 0,5\nb 1,5\n", separator="space")
    assert actual.genotypes.tolist() == [[0.5], [1.5]]


def test_minus_one_is_missing_only_with_missing_option(tmp_path):
    rare = "id,m1\n" + "".join(
        f"p{index},{call}\n" for index, call in enumerate([-1, 1, 1] + [0] * 40)
    )
    for text in ("id,m1\na,-1\nb,1\nc,2\n", rare):
        with pytest.raises(InputError, match=r"line 2, column 'm1'.*--missing=genotypes:-1"):
            read_table_text(tmp_path, text)
        assert_array_equal(
            read_table_text(tmp_path, text, missing=[-1, 0]).genotypes[:2, 0], [NAN, 1]
        )


def test_coding_is_inferred_from_calls_outside_region(tmp_path):
    actual = read_table_text(tmp_path, "chr,pos,a,b\n1,5000,0,1\n2,5000,-1,1\n", region="1")
    assert actual.genotypes.T.tolist() == [[1, 2]]


def test_hapmap_reverse_strand_and_mismatched_alleles(tmp_path):
    header = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panel QCcode a b\n"
    rows = ["m1 A/G 1 5000 - {} AA AG", "m2 A/C 1 6000 + {} TT GT", "m3 A/C/G 1 7000 + {} AC GG"]
    actual = read_table_text(tmp_path, header + "\n".join(rows).format(*["NA " * 5 + "NA"] * 3))
    assert actual.variants[["other", "counted"]].to_numpy().tolist() == [["T", "C"], ["G", "T"]]
    assert actual.genotypes.T.tolist() == [[0, 1], [2, 1]]


@pytest.mark.parametrize(
    ("name", "chrom"),
    [
        ("1A:700:A:G", "1A"),
        ("2L:700", "2L"),
        ("ctg_7:700:A:G", "ctg_7"),
        ("X3.700.A.G", "3"),
        ("S3_700", "3"),
        ("chr3_700_A_G_b38", "chr3"),
        ("3-700-A-G", "3"),
        ("3B_700", "3B"),
        ("snp_700", ""),
    ],
)
def test_position_is_parsed_from_variant_name(tmp_path, name, chrom):
    actual = read_table_text(tmp_path, f"id,{name}\na,0\nb,1\n").variants
    assert (actual.chrom[0], actual.position[0] == 700) == (chrom, bool(chrom))


@pytest.mark.parametrize(
    ("column", "first", "second"),
    [
        ("pos", "3067000", "1.2e+07"),
        ("pos", "3,067,000", "12,000,000"),
        ("pos", "3.067.000", "12.000.000"),
        ("pos", "3.067", "12.0"),
        ("pos", "3,067", "12,0"),
        ("pos (Mb)", "3.067", "12.000"),
    ],
)
def test_positions_in_bases_or_megabases(tmp_path, column, first, second):
    actual = read_table_text(
        tmp_path, f"snp;chr;{column};a;b\nm1;1;{first};0;1\nm2;1;{second};2;1\n"
    )
    assert actual.positions.tolist() == [3_067_000, 12_000_000]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m1, A, G, 0, 1.5, 2\nm2, C, T, 2, NA, 0\n", "BIMBAM"),
        ("chr1 5000 rs1 A G 0/1 0/0\nchr1 6000 . C T 1/1 ./.\n", "if it is given -H"),
        ("snp;chr;pos;a;b\nm1;1;3.067;0;1\nm2;1;4.120;2;1\n", "could be in megabases"),
        ("id,m1,m2\na,AG,1\nb,GG,2\n", "mixes calls in letters"),
        ("id,m1,m2\na,0,-9\nb,1,2\n", "'-9' is not a dosage"),
    ],
)
def test_ambiguous_table_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_table_text(tmp_path, text)


def test_non_ascii_id_at_end_of_file_is_preserved(tmp_path):
    rows = [f"sample{index},0,1" for index in range(9000)] + ["José,1,2", "Josè,2,1"]
    actual = read_table_text(tmp_path, "\n".join(["id,m1,m2", *rows]), "cp1252")
    assert list(actual.samples[-2:]) == ["José", "Josè"]
