"""A simulated stand-in for Chapter 4's cohorts from UK Biobank and SAGE."""

from collections.abc import Mapping

import numpy as np

from fnngen.data.dataset import Dataset
from fnngen.data.variants import make_variant_table
from fnngen.seeds import derive_seed, make_generator
from fnngen.simulate.standins import draw_score, mix_components, simulate_gene

COHORT_ANCESTRIES = {"source": "EUR", "near": "EUR", "study": "EUR", "distant": "AFR"}
# In these genes, the two larger targets have genetic effects independent of the source's.
HETEROGENEOUS_GENES = ("gene4", "gene5")
HETEROGENEOUS_COHORTS = ("near", "distant")


def simulate_cohorts(
    gene: str, cohort_sizes: Mapping[str, int], genetic_share: float, seed: int
) -> dict[str, Dataset]:
    """Simulate one gene in each cohort, and a trait of whose variance it explains a share."""
    cohorts = list(COHORT_ANCESTRIES)
    cohort_indices = np.repeat(np.arange(len(cohorts)), [cohort_sizes[name] for name in cohorts])
    population_sizes = dict.fromkeys(COHORT_ANCESTRIES.values(), 0)
    for name, ancestry in COHORT_ANCESTRIES.items():
        population_sizes[ancestry] += cohort_sizes[name]
    genotypes, positions = simulate_gene(population_sizes, derive_seed(seed, "transfer", gene))

    is_heterogeneous = [
        gene in HETEROGENEOUS_GENES and name in HETEROGENEOUS_COHORTS for name in cohorts
    ]
    effect_groups = np.where(np.take(is_heterogeneous, cohort_indices), cohort_indices, 0)
    trait = np.empty((len(cohort_indices), 1))
    for group in np.unique(effect_groups):
        rng = make_generator(seed, "transfer", gene, group)
        rows = effect_groups == group
        trait[rows, 0] = mix_components([(draw_score(genotypes[rows], rng), genetic_share)], rng)
    data = Dataset(genotypes, trait, make_variant_table(position=positions), traits=(gene,))
    return {name: data.take(cohort_indices == index) for index, name in enumerate(cohorts)}
