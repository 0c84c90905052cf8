"""Run the docstring examples in a directory that contains the files of `fnngen example`."""

import doctest
import shutil
from importlib import import_module
from pathlib import Path

import pytest

import fnngen
from fnngen.models import MODELS, make_model
from fnngen.simulate.example import write_example

SOURCE_DIRECTORY = Path(__file__).parents[1] / "src"
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(SOURCE_DIRECTORY).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE_DIRECTORY.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("example")
    write_example(directory, seed=1)
    return directory


@pytest.mark.parametrize("module", MODULES_WITH_EXAMPLES)
def test_doctests_pass(module, example_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_files, tmp_path / "example"))
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.testmod(import_module(module), verbose=False, optionflags=flags)
    assert attempted and not failed


@pytest.mark.parametrize("name", [*fnngen.__all__, *MODELS])
def test_public_name_has_example_and_api_entry(name):
    public_object = getattr(fnngen, name) if name in fnngen.__all__ else type(make_model(name))
    assert "Examples:" in public_object.__doc__ and ">>> " in public_object.__doc__
    page = (SOURCE_DIRECTORY.parent / "docs/api.md").read_text(encoding="utf-8")
    assert f"::: {public_object.__module__}.{public_object.__name__}\n" in page
