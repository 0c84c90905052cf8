import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fnngen.errors import InputError
from fnngen.io.genotypes.reader import (
    load_genotypes,
    open_genotypes,
    read_genotypes,
    read_genotypes_at,
)

NAN = np.nan
FIELDS = {
    "GT": "1,Type=String",
    "DS": "A,Type=Float",
    "DP": "1,Type=Integer",
    "PL": "G,Type=Integer",
    "GP": "G,Type=Float",
    "GQ": "1,Type=Integer",
    "AD": "R,Type=Integer",
}


def write_vcf_records(directory, *records, version="4.2"):
    lines = [f"##fileformat=VCFv{version}", '##INFO=<ID=END,Number=1,Type=Integer,Description="">']
    lines.append('##INFO=<ID=PR,Number=0,Type=Flag,Description="">')
    lines += [f'##FORMAT=<ID={name},Number={kind},Description="">' for name, kind in FIELDS.items()]
    lines += ["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c", *records, ""]
    (directory / "g.vcf").write_text("\n".join(lines).replace(" ", "\t"))
    return directory / "g.vcf"


def test_ds_takes_precedence_over_gt(tmp_path):
    path = write_vcf_records(
        tmp_path,
        "1 1 . A G . . . GT:DS 0|0:0.2 0|1:1.1 1|1",
        "1 2 . A G . . . DS 0.5 . 2",
        "1 3 . A G . . . GT:DS:PL 0/0:0.2:0,9,99 0/1:0.9:9,0,9 1/1:1.7:99,9,0",
        "X 4 . A G . . . GT:DS 1:0.9 0|1:0.9 0:0.1",
    )
    expected = [[0.2, 1.1, 2], [0.5, NAN, 2], [0, 1, 2], [1.8, 0.9, 0.2]]
    assert_allclose(read_genotypes(path).diploid().genotypes.T, expected, atol=1e-6)
    with pytest.raises(InputError, match="DS outside 0 to 2 at 1:1"):
        read_genotypes(write_vcf_records(tmp_path, "1 1 . A G . . . DS 0 1 3"))


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ("DS -0.08 2.09 1", [0, 2, 1]),
        ("GP 0.8,0.2,0 0,0,0 0.3,0.1,0.1", [0.2, NAN, 0.6]),
        ("GT:GP 0/1:0.1,0.6,0.3 1/1:. ./.:0.5,0.5,0", [1.2, 2, 0.5]),
        ("GP 0.1,0.9 0.1,0.9,0 .", [1.8, 0.9, NAN]),
        ("GP 0,60,99 99,3,3 0,0,0", [0, 1.5, NAN]),
        ("GT:GP 0/0:0,3,99 0/1:9,0,9 1/1:99,9,0", [0, 1, 2]),
        ("GT:DP:GQ 0/0:0:0 0/0:7:0 0/0:0:40", [NAN, 0, 0]),
        ("GT:DP:GQ 0/0:0:0 0/1:0:0 1/1:9:27", [0, 1, 2]),
        ("GT:AD:PL 0/0:0,0:0,0,0 1/1:0,0:0,0,0 0/1:2,2:9,0,9", [0, 2, 1]),
        ("GT:DP:GQ 0/0:0:. 0/0:.:. 0:.:0", [NAN, 0, NAN]),
        ("GT:DP:GQ 0/0:0:. 0/1:0:. 1/1:9:27", [0, 1, 2]),
        ("GT:AD:PL 0/0:0,0:0,0,0 0/0:1,0:0,3,30 0/1:2,2:9,0,9", [NAN, 0, 1]),
        ("GT:DP 0/0:0 0/1:0 1/1:5", [0, 1, 2]),
    ],
)
def test_dosages_from_format_fields(tmp_path, calls, expected):
    data = read_genotypes(write_vcf_records(tmp_path, f"X 1 . A G . . . {calls}"))
    assert_allclose(data.diploid().genotypes[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize("chrom", ["X", "30"])
@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ("GT:DS ./.:0.6 ./.:0.6 .:0.4", [1.2, 0.6, 0.8]),
        ("GT:DS .:0.6 .:0.6 0:0.1", [1.2, 0.6, 0.2]),
        ("DS 0.6 0.6 1.04", [1.2, 0.6, 2]),
        ("GT:DS ./.:0.6 0/1:0.9 0/1:0.8", [0.6, 0.9, 0.8]),  # pseudoautosomal
        ("GT:DS 1:1.8 0/1:0.9 1", [1.8, 0.9, 2]),
    ],
)
def test_haploid_dosage_has_one_scale(tmp_path, chrom, calls, expected):
    path = write_vcf_records(
        tmp_path,
        f"{chrom} 1 . A G . . . GT:DS 1:0.9 0/1:1.2 0:0.1",
        f"{chrom} 2 . A G . . . {calls}",
    )
    blocks = [block.diploid().genotypes for block in open_genotypes(path).blocks(max_calls=3)]
    for dosages in (read_genotypes(path).diploid().genotypes, np.hstack(blocks)):
        assert_allclose(dosages.T, [[1.8, 1.2, 0.2], expected], atol=1e-6)


