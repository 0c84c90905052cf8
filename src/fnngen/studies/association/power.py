"""The score test's power and coverage, beside least squares on each individual's mean and slope."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr

from fnngen.association.least_squares import Regressions, build_covariate_basis
from fnngen.association.predictors import Predictors
from fnngen.association.score.curve_model import Observations
from fnngen.association.score.genes import compute_gene_p_values
from fnngen.numerics.projection import project_out
from fnngen.seeds import make_generator
from fnngen.studies.association.cohorts import (
    EFFECT_SHAPES,
    Cohort,
    add_effect,
    draw_dosages,
    simulate_unrelated,
)


class _EffectDesign(NamedTuple):
    shape: str
    size: float
    slope_sd: float


class _Outcome(NamedTuple):
    effect: str
    test: str
    found: int  # whether the test rejected
    covered: float = np.nan  # the fraction of the true effect inside its 95% interval or band


SAMPLE_COUNT = 2000
ALLELE_FREQUENCY = 0.3
TRAITS_PER_REPLICATE = 5  # of each effect
# The smaller `slope_sd` is, the more of an individual's least-squares slope is noise, which a mixed
# model weights and PLINK cannot.
EFFECTS = {
    "level": _EffectDesign("level", 0.24, 1),
    "slope": _EffectDesign("slope", 0.285, 1),
    "slope, among like slopes": _EffectDesign("slope", 0.19, 0.5),
    "bump": _EffectDesign("bump", 0.33, 1),
}
VARIANT_THRESHOLD = 5e-8
GENE_THRESHOLD = 2.5e-6
RARE_VARIANT_COUNT = 20
CAUSAL_RARE_COUNT = 8
RARE_EFFECT_SIZE = 0.6  # on the level


def run_replicates(replicates: range, seed: int) -> pd.DataFrame:
    """A row for each trait and test."""
    outcomes: list[_Outcome] = []
    for replicate in replicates:
        rng = make_generator(seed, "power", replicate)
        cohort = simulate_unrelated(SAMPLE_COUNT, rng)
        for _ in range(TRAITS_PER_REPLICATE):
            for effect_name in EFFECTS:
                outcomes += _run_variant_trial(cohort, effect_name, rng)
            outcomes += _run_gene_trial(cohort, rng)
    return pd.DataFrame(outcomes)


def summarise_outcomes(outcomes: pd.DataFrame) -> pd.DataFrame:
    groups = outcomes.groupby(["effect", "test"], sort=False, as_index=False)
    return groups.agg(
        traits=("found", "size"), power=("found", "mean"), coverage=("covered", "mean")
    )


def fit_individual_lines(trait: Observations) -> np.ndarray:
    """Individuals × 2: the mean of each one's values, and their least-squares slope."""
    individuals = trait.individuals
    means = pd.DataFrame({"time": trait.times, "value": trait.values}).groupby(individuals).mean()
    centred_times = trait.times - means.time.to_numpy()[individuals]
    products = np.bincount(individuals, centred_times * trait.values)
    return np.column_stack([means.value, products / np.bincount(individuals, centred_times**2)])


def compute_least_squares_p_values(
    trait: Observations, covariates: np.ndarray, dosages: np.ndarray
) -> np.ndarray:
    """The p-values of `plink2 --glm`, as (mean, slope) × variants."""
    basis = build_covariate_basis(covariates)
    fits = Regressions(fit_individual_lines(trait), basis)
    t_squared = fits.compute_t_squared(
        *fits.compute_sums(Predictors.from_array(project_out(dosages.T, basis)))
    )
    return 2 * stdtr(fits.df[:, None] - 1, -np.sqrt(t_squared))


def _run_variant_trial(
    cohort: Cohort, effect_name: str, rng: np.random.Generator
) -> Iterator[_Outcome]:
    shape, size, slope_sd = EFFECTS[effect_name]
    cohort = replace(cohort, slope_sd=slope_sd)
    dosages = draw_dosages(np.full((1, 1), ALLELE_FREQUENCY), SAMPLE_COUNT, rng)
    trait = add_effect(cohort.draw_trait(rng), shape, size * dosages[0])
    null = cohort.fit_null_model(trait)
    tests = null.test(dosages)

    effect = null.estimate_effect(tests, 0)
    true_curve = size * EFFECT_SHAPES[shape](effect.points)
    coverage = np.mean((effect.lower <= true_curve) & (true_curve <= effect.upper))
    yield _Outcome(
        effect_name, "score", int(tests.joint_log_p[0] < np.log(VARIANT_THRESHOLD)), coverage
    )

    columns = null.tabulate_parts(tests, np.ones(1))
    times = np.asarray(trait.times)
    true_slope, true_level = np.polyfit(times - times.mean(), size * EFFECT_SHAPES[shape](times), 1)
    for part, true_value in (("level", true_level), ("slope", true_slope)):
        rejected = columns[f"p_{part}"][0] < VARIANT_THRESHOLD
        covered = abs(columns[f"effect_{part}"][0] - true_value) <= 1.96 * columns[f"se_{part}"][0]
        yield _Outcome(effect_name, f"score, {part} alone", int(rejected), int(covered))

    mean_p, slope_p = compute_least_squares_p_values(trait, cohort.covariates, dosages)[:, 0]
    yield _Outcome(effect_name, "least squares, means", int(mean_p < VARIANT_THRESHOLD))
    yield _Outcome(effect_name, "least squares, slopes", int(slope_p < VARIANT_THRESHOLD))


def _run_gene_trial(cohort: Cohort, rng: np.random.Generator) -> Iterator[_Outcome]:
    dosages = draw_dosages(rng.uniform(0.001, 0.008, (RARE_VARIANT_COUNT, 1)), SAMPLE_COUNT, rng)
    causal = rng.choice(RARE_VARIANT_COUNT, CAUSAL_RARE_COUNT, replace=False)
    sizes = RARE_EFFECT_SIZE * dosages[causal].sum(axis=0)
    null = cohort.fit_null_model(add_effect(cohort.draw_trait(rng), "level", sizes))
    gene_p = compute_gene_p_values(null, dosages, np.arange(RARE_VARIANT_COUNT))["p"]
    best_variant_p = np.exp(np.nanmin(null.test(dosages).joint_log_p))
    yield _Outcome("rare variants", "gene", int(gene_p < GENE_THRESHOLD))
    yield _Outcome("rare variants", "best variant", int(best_variant_p < GENE_THRESHOLD))
