"""Scans of many scaffolds, of pseudoautosomal genes, and with a compressed kinship matrix."""

from compression import zstd

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from typer.testing import CliRunner

from fnngen.association import genome
from fnngen.cli import app
from fnngen.data.dataset import Dataset
from fnngen.io.genotypes.writing import write_vcf
from fnngen.io.kinship import read_kinship


def scan_genes(directory, chroms, genes, order=slice(None)):
    """Return the tables of variants and genes, for variants at the positions 10, 20 and so on."""
    rng = np.random.default_rng(0)
    variants = pd.DataFrame({"chrom": chroms, "position": 10 * np.arange(1, len(chroms) + 1)})
    data = Dataset(
        rng.binomial(2, 0.3, (60, len(chroms))),
        variants=variants.assign(id="", other="A", counted="G"),
        samples=[f"s{index}" for index in range(60)],
    )
    write_vcf(data.take_variants(order), directory / "g.vcf")
    pd.DataFrame({"sample": data.samples, "y": rng.normal(size=60)}).to_csv(
        directory / "y.csv", index=False
    )
    (directory / "genes.bed").write_text(genes)
    paths = {"genotypes": "g.vcf", "phenotypes": "y.csv", "genes": "genes.bed", "out": "scan"}
    options = [f"--{option}={directory / name}" for option, name in paths.items()]
    result = CliRunner().invoke(app, ["associate", "--kinship=none", "--threads=1", *options])
    assert result.exit_code == 0, result.output
    names = ("variants.tsv", "genes.tsv")
    return [pd.read_csv(directory / "scan" / name, sep="\t") for name in names]


@pytest.mark.slow
def test_merged_scaffolds_give_results_of_separate_batches(tmp_path, monkeypatch):
    chroms = np.repeat([f"scaffold{index}" for index in range(8)], 3)
    genes = "scaffold1 0 55 a\nscaffold2 0 1000 b\n"
    expected = scan_genes(tmp_path, chroms, genes)
    assert expected[1].variants.tolist() == [2, 3]
    monkeypatch.setattr(genome, "MAX_SEPARATE_RUNS", 1)
    for actual, table in zip(scan_genes(tmp_path, chroms, genes), expected, strict=True):
        pd.testing.assert_frame_equal(actual, table, rtol=1e-3, atol=1e-5)


@pytest.mark.slow
def test_genes_on_x_include_pseudoautosomal_variants(tmp_path):
    chroms = ["PAR1"] * 5 + ["X"] * 20
    _, genes = scan_genes(tmp_path, chroms, "X 0 30 inside\nX 35 70 across\nX 70 250 outside\n")
    assert genes.chrom.tolist() == ["PAR1", "X", "X"]
    assert genes.variants.tolist() == [3, 4, 18]


@pytest.mark.slow
@pytest.mark.parametrize("names", ["PAR1 X PAR2", "25 23 25"])
def test_gene_across_par_boundary_matches_unsplit_file(tmp_path, names):
    genes = "X 15 90 first\nX 100 150 middle\nX 205 290 last\n"
    _, expected = scan_genes(tmp_path, ["X"] * 30, genes)
    chroms = np.repeat(names.split(), [5, 20, 5])
    _, actual = scan_genes(tmp_path, chroms, genes, np.argsort(chroms, kind="stable"))
    assert actual.variants.tolist() == [8, 5, 9]
    pd.testing.assert_frame_equal(actual.drop(columns="chrom"), expected.drop(columns="chrom"))


@pytest.mark.parametrize(
    ("name", "text"),
    [("k.grm.sp.zst", "0 0 1\n1 0 0.5\n1 1 1\n"), ("k.grm.zst", "1 1 9 1\n2 1 9 0.5\n2 2 9 1\n")],
)
def test_zstd_compressed_kinship(tmp_path, name, text):
    (tmp_path / name).write_bytes(zstd.compress(text.encode()))
    (tmp_path / "k.grm.id").write_text("a a\nb b\n")
    actual = read_kinship(tmp_path / name, np.array(["a", "b"], object))
    assert_array_equal(actual.toarray(), [[1, 0.5], [0.5, 1]])
