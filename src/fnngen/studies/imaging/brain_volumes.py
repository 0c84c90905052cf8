"""A simulated stand-in for the imaging-genetics data of the LD-block CNN's paper."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fnngen.data.blocks import MIN_BLOCK_R2, find_blocks
from fnngen.data.dataset import Dataset
from fnngen.errors import InputError
from fnngen.seeds import derive_seed, make_generator
from fnngen.simulate.scaling import standardise
from fnngen.simulate.standins import draw_score, mix_components, simulate_gene

SNPS_PER_REGION = 75  # before thinning, which leaves about 14
MAX_SNPS_PER_BLOCK = 3
ADDITIVE_FACTOR_COUNT = 2  # latent factors that are one block's score
INTERACTION_FACTOR_COUNT = 4  # latent factors that are the product of two blocks' scores
CAUSAL_BLOCK_COUNT = ADDITIVE_FACTOR_COUNT + 2 * INTERACTION_FACTOR_COUNT
NON_GENETIC_FACTOR_COUNT = 5
NON_GENETIC_VARIANCE_FRACTION = 0.3
STRONG_BLOCK_COUNT = 3
STRONG_BLOCK_VARIANCE_FRACTION = 0.2  # of each block
MIN_STRONG_BLOCK_FREQUENCY = 0.2


def simulate_imaging(
    seed: int, sample_count: int, region_count: int, trait_count: int, genetic_share: float
) -> tuple[Dataset, pd.DataFrame]:
    """Simulate unlinked regions, and traits that load on genetic and non-genetic latent factors.

    The table has each variant's `region`, and its block's `causal` role: `additive`, `interacting`
    or empty.
    """
    rng = make_generator(seed, "imaging")
    region_genotypes = [
        _simulate_region(sample_count, derive_seed(seed, "imaging", index))
        for index in range(region_count)
    ]
    genotypes = np.hstack(region_genotypes)
    regions = np.repeat(np.arange(region_count), [matrix.shape[1] for matrix in region_genotypes])

    blocks = find_blocks(genotypes, regions)
    block_count = blocks[-1] + 1
    if block_count < CAUSAL_BLOCK_COUNT:
        raise InputError(
            f"`regions` = {region_count} gives {block_count} LD blocks, but the stand-in needs "
            f"{CAUSAL_BLOCK_COUNT} causal ones."
        )
    causal_blocks = rng.choice(block_count, CAUSAL_BLOCK_COUNT, replace=False)
    scores = np.array([draw_score(genotypes[:, blocks == block], rng) for block in causal_blocks])
    additive_scores, pair_scores = np.split(scores, [ADDITIVE_FACTOR_COUNT])
    interaction_scores = pair_scores[::2] * pair_scores[1::2]
    genetic_factors = standardise(np.vstack([additive_scores, interaction_scores]), axis=1)
    genetic = genetic_factors.T @ rng.standard_normal((len(genetic_factors), trait_count))
    non_genetic_factors = rng.standard_normal((sample_count, NON_GENETIC_FACTOR_COUNT))
    non_genetic = non_genetic_factors @ rng.standard_normal((NON_GENETIC_FACTOR_COUNT, trait_count))
    phenotypes = mix_components(
        [(genetic, genetic_share), (non_genetic, NON_GENETIC_VARIANCE_FRACTION)], rng
    )
    is_additive = np.isin(blocks, causal_blocks[:ADDITIVE_FACTOR_COUNT])
    is_interacting = np.isin(blocks, causal_blocks[ADDITIVE_FACTOR_COUNT:])
    roles = np.select([is_additive, is_interacting], ["additive", "interacting"], "")
    variants = pd.DataFrame({"region": regions + 1, "causal": roles})
    return Dataset(genotypes, phenotypes / phenotypes.std(axis=0), variants), variants


def simulate_strong_trait(
    data: Dataset, variants: pd.DataFrame, seed: int
) -> tuple[Dataset, pd.DataFrame]:
    """Simulate, on the same genotypes, one trait that the first SNPs of a few blocks dominate.

    The blocks are common and have no proxy in another block, so that a ranking can identify them.
    """
    genotypes = data.genotypes
    rng = make_generator(seed, "imaging", "strong")
    blocks = find_blocks(genotypes, data.regions)
    is_ineligible = genotypes.mean(axis=0) < 2 * MIN_STRONG_BLOCK_FREQUENCY
    for columns in variants.groupby("region").indices.values():
        is_linked = np.corrcoef(genotypes[:, columns].T) ** 2 > MIN_BLOCK_R2
        in_other_block = blocks[columns, None] != blocks[columns]
        is_ineligible[columns] |= (is_linked & in_other_block).any(axis=1)
    shuffled_blocks = rng.permutation(blocks[-1] + 1)
    eligible_first = np.argsort(np.isin(shuffled_blocks, blocks[is_ineligible]), kind="stable")
    causal_blocks = shuffled_blocks[eligible_first[:STRONG_BLOCK_COUNT]]
    causal_snps = [genotypes[:, np.argmax(blocks == block)] for block in causal_blocks]
    trait = mix_components([(snp, STRONG_BLOCK_VARIANCE_FRACTION) for snp in causal_snps], rng)
    roles = np.where(np.isin(blocks, causal_blocks), "additive", "")
    return replace(data, phenotypes=trait[:, None]), variants.assign(causal=roles)


def _simulate_region(sample_count: int, seed: int) -> np.ndarray:
    """Drop SNPs outside any block, as the paper does, and thin long blocks to its block sizes."""
    genotypes = simulate_gene({"EUR": sample_count}, seed, SNPS_PER_REGION).genotypes
    while True:  # blocks that thinning makes adjacent may merge
        blocks = find_blocks(genotypes)
        index_in_block = np.arange(len(blocks)) - np.searchsorted(blocks, blocks)
        is_retained = (np.bincount(blocks)[blocks] > 1) & (index_in_block < MAX_SNPS_PER_BLOCK)
        if is_retained.all():
            return genotypes
        genotypes = genotypes[:, is_retained]
