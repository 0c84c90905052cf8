from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

import fnngen
from fnngen import FNN
from fnngen.api import comparison, fitted
from fnngen.errors import InputError
from fnngen.evaluate.summary import compute_paired_differences
from fnngen.io.cohort import read_cohort
from fnngen.io.genotypes.writing import write_vcf
from fnngen.plots.style import save_figure

SMALL_FNN = FNN(n_basis=12, hidden=6, n_output_basis=5, coding="additive", device="cpu")


def fit(study, **overrides):
    return fnngen.fit(**{"model": SMALL_FNN} | study | overrides)


def predict(model, study, **overrides):
    inputs = {name: study[name] for name in ("genotypes", "covariates")}
    return model.predict(**inputs | overrides)


def flip_alleles(genotypes):
    variants = genotypes.variants.assign(other="G", counted="A")
    return replace(genotypes, genotypes=2 - genotypes.genotypes, variants=variants)


def drop_first_variants(genotypes, count):
    return genotypes.take_variants(slice(count, None))


def jitter_times(table):
    return table.assign(time=table.time + np.random.default_rng(1).uniform(0, 4, len(table)))


@pytest.fixture(scope="module")
def model(study):
    return fit(study)


def test_fit_recovers_curves_and_causal_variant(model, study):
    table = predict(model, study)
    assert list(table) == ["sample", "time", "predicted"]
    assert np.corrcoef(table.predicted, study["phenotypes"].value)[0, 1] > 0.9
    effects = model.effects()
    largest = effects.loc[effects.effect.abs().idxmax()]
    assert (largest.position, largest.time) == (7402500, 80)


def test_fit_is_invariant_to_allele_row_and_column_order(model, study):
    genotypes = flip_alleles(study["genotypes"])
    reordered = replace(
        genotypes,
        genotypes=genotypes.genotypes[::-1, ::-1],
        samples=genotypes.samples[::-1],
        variants=genotypes.variants[::-1].reset_index(drop=True),
    )
    tables = {name: study[name].iloc[::-1, ::-1] for name in ("phenotypes", "covariates")}
    other = fit(study, genotypes=reordered, **tables)
    assert other.variants.drop(columns="flipped").equals(model.variants.drop(columns="flipped"))
    assert predict(other, study).equals(predict(model, study))


