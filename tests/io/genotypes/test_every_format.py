"""Properties that hold for every genotype format."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fnngen import fit
from fnngen.errors import InputError
from fnngen.io.genotypes.reader import open_genotypes, read_genotypes

FORMATS_WITHOUT_BASES = ("gapit.txt", "cross.csv", "cross.zip")  # their alleles are not bases
FORMATS_WITHOUT_POSITIONS = ("gapit.txt", "letters.txt")
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def shuffle_and_recode(data, seed, recode_alleles):
    """Shuffle both axes and, with `recode_alleles`, swap some alleles and complement others."""
    rng = np.random.default_rng(seed)
    variant_count = len(data.variants)
    data = data.take(rng.permutation(len(data))).take_variants(rng.permutation(variant_count))
    if not recode_alleles:
        return data
    data = data.turned(rng.random(variant_count) < 0.5)
    variants = data.variants
    other_strand = (rng.random(variant_count) < 0.5) & (
        variants.other.str.translate(COMPLEMENT) != variants.counted
    )
    alleles = {
        column: variants[column].mask(other_strand, variants[column].str.translate(COMPLEMENT))
        for column in ("other", "counted")
    }
    return data.with_variant_columns(**alleles)


@pytest.fixture(scope="module")
def reference_fit(cohort, write_genotypes, tmp_path_factory):
    rng = np.random.default_rng(1)
    trait = np.nan_to_num(cohort.genotypes) @ rng.normal(size=24) + rng.normal(size=len(cohort))
    phenotypes = pd.DataFrame({"sample": cohort.samples, "y": trait})
    path = write_genotypes(cohort, tmp_path_factory.mktemp("trained") / "calls.vcf")
    model = fit(path, phenotypes, model="gblup")
    expected = model.predict(path).set_index("sample").predicted
    assert np.corrcoef(expected[cohort.samples], trait)[0, 1] > 0.8
    return model, phenotypes, expected


@settings(max_examples=3, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 10**6))
def test_predictions_are_independent_of_format_order_and_strand(
    cohort, reference_fit, write_genotypes, tmp_path_factory, file_name, seed
):
    model, phenotypes, expected = reference_fit
    has_bases = file_name not in FORMATS_WITHOUT_BASES
    first, second = (
        write_genotypes(
            shuffle_and_recode(cohort, seed + index, has_bases),
            tmp_path_factory.mktemp("g") / file_name,
        )
        for index in range(2)
    )
    for fitted in [fit(first, phenotypes, model="gblup"), *[model] * has_bases]:
        actual = fitted.predict(second).set_index("sample").predicted
        assert_allclose(actual[expected.index], expected, atol=2e-3)


def test_region_blocks_match_whole_read(cohort, write_genotypes, tmp_path, file_name):
    path = write_genotypes(cohort, tmp_path / file_name)
    if file_name in FORMATS_WITHOUT_POSITIONS:
        with pytest.raises(InputError, match="gives no variant positions"):
            read_genotypes(path, "10")
        return
    regions = ["chr10:14,100-18,300", "2:5700-6400"]
    columns = [1, 2, *range(13, 20)]
    blocks = [block.genotypes for block in open_genotypes(path, regions).blocks(4 * len(cohort))]
    assert max(block.shape[1] for block in blocks) == 4
    assert_array_equal(np.hstack(blocks), cohort.genotypes[:, columns])
    assert_array_equal(read_genotypes(path, regions).genotypes, cohort.genotypes[:, columns])


@pytest.mark.parametrize("name", ["calls.vcf", "g.bed", "g.pgen", "pairs.hmp.txt"])
def test_merge_without_reference_calls_is_refused(cohort, write_genotypes, tmp_path, name):
    rng = np.random.default_rng(2)
    dosages = rng.binomial(2, 0.2, cohort.genotypes.shape).astype(np.float32)
    merged = write_genotypes(
        replace(cohort, genotypes=np.where(dosages, dosages, np.nan)), tmp_path / name
    )
    for read in (read_genotypes, lambda path: next(open_genotypes(path).blocks())):
        with pytest.raises(InputError, match=r"missing-to-ref.*--skip-check merged-samples"):
            read(merged)
    assert len(read_genotypes(merged, skip_check="merged-samples")) == 90
    for calls in (dosages, 2 - dosages):
        sparse = np.where(rng.random(calls.shape) < 0.4, np.nan, calls)
        assert (
            len(read_genotypes(write_genotypes(replace(cohort, genotypes=sparse), tmp_path / name)))
            == 90
        )


@pytest.mark.parametrize("name", ["g.pgen", "g.bgen", "g.traw"])
def test_fractional_dosages_are_preserved(cohort, write_genotypes, tmp_path, name):
    data = replace(cohort, genotypes=0.1 + 0.9 * cohort.genotypes)
    assert_allclose(
        read_genotypes(write_genotypes(data, tmp_path / name)).genotypes, data.genotypes, atol=1e-4
    )


@pytest.mark.parametrize("name", ["calls.vcf", "g.bed", "g.bgen", "g.traw"])
def test_region_x_excludes_autosome_23_that_precedes_it(
    cohort, write_genotypes, tmp_path, monkeypatch, name
):
    monkeypatch.setattr("fnngen.io.genotypes.variant_lists.CHUNK_LINES", 5)
    path = write_genotypes(
        cohort.with_variant_columns(chrom=np.repeat(["23", "X"], 12)), tmp_path / name
    )
    blocks = open_genotypes(path, "X").blocks(len(cohort))
    assert [block.variants.chrom[0] for block in blocks] == ["X"] * 12