def test_rare_variant_takes_diploid_scale_of_its_chromosome(tmp_path):
    path = write_vcf_records(
        tmp_path, "X 1 . A G . . . GT:DS 0:0.4 0/0:0 0:0", "X 2 . A G . . . GT:DS 1:2 0/0:0 0:0"
    )
    assert_allclose(read_genotypes(path).diploid().genotypes[0], [0.4, 2])


def test_failed_records_are_excluded_from_analyses(tmp_path):
    filters = ["PASS", "LowQual", ".", "PASS;GENOTYPED", "q10;s50"]
    path = write_vcf_records(
        tmp_path,
        *(f"1 {index} . A G . {value} . GT 0/0 0/1 1/1" for index, value in enumerate(filters, 1)),
    )
    unfiltered = read_genotypes(path)
    assert unfiltered.variants.failed.tolist() == [False, True, False, False, True]
    for data in (
        *map(load_genotypes, (path, unfiltered)),
        next(open_genotypes(path).blocks()),
        read_genotypes_at(path, unfiltered.variants),
    ):
        assert data.positions.tolist() == [1, 3, 4]


def test_large_positions_and_mixed_chromosome_spellings(tmp_path):
    sites = [("chr1", 5), ("1", 2_500_000_000), ("1", 5_000_000_000)]
    path = write_vcf_records(
        tmp_path, *(f"{chrom} {position} . A G . . . GT 0/0 0/1 1/1" for chrom, position in sites)
    )
    assert read_genotypes(path, "1:1-3,000,000,000").positions.tolist() == [5, 2_500_000_000]
    assert read_genotypes(path, "1").variants.chrom.tolist() == ["chr1"] * 3


def test_leading_phase_marks_are_read_or_reported(tmp_path):
    path = write_vcf_records(tmp_path, "1 1 . A G . . . GT |0|1 /0/0 |1|1", version="4.4")
    try:  # htslib reads them from version 1.22 on
        assert read_genotypes(path).genotypes.T.tolist() == [[1, 0, 2]]
    except InputError as error:
        assert "VCF 4.4" in str(error)


def test_non_utf8_ids_are_refused(tmp_path):
    path = write_vcf_records(tmp_path, "1 1 . A G . . . GT 0/0 0/1 1/1")
    path.write_bytes(path.read_text().replace("\ta\t", "\tJosé\t").encode("cp1252"))
    with pytest.raises(InputError, match="UTF-8"):
        read_genotypes(path)


