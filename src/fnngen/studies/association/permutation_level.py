"""The false-positive rate of the permutation methods at 5%, on the score test's designs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from fnngen.association.curves import Curves
from fnngen.association.scan import associate
from fnngen.numerics.splines import compute_midpoints
from fnngen.seeds import make_generator
from fnngen.studies.association import cohorts
from fnngen.studies.association.calibration import SIGNIFICANCE_LEVEL

SAMPLE_COUNT = 120
POINT_COUNT = 8
PERMUTATION_COUNT = 39
TRAITS_PER_REPLICATE = 5
MEAN_READ_COUNT = 40
READS_PER_SD = 3  # of the trait
SIBSHIP_LABELS = np.arange(SAMPLE_COUNT) // 4
DESIGNS: dict[str, Callable[[int, np.random.Generator], cohorts.Cohort]] = {
    "named families": cohorts.simulate_siblings,
    "unequal variance": cohorts.simulate_unequal_variance,
    "unnamed, twofold": partial(cohorts.simulate_unequal_variance, named=False),
    "unnamed, threefold": lambda size, rng: cohorts.simulate_unequal_variance(
        size, rng, 10, 3, named=False
    ),
    "unnamed, private variants": cohorts.simulate_private_variants,
    "unequal depth": cohorts.simulate_unequal_depth,
    "skewed noise": lambda size, rng: replace(cohorts.simulate_unrelated(size, rng), skewed=True),
    "5% cases": lambda size, rng: replace(cohorts.simulate_unrelated(size, rng), prevalence=0.05),
}


def run_replicates(replicates: range, methods: Sequence[str], seed: int) -> pd.DataFrame:
    """Return, for each trait and method, the rejection rate of a gene's variants and the gene's."""
    rows = []
    for design, simulate_cohort in DESIGNS.items():
        for replicate in replicates:
            rng = make_generator(seed, "permutation level", design, replicate)
            cohort = simulate_cohort(SAMPLE_COUNT, rng)
            for _ in range(TRAITS_PER_REPLICATE):
                curves = simulate_count_curves(cohort, rng)
                dosages = cohort.draw_gene(rng).T
                for method in methods:
                    if cohort.prevalence and method in ("waveqtl", "nugget"):
                        continue  # a binary trait is below their read threshold
                    scan = associate(
                        curves,
                        dosages,
                        cohort.covariates,
                        method=method,
                        families=SIBSHIP_LABELS if cohort.draw_inherited else None,
                        permutations=PERMUTATION_COUNT,
                        seed=int(rng.integers(2**31)),
                    )
                    p = scan.p_values[~np.isnan(scan.p_values)]
                    rows.append(
                        (
                            design,
                            method,
                            np.mean(p <= SIGNIFICANCE_LEVEL),
                            int(scan.site_p <= SIGNIFICANCE_LEVEL),
                        )
                    )
    return pd.DataFrame(rows, columns=["design", "method", "variants", "site"])


def summarise_rates(rejections: pd.DataFrame) -> pd.DataFrame:
    """Return the mean rejection rates and their standard errors, by design and method."""
    groups = rejections.groupby(["design", "method"], sort=False)
    table = groups.mean().join(groups.sem().add_suffix("_se"))
    return groups.size().to_frame("traits").join(table).reset_index()


def simulate_count_curves(cohort: cohorts.Cohort, rng: np.random.Generator) -> Curves:
    """Simulate the cohort's trait as counts at shared points. Its visit counts become depths."""
    times = compute_midpoints(POINT_COUNT)
    balanced_cohort = replace(cohort, visits=POINT_COUNT, prevalence=None)
    trait = balanced_cohort.draw_trait(rng, np.tile(times, SAMPLE_COUNT))
    values = trait.values.reshape(SAMPLE_COUNT, POINT_COUNT)
    if cohort.prevalence:
        return Curves(values > np.quantile(values, 1 - cohort.prevalence), times)
    expected_counts = (MEAN_READ_COUNT + READS_PER_SD * values).clip(0)
    if np.ndim(cohort.visits):
        depths = np.asarray(cohort.visits) / np.mean(cohort.visits)
        return Curves(rng.poisson(expected_counts * depths[:, None]), times, depths=depths)
    return Curves(expected_counts.round(), times)
