import json
import re

import pytest

from fnngen.files import read_results

pytestmark = pytest.mark.slow

METHOD = """
from sklearn.linear_model import Ridge

def make_ridge():
    return Ridge(alpha=10)
"""
TRAIT = "def burden(genotypes, t, axes, rng):\n    return genotypes.sum(axis=1)\n"
PANELS = {"small": {"species": "HomSap", "samples": 300, "length": 100_000}}
MINE = {"estimator": "method.py:make_ridge"}
DESIGN = {"panel": "small", "function": ["trait.py:burden"], "p": 20, "train": [40], "test": 100}


def test_only_new_or_edited_fits_run(tmp_path, run_snakemake):
    def run_design(*arguments, check=True, seed=1, **changes):
        design = DESIGN | {"models": {"mean": {}, "mine": MINE}, "replicates": 3} | changes
        config = {"panels": PANELS, "experiments": {"size": design}, "seed": seed}
        return run_snakemake(tmp_path, "experiments", *arguments, check=check, **config)

    def list_planned_fits(**changes):
        output = run_design("--dry-run", **changes).stdout
        return set(re.findall(r"cell=small-vector-(\w+)-.*-train(\d+)-.*, label=(\w+)", output))

    (tmp_path / "method.py").write_text(METHOD)
    (tmp_path / "trait.py").write_text(TRAIT)
    run_design()
    results = tmp_path / "results/experiments/size"
    (difference,) = read_results(results / "differences.tsv").itertuples()
    assert (difference.model, difference.function, difference.train) == ("mine", "burden", 40)
    assert difference.high < 0
    provenance = json.loads((results / "provenance.json").read_text())
    assert {"method.py", "trait.py", "panels/small.npz"} == set(provenance["inputs"])
    benchmarks = read_results(*tmp_path.glob("results/benchmarks/experiments/**/1-3.tsv"))
    assert len(benchmarks) == 2 and (benchmarks.max_rss > 50).all()
    run_design("--report", "report.html")
    report = (tmp_path / "report.html").read_text()
    assert "test error in each cell" in report and "data:image/png" in report

    both = {("burden", "40", "mean"), ("burden", "40", "mine")}
    (tmp_path / "method.py").write_text(f"# A comment.\n{METHOD}")
    models = {"gblup": {}, "mean": {}, "mine": MINE}
    assert (
        list_planned_fits(models=models, train=[20, 40])
        == {("burden", train, label) for train in ("20", "40") for label in models} - both
    )
    (tmp_path / "method.py").write_text(METHOD.replace("10", "20"))
    assert list_planned_fits() == {("burden", "40", "mine")}
    (tmp_path / "method.py").write_text(METHOD)
    (tmp_path / "trait.py").write_text(TRAIT.replace("sum", "max"))
    assert list_planned_fits() == both

    # With another panel, no output of the new seed exists yet.
    refused = run_design("--dry-run", check=False, seed=2, panel="coalescent")
    assert refused.returncode and "experiments/size was made with seed=1" in refused.stdout
    (tmp_path / "method.py").unlink()
    refused = run_design("--dry-run", check=False)
    assert refused.returncode and "no such Python file" in refused.stdout
    assert "Traceback" not in refused.stdout


def test_user_estimator_runs_in_published_scenario(tmp_path, run_snakemake):
    (tmp_path / "method.py").write_text(METHOD)
    table = "results/simulation/small/fast/scenarios/scalar-linear-p20-sigma0.3.tsv"
    simulation = {"models": {"mean": {}, "mine": MINE}}
    run_snakemake(tmp_path, table, panels=PANELS, simulation=simulation, replicates=3)
    mse = read_results(tmp_path / table).query("split == 'test'").groupby("model").mse.mean()
    assert mse["mine"] < mse["mean"]
