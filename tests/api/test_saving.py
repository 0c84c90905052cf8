import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fnngen
from fnngen.errors import InputError
from fnngen.models import MODELS, make_model, saving, schema

# Written by the releases that introduced each format, and never written again.
FORMAT_1 = Path(__file__).parent / "format1"
FORMAT_2 = Path(__file__).parent / "format2"
FORMAT_2_PREDICTIONS = pd.read_csv(FORMAT_2 / "predicted.csv")


@pytest.mark.parametrize("name", MODELS)
def test_model_round_trips_without_individual_data(study, name, tmp_path):
    estimator = make_model(name)
    fast_settings = {"max_iter": 2, "epochs": 2, "device": "cpu"}
    estimator.set_params(**{k: v for k, v in fast_settings.items() if k in estimator.get_params()})
    is_training = study["phenotypes"]["sample"] < "p073"  # no other size is 73
    model = fnngen.fit(**study | {"phenotypes": study["phenotypes"][is_training]}, model=estimator)
    path = tmp_path / "model"
    if not estimator.saveable:
        with pytest.raises(InputError, match="never saved"):
            model.save(path)
        assert not path.exists()
        return
    model.save(path)
    inputs = study["genotypes"], study["covariates"]
    assert fnngen.load(path).predict(*inputs).equals(model.predict(*inputs))
    assert b"p00" not in path.read_bytes()
    with np.load(path) as arrays:
        assert not any(73 in array.shape for array in arrays.values())


@pytest.mark.parametrize("name", list(pd.read_csv(FORMAT_1 / "predicted.csv")))
def test_format_1_predictions_are_unchanged(name, tmp_path):
    fnngen.load(FORMAT_1 / f"{name}.npz").save(tmp_path / "again.npz")
    for path in (FORMAT_1 / f"{name}.npz", tmp_path / "again.npz"):
        model = fnngen.load(path)
        actual = model.predict(FORMAT_1 / "genotypes.vcf", FORMAT_1 / "covariates.csv", at="62,75")
        assert_allclose(actual.predicted, pd.read_csv(FORMAT_1 / "predicted.csv")[name], rtol=1e-5)
        if model.estimator.standardize:
            assert model.covariate_moments["pc1"] == pytest.approx((0, 1), abs=0.35)


def read_content(path):
    with np.load(path) as arrays:
        return json.loads(arrays["json"].tobytes())["content"]


@pytest.mark.parametrize("name", FORMAT_2_PREDICTIONS.model.unique())
def test_format_2_predictions_and_fields_are_unchanged(name, tmp_path):
    model = fnngen.load(FORMAT_2 / f"{name}.npz")
    expected = FORMAT_2_PREDICTIONS.query("model == @name").drop(columns="model").dropna(axis=1)
    options = {"level": 0.9} if "low" in expected else {}
    if model.span is not None and "surface" not in name:
        options["at"] = "62,75"
    actual = model.predict(FORMAT_2 / "genotypes.vcf", FORMAT_2 / "covariates.csv", **options)
    assert_allclose(actual[expected.columns], expected, rtol=1e-5, atol=1e-6)
    model.save(tmp_path / "again.npz")
    assert read_content(tmp_path / "again.npz") == read_content(FORMAT_2 / f"{name}.npz")


def test_every_saveable_model_has_schema_and_format_2_file():
    saveable = {name for name in MODELS if make_model(name).saveable}
    assert set(schema.MODEL_FIELDS) == saveable
    assert {f"{name}-grid" for name in saveable} <= set(FORMAT_2_PREDICTIONS.model)


def test_renamed_attribute_keeps_its_field(tmp_path, monkeypatch):
    monkeypatch.setitem(schema.MODEL_FIELDS, "mean", {"mean_": "average_"})
    model = fnngen.load(FORMAT_2 / "mean-grid.npz")
    assert "mean_" not in vars(model.estimator)
    assert model.estimator.average_.shape == (4,)
    model.save(tmp_path / "again.npz")
    assert read_content(tmp_path / "again.npz") == read_content(FORMAT_2 / "mean-grid.npz")


def test_attribute_outside_schema_is_not_dropped_silently(tmp_path):
    model = fnngen.load(FORMAT_2 / "mean-grid.npz")
    model.estimator.extra_ = 1
    with pytest.raises(TypeError, match="extra_"):
        model.save(tmp_path / "again.npz")


def test_model_outside_schema_round_trips(tmp_path, monkeypatch):
    monkeypatch.delitem(schema.MODEL_FIELDS, "mean")
    fnngen.load(FORMAT_2 / "mean-grid.npz").save(tmp_path / "again.npz")
    assert read_content(tmp_path / "again.npz") == read_content(FORMAT_2 / "mean-grid.npz")


def test_foreign_file_is_refused_without_running_code(tmp_path):
    class Pickled:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    def encode_content(content):
        return np.frombuffer(json.dumps({"content": content}).encode(), np.uint8)

    path = tmp_path / "model.npz"
    for arrays, cause in (
        ({"fnngen_format": 1, "json": np.array([Pickled()])}, "not a saved fnngen model"),
        ({"weights": np.ones(3)}, "not a saved fnngen model"),
        ({"fnngen_format": 1, "json": encode_content({"dict": {}})}, "not a saved fnngen model"),
        ({"fnngen_format": 1, "json": encode_content({"model": ["os.path", 0, 0]})}, "model"),
        ({"fnngen_format": saving.FORMAT + 1}, "Upgrade"),
    ):
        np.savez(path, **arrays)
        with pytest.raises(InputError, match=cause):
            fnngen.load(path)
    assert not (tmp_path / "ran").exists()
    path.write_bytes((FORMAT_1 / "fnn.npz").read_bytes()[:-200])
    with pytest.raises(InputError, match="damaged"):
        fnngen.load(path)
