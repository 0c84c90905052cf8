import numpy as np
import pytest

from fnngen.errors import InputError
from fnngen.simulate.standins import draw_score, mix_components, simulate_gene


@pytest.fixture(scope="module")
def gene():
    return simulate_gene({"EUR": 1500, "AFR": 500}, seed=3)


def test_gene_has_30_common_minor_allele_snps(gene):
    assert gene.genotypes.shape == (2000, 30)
    assert (np.diff(gene.positions) > 0).all()
    assert 0.01 < gene.compute_frequencies().min() <= gene.compute_frequencies().max() < 0.5


def test_components_have_requested_variance_fractions(gene):
    rng = np.random.default_rng(0)
    score = draw_score(gene.genotypes, rng)
    age = rng.uniform(18, 77, 2000)
    trait = mix_components([(score, 0.2), (age, 0.5)], rng)
    fractions = [np.corrcoef(trait, term)[0, 1] ** 2 for term in (score, age)]
    np.testing.assert_allclose([*fractions, trait.var()], [0.2, 0.5, 1], atol=0.06)
    with pytest.raises(InputError, match="more than 1"):
        mix_components([(score, 0.6), (age, 0.5)], rng)
