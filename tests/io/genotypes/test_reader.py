import gzip
import os
import shutil
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from cyvcf2 import VCF, Writer
from numpy.testing import assert_array_equal

from fnngen.data.regions import MAX_POSITION, Region, parse_regions
from fnngen.errors import InputError
from fnngen.io.genotypes import file as genotype_file
from fnngen.io.genotypes import variant_lists
from fnngen.io.genotypes.reader import open_genotypes, read_genotypes
from fnngen.io.genotypes.writing import write_vcf

NAN = np.nan
HEADER = """##fileformat=VCFv4.2
##contig=<ID=chr17,assembly=GRCh38>
##contig=<ID=chrX>
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="Depth">
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT 007 7 b
"""
RECORDS = """chr17 100 rs1 A G . . . GT 0/0 0|1 1/1
chr17 200 rs2 C T . . . GT ./1 1/. ./.
chr17 300 rs3 C T,G . . . GT 0/1 1/2 0/0
chr17 400 rs4 C T . . . DP 1 2 3
chrX 500 rs5 G A . . . GT 1 0/1 .
chrX 600 rs6 G A . . . GT 1 0 1
"""


def write_vcf_records(directory, records=RECORDS):
    path = directory / "calls.vcf"
    path.write_text((HEADER + records).replace(" ", "\t"))
    return path


def convert_vcf(path, name):
    reader = VCF(path)
    writer = Writer(str(path.with_name(name)), reader)
    for record in reader:
        writer.write_record(record)
    writer.close()
    return path.with_name(name)


@pytest.mark.parametrize("name", ["copy.vcf", "copy.vcf.gz", "copy.bcf"])
def test_half_call_is_missing_and_haploid_call_counts_once(tmp_path, name):
    file = open_genotypes(convert_vcf(write_vcf_records(tmp_path), name))
    actual = file.read()
    assert list(actual.samples) == ["007", "7", "b"]
    assert_array_equal(actual.genotypes.T, [[0, 1, 2], [NAN] * 3, [1, 1, NAN], [1, 0, 1]])
    assert_array_equal(actual.haploid.T[2:], [[True, False, False], [True] * 3])
    assert file.skipped == {"multi-allelic": 1, "without GT, or a DS that the header declares": 1}
    assert list(actual.variants.region) == ["chr17", "chr17", "chrX", "chrX"]
    assert actual.build == "GRCh38"


@pytest.mark.parametrize(
    ("region", "ids"),
    [
        ("17", ["rs1", "rs2"]),
        ("CHR17:200-1,000", ["rs2"]),
        ("17:100", ["rs1"]),
        ("23:600-", ["rs6"]),
        (["A=17:1-150", "B=17:100-200", "X:500-500"], ["rs1", "rs2", "rs5"]),
    ],
)
def test_region_selects_variants(tmp_path, region, ids):
    assert (
        list(read_genotypes(write_vcf_records(tmp_path, f"{RECORDS}\n"), region).variants.id) == ids
    )


def test_parse_regions():
    assert parse_regions("chr1:1,000 – 2,000, APOE=19:5..6;X,17:100-200") == [
        Region("chr1", 1000, 2000),
        Region("19", 5, 6, "APOE"),
        Region("X", 0, MAX_POSITION),
        Region("17", 100, 200),
    ]
    for invalid in ("17:9-3", "17:1.5Mb-2Mb"):
        with pytest.raises(InputError, match="region"):
            parse_regions(invalid)


@pytest.mark.parametrize(
    ("region", "message"),
    [("18", "no chromosome 18, only 'chr17', 'chrX'"), ("17:1-99", "empty"), ("17:300", "multi")],
)
def test_empty_region_error_names_cause(tmp_path, region, message):
    with pytest.raises(InputError, match=message):
        read_genotypes(write_vcf_records(tmp_path), region)


