"""`predict --level` and `--observed`."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fnngen
from fnngen.cli import app
from fnngen.errors import InputError
from fnngen.io.genotypes.writing import write_vcf


@pytest.fixture(scope="module")
def table(study):
    """The study's curves, with a random offset for each sample."""
    sample_offsets = np.random.default_rng(0).normal(0, 2, 80).repeat(4)
    return study["phenotypes"].assign(value=study["phenotypes"].value + sample_offsets + 50)


@pytest.fixture(scope="module")
def model(study, table):
    return fnngen.fit(study["genotypes"], table)


def test_predict_command_adds_intervals_and_forecasts(study, table, model, tmp_path):
    write_vcf(study["genotypes"], tmp_path / "g.vcf")
    model.save(tmp_path / "model.npz")
    table[table.time < 70].to_csv(tmp_path / "early.csv", index=False)

    def predict(*options):
        files = [
            tmp_path / "model.npz",
            "--genotypes",
            tmp_path / "g.vcf",
            "--out",
            tmp_path / "p.tsv",
        ]
        result = CliRunner().invoke(app, ["predict", *map(str, [*files, "--at", 80, *options])])
        assert result.exit_code == 0, result.exception
        return pd.read_csv(tmp_path / "p.tsv", sep="\t")

    point_predictions = predict()
    intervals = predict("--level", 0.9)
    forecast = predict("--level", 0.9, "--observed", tmp_path / "early.csv")
    assert list(intervals) == ["sample", "time", "predicted", "low", "high"]
    np.testing.assert_allclose(intervals.predicted, point_predictions.predicted)
    truth = table.value[table.time == 80].to_numpy()
    assert np.var(forecast.predicted - truth) < np.var(point_predictions.predicted - truth) / 4
    assert ((forecast.high - forecast.low) < (intervals.high - intervals.low) / 2).all()


def test_observed_accepts_long_wide_and_partial_tables(study, table, model):
    early = table[table.time < 70].drop([0, 1, 5])  # one sample has no visit, and another has one
    long_result = model.predict(study["genotypes"], observed=early.sample(frac=1, random_state=0))
    wide_table = early.pivot(index="sample", columns="time", values="value").reset_index()
    wide_table.columns = ["sample", "age60", "age65"]
    pd.testing.assert_frame_equal(
        model.predict(study["genotypes"], observed=wide_table), long_result
    )
    is_updated = ~np.isclose(
        long_result.predicted, model.predict(study["genotypes"]).predicted, 1e-9
    )
    assert not is_updated[:4].any() and is_updated[4:].all()
    single_sample = model.predict(study["genotypes"], observed=early[early["sample"] == "p001"])
    np.testing.assert_allclose(single_sample.predicted[4:8], long_result.predicted[4:8])


@pytest.mark.parametrize("option", ["observed", "visits"])
def test_age_column_is_time_for_single_visits(study, table, model, option):
    def predict(visits):
        return model.predict(study["genotypes"], **{option: visits})

    first = table[table.time == 60]
    age_table = first.rename(columns={"time": "age"})
    pd.testing.assert_frame_equal(predict(first), predict(age_table))
    with pytest.raises(InputError, match="--time"):
        predict(age_table.assign(visit=1))


def test_change_is_forecast_from_absolute_values(study, table):
    slopes = np.random.default_rng(1).normal(0, 0.3, 80).repeat(4)
    table = table.assign(value=table.value + slopes * table.time)
    model = fnngen.fit(study["genotypes"], table, change=True)
    forecast = model.predict(
        study["genotypes"], at=[60, 80], level=0.9, observed=table[table.time < 80]
    )
    assert not forecast.loc[::2, "predicted":].to_numpy().any()
    truth = table.value[3::4].to_numpy() - table.value[::4].to_numpy()
    assert np.var(forecast.predicted[1::2] - truth) < np.var(truth) / 10


def test_invalid_forecast_request_raises(study, table, model):
    genotypes = study["genotypes"]
    last_visit = table[table.time == 80].drop(columns="time")
    for fitted, options, message in [
        (model, {"level": 90}, "between 0 and 1"),
        (model, {"observed": table.assign(value=1000 * table.value)}, "same units"),
        (model, {"observed": table.assign(time=12 * table.time)}, "outside the fitted range"),
        (model, {"observed": last_visit}, "needs the columns sample, time"),
        (fnngen.fit(genotypes, last_visit), {"observed": table}, "without times"),
        (fnngen.fit(genotypes, table, model="gblup"), {"level": 0.9}, "only a blend"),
    ]:
        with pytest.raises(InputError, match=message):
            fitted.predict(genotypes, **options)


def test_blend_transfer_logs_weights(study, table, model, caplog):
    with caplog.at_level("INFO"):
        transferred = fnngen.fit(study["genotypes"], table.assign(value=-table.value), source=model)
    assert "0% the source unchanged" in caplog.text and "a few loci" in caplog.text
    assert transferred.predict(study["genotypes"], level=0.9).high.max() < 0


def test_noise_predictions_shrink_to_mean(reference_directory):
    files = (
        reference_directory / "cases/noise-trait/g.vcf",
        reference_directory / "cases/noise-trait/p.csv",
    )
    predicted = fnngen.fit(*files).predict(files[0]).predicted
    assert predicted.var() < 0.02 * fnngen.read_cohort(*files).phenotypes.var()


@pytest.mark.parametrize("layout", ["curve", "change", "binary"])
def test_analytic_effects_match_effects_by_prediction(study, layout, monkeypatch):
    table = study["phenotypes"]
    if layout == "binary":
        table = table[table.time == 80].drop(columns="time")
        table = table.assign(value=(table.value > table.value.median()).astype(int))
    model = fnngen.fit(study["genotypes"], table, study["covariates"], change=layout == "change")
    analytic_effects = model.effects()
    monkeypatch.setattr("fnngen.api.fitted.SupportsVariantEffects", type(None))
    # Only the effects by prediction treat the variant with a mean of exactly 1 as heterozygous.
    pd.testing.assert_frame_equal(analytic_effects, model.effects(), atol=5e-3)
