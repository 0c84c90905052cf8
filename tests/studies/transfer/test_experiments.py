from dataclasses import replace

import numpy as np
import pytest

from fnngen.data.dataset import Dataset
from fnngen.errors import InputError
from fnngen.simulate.standins import mix_components
from fnngen.studies.transfer.biobank import simulate_cohorts
from fnngen.studies.transfer.experiments import TransferExperiments, draw_array_columns
from fnngen.studies.transfer.planning import plan_figures

COHORT_SIZES = {"source": 3000, "near": 700, "distant": 700, "study": 700}


@pytest.fixture(scope="module")
def gene():
    return simulate_cohorts("gene1", COHORT_SIZES, 0.3, seed=4)


def compute_r2_of_source_effects(cohorts, target):
    source = cohorts["source"]
    data = cohorts[target]
    design = [
        np.column_stack([np.ones(len(cohort)), cohort.genotypes]) for cohort in (source, data)
    ]
    effects = np.linalg.lstsq(design[0], source.phenotypes)[0]
    return 1 - np.var(data.phenotypes - design[1] @ effects) / data.phenotypes.var()


def test_effects_differ_only_in_heterogeneous_genes_and_cohorts(gene):
    assert {name: len(data) for name, data in gene.items()} == COHORT_SIZES
    # The variance fraction holds in the pooled cohorts: a causal SNP can be rare in any one.
    genotypes, trait = (
        np.vstack([getattr(cohort, field) for cohort in gene.values()])
        for field in ("genotypes", "phenotypes")
    )
    pooled = {"source": Dataset(genotypes, trait)}
    assert compute_r2_of_source_effects(pooled, "source") == pytest.approx(0.3, abs=0.08)
    heterogeneous = simulate_cohorts("gene5", COHORT_SIZES, 1, seed=4)
    assert compute_r2_of_source_effects(heterogeneous, "study") == pytest.approx(1, abs=0.02)
    assert (
        max(compute_r2_of_source_effects(heterogeneous, name) for name in ("near", "distant"))
        < 0.95
    )


def test_each_model_trains_on_expected_cohort(gene):
    """With the target's trait negated, only models fitted mainly to the target predict it."""
    causal_snp = gene["source"].genotypes.var(axis=0).argmax()
    rng = np.random.default_rng(0)
    cohorts = {
        name: replace(
            data, phenotypes=mix_components([(data.genotypes[:, [causal_snp]], 0.3)], rng)
        )
        for name, data in gene.items()
    }
    target = replace(cohorts["near"], phenotypes=-cohorts["near"].phenotypes)
    metrics = TransferExperiments([cohorts | {"near": target}], [1], seed=4).run_experiment("near")
    test_rows = metrics[metrics.split == "test"].set_index("model")
    assert test_rows.r["nn"] > 0.2 and test_rows.r["transfer"] > 0.2
    assert test_rows.r["unchanged"] < -0.2 and test_rows.r["pooled"] < -0.2
    assert (
        test_rows["lambda"]["pooled"] > test_rows["lambda"]["unchanged"]
    )  # λ is chosen on the target


def test_arrays_share_half_their_snps_and_span_gene():
    source_columns, target_columns = draw_array_columns(30, np.random.default_rng(0))
    assert len(source_columns) == len(target_columns) == 20
    assert len(set(source_columns) & set(target_columns)) == 10
    assert {0, 29} <= set(source_columns) & set(target_columns)


def test_planned_figures_depend_on_configured_cohorts():
    settings = {"genes": {"A": "1"}, "cohorts": {"source": {}, "study": {}}, "adam_splits": 10}
    assert plan_figures(settings) == {"fig4_7": ["study"], "other_snps": ["fnn-study"]}
    with pytest.raises(InputError, match="give its `genes`"):
        plan_figures(settings | {"genes": {}})
