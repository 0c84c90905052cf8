"""Regions and variant matching agree on what the chromosomes 23 to 26 are."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fnngen.data.regions import Region
from fnngen.errors import InputError
from fnngen.io.genotypes.reader import open_genotypes, read_genotypes, read_genotypes_at
from fnngen.jobs.scans import format_job_list

FILE_NAMES = ["calls.vcf", "g.bed", "g.pgen", "g.bgen", "g.traw"]


def rename_chromosomes(cohort, names):
    return cohort.with_variant_columns(chrom=np.repeat(names.split(), 12))


@pytest.mark.parametrize("name", FILE_NAMES)
@pytest.mark.parametrize(("names", "expected"), [("23 26", "X"), ("23 29", "autosome")])
def test_kind_uses_chromosomes_outside_region(
    cohort, write_genotypes, tmp_path, name, names, expected
):
    path = write_genotypes(rename_chromosomes(cohort, names), tmp_path / name)
    assert open_genotypes(path, "23").chromosomes.get_kind("23") == expected
    pickled = pickle.dumps(open_genotypes(path, "23").chromosomes)
    assert pickle.loads(pickled).get_kind("23") == expected


def test_region_23_does_not_select_x_of_other_species(cohort, write_genotypes, tmp_path):
    path = write_genotypes(rename_chromosomes(cohort, "29 X"), tmp_path / "calls.vcf")
    with pytest.raises(InputError, match="no chromosome 23"):
        read_genotypes(path, "23")


@pytest.mark.parametrize("name", FILE_NAMES)
@pytest.mark.parametrize("names", ["PAR1 X", "X PAR2", "chrX chrXY", "23 25", "PAR1 23", "XY XY"])
def test_region_x_includes_pseudoautosomal_variants(cohort, write_genotypes, tmp_path, name, names):
    data = rename_chromosomes(cohort, names).with_variant_columns(position=np.arange(1, 25))
    path = write_genotypes(data, tmp_path / name)
    assert list(read_genotypes(path, "X").positions) == list(range(1, 25))
    assert list(read_genotypes(path, "23:2-3").positions) == [2, 3]
    assert read_genotypes(path, "GENE=X:11-14").variants.region.tolist() == ["GENE"] * 4


def test_region_x_excludes_autosome_25(cohort, write_genotypes, tmp_path):
    path = write_genotypes(rename_chromosomes(cohort, "25 X"), tmp_path / "g.bed")
    assert set(read_genotypes(path, "X").variants.chrom) == {"X"}


@pytest.mark.parametrize("region", [None, "X", "X XY"])
@pytest.mark.parametrize("names", ["1 23 24 25", "1 X Y XY", "PAR1 X XY Y"])
def test_scan_jobs_cover_each_variant_once(cohort, write_genotypes, tmp_path, names, region):
    data = cohort.with_variant_columns(chrom=np.repeat(names.split(), 6), position=np.arange(1, 25))
    path = write_genotypes(data, tmp_path / "g.bed")
    jobs = map(json.loads, format_job_list(open_genotypes(path, region)).splitlines())
    parts = [read_genotypes(path, [Region(*fields) for fields in job]).positions for job in jobs]
    assert_array_equal(np.concatenate(parts), read_genotypes(path, region).positions)


def test_region_xy_selects_human_code_25(cohort, write_genotypes, tmp_path):
    path = write_genotypes(rename_chromosomes(cohort, "23 25"), tmp_path / "g.bed")
    assert set(read_genotypes(path, "XY").variants.chrom) == {"25"}


@pytest.mark.parametrize(
    ("model_names", "target_names", "is_matched"),
    [("23 2", "X 2", True), ("X 2", "23 2", True), ("23 29", "X 29", False)],
)
def test_23_matches_x_only_with_human_codes(
    cohort, write_genotypes, tmp_path, model_names, target_names, is_matched
):
    variants = rename_chromosomes(cohort, model_names).variants
    path = write_genotypes(rename_chromosomes(cohort, target_names), tmp_path / "calls.vcf")
    genotypes = read_genotypes_at(path, variants).aligned_to(variants).genotypes
    assert_array_equal(genotypes[:, :12], cohort.genotypes[:, :12] if is_matched else np.nan)
    assert_array_equal(genotypes[:, 12:], cohort.genotypes[:, 12:])
