"""GBLUP and RKHS against the mixed-model equations, and their tuning with families and visits."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from fnngen.models import make_model
from fnngen.models.linear.kernel import GBLUP

SAMPLE_COUNT = 40


def simulate_cohort(variant_count):
    rng = np.random.default_rng(variant_count)
    G = rng.binomial(2, 0.3, (SAMPLE_COUNT, variant_count))
    age = rng.normal(size=SAMPLE_COUNT)
    return G, age, G[:, :5].sum(axis=1) + age + rng.normal(size=SAMPLE_COUNT)


@pytest.mark.parametrize(("name", "variant_count"), [("gblup", 10), ("gblup", 90), ("rkhs", 10)])
def test_fit_matches_mixed_model_equations(name, variant_count):
    G, age, y = simulate_cohort(variant_count)
    if name == "rkhs":
        distances = cdist(G, G, "sqeuclidean")
        K = np.exp(-distances / distances.mean())
    else:
        centred = G - G.mean(axis=0)
        K = centred @ centred.T / G.var(axis=0).sum()
    X = np.column_stack([np.ones(SAMPLE_COUNT), age])
    precision = np.linalg.inv(K + 0.7 * np.eye(SAMPLE_COUNT))
    fixed = X @ np.linalg.solve(X.T @ precision @ X, X.T @ precision @ y)
    fitted = make_model(name, lambdas=0.7).fit(G, y, covariates=age).predict(G, covariates=age)
    np.testing.assert_allclose(fitted, fixed + K @ precision @ (y - fixed), atol=1e-8)


def test_tuning_holds_out_whole_families():
    rng = np.random.default_rng(0)
    families = np.repeat(np.arange(60), rng.integers(1, 4, 60))
    G = rng.binomial(2, 0.3, (60, 300))[families]
    y = rng.normal(size=60)[families]
    assert GBLUP().fit(G, y).lambda_ < 0.1
    assert GBLUP().fit(G, y, groups=families).lambda_ > 1


def test_singleton_groups_match_no_groups():
    G, _, y = simulate_cohort(30)
    assert GBLUP().fit(G, y, groups=np.arange(SAMPLE_COUNT)).lambda_ == GBLUP().fit(G, y).lambda_


def test_gblup_stores_no_per_sample_array():
    G, _, y = simulate_cohort(90)
    attributes = vars(GBLUP().fit(G, y))
    assert not [name for name, value in attributes.items() if SAMPLE_COUNT in np.shape(value)]


@pytest.mark.parametrize("variant_count", [60, 400])
def test_gblup_on_visits_matches_expanded_rows(variant_count):
    G, _, levels = simulate_cohort(variant_count)
    rng = np.random.default_rng(0)
    rows = rng.integers(SAMPLE_COUNT, size=150)
    times = rng.random(150)
    y = levels[rows] + times + rng.normal(size=150)
    model = GBLUP().fit(G, y, visits=(rows, times))
    expanded = GBLUP().fit(G[rows], y, covariates=times[:, None], groups=rows)
    assert model.lambda_ == expanded.lambda_
    assert model.effects_ == pytest.approx(expanded.effects_, rel=1e-6, abs=1e-12)
