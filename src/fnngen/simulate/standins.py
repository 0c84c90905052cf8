"""Genes, genetic scores and traits for the simulated stand-ins of controlled-access cohorts."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from numpy.random import Generator

from fnngen.data.dataset import Dataset
from fnngen.data.panel import Panel
from fnngen.errors import InputError
from fnngen.simulate.genomes import extract_common_variants, simulate_genomes
from fnngen.simulate.scaling import standardise

GENE_SNP_COUNT = 30
CAUSAL_SNP_COUNT = 3
BASES_PER_SNP = 600  # nearly always enough for one common SNP


def simulate_gene(
    population_sizes: Mapping[str, int], seed: int, snp_count: int = GENE_SNP_COUNT
) -> Panel:
    """Simulate consecutive SNPs that are common overall. Samples are ordered by population."""
    length = snp_count * BASES_PER_SNP
    while True:
        gene = extract_common_variants(simulate_genomes(population_sizes, length, seed))
        if len(gene.positions) >= snp_count:
            genotypes = np.ascontiguousarray(gene.genotypes[:, :snp_count])
            return Panel(genotypes, gene.positions[:snp_count])
        length *= 2


def draw_score(genotypes: np.ndarray, rng: Generator) -> np.ndarray:
    """Draw a standardised sum of three random SNPs (all, if fewer) with N(0, 1) effects."""
    polymorphic = np.flatnonzero(np.ptp(genotypes, axis=0))
    causal = rng.choice(polymorphic, min(CAUSAL_SNP_COUNT, len(polymorphic)), replace=False)
    return standardise(genotypes[:, causal] @ rng.standard_normal(len(causal)))


def mix_components(components: Iterable[tuple[np.ndarray, float]], rng: Generator) -> np.ndarray:
    """Sum (values, variance fraction) components, and add Gaussian noise up to variance 1."""
    terms, fractions = zip(*components, strict=True)
    if sum(fractions) > 1:
        raise InputError(f"The shares of the variance sum to {sum(fractions):g}, more than 1.")
    signal = np.tensordot(np.sqrt(fractions), [standardise(term) for term in terms], 1)
    return signal + np.sqrt(1 - sum(fractions)) * rng.standard_normal(signal.shape)


def simulate_named_gene(
    population_sizes: Mapping[str, int], seed: int, rng: Generator, snp_count: int = GENE_SNP_COUNT
) -> Dataset:
    """Simulate a gene with the sample ids, chromosome and alleles that a genotype file needs."""
    allele_counts, positions = simulate_gene(population_sizes, seed, snp_count)
    ref, alt = np.array([rng.choice(list("ACGT"), 2, replace=False) for _ in positions]).T
    variants = pd.DataFrame(
        {"chrom": "1", "position": 1_000_001 + positions, "id": "", "other": ref, "counted": alt}
    )
    sample_ids = np.array([f"{number:04}" for number in range(1, len(allele_counts) + 1)], object)
    return Dataset(
        allele_counts.astype(np.float32),
        variants=variants.assign(region="1"),
        samples=sample_ids,
        source="fnngen, a simulated stand-in",
    )
