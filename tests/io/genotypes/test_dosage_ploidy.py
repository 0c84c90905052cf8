"""Dosages on sex chromosomes in a VCF that has no GT."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fnngen.errors import InputError
from fnngen.io.genotypes.reader import read_genotypes

IS_MALE = np.arange(120) % 2 == 1


def simulate_x_dosages(variant_count, male_scale):
    """Return variants × samples."""
    rng = np.random.default_rng(0)
    frequencies = rng.uniform(0.1, 0.6, (variant_count, 1))
    dosages = rng.binomial(np.where(IS_MALE, 1, 2), frequencies)
    return dosages * np.where(IS_MALE, male_scale, 1)


def write_dosages(directory, dosages, chrom="X", spacing=500_000):
    lines = ["##fileformat=VCFv4.2", '##FORMAT=<ID=DS,Number=A,Type=Float,Description="">']
    samples = " ".join(f"s{index}" for index in range(dosages.shape[1]))
    lines.append(f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {samples}")
    for index, row in enumerate(dosages):
        lines.append(
            f"{chrom} {5_000_000 + index * spacing} . A G . . . DS {' '.join(map(str, row))}"
        )
    (directory / "g.vcf").write_text("\n".join(lines).replace(" ", "\t") + "\n")
    return directory / "g.vcf"


@pytest.mark.parametrize("chrom", ["X", "23", "Z"])
def test_whole_chromosome_shows_haploid_samples(tmp_path, chrom):
    pseudoautosomal = np.random.default_rng(1).binomial(2, 0.4, (8, len(IS_MALE)))
    dosages, expected = (
        np.vstack([simulate_x_dosages(400, scale), pseudoautosomal]) for scale in (1, 2)
    )
    data = read_genotypes(write_dosages(tmp_path, dosages, chrom))
    assert_array_equal(data.diploid().genotypes.T, expected)


def test_few_variants_with_haploid_samples_are_refused(tmp_path):
    dosages = simulate_x_dosages(20, 1)
    path = write_dosages(tmp_path, dosages)
    with pytest.raises(InputError, match=r"probably haploid.*--skip-check dosage-ploidy"):
        read_genotypes(path)
    data = read_genotypes(path, skip_check="dosage-ploidy")
    assert_array_equal(data.diploid().genotypes.T, dosages)


@pytest.mark.parametrize(
    ("dosages", "spacing"),
    [
        (simulate_x_dosages(20, 2), 500_000),
        (simulate_x_dosages(20, 1)[:, ~IS_MALE], 500_000),
        (simulate_x_dosages(1, 2).repeat(200, axis=0), 100),
        (np.full((200, 120), 0.7), 500_000),
    ],
    ids=["diploid scale", "females", "complete LD", "uncertain dosages"],
)
def test_diploid_dosages_are_unchanged(tmp_path, dosages, spacing):
    data = read_genotypes(write_dosages(tmp_path, dosages, spacing=spacing))
    assert_array_equal(data.diploid().genotypes.T, dosages.astype(np.float32))


@pytest.mark.parametrize("scale", [1, 2])
def test_y_dosages_have_one_scale(tmp_path, scale):
    data = read_genotypes(write_dosages(tmp_path, scale * np.array([[0, 1, 0.25]]), "chrY"))
    assert_array_equal(data.diploid().genotypes.T, [[0, 2, 0.5]])
