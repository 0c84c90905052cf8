"""Simulated cohorts with five irregular visits, each violating an assumption of a naive test."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fnngen.association.kinship.relatedness import Relatedness
from fnngen.association.kinship.spectrum import Spectrum
from fnngen.association.least_squares import build_covariate_basis
from fnngen.association.score.curve_model import Observations, fit_curves
from fnngen.association.score.null_model import NullModel
from fnngen.data.dataset import Dataset
from fnngen.data.marker_sample import sample_markers
from fnngen.genetics.chromosomes import Chromosomes
from fnngen.genetics.marker_kinship import MAX_DENSE_SAMPLES

VISIT_COUNT = 5
GENE_VARIANT_COUNT = 20
CAUSAL_VARIANT_COUNT = 300
SIBSHIP_SIZE = 4
# The effect of one allele at a time between 0 and 1.
EFFECT_SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "level": np.ones_like,
    "slope": lambda times: 2 * times - 1,
    "bump": lambda times: np.exp(-(((times - 0.5) / 0.15) ** 2) / 2),
}


@dataclass(frozen=True)
class Cohort:
    """A fixed set of individuals, from which traits and genes are drawn independently.

    Attributes:
        covariates: Individuals × covariates.
        gene: Draws dosages, as variants × individuals.
        visits: The number of visits, of all individuals or of each.
        scales: The factor on the standard deviation, of all individuals or of each.
        slope_sd: The standard deviation of the slopes. The levels and the noise have 1.
        skewed: Whether the noise is log-normal.
        prevalence: The fraction of cases, if the trait is one binary value.
        inherited: Draws the level and slope that relatives share, as individuals × 2 of variance 1.
        kinship: The kinship that the null model allows for.
    """

    covariates: np.ndarray
    draw_gene: Callable[[np.random.Generator], np.ndarray]
    visits: np.ndarray | int = VISIT_COUNT
    scales: np.ndarray | float = 1
    slope_sd: float = 1
    skewed: bool = False
    prevalence: float | None = None
    draw_inherited: Callable[[np.random.Generator], np.ndarray] | None = None
    kinship: Spectrum | None = field(default=None, repr=False)

    def draw_trait(self, rng: np.random.Generator, times: np.ndarray | None = None) -> Observations:
        """Draw a trait on which no gene has an effect. By default, the times are uniform."""
        individual_count = len(self.covariates)
        if self.prevalence is not None:
            liability = 0.3 * self.covariates[:, 0] + rng.normal(size=individual_count)
            cases = liability > np.quantile(liability, 1 - self.prevalence)
            return Observations(np.arange(individual_count), cases.astype(float), binary=True)
        individuals = np.repeat(np.arange(individual_count), self.visits)
        if times is None:
            times = rng.random(len(individuals))
        random_effects = rng.normal(size=(individual_count, 2))
        if self.draw_inherited is not None:
            random_effects = (random_effects + self.draw_inherited(rng)) / np.sqrt(2)
        noise = rng.normal(size=len(individuals))
        if self.skewed:
            noise = np.exp(noise)
        levels, slopes = random_effects[individuals].T
        deviations = levels + self.slope_sd * slopes * (2 * times - 1) + noise
        deviations *= np.broadcast_to(self.scales, individual_count)[individuals]
        values = deviations + 2 * times + 0.3 * self.covariates[individuals, 0]
        return Observations(individuals, values, times)

    def fit_null_model(self, trait: Observations) -> NullModel:
        return NullModel(fit_curves(trait, build_covariate_basis(self.covariates)), self.kinship)


def add_effect(trait: Observations, shape: str, sizes: np.ndarray) -> Observations:
    """The trait plus one of `EFFECT_SHAPES`, multiplied by each individual's entry of `sizes`."""
    assert trait.times is not None
    effects = sizes[trait.individuals] * EFFECT_SHAPES[shape](trait.times)
    return trait._replace(values=trait.values + effects)


