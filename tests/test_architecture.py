"""The import rules and the extension examples of docs/architecture.md."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from fnngen.files import read_results
from fnngen.plots.style import assign_colours
from fnngen.simulate import traits
from fnngen.simulate.scenarios import FUNCTIONS

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
RECESSIVE_SCENARIO = 'Scenario.parse("vector-recessive-p200-sigma0.6")'
MODEL, TRAIT, SCRIPT, RULES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def test_imports_follow_layer_order():
    table = PAGE.split("| Its job |")[1].split("\n\n")[0].splitlines()[2:]
    layer_order = ["errors", "runtime", "table_text", "files", "seeds", "r_random", "user_code"]
    layer_order += [name for row in table for name in re.findall(r"`(\w+)", row.split("|")[1])]
    package = ROOT / "src/fnngen"
    for path in package.glob("*/**/*.py"):
        source = path.read_text(encoding="utf-8")
        importer = path.relative_to(package).parts[0]
        assert not re.search(r"^ *(from|import) snakemake", source, re.MULTILINE), path
        assert importer != "cli" or "fnngen.jobs" not in source, path
        assert importer != "plots" or "write_table" not in source, path
        for imported in re.findall(r"from fnngen\.(\w+)", source):
            assert layer_order.index(imported) <= layer_order.index(importer), (
                f"{path} imports {imported}"
            )


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-c", "from fnngen.cli import main; main()"]
    process = subprocess.run([*command, "--help"], capture_output=True, text=True, check=True)
    imported_modules = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "typer" in imported_modules
    assert not imported_modules & {"torch", "sklearn", "msprime", "matplotlib"}


def test_fitting_api_does_not_import_torch():
    modules = ", ".join(f"fnngen.api.{name}" for name in ("fitting", "source", "fitted"))
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_documented_extension_examples_run(tmp_path, count_panel_fills):
    """Add the documented model, trait and study to a copy of the project, and run the study."""
    for directory in ("src", "workflow", "config", "envs"):
        shutil.copytree(ROOT / directory, tmp_path / directory)
    (tmp_path / "workflow/scripts/pilot").mkdir()
    include, settings, schema = re.findall(r"\| `(include: .*|pilot: .*)` \|", PAGE)
    library = "src/fnngen"
    for path, text in {
        f"{library}/models/median.py": MODEL,
        f"{library}/simulate/traits.py": TRAIT,
        "workflow/scripts/pilot/fit.py": SCRIPT.replace("Scenario()", RECESSIVE_SCENARIO),
        "workflow/rules/pilot.smk": RULES,
        "workflow/Snakefile": include,
        "config/config.yaml": settings.replace("gblup", "median"),
        "workflow/schemas/config.schema.yaml": f"  {schema}",
    }.items():
        with (tmp_path / path).open("a", encoding="utf-8") as file:
            print(text, file=file)
    for path, anchor, entry in (
        ("models/__init__.py", "MODELS = {", '"median": "median.Median",'),
        ("simulate/scenarios.py", "FUNCTIONS = (", '"recessive",'),
    ):
        file = tmp_path / library / path
        file.write_text(file.read_text("utf-8").replace(anchor, anchor + entry), "utf-8")

    command = [sys.executable, "-m", "snakemake", "pilot", "--cores=1", "--config", "replicates=2"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
    process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    (difference,) = read_results(tmp_path / "results/pilot/differences.tsv").itertuples()
    assert (difference.model, difference.versus) == ("fnn", "median")
    assert difference.difference < -0.3
    (fills,) = count_panel_fills(tmp_path / "results/pilot/comparison.pdf")
    # Each model has a training box and a test box.
    assert fills == dict.fromkeys(assign_colours(["median", "fnn"]).values(), 2)


def test_every_registered_trait_is_defined():
    assert all(callable(getattr(traits, name)) for name in FUNCTIONS)
