import json
import subprocess
import sys
from pathlib import Path

import yaml

from fnngen.jobs.conda import write_standalone_environment

ROOT = Path(__file__).parents[2]
AUDIT_SNAKEFILE = """
include: "{root}/workflow/Snakefile"
import json, sys
from fnngen.jobs.fingerprint import list_dependencies
executable_rules = [rule for rule in workflow.rules if not rule.norun]
study_results = [path for study in STUDIES.values() for path in study["results"]]
captions = [path.flags["report"].caption for path in study_results if hasattr(path, "flags")]
print(json.dumps({{
    "without resources": [
        r.name for r in executable_rules
        if not workflow.is_local(r) and "runtime" not in r.resources
    ],
    "without a fingerprint": [
        r.name for r in executable_rules
        if r.script and "code" not in r.params.keys()
        and r.name not in ("download", "provenance", "seed")
    ],
    "refitted by a plot's style": [
        r.name for r in executable_rules if r.script and not workflow.is_local(r)
        and "fnngen.plots.style" in list_dependencies(Path(RULES.join(r.script)))
    ],
    # Snakemake compares a set of values: with `a=1, b=1, c=2`, it misses a change of `a` to 2.
    "with several bare numbers": [
        r.name for r in executable_rules
        if sum(isinstance(value, int | float) for value in r.params) > 1
    ],
    "missing captions": [
        path for caption in captions
        if not Path(path := caption.get_path_or_uri(secret_free=True)).exists()
    ],
    "shadowed captions": [
        str(path) for path in Path(RULES.join("../report")).glob("*/*.rst")
        if path.parent.name not in SHARED_CAPTIONS.get(path.stem, [path.parent.name])
    ],
    "outside any study": [
        path for path in OFFLINE + ONLINE
        if path not in study_results and "provenance" not in path
    ],
    "heavy imports": [name for name in ("torch", "sklearn", "msprime") if name in sys.modules],
}}))
"""


def run_in_directory(directory, *arguments):
    command = [sys.executable, "-m", "snakemake", *arguments]
    process = subprocess.run(command, cwd=directory, text=True, capture_output=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def test_lint_passes(tmp_path):
    run_in_directory(tmp_path, "--lint", "--snakefile", ROOT / "Snakefile")


def test_default_target_includes_published_figures(tmp_path):
    assert "fig2_4.png" in run_in_directory(
        tmp_path, "--dry-run", "--snakefile", ROOT / "Snakefile"
    )


def test_rules_and_studies_follow_conventions(tmp_path):
    (tmp_path / "Snakefile").write_text(AUDIT_SNAKEFILE.format(root=ROOT))
    violations = json.loads(run_in_directory(tmp_path, "--list-rules").splitlines()[0])
    assert violations == {convention: [] for convention in violations}


def test_workflow_runs_as_snakemake_module(tmp_path):
    (tmp_path / "Snakefile").write_text(f"""
rule count:
    input: "nested/simulation/coalescent/fast/scenarios/scalar-linear-p20-sigma0.3.tsv"
    output: "count.txt"
    shell: "wc -l < {{input}} > {{output}}"

module fnngen:
    snakefile: "{ROOT}/workflow/Snakefile"
    config: {{"outdir": "nested", "replicates": 2, "simulation": {{"models": {{"mean": {{}}}}}}}}

use rule * from fnngen exclude all as fnngen_*
""")
    run_in_directory(tmp_path, "--cores=1")
    assert int((tmp_path / "count.txt").read_text()) == 1 + 2 * 2
    assert "fnngen_provenance" in run_in_directory(tmp_path, "--dry-run", "fnngen_everything")


def test_conda_environment_depends_on_pins_and_clone_path(tmp_path):
    def render_environment(clone, pins):
        (envs_directory := tmp_path / clone / "envs").mkdir(parents=True, exist_ok=True)
        (envs_directory / "fnngen.yaml").write_text((ROOT / "envs/fnngen.yaml").read_text())
        (envs_directory / "requirements.txt").write_text(pins)
        return write_standalone_environment(envs_directory / "fnngen.yaml", tmp_path).read_text()

    original = render_environment("a", "# pins\ntorch==1\n")
    pip = ["torch==1", f"--editable {(tmp_path / 'a').as_uri()}"]
    assert yaml.safe_load(original)["dependencies"][-1] == {"pip": pip}
    assert (
        len(
            {original, render_environment("a", "torch==2\n"), render_environment("b", "torch==1\n")}
        )
        == 3
    )