def draw_dosages(
    frequencies: np.ndarray, sample_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Variants × samples, from `frequencies` with one column or with one for each sample."""
    alleles = rng.random((2, len(frequencies), sample_count), np.float32) < frequencies
    return alleles.sum(axis=0, dtype=np.float32)


def draw_sibships(
    variant_count: int, family_count: int, sibship_size: int, rng: np.random.Generator
) -> np.ndarray:
    """Unlinked variants × the children of unrelated parents, family by family."""
    frequencies = rng.uniform(0.05, 0.5, (variant_count, 1, 1))
    parents = rng.random((2, 2, variant_count, family_count, 1), np.float32) < frequencies
    takes_first = rng.integers(2, size=(2, variant_count, family_count, sibship_size), dtype=bool)
    alleles = (parents[:, 0] & takes_first) | (parents[:, 1] & ~takes_first)
    return alleles.sum(axis=0, dtype=np.float32).reshape(variant_count, -1)


def simulate_unrelated(
    sample_count: int, rng: np.random.Generator, odds_ratios: np.ndarray | float = 1
) -> Cohort:
    """Unrelated samples with two covariates. `odds_ratios` scale each one's odds of any allele."""

    def draw_gene(rng: np.random.Generator) -> np.ndarray:
        log_odds = rng.uniform(np.log(0.01), np.log(0.5), (GENE_VARIANT_COUNT, 1))
        odds = odds_ratios * np.exp(log_odds)
        return draw_dosages(odds / (1 + odds), sample_count, rng)

    covariates = np.column_stack([rng.normal(size=sample_count), np.arange(sample_count) % 2])
    return Cohort(covariates, draw_gene)


def simulate_unequal_variance(
    sample_count: int,
    rng: np.random.Generator,
    group_divisor: int = 6,
    sd_ratio: float = 2,
    named: bool = True,
) -> Cohort:
    """A group of 1 / `group_divisor` has `sd_ratio` times the SD, and 8 times the allele odds.

    With `named`, a covariate indicates the group.
    """
    in_group = np.arange(sample_count) < sample_count / group_divisor
    cohort = simulate_unrelated(sample_count, rng, 1 + 7 * in_group)
    covariates = np.column_stack([cohort.covariates, in_group]) if named else cohort.covariates
    return replace(cohort, covariates=covariates, scales=1.0 + (sd_ratio - 1) * in_group)


def simulate_private_variants(sample_count: int, rng: np.random.Generator) -> Cohort:
    """Only a small group with twice the SD has the alleles, and no covariate indicates it."""
    cohort = simulate_unequal_variance(sample_count, rng, named=False)
    in_group = np.asarray(cohort.scales) > 1

    def draw_gene(rng: np.random.Generator) -> np.ndarray:
        frequencies = in_group * rng.uniform(0.05, 0.4, (GENE_VARIANT_COUNT, 1))
        return draw_dosages(frequencies, sample_count, rng)

    return replace(cohort, draw_gene=draw_gene)


def simulate_unequal_depth(sample_count: int, rng: np.random.Generator) -> Cohort:
    """From 1 to 12 visits, with allele odds in inverse proportion, which no covariate records."""
    visit_counts = rng.choice([1, 2, 4, 12], sample_count)
    return replace(simulate_unrelated(sample_count, rng, 4 / visit_counts), visits=visit_counts)


def simulate_siblings(sample_count: int, rng: np.random.Generator) -> Cohort:
    """Sibships of `SIBSHIP_SIZE`, who share half of the variance of their levels and slopes."""
    family_count = sample_count // SIBSHIP_SIZE
    return replace(
        simulate_unrelated(sample_count, rng),
        draw_gene=lambda rng: draw_sibships(GENE_VARIANT_COUNT, family_count, SIBSHIP_SIZE, rng),
        draw_inherited=lambda rng: rng.normal(size=(family_count, 2)).repeat(SIBSHIP_SIZE, axis=0),
    )


def simulate_cryptic_families(
    sample_count: int, rng: np.random.Generator, max_dense_samples: int = MAX_DENSE_SAMPLES
) -> Cohort:
    """Unlabelled sibships, with the kinship estimated from 4,000 markers on 10 chromosomes."""
    indices = np.arange(4000)
    variants = pd.DataFrame(
        {"chrom": (indices // 400 + 1).astype(str), "position": indices * 10**5}
    )
    dosages = draw_sibships(len(indices), sample_count // SIBSHIP_SIZE, SIBSHIP_SIZE, rng)
    genome = Dataset(dosages.T, variants=variants)
    return _attach_kinship(simulate_siblings(sample_count, rng), genome, "1", max_dense_samples)


def list_autosomes(genome: Dataset) -> list[str]:
    """The names of the genome's autosomes, sorted as text."""
    names = sorted(set(genome.variants.chrom))
    return list(filter(Chromosomes(names).is_autosomal, names))


def simulate_on_genome(genome: Dataset, chrom: str, rng: np.random.Generator) -> Cohort:
    """Real genotypes: the genes come from `chrom`, and the trait from the other autosomes."""
    is_tested = (genome.variants.chrom == chrom).to_numpy()
    is_autosomal = genome.variants.chrom.isin(list_autosomes(genome)).to_numpy()
    tested = np.ascontiguousarray(genome.genotypes[:, is_tested].T)
    background = np.ascontiguousarray(genome.genotypes[:, is_autosomal & ~is_tested].T)

    def draw_gene(rng: np.random.Generator) -> np.ndarray:
        start = rng.integers(len(tested) - GENE_VARIANT_COUNT)
        return tested[start : start + GENE_VARIANT_COUNT]

    def draw_genetic_values(rng: np.random.Generator) -> np.ndarray:
        causal = background[rng.choice(len(background), CAUSAL_VARIANT_COUNT)]
        values = causal.T @ rng.normal(size=(CAUSAL_VARIANT_COUNT, 2))
        return values / values.std(axis=0)

    cohort = replace(
        simulate_unrelated(len(genome), rng),
        draw_gene=draw_gene,
        draw_inherited=draw_genetic_values,
    )
    return _attach_kinship(cohort, genome, chrom, len(genome))


def _attach_kinship(cohort: Cohort, genome: Dataset, chrom: str, max_dense_samples: int) -> Cohort:
    markers = sample_markers([genome], np.arange(len(genome)))
    relatedness = Relatedness(markers, max_dense_samples=max_dense_samples)
    basis = build_covariate_basis(cohort.covariates)
    return replace(cohort, kinship=relatedness.compute_spectrum(relatedness.get_fold(chrom), basis))


# Seeds derive from these labels.
DESIGNS: dict[str, Callable[[np.random.Generator], Cohort]] = {
    "families": lambda rng: simulate_cryptic_families(400, rng),
    "families, biobank path": lambda rng: simulate_cryptic_families(800, rng, max_dense_samples=0),
    "unequal variance": lambda rng: simulate_unequal_variance(400, rng),
    "unnamed, twofold": lambda rng: simulate_unequal_variance(400, rng, named=False),
    "unnamed, threefold": lambda rng: simulate_unequal_variance(400, rng, 10, 3, named=False),
    "unnamed, private variants": lambda rng: simulate_private_variants(400, rng),
    "unequal depth": lambda rng: simulate_unequal_depth(400, rng),
    "skewed noise": lambda rng: replace(simulate_unrelated(400, rng), skewed=True),
    "5% cases": lambda rng: replace(simulate_unrelated(2000, rng), prevalence=0.05),
}