def test_long_gap_splits_region_labels(tmp_path):
    positions = [1000, 1500, 2100, 2500, 5_000_000, 5_000_400, 5_001_000]
    path = write_vcf_records(
        tmp_path,
        "".join(f"chr17 {position} . A G . . . GT 0/0 0/1 1/1\n" for position in positions),
    )
    labels = read_genotypes(path).variants.region
    assert labels.value_counts().to_dict() == {"chr17:1000-2500": 4, "chr17:5000000-5001000": 3}
    assert read_genotypes(path, "17:1-6000000").variants.region.nunique() == 1


def test_trailing_blank_lines_in_vcf_are_ignored(tmp_path):
    whole = read_genotypes(write_vcf_records(tmp_path)).genotypes
    np.testing.assert_array_equal(
        read_genotypes(write_vcf_records(tmp_path, RECORDS + "\n\n")).genotypes, whole
    )


def test_damaged_files_are_refused(tmp_path, monkeypatch):
    compressed = convert_vcf(write_vcf_records(tmp_path), "copy.vcf.gz")
    compressed.write_bytes(compressed.read_bytes()[:-28])
    for make_path, message in (
        (lambda: compressed, "truncated"),
        (lambda: write_vcf_records(tmp_path, RECORDS[:-5]), "truncated after chrX:500"),
        (
            lambda: write_vcf_records(tmp_path, "chr17 1 . A G . . . GT 0/1/1 0/0 0/0\n"),
            "more than two",
        ),
        (lambda: write_vcf_records(tmp_path, "chr17 1 . A G . . . GT 0/2 0/0 0/0\n"), "second ALT"),
        (lambda: write_vcf_records(tmp_path, ""), "holds no genotypes"),
        (lambda: tmp_path / "absent.vcf", "no genotype file"),
    ):
        with pytest.raises(InputError, match=message):
            read_genotypes(make_path())
    (tmp_path / "table.csv").write_text("id,rs1,rs2\na,0,1\nb,1,2\n")
    monkeypatch.setattr(genotype_file, "MAX_CALLS", 3)
    with pytest.raises(InputError, match="smaller region"):
        read_genotypes(tmp_path / "table.csv")


def test_plink_set_opens_by_prefix_or_member(tmp_path):
    dosages = np.array([[0, 1, NAN], [2, 1, 0]])
    properties = {"fid": ["f", "g"], "iid": ["1", "1"], "chromosome": ["1", "23", "23"]}
    to_bed(tmp_path / "a.b.bed", dosages, properties | {"bp_position": [5, 6, 7]})
    for name in ("a.b", "a.b.bed", "a.b.fam"):
        actual = read_genotypes(tmp_path / name, "chrX")
        assert_array_equal(actual.genotypes, dosages[:, 1:])
        assert list(actual.samples) == ["f_1", "g_1"]
    with (tmp_path / "a.b.bim").open("a") as bim:
        bim.write("23 extra 0 9 A C\n")
    with pytest.raises(InputError, match="4 variants"):
        read_genotypes(tmp_path / "a.b")


@pytest.mark.parametrize("name", ["g.vcf", "g.bed", "g.csv"])
@pytest.mark.parametrize("max_calls", [1, 8, 12, 1000])
def test_blocks_concatenate_to_region(tmp_path, name, max_calls):
    dosages = np.random.default_rng(0).choice([0, 1, 2, NAN], (4, 9))
    properties = {"iid": list("abcd"), "chromosome": ["1"] * 9, "bp_position": np.arange(1, 10)}
    to_bed(tmp_path / "g.bed", dosages, properties | {"allele_1": ["G"] * 9, "allele_2": ["A"] * 9})
    write_vcf(read_genotypes(tmp_path / "g.bed"), tmp_path / "g.vcf")
    table = pd.DataFrame(dosages, pd.Index(properties["iid"], name="id"), range(1, 10))
    table.add_prefix("1:").add_suffix(":A:G").to_csv(tmp_path / "g.csv")
    blocks = list(open_genotypes(tmp_path / name, "1:2-7").blocks(max_calls))
    assert len(blocks) == -(-6 // max(1, max_calls // 4))
    assert_array_equal(np.hstack([block.genotypes for block in blocks]), dosages[:, 1:7])
    assert [position for block in blocks for position in block.positions] == [2, 3, 4, 5, 6, 7]


def test_peak_memory_is_independent_of_file_length(tmp_path, monkeypatch):
    monkeypatch.setattr(variant_lists, "CHUNK_LINES", 500)
    peaks = []
    for variant_count in (2000, 20_000):
        properties = {
            "chromosome": ["1"] * variant_count,
            "bp_position": np.arange(variant_count) + 1,
        }
        to_bed(tmp_path / "long.bed", np.zeros((200, variant_count), np.int8), properties)
        tracemalloc.start()
        assert read_genotypes(tmp_path / "long.bed", "1:1-10").genotypes.shape == (200, 10)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0] + 2**20  # pandas's buffer


