"""A saved model holds no label, covariate or exact time of fewer than five samples, and no ID."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fnngen
from fnngen.api import comparison
from fnngen.api.fitting import prepare_training_data
from fnngen.data.dataset import POOLED_LEVEL
from fnngen.errors import InputError
from fnngen.models import MODELS, make_model

SMALL_SETTINGS = {"n_basis": 6, "hidden": 4, "n_output_basis": 8, "max_iter": 2, "max_epochs": 2}


def make_small_model(name):
    model = make_model(name)
    return model.set_params(**{k: v for k, v in SMALL_SETTINGS.items() if k in model.get_params()})


@pytest.fixture
def outlier_cohort(study):
    """Genotypes, a trait in which the last sample is an outlier, and the IDs."""
    ids = study["genotypes"].samples
    trait = np.append(np.random.default_rng(0).normal(50, 1, 79), 93.7)
    return study["genotypes"], pd.DataFrame({"sample": ids, "y": trait}), ids


def save_to_bytes(model, directory):
    model.save(directory / "model.npz")
    return (directory / "model.npz").read_bytes().lower()


def test_singleton_level_and_covariate_are_not_stored(outlier_cohort, tmp_path):
    genotypes, trait, ids = outlier_cohort
    covariates = pd.DataFrame({"sample": ids, "site": ["A"] * 30 + ["B"] * 49 + ["Hospice"]})
    covariates = covariates.assign(clinic=["C"] * 79 + ["Prison"], dialysis=[0] * 78 + [None, 1])
    model = fnngen.fit(genotypes, trait, covariates, model="gblup")
    assert not any(
        word in save_to_bytes(model, tmp_path) for word in (b"hospice", b"prison", b"dialysis")
    )
    predicted = model.predict(genotypes, covariates).predicted
    assert predicted.iloc[-1] < 60
    assert predicted.equals(model.predict(genotypes, covariates.replace("Hospice", "B")).predicted)


@pytest.mark.parametrize("common_dosage", [0, 2])
def test_outlier_singleton_variant_is_dropped(outlier_cohort, common_dosage, caplog):
    genotypes, trait, _ = outlier_cohort
    genotypes = genotypes.take(np.arange(80))
    genotypes.genotypes[:, :2] = common_dosage
    genotypes.genotypes[[79, 5], [0, 1]] = 1
    model = fnngen.fit(genotypes, trait, model="gblup")
    assert model.predict(genotypes).predicted.iloc[-1] < 60
    assert model.variants.position[0] == 7_400_500 and "'17:7400000'" in caplog.text


def test_rare_levels_are_pooled_in_fit_and_predict(outlier_cohort, tmp_path):
    genotypes, trait, ids = outlier_cohort
    cages = np.r_[np.repeat([901, 902], 20), 7000 + np.arange(40) // 4]
    trait.y += 10 * (cages == 902) + 20 * (cages > 902)
    covariates = pd.DataFrame({"sample": ids, "cage": cages})
    model = fnngen.fit(genotypes, trait, covariates, model="gblup", categorical="cage")
    assert model.levels == {"cage": ["901", "902", POOLED_LEVEL]}
    assert b"cage=7" not in save_to_bytes(model, tmp_path)
    predicted = fnngen.load(tmp_path / "model.npz").predict(genotypes, covariates).predicted
    assert_allclose(predicted.groupby(cages.clip(max=903)).mean(), [50, 60, 71], atol=1)
    cohort = fnngen.read_cohort(genotypes, trait, covariates, categorical="cage")
    assert_allclose(model.predict_in_chunks(model.prepare_inputs(cohort))[:, 0], predicted)


def test_unknown_level_raises_without_pooled_level(study):
    model = fnngen.fit(**study, model="mean")
    with pytest.raises(InputError, match="never saw"):
        model.predict(study["genotypes"], study["covariates"].replace("F", "U"))


def test_sample_ids_are_not_stored_as_levels(outlier_cohort, tmp_path):
    genotypes, trait, ids = outlier_cohort
    sires = np.r_[ids[:2].repeat(20), ["bull"] * 40]
    covariates = pd.DataFrame({"sample": ids, "sire": sires, "tube": "n" + ids})
    model = fnngen.fit(genotypes, trait, covariates, model="gblup", categorical="tube")
    assert model.levels == {"sire": ["bull", POOLED_LEVEL]}
    assert b"p00" not in save_to_bytes(model, tmp_path)


def test_level_count_is_minimum_over_traits(outlier_cohort):
    genotypes, trait, ids = outlier_cohort
    traits = trait.assign(z=trait.y.mask(trait.index.isin(range(70, 79))))
    covariates = pd.DataFrame({"sample": ids, "site": np.repeat(list("ABC"), [40, 30, 10])})
    model = fnngen.fit(genotypes, traits, covariates, model="gblup")
    assert model.predict(genotypes, covariates).predicted.max() < 70


def test_covariate_count_is_of_samples_not_visits(study):
    cohort = fnngen.read_cohort(**study | {"phenotypes": make_age_table(study, 88.8)})
    treated = (cohort.visits.rows < 3) & (cohort.visits.times > 66)
    visit_covariates = np.column_stack([treated, cohort.observed_covariates()[:, 1]])
    cohort = fnngen.Dataset(**vars(cohort) | {"visit_covariates": visit_covariates})
    assert treated.sum() >= 5
    assert prepare_training_data(cohort).covariate_names == ("sex=male",)


def make_age_table(study, oldest, youngest=57.31):
    table = study["phenotypes"]
    ages = table.time + np.random.default_rng(1).uniform(0, 4, len(table)).round(2)
    return table.assign(time=np.r_[youngest, ages[1:-1], oldest])


@pytest.mark.parametrize("name", [name for name in MODELS if make_model(name).saveable])
def test_extreme_ages_are_not_stored(study, name, tmp_path):
    model = fnngen.fit(
        **study | {"phenotypes": make_age_table(study, 88.83)}, model=make_small_model(name)
    )
    assert model.span.tolist() == [56, 90]
    assert not any(age in save_to_bytes(model, tmp_path) for age in (b"88.83", b"57.31"))
    with np.load(tmp_path / "model.npz") as arrays:
        numbers = np.concatenate([a.ravel() for a in arrays.values() if a.dtype.kind == "f"])
    assert not np.isclose(numbers[:, None], [88.83, 57.31], rtol=1e-6).any()


@pytest.mark.parametrize("options", [{}, {"change": True}, {"source": True}])
def test_knots_are_independent_of_single_sample_times(study, options):
    options = options | {"model": make_small_model("fnn")}
    if "source" in options:
        options = {"source": fnngen.fit(**study, model=make_small_model("fnn"))}
    first, second = (
        fnngen.fit(**study | {"phenotypes": make_age_table(study, *limits)}, **options).estimator
        for limits in ((88.83, 57.31), (89.5, 56.2))
    )
    assert_array_equal(first.domain_, second.domain_)
    assert_array_equal(first.output_breaks_, second.output_breaks_)


@pytest.mark.parametrize(
    ("times", "span"),
    [
        ([0, 1, 2, 3], [0, 6]),  # only the last time belongs to a single sample
        ([0.011, 0.012, 0.019, 0.0213], [0.011, 0.022]),
        ([-30, 0, 30, 100], [-30, 200]),
    ],
)
def test_span_limit_is_exact_only_if_shared(study, times, span):
    table = study["phenotypes"].assign(time=np.tile(times, 80))
    table = table[(table.time < times[-1]) | (table["sample"] == "p007")]
    stored_times = prepare_training_data(fnngen.read_cohort(study["genotypes"], table)).times()
    assert stored_times[0] == span[0] and times[-1] < stored_times[-1] <= span[1]
    assert times[-1] not in stored_times


def test_compare_and_fit_pool_same_levels(outlier_cohort, monkeypatch):
    genotypes, trait, ids = outlier_cohort
    covariates = pd.DataFrame({"sample": ids, "cage": np.repeat(list("abcdefghijklmnop"), 5)})
    cohort = fnngen.read_cohort(genotypes, trait, covariates, categorical="cage")
    monkeypatch.setattr(comparison, "evaluate", lambda name, replicates, *args: list(replicates))
    (split,) = comparison.score_splits(cohort, {}, [1], 1)
    model = fnngen.fit(genotypes, trait[split.train], covariates, model="mean", categorical="cage")
    assert split.data.levels == model.levels and POOLED_LEVEL in model.levels["cage"]