def test_fit_is_invariant_to_units(model, study):
    table = study["phenotypes"]
    genotypes = study["genotypes"]
    dates = pd.Timestamp("1970-01-01") + pd.to_timedelta(100 * table.time, "D")
    scaled = genotypes.variants.assign(position=(genotypes.variants.position - 7_399_500) // 500)
    other = {
        "genotypes": replace(genotypes, variants=scaled),
        "phenotypes": table.assign(time=dates, value=1000 * table.value + 5e4),
        "covariates": study["covariates"].assign(pc1=study["covariates"].pc1 / 1000),
    }
    result = predict(fit(other), other, at=dates[:3].dt.strftime("%Y-%m-%d"))
    assert list(result.time[:3]) == list(dates[:3])
    expected = predict(model, study, at="60,65,70").predicted
    assert_allclose((result.predicted - 5e4) / 1000, expected, atol=0.02)


def test_wide_table_matches_long_table(model, study):
    wide = study["phenotypes"].pivot(index="sample", columns="time", values="value")
    assert predict(fit(study, phenotypes=wide), study).equals(predict(model, study))


def test_flipped_plink_matches_vcf_with_haploid_calls(study, tmp_path):
    genotypes = study["genotypes"]
    dosages = genotypes.genotypes.copy()
    dosages[:40][dosages[:40] == 1] = 2
    x_genotypes = replace(
        genotypes, genotypes=dosages, variants=genotypes.variants.assign(chrom="chrX")
    )
    write_vcf(x_genotypes, tmp_path / "x.vcf")
    lines = [line.split("\t") for line in (tmp_path / "x.vcf").read_text().splitlines()]
    for fields in lines[5:]:
        fields[9:49] = [call[0] for call in fields[9:49]]
    (tmp_path / "x.vcf").write_text("".join("\t".join(fields) + "\n" for fields in lines))
    properties = {"iid": genotypes.samples, "bp_position": genotypes.variants.position}
    properties |= {"chromosome": ["23"] * 12, "allele_1": ["A"] * 12, "allele_2": ["G"] * 12}
    to_bed(tmp_path / "x.bed", 2 - dosages, properties)

    assert fnngen.read_genotypes(tmp_path / "x.vcf").haploid.any()
    model = fit(study, genotypes=tmp_path / "x.vcf")
    vcf, plink = (
        predict(model, study, genotypes=tmp_path / f"x.{kind}") for kind in ("vcf", "bed")
    )
    assert vcf.equals(plink)


def test_prediction_is_independent_of_other_samples_and_chunk_size(model, study, monkeypatch):
    genotypes = study["genotypes"]
    all_predictions = predict(model, study, at=[61, 79])
    row = np.flatnonzero(np.isnan(genotypes.genotypes).sum(axis=1) == 1)[0]
    # PLINK writes 0 for an allele that no sample has.
    variants = genotypes.variants.assign(other=np.where(genotypes.genotypes[row] == 2, "0", "A"))
    name = genotypes.samples[row]
    single_sample = replace(
        genotypes, genotypes=genotypes.genotypes[[row]], samples=[name], variants=variants
    )
    result = predict(model, study, genotypes=single_sample, at=[61, 79])
    assert_allclose(result.predicted, all_predictions.predicted[all_predictions["sample"] == name])

    monkeypatch.setattr(fitted, "CHUNK_SIZE", 100)
    visits = all_predictions.sample(frac=1, random_state=0)
    assert_allclose(predict(model, study, visits=visits).predicted, visits.predicted)


def test_absent_variants_warn_below_limit_and_raise_above(model, study, caplog):
    predict(model, study, genotypes=drop_first_variants(study["genotypes"], 2))
    assert "2 of the model's 12 variants are absent" in caplog.text
    other_alleles = replace(
        study["genotypes"], variants=study["genotypes"].variants.assign(counted="C")
    )
    for genotypes, count in ((drop_first_variants(study["genotypes"], 3), 3), (other_alleles, 12)):
        with pytest.raises(InputError, match=f"{count} of the model's 12 variants are absent"):
            predict(model, study, genotypes=genotypes)
    with pytest.raises(InputError, match="needs the covariates 'pc1', 'sex'"):
        model.predict(study["genotypes"])


@pytest.mark.parametrize("name", ["flm", SMALL_FNN])
def test_time_outside_span_requires_extrapolate(study, name):
    model = fit(study, phenotypes=jitter_times(study["phenotypes"]), model=name)
    with pytest.raises(InputError, match="time 90 is outside the fitted range"):
        predict(model, study, at="70,90")
    constant = predict(model, study, at=[model.span[1], 90], extrapolate=True).predicted
    assert_array_equal(constant[::2], constant[1::2])


@pytest.mark.parametrize("name", ["flm", SMALL_FNN])
def test_change_is_invariant_to_sample_offsets(study, name):
    table = jitter_times(study["phenotypes"])
    shifted = table.assign(value=table.value + np.arange(80).repeat(4) * 16)
    result = predict(fit(study, phenotypes=shifted, change=True, model=name), study, visits=table)
    change = table.value - table.groupby("sample").value.transform("first")
    assert (result.predicted[::4] == 0).all()
    assert np.corrcoef(result.predicted, change)[0, 1] > 0.75


def make_layouts(table):
    last_visit = table[table.time == 80].drop(columns="time")
    surface = table.assign(x=table.time % 2, y=table.time // 10).drop(columns="time")
    return {
        "scalar": (last_visit, []),
        "traits": (last_visit.rename(columns={"value": "a"}).eval("b = a * a"), ["trait"]),
        "binary": (last_visit.assign(value=last_visit.value > -3), []),
        "curve": (table.drop(index=[1, 6]), ["time"]),
        "visits": (jitter_times(table), ["time"]),
        "surface": (surface, ["x", "y"]),
    }


@pytest.mark.parametrize("layout", ["scalar", "traits", "binary", "curve", "visits", "surface"])
def test_layout_supports_fit_predict_and_plots(study, layout, tmp_path):
    table, columns = make_layouts(study["phenotypes"])[layout]
    model = fit(study, phenotypes=table)
    result = predict(model, study)
    assert list(result) == ["sample", *columns, "predicted"]
    assert result.predicted.between(0, 1).all() == (layout == "binary")
    cohort = read_cohort(**study | {"phenotypes": table})
    for figure in (fnngen.plot_curves(model, cohort), fnngen.plot_effects(model)):
        assert all(ax.has_data() for ax in figure.axes)
    save_figure(figure, tmp_path / "effects.png")


def test_curve_plot_shows_observed_and_predicted_values(model, study):
    *curve_axes, scatter_ax = fnngen.plot_curves(model, read_cohort(**study)).axes
    table = study["phenotypes"].assign(predicted=predict(model, study).predicted)
    assert_allclose(scatter_ax.lines[0].get_xydata(), table[["predicted", "value"]], atol=1e-5)
    ranked_ids = table.groupby("sample").predicted.mean().sort_values().index
    assert [curve_axes[k].get_title() for k in (0, -1)] == list(ranked_ids[[0, -1]])
    for ax in curve_axes:
        rows = table[table["sample"] == ax.get_title()]
        fitted_line, observed_line = ax.lines
        assert_allclose(observed_line.get_xydata(), rows[["time", "value"]], atol=1e-5)
        assert_allclose(fitted_line.get_ydata()[[0, -1]], rows.predicted.iloc[[0, -1]], atol=1e-4)


def test_effect_plot_shows_mean_effects(model):
    expected = model.effects().groupby("position").effect.mean().reset_index()
    ax = fnngen.plot_effects(model).axes[0]
    assert_allclose(ax.lines[1].get_xydata(), expected)
    assert ax.get_ylabel() == "Mean effect on value"


def test_constant_and_duplicate_variants_are_logged(study, caplog):
    genotypes = study["genotypes"]
    extra = genotypes.variants.iloc[[0, 0, 1]].assign(counted=["G", "T", "T"])
    dosages = np.column_stack([genotypes.genotypes, genotypes.genotypes[:, :2], np.ones(80)])
    variants = pd.concat([genotypes.variants, extra], ignore_index=True)
    caplog.set_level("INFO", "fnngen")
    model = fit(
        study, genotypes=replace(genotypes, genotypes=dosages, variants=variants), model="flm"
    )
    assert len(model.variants) == 13
    for count in ("1 duplicates", "2 at a duplicate position", "1 constant"):
        assert count in caplog.text


def test_trait_is_excluded_from_covariates(study):
    table = study["phenotypes"].merge(study["covariates"])
    assert list(read_cohort(study["genotypes"], table, table).levels) == ["pc1", "sex"]


def test_covariate_columns_are_excluded_from_traits(study):
    table = study["covariates"].assign(weight=np.arange(80), site="A")
    cohort = read_cohort(study["genotypes"], table, covariate_columns="sex,pc1,site")
    assert (cohort.traits, list(cohort.levels)) == (("weight",), ["pc1", "sex"])


def test_change_model_defaults_to_shared_times(study):
    model = fit(study, change=True, model="flm")
    assert list(predict(model, study).time[:5]) == [60, 65, 70, 80, 60]


def test_table_without_positions_matches_variants_by_name(study, tmp_path):
    genotypes = study["genotypes"]
    path = tmp_path / "dosages.csv"
    table = pd.DataFrame(genotypes.genotypes).add_prefix("rs").assign(id=genotypes.samples)
    table.to_csv(path, index=False)
    model = fit(study, genotypes=path, model="flm")
    expected = predict(model, study, genotypes=path)
    table.iloc[:, ::-1].to_csv(path, index=False)
    assert predict(model, study, genotypes=path).equals(expected)
    assert len(model.variants) == 12


def test_table_without_header_raises(study, tmp_path):
    study["covariates"][["sample", "pc1"]].to_csv(tmp_path / "y.csv", header=False, index=False)
    with pytest.raises(InputError, match="no header"):
        read_cohort(study["genotypes"], tmp_path / "y.csv")


def test_splits_group_families_and_exclude_test_statistics(study, monkeypatch):
    monkeypatch.setattr(comparison, "evaluate", lambda name, replicates, *args: list(replicates))
    covariates = study["covariates"].assign(family=[f"f{k // 4}" for k in range(80)])
    cohort = read_cohort(**study | {"covariates": covariates})
    (split,) = comparison.score_splits(cohort, {}, [1], 1)
    assert np.ptp(split.train.reshape(20, 4).astype(int), axis=1).max() == 0

    cohort.genotypes[~split.train] = 2
    (changed,) = comparison.score_splits(cohort, {}, [1], 1)
    assert_array_equal(changed.data.genotypes[split.train], split.data.genotypes[split.train])
    assert split.data.genotypes[split.train].mean(axis=0).max() <= 1


def test_compare_scores_binary_trait_with_corrected_intervals(study):
    table = make_layouts(study["phenotypes"])["binary"][0]
    models = {"flm": {}, "fnn": SMALL_FNN}
    result = fnngen.compare(**study | {"phenotypes": table}, models=models, replicates=4)
    assert list(result.differences.metric) == ["auc", "log_loss"]
    assert result.summary.query("split == 'test' and metric == 'auc'")["mean"].min() > 0.7
    uncorrected = compute_paired_differences(result.metrics, "log_loss")
    widths = [(rows.high - rows.low).iloc[-1] for rows in (result.differences, uncorrected)]
    assert widths[0] / widths[1] == pytest.approx(np.sqrt(1 + 4 * 20 / 80))


def test_default_models_accept_binary_trait(study):
    table = make_layouts(study["phenotypes"])["binary"][0]
    metrics = fnngen.compare(**study | {"phenotypes": table}, replicates=1).metrics
    losses = metrics[metrics.split == "test"].set_index("model").log_loss
    assert losses.gblup < losses.covariates


def test_fit_keeps_the_random_state_of_an_estimator(study):
    def fit_random_state(model, **options):
        return fnngen.fit(**study, model=model, **options).estimator.random_state

    assert fit_random_state(fnngen.FLM(random_state=0)) == 0
    assert fit_random_state(fnngen.FLM(random_state=7), seed=2) == 7
    assert fit_random_state(fnngen.FLM(), seed=2) == fit_random_state("flm", seed=2) != 0


def test_fit_refuses_external_regressor(study):
    with pytest.raises(InputError, match=r"not Ridge\(\)\. `compare` also takes"):
        fit(study, model=Ridge())
