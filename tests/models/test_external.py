import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR

import fnngen
from fnngen.data.dataset import Dataset
from fnngen.errors import InputError
from fnngen.jobs.fingerprint import compute_fingerprint
from fnngen.models import make_models
from fnngen.models.external import ExternalRegressor
from fnngen.plots.style import assign_colours
from fnngen.studies.simulation.protocol import make_published_models

RNG = np.random.default_rng(3)
G = RNG.binomial(2, 0.3, (60, 8)).astype(float)
AGE = RNG.integers(50, 70, (60, 1)).astype(float)
Y = (G[:, :3] * 4 + AGE / 10 + RNG.normal(size=(60, 3))).astype(np.float32).astype(float)
USER_FILE = """
from dataclasses import dataclass
import numpy as np

@dataclass
class Constant:
    offset: float = 0

    def fit(self, X, y):
        self.value = y.mean() + self.offset

    def predict(self, X):
        return np.full(len(X), self.value)

def make_nothing():
    return 1 / 0
"""


@pytest.fixture
def user_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("mine.py").write_text(USER_FILE)
    return Path("mine.py")


def make_entry(estimator, **settings):
    return make_models({"label": {"estimator": estimator, **settings}})["label"]


def compare_models(models, values=Y[:, 0], times=None):
    ids = [f"s{number}" for number in range(len(G))]
    variants = pd.DataFrame({"chrom": "1", "position": 100 * np.arange(1, 9), "id": ""})
    genotypes = Dataset(
        G, variants=variants.assign(other="A", counted="G", region="1"), samples=ids
    )
    table = pd.DataFrame({"sample": np.repeat(ids, len(values) // len(G)), "value": values})
    table = table if times is None else table.assign(time=times)
    metrics = fnngen.compare(genotypes, table, models=models, replicates=2).metrics
    return metrics.query("split == 'test'").groupby("model").mean(numeric_only=True)


@pytest.mark.parametrize("regressor", [Ridge(alpha=30), SVR(C=3)])
@pytest.mark.parametrize("missing_count", [0, 5])
def test_predictions_match_direct_fit(regressor, missing_count):
    outputs = Y.copy()
    outputs[:missing_count, 1] = np.nan
    model = ExternalRegressor(regressor).fit(G, outputs, covariates=AGE)
    features = np.hstack([G, AGE])
    expected = regressor.fit(features[missing_count:], Y[missing_count:, 1]).predict(features)
    np.testing.assert_allclose(model.predict(G, covariates=AGE)[:, 1], expected, rtol=1e-6)


def test_one_model_appears_under_several_labels():
    entries = {"narrow": {"estimator": "fnn2", "hidden": 8}, "fnn": {}}
    for models in (make_models(entries), make_published_models(changes=entries)):
        assert (models["narrow"].hidden, models["narrow"].depth) == (8, 2)
        assert models["fnn"].hidden != 8
        assert models["narrow"].basis_scale == models["fnn"].basis_scale


def test_compare_takes_objects_and_seeds_them(user_file):
    forest = make_pipeline(RandomForestRegressor(3))
    models = {"mean": {}, "forest": forest, "constant": {"estimator": "mine.py:Constant"}}
    mse = compare_models(models).mse
    assert mse["forest"] < mse["mean"] / 2
    assert mse["constant"] == pytest.approx(mse["mean"])
    assert compare_models({"forest": forest}).mse["forest"] == mse["forest"]
    assert forest[0].random_state is None and not hasattr(forest[0], "estimators_")


def test_compare_fits_binary_traits_and_visits():
    assert compare_models({"linear": Ridge()}, (Y[:, 0] > 8).astype(int)).auc["linear"] > 0.8
    times = RNG.uniform(0, 10, 180)
    mse = compare_models({"mean": {}, "linear": Ridge()}, Y[:, 0].repeat(3) + times, times).mse
    assert mse["linear"] < mse["mean"] / 4


@pytest.mark.parametrize(
    ("estimator", "settings", "message"),
    [
        ("fmn", {}, "Did you mean 'fnn'"),
        (3, {}, "must be a name"),
        ("sklearn.linear_model.Rigde", {}, "Did you mean 'Ridge'"),
        ("sklern.svm.SVR", {}, "No module named 'sklern'"),
        ("sklearn.linear_model.Ridge", {"alhpa": 1}, "Did you mean 'alpha'"),
        ("sklearn.linear_model.Ridge", {"alpha": -1}, "'alpha' parameter of Ridge"),
        ("sklearn.svm.SVC", {}, "is a classifier"),
        ("sklearn.decomposition.PCA", {}, "not a regressor"),
        ("fnngen.FNN", {"hidden": 0}, "`hidden` must be"),
        ("mine.py", {}, "neither the form"),
        ("missing.py:Constant", {}, "no such Python file"),
        ("mine.py:Konstant", {}, "Did you mean 'Constant'"),
        ("mine.py:make_nothing", {}, r"ZeroDivisionError.*\(line 16\)"),
    ],
)
def test_invalid_entry_names_its_cause(user_file, estimator, settings, message):
    with pytest.raises(InputError, match=message):
        make_entry(estimator, **settings)


def test_syntax_error_names_its_line(user_file):
    user_file.write_text("\nclass Constant(\n")
    with pytest.raises(InputError, match=r"SyntaxError.*line 2"):
        make_entry("mine.py:Constant")


@pytest.mark.parametrize("models", [[Ridge()], Ridge(), {"label": Ridge}])
def test_compare_refuses_unlabelled_objects_and_classes(models):
    with pytest.raises(InputError, match=r"labels|is a class"):
        compare_models(models)


@pytest.mark.parametrize(
    "model", [["mine.py:Constant", {"dict": {}}], ["mean", {"dict": {"estimator": "mine.py:X"}}]]
)
def test_saved_model_cannot_name_code(user_file, model):
    user_file.write_text("open('executed', 'w').close()")
    content = {"content": {"dict": {"estimator": {"model": [*model, {"dict": {}}]}}}}
    np.savez("model.npz", fnngen_format=2, json=np.frombuffer(json.dumps(content).encode(), "u1"))
    with pytest.raises(InputError, match="Unknown"):
        fnngen.load("model.npz")
    assert not Path("executed").exists()


def test_fingerprint_follows_user_file_and_its_imports(user_file):
    def compute_digests():
        entries = ({"a": {"estimator": "mine.py:Constant"}}, {"mean": {}})
        return [compute_fingerprint(Path("script.py"), models) for models in entries]

    Path("script.py").touch()
    Path("sibling.py").write_text("SCALE = 1")
    user_file.write_text(f"import sibling\n{USER_FILE}")
    own, built_in = compute_digests()
    user_file.write_text(f"\ufeffimport sibling  # a comment\r\n{USER_FILE}", "utf-8")
    assert compute_digests() == [own, built_in]
    for path, text in ((Path("sibling.py"), "SCALE = 2"), (user_file, USER_FILE)):
        path.write_text(text)
        previous = own
        own, unchanged = compute_digests()
        assert own != previous and unchanged == built_in


def test_label_does_not_share_colour_of_built_in_model():
    assert len(set(assign_colours(["forest", "gblup"]).values())) == 2
