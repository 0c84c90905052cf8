"""`fnngen fit --from`, and `fnngen.fit(source=...)`."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fnngen
from fnngen.cli import app
from fnngen.errors import InputError
from fnngen.io.genotypes.writing import write_vcf
from fnngen.simulate.scaling import standardise
from fnngen.simulate.standins import simulate_named_gene

SOURCE_ROWS = np.arange(1500)
TARGET_ROWS = np.arange(1500, 1800)
SOURCE_COLUMNS = np.r_[0:30:3, 1:30:3, 29]
TARGET_COLUMNS = np.r_[0:30:3, 2:30:3]


@pytest.fixture(scope="module")
def gene():
    return simulate_named_gene({"EUR": 1800}, 5, np.random.default_rng(0))


@pytest.fixture(scope="module")
def trait(gene):
    signal = standardise(gene.genotypes @ np.linspace(0, 1, 30))
    noise = np.random.default_rng(1).normal(0, 0.5, 1800)
    return pd.DataFrame({"sample": gene.samples, "value": signal + noise})


def subset_genotypes(gene, rows, columns=slice(None), **variant_columns):
    variants = gene.variants.iloc[columns].reset_index(drop=True).assign(**variant_columns)
    samples = [gene.samples[row] for row in rows]
    return replace(
        gene, genotypes=gene.genotypes[rows][:, columns], samples=samples, variants=variants
    )


def assert_transferred(target, source, genotypes, trait):
    np.testing.assert_array_equal(target.estimator.weights_[0], source.estimator.weights_[0])
    assert not np.array_equal(target.estimator.weights_[-1], source.estimator.weights_[-1])
    assert np.mean((target.predict(genotypes).predicted - trait.value) ** 2) < 0.45


@pytest.fixture(scope="module")
def sparse_source(gene, trait):
    source = fnngen.fit(
        subset_genotypes(gene, SOURCE_ROWS, SOURCE_COLUMNS),
        trait,
        model=fnngen.FNN(n_basis=8, hidden=8),
    )
    return replace(source, build="GRCh37")


@pytest.mark.parametrize("model", ["nn", "fnn"])
def test_command_transfers_saved_network(gene, trait, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fnngen.fit(subset_genotypes(gene, SOURCE_ROWS), trait, model=model).save("source.npz")
    write_vcf(subset_genotypes(gene, TARGET_ROWS), "target.vcf")
    trait.to_csv("trait.csv", index=False)
    command = "fit --from source.npz --genotypes target.vcf --phenotypes trait.csv"
    assert (
        CliRunner().invoke(app, f"{command} --out new.npz", catch_exceptions=False).exit_code == 0
    )
    assert_transferred(fnngen.load("new.npz"), fnngen.load("source.npz"), gene, trait)
    library_model = fnngen.fit("target.vcf", "trait.csv", source="source.npz")
    pd.testing.assert_frame_equal(library_model.predict(gene), fnngen.load("new.npz").predict(gene))
    for extra_option, message in [
        ("--out new.npz --model nn", "omit --model"),
        ("--out new.npz --set hidden=3", "Unknown setting of a transfer"),
        ("--out source.npz", "one of the inputs"),
    ]:
        assert message in str(CliRunner().invoke(app, f"{command} {extra_option}").exception)


def test_target_with_extra_alt_alleles_matches_biallelic_target(gene, trait, tmp_path):
    source = fnngen.fit(
        subset_genotypes(gene, TARGET_ROWS), trait, model=fnngen.NN(hidden=3, lambdas=1)
    )
    write_vcf(subset_genotypes(gene, TARGET_ROWS), biallelic := tmp_path / "biallelic.vcf")
    multiallelic_text = re.sub(r"(?m)^(\d+(\t[^\t]+){4})", r"\1,*", biallelic.read_text())
    (tmp_path / "multiallelic.vcf").write_text(multiallelic_text)
    first, second = (
        fnngen.fit(p, trait, source=source) for p in (biallelic, tmp_path / "multiallelic.vcf")
    )
    assert ",*" in multiallelic_text and first.predict(gene).equals(second.predict(gene))


def test_fnn_transfers_to_other_variants(gene, trait, sparse_source, tmp_path):
    target_genotypes = subset_genotypes(gene, TARGET_ROWS, TARGET_COLUMNS)
    fnngen.fit(target_genotypes, trait, source=sparse_source).save(tmp_path / "new.npz")
    target = fnngen.load(tmp_path / "new.npz")
    assert set(target.variants.position) - set(sparse_source.variants.position)
    assert_transferred(
        target, sparse_source, subset_genotypes(gene, np.arange(1800), TARGET_COLUMNS), trait
    )


def test_shared_variant_counts_source_allele_even_if_major(gene, trait, sparse_source):
    target_genotypes = subset_genotypes(gene, TARGET_ROWS, TARGET_COLUMNS)
    target_genotypes.genotypes[:, 0] = 2 - target_genotypes.genotypes[:, 0]
    first = fnngen.fit(target_genotypes, trait, source=sparse_source).variants.iloc[0]
    assert first.counted == sparse_source.variants.counted[0]
    assert first["mean"] == pytest.approx(target_genotypes.genotypes[:, 0].mean())


def test_covariates_use_source_encoding(gene, trait):
    site = np.where(np.arange(1800) < 700, "north", "south")  # the target is all in the south
    covariates = pd.DataFrame({"sample": gene.samples, "site": site})
    source = fnngen.fit(subset_genotypes(gene, SOURCE_ROWS), trait, covariates, model="nn")
    target = fnngen.fit(subset_genotypes(gene, TARGET_ROWS), trait, covariates, source=source)
    assert target.levels == {"site": ["north", "south"]}
    with pytest.raises(InputError, match="needs the covariates"):
        fnngen.fit(subset_genotypes(gene, TARGET_ROWS), trait, source=source)


def test_mismatched_region_or_build_raises(gene, trait, sparse_source, tmp_path):
    position = gene.variants.position
    write_vcf(
        subset_genotypes(gene, TARGET_ROWS, position=position + 290_000), tmp_path / "moved.vcf"
    )
    for genotypes, message in [
        (
            replace(subset_genotypes(gene, TARGET_ROWS), build="GRCh38"),
            "build GRCh37, and .* on GRCh38",
        ),
        (tmp_path / "moved.vcf", "covers .*1:.*same genome build"),
        (subset_genotypes(gene, TARGET_ROWS, chrom="2"), "where the target has no variant"),
        (subset_genotypes(gene, TARGET_ROWS, position=position + 7), "has 0 of .* genome build"),
        (subset_genotypes(gene, TARGET_ROWS, slice(8)), "covers too little"),
    ]:
        with pytest.raises(InputError, match=message):
            fnngen.fit(genotypes, trait, source=sparse_source)
    for model, message in [("nn", "only an FNN"), ("flm", "NN or FNN")]:
        source = fnngen.fit(subset_genotypes(gene, TARGET_ROWS, SOURCE_COLUMNS), trait, model=model)
        with pytest.raises(InputError, match=message):
            fnngen.fit(subset_genotypes(gene, TARGET_ROWS, TARGET_COLUMNS), trait, source=source)
