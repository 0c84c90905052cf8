import numpy as np
import pandas as pd
import pytest

from fnngen.io.cohort import read_cohort
from fnngen.io.genotypes.writing import write_vcf
from fnngen.studies.cohorts.sage_adni import simulate_hippocampus, simulate_smoking


def test_stand_ins_match_cohort_designs():
    genotypes, phenotypes, covariates = simulate_smoking(3, 0.01)
    assert genotypes.genotypes.shape == (2502, 30)
    assert (covariates.ancestry == "African").sum() == 795
    assert (covariates.sex == "female").sum() == 1479
    age_effect = np.sin(np.pi * (phenotypes.time - 18) / 59)
    assert np.corrcoef(age_effect, phenotypes.value)[0, 1] ** 2 == pytest.approx(0.03, abs=0.015)

    data = read_cohort(*simulate_hippocampus(3, 0.03), change=True)
    years = data.visits.times - data.visits.baseline
    assert (len(data), len(years)) == (547, 1434)
    assert 0.5 <= years.min() < years.max() <= 4
    assert data.phenotypes.var() == pytest.approx(1, abs=0.15)
    slope, intercept = np.polyfit(years, data.phenotypes[:, 0], 1)
    assert (slope, intercept) == (pytest.approx(-0.28, abs=0.15), pytest.approx(0, abs=0.25))


@pytest.mark.slow
def test_workflow_runs_on_user_files_stand_in_and_mice(
    reference_directory, tmp_path, run_snakemake
):
    genotypes, phenotypes, _ = simulate_smoking(3, 0.01)
    write_vcf(genotypes, tmp_path / "sage.vcf")
    table = {
        "id": phenotypes["sample"],
        "age": phenotypes.time,
        "cigarettes": np.exp(phenotypes.value),
    }
    pd.DataFrame(table).to_csv(tmp_path / "sage.csv", index=False)
    files = {"genotypes": "sage.vcf", "phenotypes": "sage.csv", "time": "age"}
    config = {"cohorts": {"smoking": {"files": files}}, "mirror": str(reference_directory / "data")}
    names = ("smoking", "hippocampus-simulated", "mice-hdl")
    targets = (f"results/cohorts/{name}/summary.tsv" for name in names)
    run_snakemake(tmp_path, *targets, replicates=2, **config)
    for name in names:
        summary = pd.read_csv(tmp_path / f"results/cohorts/{name}/summary.tsv", sep="\t")
        assert (set(summary.dataset), len(summary)) == ({name}, 10)
        assert summary["median"].between(0.5, 1.3).all()
