"""The option `map`, for a table without positions."""

import pytest

from fnngen.errors import InputError
from fnngen.io.genotypes.reader import read_genotypes

BY_SAMPLE = "id,m-1,m-2,m-3\na,0,2,1\nb,1,0,2\n"
MAP = "marker,chrom,pos\nm-3,2,7000\nother,9,1\nm-1,1,5000\nm-2,2,6000\n"


def read_with_map(directory, table=BY_SAMPLE, map_text=MAP, **options):
    (directory / "g.csv").write_text(table)
    (directory / "map.txt").write_text(map_text)
    return read_genotypes(directory / "g.csv", map=directory / "map.txt", **options)


@pytest.mark.parametrize(
    "table",
    [
        BY_SAMPLE,
        BY_SAMPLE.replace("-", "."),
        "id,a,b\nm-1,0,1\nm-2,2,0\nm-3,1,2\n",
        "snp,chr,pos,a,b\nm-1,7,0.5,0,1\nm-2,7,1.5,2,0\nm-3,7,2.5,1,2\n",
        "id,m-1,m-2,m-3\n,7,7,7\n,0,5,9\na,A,B,H\nb,H,A,B\n",
    ],
    ids=["sample rows", "names from R", "variant rows", "other positions", "cross"],
)
def test_map_places_variants_before_region_is_selected(tmp_path, table):
    actual = read_with_map(tmp_path, table, region="2")
    assert actual.positions.tolist() == [6000, 7000]
    assert (list(actual.samples), actual.genotypes.tolist()) == (["a", "b"], [[2, 1], [0, 2]])


@pytest.mark.parametrize(
    ("header", "row", "is_approximate"),
    [
        ("", "{chrom}\t{id}\t0\t{bp}", False),
        ("", "{chrom} {id} {millions} 0", True),
        ("", "{chrom} {id} 0.5 {bp} A G", False),
        ("Index\tName\tChromosome\tPosition\n", "1\t{id}\t{chrom}\t{bp}", False),
        ('"","Probe","Chr","Pos (cM)","Pos (bp)"\n', '"1","{id}",{chrom},9.5,{bp}', False),
        ("Chr;Locus;cM\n", "{chrom};{id};{millions}", True),
    ],
)
def test_map_layouts(tmp_path, header, row, is_approximate):
    rows = [
        row.format(id=f"m-{number}", chrom="1X2"[number - 1], bp=number * 10**6, millions=number)
        for number in (3, 1, 2)
    ]
    actual = read_with_map(tmp_path, map_text=header + "\n".join(rows)).variants
    assert (list(actual.chrom), list(actual.position / 10**6)) == (["1", "X", "2"], [1, 2, 3])
    assert ("approximate" in actual) == is_approximate


def test_variant_without_position_is_unplaced(tmp_path, caplog):
    actual = read_with_map(tmp_path, map_text="snp,chr,Mb\nm-1,1,0.5\nm-2,1,NA\n").variants
    assert (list(actual.chrom), list(actual.position)) == (["1", "1", "0"], [500_000, 0, 0])
    assert "lacks 1 of the 3 variants" in caplog.text


@pytest.mark.parametrize(
    ("map_text", "message"),
    [
        (MAP.replace("m-", "snp"), "lacks 3 of the 3 variants"),
        (MAP + "m-1,4,5000\n", "several positions for 'm-1'"),
        (MAP.replace("pos", "score"), "A map needs the columns"),
        (MAP.replace("6000", "far"), "the position 'far'"),
    ],
)
def test_invalid_map_is_refused(tmp_path, map_text, message):
    with pytest.raises(InputError, match=message):
        read_with_map(tmp_path, map_text=map_text)


def test_map_is_refused_for_vcf(tmp_path, cohort, write_genotypes):
    with pytest.raises(InputError, match="--map applies to tables"):
        read_genotypes(write_genotypes(cohort, tmp_path / "calls.vcf"), map="map.txt")


@pytest.mark.slow
def test_zipped_drops_table_with_zipped_map(reference_directory):
    directory = reference_directory / "data"
    actual = read_genotypes(directory / "genotyping.zip", "10", map=directory / "infoSNP.zip")
    assert actual.genotypes.shape == (246, 2899)
