"""A file for each chromosome gives the results of one file."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from typer.testing import CliRunner

import fnngen
from fnngen.cli import app
from fnngen.errors import InputError
from fnngen.io.genotypes.reader import open_genotypes, read_genotypes_at
from fnngen.popgen.rates import read_haplotypes


@pytest.fixture(autouse=True)
def enter_directory(tmp_path, monkeypatch, cohort):
    monkeypatch.chdir(tmp_path)
    noise = np.random.default_rng(1).normal(size=len(cohort))
    values = np.nansum(cohort.genotypes[:, [1, 14]], axis=1) + noise
    pd.DataFrame({"sample": cohort.samples, "value": values}).to_csv("y.csv", index=False)


@pytest.fixture
def write_parts(write_genotypes):
    def write_chromosomes(data, *names):
        """Write `chr<name>/<file>`. Every file but the first has its samples shuffled."""
        paths = []
        for index, chrom in enumerate(data.variants.chrom.unique()):
            part = data.take_variants((data.variants.chrom == chrom).to_numpy())
            if index:
                part = part.take(np.random.default_rng(index).permutation(len(part)))
            Path(f"chr{chrom}").mkdir(exist_ok=True)
            paths.append(write_genotypes(part, Path(f"chr{chrom}", names[index % len(names)])))
        return paths

    return write_chromosomes


def run_scan(genotypes, *options):
    line = f"associate --genotypes {genotypes} --phenotypes y.csv --out scan --threads 1"
    result = CliRunner().invoke(app, [*line.split(), *options], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return pd.read_csv("scan/variants.tsv", sep="\t")


@pytest.mark.parametrize("name", ["calls.vcf", "g.bed", "g.pgen", "g.bgen", "g.traw", "gapit.txt"])
def test_fit_and_prediction_match_single_file(cohort, write_genotypes, write_parts, name):
    single = write_genotypes(cohort, Path(name))
    paths = write_parts(cohort, name)
    model = fnngen.fit(single, "y.csv", model="gblup")
    expected = model.predict(single)
    pattern = f"chr{{chrom}}/{name}"
    pd.testing.assert_frame_equal(model.predict(pattern), expected)
    refitted = fnngen.fit(paths, "y.csv", model="gblup")
    pd.testing.assert_frame_equal(refitted.variants, model.variants)
    pd.testing.assert_frame_equal(refitted.predict(paths), expected)


@pytest.mark.parametrize(
    "name",
    ["g.bed", *(pytest.param(name, marks=pytest.mark.slow) for name in ("calls.vcf", "g.pgen"))],
)
def test_scan_matches_single_file(cohort, write_genotypes, write_parts, name):
    write_parts(cohort, name)
    expected = run_scan(write_genotypes(cohort, Path(name)))
    assert len(expected) == 24
    pd.testing.assert_frame_equal(run_scan(f"chr{{chrom}}/{name}"), expected)


@pytest.mark.slow
def test_workflow_scan_and_comparison_take_a_pattern(cohort, write_parts, run_snakemake, tmp_path):
    write_parts(cohort, "g.bed")
    entry = {"genotypes": "chr{chrom}/g", "phenotypes": "y.csv"}
    comparisons = {"a": entry | {"models": ["gblup"]}}
    run_snakemake(
        tmp_path, "scans", "comparisons", scans={"a": entry}, comparisons=comparisons, replicates=2
    )
    actual = pd.read_csv("results/scans/a/variants.tsv", sep="\t")
    pd.testing.assert_frame_equal(actual, run_scan("chr2/g.bed chr10/g.bed"))
    assert "chr10/g.fam" in Path("results/comparisons/a/provenance.json").read_text()


def test_formats_may_differ(cohort, write_parts):
    data = fnngen.read_genotypes(write_parts(cohort, "calls.vcf", "g.bed"))
    assert_array_equal(data.genotypes, cohort.genotypes)
    assert data.variants.ref.tolist() == [*cohort.variants.other[:12], *[""] * 12]


def test_region_opens_only_its_file(cohort, write_parts):
    write_parts(cohort, "calls.vcf")
    Path("chr2/calls.vcf").write_text("damaged")
    assert len(fnngen.read_genotypes("chr{chrom}/calls.vcf", "chr10").variants) == 12
    with pytest.raises(InputError, match="chr2/calls"):
        fnngen.read_genotypes("chr{chrom}/calls.vcf")


@pytest.mark.parametrize(("other", "is_x"), [("22", True), ("29", False)])
def test_all_files_decide_whether_23_is_x(cohort, write_parts, other, is_x):
    write_parts(cohort.with_variant_columns(chrom=np.repeat(["23", other], 12)), "g.bed")
    file = open_genotypes("chr{chrom}/g", "23")
    assert len(file.read().variants) == 12
    assert file.chromosomes.is_sex_chromosome("23") == is_x


def test_model_finds_the_files_of_cattle_chromosomes(cohort, write_parts):
    chroms = np.repeat(["1", "23", "27", "29"], 6)
    write_parts(cohort.with_variant_columns(chrom=chroms), "dosages.vcf")
    pattern = "chr{chrom}/dosages.vcf"
    model = fnngen.fit(pattern, "y.csv", region="23 27", model="gblup")
    data = read_genotypes_at(pattern, model.variants)
    assert_array_equal(cohort.with_genotypes(data).diploid().genotypes, cohort.genotypes[:, 6:18])


def test_absent_samples_have_missing_calls(cohort, write_parts, write_genotypes, caplog):
    paths = write_parts(cohort, "g.bed")
    write_genotypes(cohort.take(np.arange(5, 90)).take_variants(slice(12)), paths[0])
    data = fnngen.read_genotypes(paths)
    expected = cohort.genotypes.copy()
    expected[:5, :12] = np.nan
    assert_allclose(cohort.with_genotypes(data).genotypes, expected)
    assert "lacks 5 samples" in caplog.text


def test_files_of_different_data_sets_are_refused(cohort, write_parts, write_genotypes):
    first, second = write_parts(cohort, "g.bed")
    with pytest.raises(InputError, match="hold the same variants"):
        fnngen.read_genotypes([first, second, write_genotypes(cohort, Path("calls.vcf"))])
    with pytest.raises(InputError, match="has no positions"):
        fnngen.read_genotypes([first, write_genotypes(cohort, Path("gapit.txt"))])
    write_genotypes(cohort.take_variants(slice(6, 18)), second)
    with pytest.raises(InputError, match="holds chromosome 2"):
        fnngen.read_genotypes("chr{chrom}/g.bed")
    write_genotypes(replace(cohort, samples=cohort.samples + "x"), second)
    with pytest.raises(InputError, match="has other samples"):
        fnngen.read_genotypes([first, second])
    with pytest.raises(InputError, match="No genotype file matches"):
        fnngen.read_genotypes("c{chrom}.bed")


def test_haplotypes_are_matched_by_sample(cohort, write_genotypes):
    rng = np.random.default_rng(2)
    calls = pd.DataFrame(rng.choice(["0|0", "0|1", "1|0", "1|1"], (24, 90)), columns=cohort.samples)
    variants = cohort.variants[["chrom", "position", "id", "other", "counted"]]
    sites = variants.set_axis(["#CHROM", "POS", "ID", "REF", "ALT"], axis=1)
    sites = sites.assign(QUAL=".", FILTER=".", INFO=".", FORMAT="GT")
    header = write_genotypes(cohort, Path("calls.vcf")).read_text().partition("#CHROM")[0]
    for name, table in {
        "all": sites.join(calls),
        "c2": sites.join(calls)[:12],
        "c10": sites.join(calls.iloc[:, ::-1])[12:],
        "part1": sites.join(calls)[:6],
        "part2": sites.join(calls)[6:],
    }.items():
        Path(f"{name}.vcf").write_text(header + table.to_csv(sep="\t", index=False))
    expected_loci, expected = read_haplotypes("all.vcf")
    loci, actual = read_haplotypes(["c2.vcf", "c10.vcf"])
    pd.testing.assert_frame_equal(loci, expected_loci)
    assert_array_equal(actual.alleles, expected.alleles)
    with pytest.raises(InputError, match="phase may not continue"):
        read_haplotypes(["part1.vcf", "part2.vcf"])


def test_pipe_is_named_as_the_cause():
    os.mkfifo("g.vcf")
    with pytest.raises(InputError, match="is a pipe"):
        fnngen.read_genotypes("g.vcf")
