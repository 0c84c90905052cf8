"""Simulated stand-ins for the dissertation's two controlled-access cohorts, SAGE and ADNI."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fnngen.data.dataset import Dataset
from fnngen.seeds import derive_seed, make_generator
from fnngen.simulate.standins import draw_score, mix_components, simulate_named_gene

SAGE_POPULATION_SIZES = {"AFR": 795, "EUR": 1707}
SAGE_FEMALE_COUNT = 1479
ADNI_SAMPLE_COUNT = 547
ADNI_FOLLOW_UP_COUNT = 1434


class StandIn(NamedTuple):
    genotypes: Dataset
    phenotypes: pd.DataFrame
    covariates: pd.DataFrame | None = None


def simulate_smoking(seed: int, genetic_share: float) -> StandIn:
    """Simulate one visit per sample, with a standardised trait that peaks in middle age."""
    rng = make_generator(seed, "smoking")
    gene = simulate_named_gene(SAGE_POPULATION_SIZES, derive_seed(seed, "smoking"), rng)
    sample_count = len(gene.samples)
    is_african = np.arange(sample_count) < SAGE_POPULATION_SIZES["AFR"]
    is_female = rng.permutation(sample_count) < SAGE_FEMALE_COUNT
    unit_ages = rng.uniform(size=sample_count)
    components = [
        (is_african, 0.01),
        (is_female, 0.01),
        (np.sin(np.pi * unit_ages), 0.03),
        (draw_score(gene.genotypes, rng) * (0.5 + unit_ages), genetic_share),
    ]
    values = mix_components(components, rng)
    covariates = {
        "sample": gene.samples,
        "ancestry": np.where(is_african, "African", "European"),
        "sex": np.where(is_female, "female", "male"),
    }
    phenotypes = {"sample": gene.samples, "time": 18 + 59 * unit_ages, "value": values}
    return StandIn(gene, pd.DataFrame(phenotypes), pd.DataFrame(covariates))


def simulate_hippocampus(seed: int, genetic_share: float) -> StandIn:
    """Simulate a baseline and at least one follow-up visit, with a change of unit variance."""
    rng = make_generator(seed, "hippocampus")
    gene = simulate_named_gene({"EUR": ADNI_SAMPLE_COUNT}, derive_seed(seed, "hippocampus"), rng)
    baseline_rows = np.arange(ADNI_SAMPLE_COUNT)
    extra_rows = rng.integers(ADNI_SAMPLE_COUNT, size=ADNI_FOLLOW_UP_COUNT - ADNI_SAMPLE_COUNT)
    follow_up_rows = np.append(baseline_rows, extra_rows)
    baseline_ages = rng.uniform(55, 90, ADNI_SAMPLE_COUNT)
    elapsed_years = rng.uniform(0.5, 4, ADNI_FOLLOW_UP_COUNT)
    genetic_scores = draw_score(gene.genotypes, rng)
    random_slopes = rng.standard_normal(ADNI_SAMPLE_COUNT)
    components = [
        (-elapsed_years, 0.08),
        (elapsed_years * genetic_scores[follow_up_rows], genetic_share),
        (elapsed_years * random_slopes[follow_up_rows], 0.4),
    ]
    # The components are centred; the offset makes the expected change 0 at 0 elapsed years.
    changes = (
        mix_components(components, rng) - np.sqrt(0.08) * elapsed_years.mean() / elapsed_years.std()
    )
    baseline_values = rng.normal(30, 4, ADNI_SAMPLE_COUNT)
    phenotypes = {
        "sample": gene.samples[np.append(baseline_rows, follow_up_rows)],
        "time": np.append(baseline_ages, baseline_ages[follow_up_rows] + elapsed_years),
        "value": np.append(baseline_values, baseline_values[follow_up_rows] + changes),
    }
    return StandIn(gene, pd.DataFrame(phenotypes).sort_values(["sample", "time"]))


SIMULATORS = {"smoking": simulate_smoking, "hippocampus": simulate_hippocampus}