@pytest.mark.parametrize(
    ("record", "alleles", "expected"),
    [
        ("1 100 . A T,G . . . GT 0/2 1/1 2/2", "A G", [1, 0, 2]),
        ("1 100 . AC A,GC . . . GT 0/2 0/1 ./.", "A G", [1, 0, NAN]),
        ("1 99 . TA T,TG . . . GT 0/2 0/0 2/2", "A G", [1, 0, 2]),
        ("1 100 . A T,G . . . DS 0,0.9 1,0 0.1,1.8", "A G", [0.9, 0, 1.8]),
        ("1 100 . A . . . . GT 0/0 ./. 0", "A G", [0, NAN, 0]),
        ("1 100 . G . . . . GT 0/0 0/0 0/0", "A G", [2, 2, 2]),
        ("1 100 . T . . . . GT 0/0 0/0 0/0", "A G", [0, 0, 0]),
        ("1 100 . A . . . . GT 0/0 0/0 0/0", "AT A", [0, 0, 0]),
        ("1 100 . A G,<NON_REF> . . . GT 0/1 1/1 0/0", "A G", [1, 2, 0]),
        ("1 100 . A T,<*> . . . GT 0/1 0/2 0/0", "A G", [0, NAN, 0]),
        ("1 40 . C <NON_REF> . . END=150 GT:DP 0/0:30 0/0:0 ./.:2", "A G", [0, NAN, NAN]),
        ("1 40 . C <NON_REF> . . END=99 GT 0/0 0/0 0/0", "A G", [NAN] * 3),
        ("1 100 . A T . . . GT 0/1 0/0 0/0", "A G", [NAN] * 3),
        ("1 100 . A T,G . . . GP 0,0,0,1,0,0 0,0,1,0,0,0 0,0,0,0,.5,.5", "A G", [1, 0, 1.5]),
        ("1 100 . AT A . . . GT 0/1 0/0 1/1", "A AT", [NAN] * 3),
        ("1 100 . AT A . . PR GT 0/1 0/0 1/1", "A AT", [1, 2, 0]),
        ("1 100 . AT A,ATT . . . GT 0/1 1/2 2/2", "A AT", [0, 1, 2]),
    ],
)
def test_model_allele_dosage_from_each_record_type(tmp_path, record, alleles, expected):
    ref, alt = alleles.split()
    site = {"chrom": ["chr1"], "position": 100, "id": "", "other": ref, "counted": alt, "ref": ref}
    path = write_vcf_records(tmp_path, record)
    model = pd.DataFrame(site)
    assert_allclose(read_genotypes_at(path, model).aligned_to(model).genotypes[:, 0], expected)
    flipped_model = model.assign(other=alt, counted=ref)
    actual = read_genotypes_at(path, flipped_model).aligned_to(flipped_model).genotypes[:, 0]
    assert_allclose(2 - actual, expected, atol=1e-6)


def test_gvcf_block_is_missing_if_model_lacks_ref(tmp_path):
    path = write_vcf_records(tmp_path, "1 40 . C <NON_REF> . . END=150 GT 0/0 0/0 0/0")
    site = {"chrom": "1", "position": [40, 100], "id": "", "other": "T", "counted": "C"}
    actual = read_genotypes_at(path, model := pd.DataFrame(site)).aligned_to(model)
    assert_array_equal(actual.genotypes[0], [2, NAN])


@pytest.mark.parametrize("name", ["a.vcf", "a.VCF.GZ"])
def test_invalid_call_on_undeclared_contig_in_gzipped_file(tmp_path, name):
    text = "##fileformat=VCFv4.2\n##contig=<ID=1>\n"
    text += "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a\n"
    text += "1 5 . A G . . . GT 0/1\n2 5 . A G . . . GT {}\n"
    (path := tmp_path / name).write_bytes(gzip.compress(text.replace(" ", "\t").encode()))
    with pytest.raises(InputError, match="after 1:5"):
        read_genotypes(path)
    path.write_bytes(gzip.compress(text.format("1/1").replace(" ", "\t").encode()))
    assert read_genotypes(path).genotypes.tolist() == [[1, 2]]
