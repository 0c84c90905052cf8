import shutil
from pathlib import Path

import pytest

from fnngen.jobs import fingerprint

SCRIPTS = Path(__file__).parents[2] / "workflow/scripts"
FIT_SCRIPT = SCRIPTS / "simulation/fit.py"


@pytest.fixture
def is_edit_detected(tmp_path, monkeypatch):
    """Return a function that edits a module and reports whether a script's fingerprint changed."""
    library = shutil.copytree(fingerprint.PACKAGE_DIRECTORY, tmp_path / "fnngen")
    monkeypatch.setattr(fingerprint, "PACKAGE_DIRECTORY", library)

    def detect_edit(script, models, path, old=None, new="EDITED = True\n"):
        fingerprint._summarise_module.cache_clear()
        before = fingerprint.compute_fingerprint(script, models)
        text = (library / path).read_text()
        assert old is None or old in text
        (library / path).write_text(text + new if old is None else text.replace(old, new, 1))
        fingerprint._summarise_module.cache_clear()
        return fingerprint.compute_fingerprint(script, models) != before

    yield detect_edit
    fingerprint._summarise_module.cache_clear()


@pytest.mark.parametrize(
    ("script", "models", "path", "expected"),
    [
        ("fit", ["flm"], "models/flm.py", True),
        ("fit", ["flm"], "numerics/splines.py", True),
        ("fit", ["fnn2"], "models/fnn.py", True),
        ("fit", ["nn"], "models/flm.py", False),
        ("fit", ["flm", "nn", "fnn"], "plots/style.py", False),
        ("fit", ["flm", "nn", "fnn"], "datasets/sources.py", False),
        ("fit", [], "simulate/traits.py", True),
        ("aggregate", [], "models/flm.py", False),
        ("aggregate", [], "studies/simulation/published_quartiles.tsv", True),
    ],
)
def test_edit_changes_fingerprint_of_dependants(is_edit_detected, script, models, path, expected):
    assert is_edit_detected(SCRIPTS / f"simulation/{script}.py", models, path) == expected


def test_registering_model_keeps_fingerprint(is_edit_detected):
    arguments = (FIT_SCRIPT, ["flm"], "models/__init__.py")
    assert not is_edit_detected(*arguments, "\nMODELS = {", '\nMODELS = {"new": "new.New",')
    assert is_edit_detected(*arguments)


def test_model_style_changes_plot_fingerprint(is_edit_detected):
    arguments = (SCRIPTS / "simulation/plot_figure.py", [], "plots/style.py")
    assert is_edit_detected(*arguments, '"FLM"', '"Linear model"')


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ('"""New."""\n\ndef f(x):\n    """Added."""\n    return (x -\n   1)  # comment', False),
        ("def f(x):\n    return x - 1.0", True),
        ("def f(x):\n    return 1 - x", True),
        ("def f(x):\n    return x + 1", True),
        ("def f(x):\n    return\nx - 1", True),
    ],
)
def test_only_syntax_tree_counts(tmp_path, monkeypatch, edited, expected):
    monkeypatch.chdir(tmp_path)
    digests = set()
    for source in ("def f(x):\n    return x - 1", edited):
        Path("script.py").write_text(source)
        digests.add(fingerprint.compute_fingerprint(Path("script.py")))
    assert (len(digests) == 2) == expected


@pytest.mark.parametrize(
    "source",
    [
        "from fnngen import FLM",
        "import fnngen.models.flm",
        "from fnngen.models import (\n    flm,\n)",
        "def late():\n    from fnngen.models.flm import FLM",
        'make_model("flm")',
    ],
)
def test_every_import_form_is_followed(is_edit_detected, tmp_path, source):
    (tmp_path / "script.py").write_text(source)
    assert is_edit_detected(tmp_path / "script.py", [], "models/flm.py")
