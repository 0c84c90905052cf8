"""Each plausibility refusal names its override, and the override gives a usable result."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fnngen.errors import InputError
from fnngen.io.genotypes.reader import read_genotypes

DOSAGE_VCF = """##fileformat=VCFv4.2
##FORMAT=<ID=DS,Number=A,Type=Float,Description="">
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c
1 5 . A G . . . DS -1 0.5 3
""".replace(" ", "\t")


def read_with_override(path, check_name):
    with pytest.raises(InputError, match=f"--skip-check {check_name}"):
        read_genotypes(path)
    return read_genotypes(path, skip_check=check_name)


def test_skipped_dosage_range_makes_outliers_missing(tmp_path, caplog):
    (tmp_path / "g.vcf").write_text(DOSAGE_VCF)
    data = read_with_override(tmp_path / "g.vcf", "dosage-range")
    assert_array_equal(data.genotypes[:, 0], [np.nan, 0.5, np.nan])
    assert "DS outside 0 to 2 at 1:5" in caplog.text


def test_skipped_bed_padding_reads_listed_samples(cohort, write_genotypes, tmp_path):
    path = write_genotypes(cohort, tmp_path / "g.bed")
    fam = path.with_suffix(".fam")
    fam.write_text("".join(fam.read_text().splitlines(True)[:-1]))
    assert_array_equal(read_with_override(path, "bed-padding").genotypes, cohort.genotypes[:-1])


def test_skipped_position_unit_reads_megabases(tmp_path):
    (tmp_path / "g.csv").write_text("snp;chr;pos;a;b\nm1;1;3.067;0;1\nm2;1;4.000;2;1\n")
    data = read_with_override(tmp_path / "g.csv", "position-unit")
    assert data.positions.tolist() == [3_067_000, 4_000_000]
    assert data.variants.approximate.all()


def test_skipped_partial_map_discards_all_positions(tmp_path):
    (tmp_path / "g.csv").write_text("id,17:100,marker2\na,0,1\nb,2,0\n")
    data = read_with_override(tmp_path / "g.csv", "partial-map")
    assert data.variants[["chrom", "position"]].to_numpy().tolist() == [["", 1], ["", 2]]


def test_skipped_genotype_header_reads_first_row_as_header(tmp_path):
    (tmp_path / "g.csv").write_text("marker,A,C,1,2\nm1,0,1,2,0\nm2,2,1,0,1\n")
    data = read_with_override(tmp_path / "g.csv", "genotype-header")
    assert data.samples.tolist() == ["A", "C", "1", "2"]
    assert data.genotypes.T.tolist() == [[0, 1, 2, 0], [2, 1, 0, 1]]
