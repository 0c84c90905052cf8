"""Samples from the neutral coalescent with recombination and infinite sites, as `ms` draws them.

The overhead of an msprime call exceeds the cost of one genealogy, so samples are batched. Those
with similar ρ are simulated at the batch's maximum, and each keeps the fraction of the sequence
that has its own ρ. Their genealogies are then concatenated and mutated in one call. Both steps are
exact, and the samples stay independent.
"""

import msprime
import numpy as np
import tskit
from numpy.typing import ArrayLike

from fnngen.errors import InputError
from fnngen.popgen.samples import HaplotypeSamples
from fnngen.seeds import derive_seed

BATCH_SIZE = 200
STRIDE = 2  # between the starts of consecutive genealogies; the gap separates them
# Recombination breakpoints per unit of ρ, enough to approximate a continuous genome. msprime sums
# their rates without rounding error, and so runs twice as fast as on a continuous genome.
LINKS_PER_RHO = 2**32


def simulate_samples(
    theta: ArrayLike, rho: ArrayLike, haplotype_count: int = 20, seed: int = 1
) -> HaplotypeSamples:
    """Simulate an independent sample for each θ and ρ. The two are broadcast together."""
    thetas, rhos = np.broadcast_arrays(*np.atleast_1d(theta, rho))
    if not (thetas.size and np.isfinite(thetas + rhos).all() and np.min([thetas, rhos]) >= 0):
        raise InputError("`theta` and `rho` must be finite, non-negative and not empty.")
    order = np.argsort(rhos, kind="stable")
    # No fraction of a recombining sequence has ρ = 0, so those samples have their own batches.
    boundaries = {*range(0, len(order), BATCH_SIZE), np.count_nonzero(rhos == 0)} - {0, len(order)}
    batches = [
        _simulate_batch(thetas[indices], rhos[indices], haplotype_count, derive_seed(seed, number))
        for number, indices in enumerate(np.split(order, sorted(boundaries)))
    ]
    return HaplotypeSamples.concatenate(batches)[np.argsort(order)]


def _simulate_batch(
    theta: np.ndarray, rho: np.ndarray, haplotype_count: int, seed: int
) -> HaplotypeSamples:
    genealogies = msprime.sim_ancestry(
        haplotype_count,
        ploidy=1,
        population_size=0.5,
        sequence_length=1 + round(rho.max() * LINKS_PER_RHO),
        recombination_rate=1 / LINKS_PER_RHO,
        num_replicates=len(rho),
        random_seed=seed,
        record_provenance=False,
    )
    fractions = rho / rho.max() if rho.any() else np.ones(len(rho))
    starts = STRIDE * np.arange(len(rho))
    rate_map = msprime.RateMap(
        position=[*np.column_stack([starts, starts + fractions]).flat, STRIDE * len(rho)],
        rate=np.column_stack([theta / fractions, np.zeros(len(rho))]).ravel(),
    )
    mutated = msprime.sim_mutations(
        _concatenate_genealogies(list(genealogies)),
        rate=rate_map,
        model=msprime.BinaryMutationModel(),
        discrete_genome=False,
        random_seed=derive_seed(seed, "mutations"),
        record_provenance=False,
    )
    locus_indices = (mutated.sites_position // STRIDE).astype(int)
    return HaplotypeSamples(
        mutated.genotype_matrix().astype(bool),
        mutated.sites_position % STRIDE / fractions[locus_indices],
        np.bincount(locus_indices, minlength=len(rho)),
    )


def _concatenate_genealogies(genealogies: list[tskit.TreeSequence]) -> tskit.TreeSequence:
    """Join genealogies, each rescaled to length 1, on the sample nodes of the first."""

    def concatenate_column(name: str) -> np.ndarray:
        return np.concatenate([getattr(genealogy, name) for genealogy in genealogies])

    haplotype_count = genealogies[0].num_samples
    length = genealogies[0].sequence_length
    node_counts = np.array([genealogy.num_nodes for genealogy in genealogies])
    edge_counts = np.array([genealogy.num_edges for genealogy in genealogies])
    node_offsets = np.repeat(np.cumsum(node_counts) - node_counts, edge_counts).astype(np.int32)
    starts = np.repeat(STRIDE * np.arange(len(genealogies)), edge_counts)
    times = concatenate_column("nodes_time")
    children = concatenate_column("edges_child")
    tables = tskit.TableCollection(STRIDE * len(genealogies))
    tables.nodes.set_columns(flags=np.arange(len(times)) < haplotype_count, time=times)
    tables.edges.set_columns(
        left=concatenate_column("edges_left") / length + starts,
        right=concatenate_column("edges_right") / length + starts,
        parent=concatenate_column("edges_parent") + node_offsets,
        child=np.where(children < haplotype_count, children, children + node_offsets),
    )
    tables.sort()
    return tables.tree_sequence()
