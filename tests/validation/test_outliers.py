import numpy as np
import pytest

from fnngen.validation.outliers import find_outlier

DISTRIBUTIONS = {
    "normal": lambda rng, size: rng.normal(170, 10, size),
    "lognormal": lambda rng, size: rng.lognormal(0, 2, size),
    "pareto": lambda rng, size: rng.pareto(1, size),
    "t": lambda rng, size: rng.standard_t(2, size),
    "counts": lambda rng, size: rng.negative_binomial(0.3, 0.1, size).astype(float),
    "mostly zero": lambda rng, size: rng.lognormal(3, 1.5, size) * (rng.random(size) < 0.1),
    "zero or large": lambda rng, size: rng.normal(100, 3, size) * (rng.random(size) < 0.7),
    "near zero": lambda rng, size: np.abs(rng.normal(10, 3, size)),
    "doses": lambda rng, size: rng.choice([0.0, 1, 10, 1000], size),
    "censored": lambda rng, size: np.where(
        rng.random(size) < 0.15, 365, rng.normal(60, 5, size).round()
    ),
    "limit of detection": lambda rng, size: np.where(
        (values := rng.normal(10, 2, size)) < 7, 0.01, values
    ),
    "small shifted group": lambda rng, size: (
        rng.normal(size=size) + 100 * (np.arange(size) < size // 25)
    ),
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_skewed_and_heavy_tailed_traits_have_no_outlier(name):
    rng = np.random.default_rng(1)
    assert sum(find_outlier(DISTRIBUTIONS[name](rng, 300)) is not None for _ in range(200)) <= 4


@pytest.mark.parametrize(
    ("draw_trait", "errors"),
    [
        (DISTRIBUTIONS["normal"], [1725]),
        (DISTRIBUTIONS["normal"], [7000] * 60),
        (DISTRIBUTIONS["normal"], [17.2]),
        (DISTRIBUTIONS["normal"], [1850, 1725, 1610]),
        (DISTRIBUTIONS["normal"], [1000 * height for height in range(190, 150, -2)]),
        (lambda rng, size: rng.lognormal(0, 1, size), [7777]),
        (lambda rng, size: rng.integers(1, 6, size), [77] * 40),
        (lambda rng, size: rng.integers(0, 2, size), [11]),
    ],
)
def test_entry_errors_and_unknown_codes_are_outliers(draw_trait, errors):
    rng = np.random.default_rng(2)
    outliers = [find_outlier(np.append(draw_trait(rng, 300), errors)) for _ in range(50)]
    assert [outlier.value for outlier in filter(None, outliers)].count(errors[0]) >= 40
