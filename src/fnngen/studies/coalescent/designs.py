"""The priors from which an experiment draws its rates, each with its loss function.

Seeds derive from the string form of a design, so that form must not change.
"""

from dataclasses import dataclass

import numpy as np

from fnngen.popgen.coalescent import simulate_samples
from fnngen.popgen.samples import HaplotypeSamples
from fnngen.seeds import derive_seed, make_generator

HAPLOTYPE_COUNT = 20
QUADRATURE_NODE_COUNT = 500  # of the midpoint rule over a range


class Discrete:
    """Fixed values, equally often. The loss is 1 if an estimate is nearer to another value."""

    def __init__(self, *values: float) -> None:
        self.nodes = np.array(values, float)

    def __str__(self) -> str:
        text = ", ".join(f"{value:g}" for value in self.nodes)
        return f"in {{{text}}}" if len(self.nodes) > 1 else f"= {text}"

    def draw_rates(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.resize(self.nodes, count)

    def compute_loss(self, estimate: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return self.nodes[np.abs(estimate[..., None] - self.nodes).argmin(axis=-1)] != truth


class Uniform:
    """Uniform over a range. The loss is the absolute error."""

    def __init__(self, low: float, high: float) -> None:
        self.low = low
        self.high = high
        midpoints = np.arange(QUADRATURE_NODE_COUNT) + 0.5
        self.nodes = low + (high - low) * midpoints / QUADRATURE_NODE_COUNT

    def __str__(self) -> str:
        return f"~ U({self.low:g}, {self.high:g})"

    def draw_rates(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(self.low, self.high, count)

    def compute_loss(self, estimate: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return np.abs(estimate - truth)


type Prior = Discrete | Uniform
FULL_RANGE = Uniform(0, 10)
# The thesis does not state the θ at which it estimates ρ. This value fits its tables best.
THESIS_THETA = Discrete(4)


@dataclass(frozen=True)
class Design:
    theta: Prior
    rho: Prior

    def __str__(self) -> str:
        return f"θ {self.theta}; ρ {self.rho}"

    def draw_samples(
        self, count: int, *seed_labels: object
    ) -> tuple[HaplotypeSamples, dict[str, np.ndarray]]:
        """Return `count` simulated samples, and their true rates by name."""
        rng = make_generator(*seed_labels, self)
        theta = self.theta.draw_rates(count, rng)
        rho = self.rho.draw_rates(count, rng)
        seed = derive_seed(*seed_labels, self, "samples")
        return simulate_samples(theta, rho, HAPLOTYPE_COUNT, seed), {"theta": theta, "rho": rho}
