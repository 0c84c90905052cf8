"""Prediction on a second file: its alleles, its calls and its covariates."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fnngen
from fnngen import Dataset
from fnngen.data.matching import match_variants
from fnngen.errors import InputError

SAMPLE_COUNT = 300
VARIANT_COUNT = 40
COMPLEMENT = str.maketrans("ACGT", "TGCA")
# The indices of the two A/T variants.
RARE_AT = 0
COMMON_AT = 1
FREQUENCIES = np.r_[0.1, 0.47, np.linspace(0.05, 0.3, 30), np.linspace(0.7, 0.9, 8)]


def simulate_genotypes(count=SAMPLE_COUNT, seed=0, fst=0.0, missing=0.0):
    rng = np.random.default_rng(seed)
    p = FREQUENCIES
    if fst:
        p = rng.beta(p * (1 / fst - 1), (1 - p) * (1 / fst - 1))
    dosages = rng.binomial(2, p, (count, VARIANT_COUNT)).astype(np.float32)
    dosages[rng.random(dosages.shape) < missing] = np.nan
    variants = pd.DataFrame(
        {"chrom": "1", "position": 1000 + 100 * np.arange(VARIANT_COUNT), "other": "A"}
    )
    variants = variants.assign(counted=["T", "T", *"GC" * 19], region="1")
    variants["id"] = [f"rs{k}" for k in range(VARIANT_COUNT)]
    return Dataset(dosages, variants=variants, samples=[f"s{k:03}" for k in range(count)])


def simulate_trait(data):
    signal = np.nan_to_num(data.genotypes) @ np.linspace(2, 0.1, VARIANT_COUNT)
    noise = np.random.default_rng(1).normal(size=len(data))
    return pd.DataFrame({"sample": data.samples, "y": np.exp((signal + noise) / 8)})  # skewed


def fit_model(data, covariates=None, model="gblup"):
    return fnngen.fit(data, simulate_trait(data), covariates, model=model)


def map_alleles(data, rename, columns=slice(None)):
    alleles = data.variants[["other", "counted"]].copy()
    alleles.iloc[columns] = alleles.iloc[columns].map(rename)
    return data.with_variant_columns(**alleles)


def complement_strand(data, columns=slice(None)):
    return map_alleles(data, lambda allele: allele.translate(COMPLEMENT), columns)


def flip_alleles(data, mask=True):
    return data.turned(np.broadcast_to(mask, VARIANT_COUNT)).with_variant_columns(flipped=None)


def remove_allele_names(data):
    return map_alleles(data, lambda allele: "")


def drop_variants(data, *columns):
    return data.take_variants(~np.isin(np.arange(VARIANT_COUNT), columns))


def assert_same_predictions(model, first, second):
    assert_allclose(model.predict(first).predicted, model.predict(second).predicted, rtol=1e-6)


@pytest.fixture(scope="module")
def model():
    return fit_model(simulate_genotypes())


@pytest.mark.parametrize(
    "rename",
    [str.lower, lambda a: str("ACGT".index(a) + 1), lambda a: a + "TG"],
    ids=["lower case", "numbered", "padded"],
)
def test_allele_spellings_are_normalised(model, rename):
    for new in (simulate_genotypes(seed=2), simulate_genotypes(1, seed=2)):
        assert_same_predictions(model, map_alleles(flip_alleles(new), rename), new)


@pytest.mark.parametrize("columns", [[RARE_AT, COMMON_AT, 5, 9], [5, 9], slice(None)])
def test_mixed_strands_resolve_ambiguous_variants_by_frequency(model, columns):
    new = simulate_genotypes(seed=2)
    assert_same_predictions(
        model,
        complement_strand(flip_alleles(new, np.arange(VARIANT_COUNT) % 3 == 0), columns),
        drop_variants(new, COMMON_AT),
    )


def test_single_sample_cannot_resolve_ambiguous_variants(model):
    sample = simulate_genotypes(1, seed=3)
    assert_same_predictions(
        model, complement_strand(sample, [5, 9]), drop_variants(sample, RARE_AT, COMMON_AT)
    )


def test_single_ambiguous_variant_on_other_strand_is_resolved(model):
    new = simulate_genotypes(seed=2)
    assert_same_predictions(model, complement_strand(new, [RARE_AT]), drop_variants(new, COMMON_AT))


def test_numeric_allele_codes_are_resolved_by_frequency(model):
    new = simulate_genotypes(seed=2)
    coded = flip_alleles(new, FREQUENCIES > 0.5).with_variant_columns(other="2", counted="1")
    assert_same_predictions(model, coded, drop_variants(new, COMMON_AT))
    with pytest.raises(InputError, match="absent"):
        model.predict(coded.take(np.arange(1)))


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("mask", [True, FREQUENCIES > 0.5, np.arange(VARIANT_COUNT) == 3])
def test_flipped_file_without_allele_names_raises(model, named, mask):
    new = simulate_genotypes(seed=2)
    unnamed_model = fit_model(remove_allele_names(simulate_genotypes()))
    selected_model = model if named else unnamed_model
    assert_allclose(
        selected_model.predict(remove_allele_names(new)).predicted, model.predict(new).predicted
    )
    with pytest.raises(InputError, match="count the other allele"):
        selected_model.predict(remove_allele_names(flip_alleles(new, mask)))


def test_flipped_single_sample_without_allele_names_raises():
    model = fit_model(remove_allele_names(simulate_genotypes()))
    samples = simulate_genotypes(20, seed=3)
    for row in range(20):
        sample = samples.take(np.array([row]))
        assert model.predict(remove_allele_names(sample)).predicted.notna().all()
        with pytest.raises(InputError, match="count the other allele"):
            model.predict(remove_allele_names(flip_alleles(sample)))


def test_skipped_orientation_checks_keep_assumed_alleles(model):
    mirrored = flip_alleles(simulate_genotypes(seed=2))
    relabelled = replace(simulate_genotypes(), genotypes=mirrored.genotypes)
    unnamed = remove_allele_names(mirrored)
    with pytest.raises(InputError, match="--skip-check mirrored-frequencies"):
        model.predict(unnamed)
    actual = model.predict(unnamed, skip_check=["mirrored-frequencies"])
    expected = model.estimator.predict_dataset(
        relabelled.aligned_to(model.variants.drop(columns="mean"))
    )
    assert_allclose(actual.predicted, expected[:, 0], rtol=1e-6)

    common = simulate_genotypes().take_variants(np.array([COMMON_AT]))
    trait = pd.DataFrame({"sample": common.samples, "y": common.genotypes[:, 0]})
    small_model = fnngen.fit(common, trait, model="gblup")
    with pytest.raises(InputError, match="--skip-check unconfirmed-alleles"):
        small_model.predict(remove_allele_names(common))
    actual = small_model.predict(remove_allele_names(common), skip_check=["unconfirmed-alleles"])
    assert_allclose(actual.predicted, small_model.predict(common).predicted)


@pytest.mark.parametrize("alleles", ["Dd", "Aa"])
def test_alleles_that_differ_only_in_case_are_distinct(alleles):
    data = simulate_genotypes().with_variant_columns(other=alleles[0], counted=alleles[1])
    model = fit_model(data)
    assert_same_predictions(model, flip_alleles(data), data)
    homozygote = replace(data.take(np.arange(1)), genotypes=np.full((1, VARIANT_COUNT), 2.0))
    assert_same_predictions(model, homozygote.with_variant_columns(other="0"), homozygote)


@pytest.mark.parametrize("alleles", ["12", "24", "Dd"])
@pytest.mark.parametrize("suffix", ["_{counted}", "_{counted}(/{other})"])
def test_raw_file_that_counts_other_allele_is_flipped(tmp_path, alleles, suffix):
    def write_raw(data, name):
        columns = [row["id"] + suffix.format(**row) for row in data.variants.to_dict("records")]
        fields = {"FID": 0, "IID": data.samples, "PAT": 0, "MAT": 0, "SEX": 0, "PHENOTYPE": -9}
        table = pd.DataFrame(fields).join(pd.DataFrame(data.genotypes, columns=columns))
        table.to_csv(tmp_path / name, sep=" ", index=False)
        return tmp_path / name

    data = simulate_genotypes(60).with_variant_columns(other=alleles[0], counted=alleles[1])
    training_path = write_raw(data, "training.raw")
    target_path = write_raw(flip_alleles(data, np.arange(VARIANT_COUNT) % 2 == 1), "target.raw")
    model = fnngen.fit(training_path, simulate_trait(data), model="gblup")
    assert_same_predictions(model, target_path, training_path)
    assert_same_predictions(model, data, training_path)


def test_stored_raw_column_names_match_ids_and_alleles():
    stored = pd.DataFrame({"id": ["rs1_1", "rs2_2"], "flipped": [False, True], "position": [1, 2]})
    stored = stored.assign(chrom="", other="", counted="")
    available = stored.assign(id=["rs1", "rs2"], counted=["2", "2"], flipped=False)
    rows, swapped = match_variants(stored, available)
    assert (rows.tolist(), swapped.tolist()) == ([0, 1], [True, True])
    rows, _ = match_variants(stored.assign(id=["m_1", "m_2"]), stored.assign(id=["m_2", "m_3"]))
    assert rows.tolist() == [-1, 0]


def test_insertion_and_deletion_at_one_position_are_matched_separately():
    both = pd.DataFrame({"other": ["A", "AT"], "counted": ["AT", "A"], "ref": ["A", "AT"]})
    both = both.assign(chrom="1", position=5, id="")
    without_ref = both.drop(columns="ref")
    assert match_variants(both, without_ref[::-1])[0].tolist() == [1, 0]
    assert match_variants(both, without_ref[1:])[0].tolist() == [-1, 0]
    assert match_variants(without_ref[1:], both)[0].tolist() == [1]
    assert match_variants(both[:1], both[1:])[0].tolist() == [-1]
    # Without REF, only frequencies show that the swapped alleles are another variant.
    insertion = both[:1].assign(mean=0.2)
    for mean, row in ((1.8, 0), (0.2, -1)):
        assert match_variants(insertion, without_ref[1:].assign(mean=mean))[0].tolist() == [row]


@pytest.mark.parametrize(
    ("autosome_count", "first", "second", "is_same"),
    [
        (22, "X", "PAR1", True),
        (22, "PAR2", "25", True),
        (29, "X", "30", True),
        (29, "MT", "33", True),
        (29, "X", "23", False),
        (28, "X", "30", False),
    ],
)
def test_chromosome_codes_are_matched(autosome_count, first, second, is_same):
    autosomes = list(map(str, range(1, autosome_count + 1)))
    requested, available = (
        pd.DataFrame({"chrom": [name, *autosomes], "position": [9] + [1] * autosome_count}).assign(
            id="", other="A", counted="G"
        )
        for name in (first, second)
    )
    assert (match_variants(requested, available)[0][0] == 0) == is_same


def test_nearly_uncalled_variants_count_as_absent(model):
    new = simulate_genotypes(seed=2)
    new.genotypes[5:, :12] = np.nan
    with pytest.raises(InputError, match="12 of the model's 40 variants are absent"):
        model.predict(new)
    assert model.predict(new, max_absent=0.3).predicted.notna().all()


def test_variant_without_calls_or_alleles_is_absent(model):
    """PLINK writes both of its alleles as 0."""
    for new in (simulate_genotypes(seed=2), simulate_genotypes(1, seed=2)):
        new.genotypes[:, 7] = np.nan
        assert_same_predictions(
            model, map_alleles(new, lambda allele: "0", [7]), drop_variants(new, 7)
        )


def test_variants_are_not_matched_by_order(caplog):
    def remove_positions(data, ids):
        return data.with_variant_columns(chrom="", position=np.arange(1, VARIANT_COUNT + 1), id=ids)

    names = simulate_genotypes().variants.id
    with pytest.raises(InputError, match="no identity"):
        fit_model(remove_positions(simulate_genotypes(), "."))
    model = fit_model(remove_positions(simulate_genotypes(), names.mask(names.index < 3, ".")))
    assert len(model.variants) == VARIANT_COUNT - 3 and "3 variants with no position" in caplog.text
    with pytest.raises(InputError, match="no identity"):
        model.predict(remove_positions(simulate_genotypes(), "."))
    assert_same_predictions(
        model,
        remove_positions(
            simulate_genotypes().take_variants(np.arange(VARIANT_COUNT)[::-1]), list(names[::-1])
        ),
        simulate_genotypes(),
    )


def test_absent_variants_error_names_cause(model):
    sample = simulate_genotypes(1)
    for target, cause in (
        (sample.take_variants(sample.genotypes[0] > 0), "give a gVCF"),
        (
            simulate_genotypes().with_variant_columns(
                chrom="", id=[f"m{k}" for k in range(VARIANT_COUNT)]
            ),
            "same names",
        ),
        (simulate_genotypes().with_variant_columns(chrom="2"), "genome build"),
    ):
        with pytest.raises(InputError, match=cause):
            model.predict(target)


def test_low_call_rate_samples_are_predicted_as_nan(model):
    new = simulate_genotypes(seed=2)
    new.genotypes[0] = np.nan
    new.genotypes[1, 15:] = np.nan
    new.genotypes[2, 30:] = np.nan
    assert model.predict(new).predicted.isna().tolist() == [True] * 2 + [False] * (SAMPLE_COUNT - 2)
    for sparse_data in (new.take(np.array([1])), simulate_genotypes(missing=0.8)):
        with pytest.raises(InputError, match=r"far fewer than in training.*--max-absent 1"):
            model.predict(sparse_data)
        assert model.predict(sparse_data, max_absent=1).predicted.notna().all()


@pytest.mark.parametrize(
    "rename", [lambda data: data, remove_allele_names], ids=["named", "nameless"]
)
@pytest.mark.parametrize("missing", [0, 0.4])
def test_plausible_targets_pass_checks(rename, missing, caplog):
    model = fit_model(rename(simulate_genotypes(missing=missing)))
    for seed in range(2, 8):
        for target in (
            simulate_genotypes(seed=seed, missing=0.4),
            simulate_genotypes(seed=seed, fst=0.15),
            simulate_genotypes(1, seed, fst=0.15, missing=missing),
        ):
            assert model.predict(rename(target)).predicted.notna().all()
    assert "absent" not in caplog.text


def simulate_covariates(count=SAMPLE_COUNT, seed=0):
    rng = np.random.default_rng(seed)
    columns = {
        "age": rng.normal(55, 8, count),
        "height": rng.normal(170, 9, count),
        "weight": rng.normal(75, 14, count),
        "income": rng.lognormal(10, 1, count),
        "pc1": rng.normal(0, 0.01, count),
        "smoker": 1 + np.arange(count) % 2,
    }
    return pd.DataFrame({"sample": simulate_genotypes(count).samples, **columns})


@pytest.fixture(scope="module")
def covariate_model():
    return fit_model(simulate_genotypes(), simulate_covariates())


@pytest.mark.parametrize(
    ("change", "count"),
    [
        ("age = 12 * age", 1),
        ("age = 2020 - age", SAMPLE_COUNT),
        ("age = (age - 55) / 8", SAMPLE_COUNT),
        ("height = height / 100", 1),
        ("height = height / 2.54", SAMPLE_COUNT),
        ("weight = weight * 2.2", SAMPLE_COUNT),
        ("income = income / 1000", SAMPLE_COUNT),
        ("pc1 = pc1 * 100", SAMPLE_COUNT),
        ("smoker = smoker - 1", SAMPLE_COUNT),
    ],
)
def test_covariate_in_other_units_requires_extrapolate(covariate_model, change, count):
    inputs = simulate_genotypes(count), simulate_covariates(count, seed=1).eval(change)
    with pytest.raises(InputError, match=f"'{change.split()[0]}' seems to be in other units"):
        covariate_model.predict(*inputs)
    assert len(covariate_model.predict(*inputs, extrapolate=True)) == count


def test_shifted_population_and_extreme_samples_pass_unit_check(covariate_model):
    shifted = simulate_covariates(seed=1).eval(
        "age = age + 25\npc1 = 2 * pc1 + 0.2\nincome = income / 5"
    )
    assert (
        len(covariate_model.predict(simulate_genotypes(), shifted.assign(smoker=2))) == SAMPLE_COUNT
    )
    table = simulate_covariates(seed=2)
    numbers = table.drop(columns="sample")
    for row in {*numbers.idxmax(), *numbers.idxmin()}:
        assert len(covariate_model.predict(simulate_genotypes().take(np.array([row])), table)) == 1


def test_transfer_applies_alignment_and_checks():
    source = fit_model(
        simulate_genotypes(), simulate_covariates(), fnngen.NN(hidden=3, max_iter=20, lambdas=1)
    )
    new = simulate_genotypes(seed=2)
    covariates = simulate_covariates(seed=2)
    first, second = (
        fnngen.fit(target, simulate_trait(new), covariates, source=source).predict(
            target, covariates
        )
        for target in (complement_strand(new), drop_variants(new, COMMON_AT))
    )
    assert_allclose(first.predicted, second.predicted)
    with pytest.raises(InputError, match="other units"):
        fnngen.fit(new, simulate_trait(new), covariates.eval("age = 12 * age"), source=source)
    with pytest.raises(InputError, match="count the other allele"):
        fnngen.fit(
            remove_allele_names(flip_alleles(new)), simulate_trait(new), covariates, source=source
        )


def test_predict_does_not_modify_genotypes(model):
    new = simulate_genotypes(missing=0.1)
    model.predict(replace(new))
    assert np.array_equal(new.genotypes, simulate_genotypes(missing=0.1).genotypes, equal_nan=True)


def test_distant_population_is_not_detected_as_flipped():
    """Fst between two halves of a crop's inbred lines can be as large as this."""
    rng = np.random.default_rng(0)
    variants = pd.DataFrame({"chrom": "1", "position": np.arange(1000), "id": ""})
    first, second = (
        variants.assign(other="", counted="", mean=2 * rng.beta(0.8, 0.8, 1000), calls=100)
        for _ in range(2)
    )
    second["mean"] = second["mean"].mask(rng.random(1000) < 0.2, first["mean"])
    rows, is_flipped = match_variants(first, second)
    assert (rows >= 0).all() and not is_flipped.any()
