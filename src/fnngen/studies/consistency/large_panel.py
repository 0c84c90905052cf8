"""The panel from which the training sets of increasing size are drawn."""

from math import ceil

from fnngen.data.panel import Panel
from fnngen.seeds import derive_seed
from fnngen.simulate.genomes import PANEL_POPULATION_SIZES
from fnngen.simulate.standins import simulate_gene


def simulate_large_panel(sample_count: int, snp_count: int, seed: int) -> Panel:
    """Simulate at least `sample_count` samples, in the coalescent panel's ancestry proportions."""
    scale = sample_count / sum(PANEL_POPULATION_SIZES.values())
    sizes = {ancestry: ceil(scale * size) for ancestry, size in PANEL_POPULATION_SIZES.items()}
    return simulate_gene(sizes, derive_seed(seed, "consistency"), snp_count)