@pytest.mark.parametrize(
    "text",
    [
        "#CHROM\tPOS\tREF\tALT\t007\tb\n17\t100\tA\tG\t0\t1.5\n17\t200\tC\tT\tNA\t2\n",
        "CHR SNP (C)M POS COUNTED ALT 007 b\n17 rs1 0 100 G A 0 1.5\n17 rs2 0 2e+02 T C . 2\n",
        "Dosages\nSample;17:100:A:G;17_200_C_T\n007;0;\nb;1,5;2\n",
        "FID IID PAT MAT SEX PHENOTYPE 17:100:G:A_G 17:200_T(/C)\n"
        "0 007 0 0 1 -9 0 NA\n0 b 0 0 2 -9 1.5 2\n",
    ],
)
def test_dosage_table_layouts(tmp_path, text):
    (tmp_path / "dosages.txt.gz").write_bytes(gzip.compress(text.encode()))
    actual = read_genotypes(tmp_path / "dosages.txt.gz", "chr17")
    assert list(actual.samples) == ["007", "b"]
    assert_array_equal(actual.genotypes, [[0, NAN], [1.5, 2]])
    assert actual.variants[["position", "other", "counted"]].to_numpy().tolist() == [
        [100, "A", "G"],
        [200, "C", "T"],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,rs1,rs2\na,2,-1\n", "line 2, column 'rs2': '-1' is not a dosage"),
        ("id,rs1\na,0\na,1\n", "repeats the sample ids 'a'"),
        ("id,17:100,case\na,0,1\nb,1,0\n", "not of 'case'"),
    ],
)
def test_invalid_dosage_table_is_refused(tmp_path, text, message):
    (tmp_path / "dosages.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_genotypes(tmp_path / "dosages.csv")


def test_external_files_match_expected_counts(reference_directory):
    directory = reference_directory / "samples/genotypes"
    for expected in pd.read_csv(directory / "expected.tsv", sep="\t").itertuples():
        if not expected.samples:
            with pytest.raises(InputError, match="holds no genotypes"):
                read_genotypes(directory / expected.file)
            continue
        file = open_genotypes(directory / expected.file)
        actual = file.read(keep_failed=True)
        assert expected[2:] == (
            len(actual.samples),
            len(actual.variants) + sum(file.skipped.values()),
            len(actual.variants)
            + file.skipped.get("without GT, or a DS that the header declares", 0),
            np.nansum(actual.genotypes),
            np.isnan(actual.genotypes).sum(),
        ), expected.file


@pytest.mark.parametrize("name", ["sample.vcf.gz", "sample.bcf"])
def test_indexed_read_matches_sequential_read(reference_directory, tmp_path, name, caplog):
    regions = ["chr20:1-17330", "20:14370-", "19:112"]
    expected = read_genotypes(reference_directory / "samples/genotypes/sample.vcf", regions)
    for file in (reference_directory / "samples/genotypes").glob(f"{name}*"):
        shutil.copyfile(file, tmp_path / file.name)
    for stale in (False, True):
        actual = read_genotypes(tmp_path / name, regions)
        assert_array_equal(actual.genotypes, expected.genotypes)
        assert actual.variants.equals(expected.variants)
        assert ("older than its file" in caplog.text) == stale
        os.utime(next(tmp_path.glob(f"{name}.*")), (0, 0))
