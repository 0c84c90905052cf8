"""Run every code block in docs/guide/, and check the output and images that the page shows.

A page starts in a stand-in for the clone. `sh` and `python` blocks are run, and a `text` block is
the output of the one before it. Any other block is a file, named in its first line. An image in
images/ is the file that the page wrote at the same path. `pytest --refresh-guide` rewrites the
outputs and images from a run.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

from fnngen.cli import app
from fnngen.datasets.downloads import fetch_source
from fnngen.datasets.sources import SOURCES

ROOT = Path(__file__).parents[1]
GUIDE_DIRECTORY = ROOT / "docs/guide"
PAGES = sorted(page.stem for page in GUIDE_DIRECTORY.glob("*.md"))
SLOW_PAGES = {"clusters", "experiments", "rates"}
WORKFLOW_PAGES = {"experiments"}  # their Snakemake commands are not replaced by dry runs
PREREQUISITES = dict.fromkeys(["fit", "clusters", "counts", "transfer"], "install") | {
    "variants": "fit"
}
CLONE_ENTRIES = (
    ".python-version",
    "Makefile",
    "Snakefile",
    "config",
    "envs",
    "profiles",
    "pyproject.toml",
    "workflow",
)
# Commands that install, submit jobs or take minutes are replaced by dry runs.
DRY_RUN_COMMANDS = {
    "make": "make --dry-run {}",
    "snakemake": "snakemake --dry-run {}",
    "pip": "test -f {last}/pyproject.toml",
    "conda": "test -f {last}",
    ".": "grep -q 'VENV ?= .venv$' Makefile",
}
# A dry run has no results to report on, and conda need not be installed.
DRY_RUN_EXCLUDED_OPTIONS = re.compile(r" --report \S+| --software-deployment-method conda")
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.S | re.M)
PROGRESS_LINE = re.compile(
    r"^.*: [\d,]+ of [\d,]+ \w+\n", re.MULTILINE
)  # only a slow run prints it
NUMBER = re.compile(r"(-?\d[\d,]*\.?\d*(?:e[-+]\d+)?%?)")


class GuideRunner:
    """Run pages of the guide in one directory, each once and after its prerequisite."""

    def __init__(self, clone, refresh):
        self.clone = clone
        self.refresh = refresh
        self.completed_pages = set()
        for name in CLONE_ENTRIES:
            (clone / name).symlink_to(ROOT / name)
        shutil.copytree(ROOT / ".test", clone / ".test")  # a copy, since Snakemake writes in it

    def run_page(self, name):
        if name in self.completed_pages:
            return
        page = GUIDE_DIRECTORY / f"{name}.md"
        namespace = {}
        output = ""

        def run_block(block):
            nonlocal output
            language, code = block.groups()
            if language == "text":
                assert self.refresh or outputs_match(code, output), (
                    f"{page} shows\n{code}not\n{output}"
                )
                return f"```text\n{output}```"
            if language == "sh":
                lines = code.replace("\\\n", "").splitlines()
                output = "".join(self.run_command(line, name in WORKFLOW_PAGES) for line in lines)
            elif language == "python":
                with redirect_stdout(io.StringIO()) as printed:
                    exec(code, namespace)
                output = printed.getvalue()
            else:
                Path(re.match(r"# (\S+)\n", code)[1]).write_text(code, encoding="utf-8")
            return block[0]

        if name in PREREQUISITES:
            self.run_page(PREREQUISITES[name])
        with chdir(self.clone):
            text = CODE_BLOCK.sub(run_block, page.read_text(encoding="utf-8"))
        for image_path in re.findall(r"\]\(images/(.*?)\)", text):
            with Image.open(self.clone / image_path) as image:
                if self.refresh:
                    save_thumbnail(image, GUIDE_DIRECTORY / "images" / image_path)
        if self.refresh:
            page.write_text(text, encoding="utf-8")
        self.completed_pages.add(name)

    def run_command(self, line, runs_workflow):
        program, *arguments = shlex.split(line, comments=True)
        if program == "cd":
            os.chdir(*arguments)
            return ""
        if program == "curl":
            return fetch_from_mirror(arguments[-1])
        if program == "fnngen":
            process = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert process.exit_code == 0, process.output
            return PROGRESS_LINE.sub("", process.output)
        if program == "unzip" and not shutil.which(program):
            pytest.skip("unzip is not installed")
        if program in DRY_RUN_COMMANDS and not (runs_workflow and program == "snakemake"):
            line = DRY_RUN_COMMANDS[program].format(shlex.join(arguments), last=arguments[-1])
            line = DRY_RUN_EXCLUDED_OPTIONS.sub("", line)
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        process = subprocess.run(
            ["bash", "-c", line], env=os.environ | {"PATH": path}, text=True, capture_output=True
        )
        assert process.returncode == 0, f"{line}\n{process.stdout}{process.stderr}"
        return process.stdout


def fetch_from_mirror(url):
    base_url, name = url.rsplit("/", 1)
    assert SOURCES[name].base_url == base_url
    mirror = Path(os.environ.get("FNNGEN_REFERENCE", ""), "data")
    if not (mirror / name).is_file():
        pytest.skip("FNNGEN_REFERENCE is not set")
    fetch_source(name, name, mirror)
    return ""


def outputs_match(expected, actual):
    """Compare words and integers exactly, and estimates within the variation between CPUs."""

    def numbers_match(expected_text, actual_text):
        expected_value, actual_value = (
            float(number.replace(",", "").rstrip("%")) for number in (expected_text, actual_text)
        )
        if expected_text.endswith("%"):
            return abs(expected_value - actual_value) <= 1
        if "." in expected_text + actual_text:
            return expected_value == pytest.approx(actual_value, rel=0.03)
        return expected_text == actual_text

    expected_parts, actual_parts = (
        NUMBER.split(" ".join(text.split())) for text in (expected, actual)
    )
    return expected_parts[::2] == actual_parts[::2] and all(
        map(numbers_match, expected_parts[1::2], actual_parts[1::2], strict=True)
    )


def save_thumbnail(image, path):
    image = image.convert("RGB")
    image.thumbnail((1100, 640), Image.Resampling.LANCZOS)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.quantize(128, Image.Quantize.FASTOCTREE).save(path, optimize=True)


@pytest.fixture(scope="module")
def runner(tmp_path_factory, pytestconfig):
    return GuideRunner(tmp_path_factory.mktemp("clone"), pytestconfig.getoption("refresh_guide"))


def read_page_table(runner, page, path):
    runner.run_page(page)
    return pd.read_csv(runner.clone / path, sep="\t")


@pytest.mark.parametrize(
    "page", [pytest.param(page, marks=[pytest.mark.slow] * (page in SLOW_PAGES)) for page in PAGES]
)
def test_page_runs_and_matches_its_output(runner, page):
    runner.run_page(page)


@pytest.mark.parametrize("page", PAGES)
def test_page_has_no_indented_code_block(page):
    prose = CODE_BLOCK.sub("", (GUIDE_DIRECTORY / f"{page}.md").read_text(encoding="utf-8"))
    assert "```" not in prose and "\n\n    " not in prose


def test_stale_output_is_detected():
    expected = "130 samples carry 34%, p = 1.1e-05."
    assert outputs_match(expected, "130  samples carry 35%, p = 1.11e-05.\n")
    for old, new in [("130", "131"), ("samples", "lines"), ("34", "37"), ("e-05", "e-04")]:
        assert not outputs_match(expected, expected.replace(old, new))


def test_root_predictions_match_guide_claims(runner):
    measured = read_page_table(runner, "fit", "roots/forecasts.tsv")[["sample", "time"]]
    wide_table = pd.read_csv(runner.clone / "roots/grav2_pheno.csv", index_col="id")
    observed = [wide_table.loc[line, f"T{time}"] for line, time in measured.itertuples(index=False)]
    errors = []
    for name in ("predictions", "forecasts"):
        predictions = (
            read_page_table(runner, "fit", f"roots/{name}.tsv")
            .assign(observed=observed)
            .query("sample > 130")
        )
        assert 0.8 < predictions.observed.between(predictions.low, predictions.high).mean() < 0.98
        errors.append(
            ((predictions.observed - predictions.predicted) ** 2)[predictions.time == 180].mean()
        )
    assert errors[1] < errors[0] / 4
    differences = read_page_table(runner, "fit", "roots/comparison/differences.tsv").set_index(
        ["model", "versus"]
    )
    assert differences.low["blend", "gblup"] < 0 < differences.high["blend", "gblup"]


def test_simulated_cohort_effect_is_recovered(runner):
    effects = read_page_table(runner, "fit", "cohort/pictures/effects.tsv")
    assert abs(effects.position[effects.effect.idxmin()] - 1_010_000) < 1000
    scores = read_page_table(runner, "fit", "cohort/diagnosis/metrics.tsv")
    assert scores.query("split == 'test'").auc.mean() > 0.7


def test_root_qtl_match_guide_claims(runner):
    min_p_values = (
        read_page_table(runner, "variants", "roots/qtl/variants.tsv").groupby("chrom").p_site.min()
    )
    assert set(min_p_values.nsmallest(2).index) == {3, 4} and min_p_values[1] < 0.05
    effects = read_page_table(runner, "variants", "roots/qtl/effect.tsv")
    assert effects.query("time >= 240").effect.between(-4.2, -2.5).all()


def test_forest_and_sweep_take_at_most_twenty_lines():
    text = (GUIDE_DIRECTORY / "experiments.md").read_text(encoding="utf-8")
    (_, config), (_, command), *_ = CODE_BLOCK.findall(text)
    assert "RandomForestRegressor" in config and "--configfile sweep.yaml" in command
    assert len((config + command).splitlines()) <= 20


@pytest.mark.slow
def test_experiments_match_guide_claims(runner):
    sweep = read_page_table(runner, "experiments", "results/experiments/size/differences.tsv")
    sweep = sweep.set_index(["function", "train"])
    assert (sweep.low["linear"] > 0).all() and sweep.high["epistasis", 800] < 0
    path = "results/experiments/dominance/differences.tsv"
    assert (read_page_table(runner, "experiments", path).difference < 0).all()
