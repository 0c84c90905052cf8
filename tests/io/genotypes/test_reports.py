"""The reports of DArT and of Illumina's GenomeStudio."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fnngen.errors import InputError
from fnngen.io.genotypes.reader import read_genotypes

EXPECTED = [[0, 2], [1, np.nan], [2, 0]]
DART_HEADER = """\
*,*,*,*,*,*,P1,P1,P1
*,*,*,*,*,*,1,2,3
AlleleID,SNP,SnpPosition,Chrom_Oat_v2,ChromPos_Oat_v2,RepAvg,a,b,c
"""
DART_TWO_ROWS = """\
71|F|0--8:C>T,,8,3A,9000,1,1,1,0
71|F|0-8:C>T-8:C>T,8:C>T,8,3A,9000,1,0,1,1
71|F|0--20:A>G,,20,3A,9000,0.98,0,-,1
71|F|0-20:A>G-20:A>G,20:A>G,20,3A,9000,0.98,1,-,0
"""
DART_ONE_ROW = """\
71|F|0-8:C>T-8:C>T,8:C>T,8,3A,9000,1,0,2,1
71|F|0-20:A>G-20:A>G,20:A>G,20,3A,9000,0.98,1,-,0
"""
SECTIONS = "[Header]\nGSGT Version,2.0.5\nProcessing Date,3/1/2026 9:15 AM\nNum SNPs,2\n[Data]\n"
STANDARD = """\
SNP Name,Sample ID,Allele1 - AB,Allele2 - AB,Allele1 - Forward,Allele2 - Forward,Chr,Position
1:900,a,A,A,C,C,3,9000
m2,a,B,B,G,G,4,7000
1:900,b,A,B,C,T,3,9000
m2,b,-,-,-,-,4,7000
m2,c,A,A,A,A,4,7000
1:900,c,B,B,T,T,3,9000
"""
MATRIX = ",a,b,c\n1:900,CC|0.9,CT|0.8,TT|0.7\nm2,GG|0.9,--|0.0,AA|0.8\n"


def read_text(directory, text, **options):
    (directory / "report.csv").write_text(text)
    return read_genotypes(directory / "report.csv", **options)


@pytest.mark.parametrize(
    "text",
    [
        DART_HEADER + DART_TWO_ROWS,
        DART_HEADER + DART_ONE_ROW,
        DART_HEADER.splitlines(True)[-1] + DART_ONE_ROW,
        SECTIONS + STANDARD,
        (SECTIONS + STANDARD).replace(",", "\t"),
        STANDARD,
        SECTIONS + MATRIX,
    ],
    ids=["two rows", "one row", "no plates", "standard", "tabs", "no sections", "matrix"],
)
@pytest.mark.parametrize("batch_size", [2**20, 1])
def test_report_gives_dosages_and_alleles(tmp_path, monkeypatch, text, batch_size):
    monkeypatch.setattr("fnngen.io.tables.grid.BATCH_SIZE", batch_size)
    monkeypatch.setattr("fnngen.io.genotypes.illumina.BATCH_SIZE", batch_size)
    actual = read_text(tmp_path, text)
    assert_array_equal(actual.genotypes, EXPECTED)
    assert list(actual.samples) == ["a", "b", "c"]
    assert list(actual.variants.other + actual.variants.counted) == ["CT", "AG"]


def test_report_positions(tmp_path):
    illumina = read_text(tmp_path, SECTIONS + STANDARD, region="4").variants
    assert (list(illumina.id), list(illumina.position)) == (["m2"], [7000])
    dart = read_text(tmp_path, DART_HEADER + DART_ONE_ROW, region="3A:9000-9000").variants
    assert list(dart.approximate) == [True, True]


def test_silicodart_scores_presence(tmp_path):
    text = "*,*,*,P1,P1\nCloneID,CallRate,Reproducibility,a,b\n71,1,1,0,1\n72,0.5,1,1,-\n"
    assert_array_equal(read_text(tmp_path, text).genotypes, [[0, 1], [1, np.nan]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DART_HEADER + DART_TWO_ROWS.split("\n", 1)[1], "line 4: in a two-row"),
        (DART_HEADER + DART_TWO_ROWS.rsplit("\n", 2)[0], "line 6: in a two-row"),
        (DART_HEADER + DART_TWO_ROWS.replace("0,-,1", "0,-,17"), "column 'c'.* read counts"),
        ("AlleleID,SNP,SnpPosition,x,y,z,a,b,c\n" + DART_ONE_ROW, "where the samples start"),
        (SECTIONS + STANDARD + "m2,b,A,A,A,A,4,7000\n", "several calls .* 'b'"),
        (SECTIONS + STANDARD.replace("Allele", "Intensity"), "without calls"),
        (SECTIONS + STANDARD.replace("Sample ID", "Well"), "needs the columns"),
    ],
)
def test_invalid_report_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, text)
