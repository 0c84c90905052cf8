import numpy as np
from numpy.testing import assert_array_equal

from fnngen.genetics.ploidy import has_hemizygous_samples, scale_to_diploid


def test_haploid_calls_are_doubled():
    dosages = np.array([[1, 1, np.nan]], np.float32)
    scaled = scale_to_diploid(dosages, np.array([[True, False, True]]))
    assert_array_equal(scaled, [[2, 1, np.nan]])
    assert scaled.dtype == np.float32


def test_sex_without_heterozygotes_shows_hemizygosity():
    rng = np.random.default_rng(0)
    sex = np.repeat([1, 2], 20)
    dosages = rng.binomial(2, 0.4, (40, 30))
    assert not has_hemizygous_samples(dosages, None, sex)
    dosages[sex == 1] = 2 * rng.binomial(1, 0.4, (20, 30))
    assert has_hemizygous_samples(dosages, None, sex)
    assert not has_hemizygous_samples(dosages, None, None)
