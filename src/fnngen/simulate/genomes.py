"""Coalescent genomes, by default under a published human demography."""

from collections.abc import Mapping

import msprime
import numpy as np
import stdpopsim
import tskit

from fnngen.data.panel import MIN_FREQUENCY, Panel
from fnngen.seeds import derive_seed

DEMOGRAPHY = "AmericanAdmixture_4B18"  # Browning et al. 2018
RECOMBINATION_RATE = 1e-8
# The sizes of the continental groups in 1000 Genomes phase 1.
PANEL_POPULATION_SIZES = {"AFR": 246, "EUR": 379, "ASIA": 286, "ADMIX": 181}
PANEL_LENGTH = 1_000_000


def simulate_genomes(
    population_sizes: Mapping[str, int], length: int, seed: int
) -> tskit.TreeSequence:
    """Simulate diploid genomes of `length` bases, ordered by population as given."""
    model = stdpopsim.get_species("HomSap").get_demographic_model(DEMOGRAPHY)
    return simulate_demography(
        model.model, population_sizes, length, model.mutation_rate, RECOMBINATION_RATE, seed
    )


def simulate_demography(
    demography: msprime.Demography,
    population_sizes: Mapping[str, int],
    length: int,
    mutation_rate: float,
    recombination_rate: float,
    seed: int,
) -> tskit.TreeSequence:
    """Simulate diploid genomes with biallelic sites. The rates are per base and generation."""
    ancestry = msprime.sim_ancestry(
        dict(population_sizes),
        demography=demography,
        sequence_length=length,
        recombination_rate=recombination_rate,
        random_seed=derive_seed(seed, "ancestry"),
    )
    return msprime.sim_mutations(
        ancestry,
        rate=mutation_rate,
        model=msprime.BinaryMutationModel(),
        random_seed=derive_seed(seed, "mutations"),
    )


def extract_common_variants(genomes: tskit.TreeSequence) -> Panel:
    """Decode only the common variants, since a biobank's rare ones would exhaust memory."""
    heterozygosity = genomes.diversity(windows="sites", span_normalise=False)
    common_sites = np.flatnonzero(heterozygosity > 2 * MIN_FREQUENCY * (1 - MIN_FREQUENCY))
    allele_counts = np.empty((genomes.num_individuals, len(common_sites)), np.int8)
    variant = tskit.Variant(genomes)
    for column, site_index in zip(allele_counts.T, common_sites, strict=True):
        variant.decode(site_index)
        column[:] = variant.genotypes[::2] + variant.genotypes[1::2]
    positions = genomes.sites_position[common_sites].astype(int)
    return Panel.from_common_variants(allele_counts, positions)


def simulate_coalescent_panel(seed: int) -> Panel:
    """Simulate a stand-in for the 1000 Genomes segment, with the same size and ancestries."""
    genomes = simulate_genomes(PANEL_POPULATION_SIZES, PANEL_LENGTH, derive_seed(seed, "panel"))
    haplotypes = genomes.genotype_matrix().astype(np.int8)
    allele_counts = (haplotypes[:, ::2] + haplotypes[:, 1::2]).T
    return Panel.from_common_variants(allele_counts, genomes.sites_position.astype(int))
