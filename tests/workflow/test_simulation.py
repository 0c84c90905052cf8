import hashlib
import json
import re
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest
from PIL import Image, ImageColor

import fnngen
from fnngen.files import read_results
from fnngen.plots.style import MODEL_STYLES

RUN_DIRECTORY = "results/simulation/coalescent/fast"
SCENARIO_TABLE = f"{RUN_DIRECTORY}/scenarios/vector-polyno-p200-sigma0.6.tsv"


@pytest.fixture(scope="module")
def completed_run(run_snakemake, tmp_path_factory):
    directory = tmp_path_factory.mktemp("completed")
    run_snakemake(directory, cores=2, replicates=2)
    return directory


def test_default_run_writes_complete_tables(completed_run):
    assert (
        len(read_results(completed_run / RUN_DIRECTORY / "metrics.tsv").dropna()) == 21 * 2 * 3 * 2
    )
    assert len(read_results(completed_run / RUN_DIRECTORY / "fidelity.tsv")) == 126


@pytest.mark.parametrize(
    ("stem", "panel_count", "boxes_per_model"),
    [("fig2_2", 9, 2), ("fig2_3", 9, 2), ("fig2_4", 9, 2), ("fidelity", 2, 21)],
)
def test_figure_has_boxes_of_every_model_in_each_panel(
    completed_run, count_panel_fills, stem, panel_count, boxes_per_model
):
    colours = [MODEL_STYLES[model][1] for model in ("flm", "nn", "fnn")]
    panels = count_panel_fills(completed_run / RUN_DIRECTORY / f"{stem}.pdf")
    box_counts = [[fills[colour] for colour in colours] for fills in panels]
    assert box_counts == [[boxes_per_model] * len(colours)] * panel_count
    with Image.open(completed_run / RUN_DIRECTORY / f"{stem}.png") as image:
        histogram = image.convert("RGB").getcolors(image.width * image.height)
    assert {ImageColor.getrgb(colour) for colour in colours} <= {rgb for _, rgb in histogram}


@pytest.mark.slow
def test_single_scenario_matches_full_run_and_may_be_unpublished(
    run_snakemake, completed_run, tmp_path
):
    unpublished_table = f"{RUN_DIRECTORY}/scenarios/vector-polyno-p350-sigma0.9.tsv"
    run_snakemake(tmp_path, SCENARIO_TABLE, unpublished_table, replicates=2)
    assert (tmp_path / SCENARIO_TABLE).read_bytes() == (completed_run / SCENARIO_TABLE).read_bytes()
    assert len(read_results(tmp_path / unpublished_table)) == 12


@pytest.mark.slow
def test_forcing_one_scenario_rewrites_no_other(run_snakemake, completed_run):
    def get_mtimes():
        return {
            path.name: path.stat().st_mtime_ns
            for path in (completed_run / RUN_DIRECTORY / "scenarios").iterdir()
        }

    assert "Nothing to be done" in run_snakemake(completed_run, replicates=2).stdout
    old_mtimes = get_mtimes()
    content = (completed_run / SCENARIO_TABLE).read_bytes()
    assert (
        "rule fit:" in run_snakemake(completed_run, "--force", SCENARIO_TABLE, replicates=2).stdout
    )
    assert [name for name, mtime in get_mtimes().items() if mtime != old_mtimes[name]] == [
        SCENARIO_TABLE.split("/")[-1]
    ]
    assert (completed_run / SCENARIO_TABLE).read_bytes() == content


def parse_planned_rules(process):
    return set(re.findall(r"^(?:local)?rule (\w+):", process.stdout, re.MULTILINE)) - {"all"}


PLOT_RULES = {"plot_figure", "plot_fidelity", "provenance"}
FIT_RULES = {"fit", "scenario", "aggregate", *PLOT_RULES}


@pytest.mark.parametrize(
    ("edited_module", "config", "expected"),
    [
        ("models/flm.py", {}, FIT_RULES),
        ("plots/style.py", {}, PLOT_RULES),
        (None, {"simulation": {"models": {"flm": {}, "nn": {"hidden": 5}, "fnn": {}}}}, FIT_RULES),
        (None, {"device": "auto", "mirror": "elsewhere"}, set()),
    ],
)
def test_change_reruns_dependent_rules(
    run_snakemake, completed_run, tmp_path, monkeypatch, edited_module, config, expected
):
    if edited_module:
        library = shutil.copytree(Path(fnngen.__file__).parent, tmp_path / "fnngen")
        (library / edited_module).write_text(
            (library / edited_module).read_text() + "EDITED = True\n"
        )
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert (
        parse_planned_rules(run_snakemake(completed_run, "--dry-run", replicates=2, **config))
        == expected
    )


@pytest.mark.slow
def test_adding_replicates_preserves_earlier_results(run_snakemake, completed_run, tmp_path):
    directory = shutil.copytree(completed_run, tmp_path / "copy")
    run_snakemake(directory, SCENARIO_TABLE, replicates=3)
    before, after = (
        read_results(run_directory / SCENARIO_TABLE) for run_directory in (completed_run, directory)
    )
    assert list(after.replicate.unique()) == [1, 2, 3]
    assert after.mse[: len(before)].tolist() == pytest.approx(before.mse.tolist(), rel=1e-3)


def test_provenance_records_config_inputs_and_versions(completed_run):
    provenance = json.loads((completed_run / RUN_DIRECTORY / "provenance.json").read_text())
    assert (provenance["seed"], provenance["config"]["replicates"]) == (1, 2)
    panel = (completed_run / "results/panels/coalescent.npz").read_bytes()
    assert provenance["inputs"]["panels/coalescent.npz"] == hashlib.sha256(panel).hexdigest()
    assert provenance["code"]["version"] == fnngen.__version__
    assert provenance["packages"]["torch"] == version("torch")
    assert "fnngen" not in provenance["packages"]


def test_report_includes_every_figure_and_table(run_snakemake, completed_run):
    run_snakemake(completed_run, "--report", "report.html", replicates=2)
    html = (completed_run / "report.html").read_text()
    for path in (completed_run / RUN_DIRECTORY).iterdir():
        assert path.suffix not in (".png", ".tsv", ".json") or f'"name": "{path.name}"' in html
    assert "segments of 80, 200 and 500 SNPs" in html


@pytest.mark.parametrize(
    ("arguments", "config", "message"),
    [
        ([], {"replicate": 3}, "'replicate'. Did you mean 'replicates'"),
        ([], {"solver": "adam"}, "'solver': 'adam' is not one of"),
        ([], {"panel": "1000G"}, "Did you mean '1000g'"),
        ([SCENARIO_TABLE.replace("polyno", "polino")], {}, "'polino'"),
        ([SCENARIO_TABLE.replace("p200", "p5000")], {}, "p = 5000"),
    ],
)
def test_invalid_config_or_target_fails_before_any_job(
    run_snakemake, tmp_path, arguments, config, message
):
    process = run_snakemake(tmp_path, *arguments, check=False, **config)
    assert process.returncode
    assert message in process.stdout
    assert "Traceback" not in process.stdout
    assert not (tmp_path / "results").exists()
