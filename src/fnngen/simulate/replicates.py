"""One replicate of a scenario: samples, a segment of their genomes, phenotypes and a split."""

from collections.abc import Iterator
from itertools import count, repeat

import numpy as np
from numpy.random import Generator

from fnngen.data.dataset import Dataset, Replicate
from fnngen.data.panel import Panel
from fnngen.data.variants import make_variant_table
from fnngen.errors import InputError
from fnngen.numerics.splines import compute_midpoints, scale_to_unit
from fnngen.r_random import RGenerator
from fnngen.seeds import PUBLISHED_SEED, Seed, make_generator
from fnngen.simulate import traits
from fnngen.simulate.scenarios import Scenario
from fnngen.simulate.user_traits import draw_user_trait
from fnngen.user_code import get_source_path


def simulate_replicate(
    panel: Panel, scenario: Scenario, number: int, seed: Seed, train: int = 200, test: int = 50
) -> Replicate:
    """Simulate one replicate. It depends only on the arguments, not on other replicates.

    Args:
        panel: The genomes to draw samples and a segment from.
        scenario: The phenotype's shape, its genetic function, the number of SNPs and the noise.
        number: The replicate's number.
        seed: With `published` and the `1000g` panel, numbers 1 to 100 are the dissertation's own.
        train: The number of training samples.
        test: The number of test samples.

    Examples:
        >>> panel = Panel(np.random.default_rng(0).integers(3, size=(300, 40)), np.arange(40))
        >>> simulate_replicate(panel, Scenario(p=30), number=1, seed=1).data.phenotypes.shape
        (250, 20)
    """
    generators = _iter_generators(scenario, number, seed)
    sample_count = train + test
    points = _draw_points(scenario.shape, next(generators))
    axis_count = points.shape[1]
    genotypes, positions = draw_segment(panel, sample_count, scenario.p, next(generators))
    rng = next(generators)
    unit_positions = scale_to_unit(positions, positions[0], positions[-1])
    if get_source_path(scenario.function):
        trait = draw_user_trait(scenario.function, genotypes, unit_positions, axis_count, rng)
    else:
        trait = getattr(traits, scenario.function)(genotypes, unit_positions, axis_count, rng)

    grid = np.column_stack([compute_midpoints(100 if axis_count == 1 else 10)] * axis_count)
    grid_values = trait(grid)
    signal = (trait(points) - grid_values.mean()) / (np.sqrt(grid_values.var(axis=0).mean()) or 1)
    phenotypes = signal + scenario.sigma * rng.standard_normal((len(points), sample_count)).T
    data = Dataset(
        genotypes,
        phenotypes.astype(np.float32),
        make_variant_table(position=positions),
        points[:, 0] if axis_count == 1 else points,
    )
    training_mask = np.zeros(sample_count, bool)
    training_mask[next(generators).choice(sample_count, train, replace=False)] = True
    return Replicate(number, data, training_mask)


def draw_segment(
    panel: Panel, sample_count: int, snp_count: int, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw random samples, and return genotypes and positions of consecutive polymorphic SNPs."""
    panel_size = len(panel.genotypes)
    if sample_count > panel_size:
        raise InputError(f"A replicate needs {sample_count} samples; the panel has {panel_size}.")
    genotypes = panel.genotypes[rng.choice(panel_size, sample_count, replace=False)]
    polymorphic = np.flatnonzero((genotypes != genotypes[0]).any(axis=0))
    if snp_count > len(polymorphic):
        raise InputError(
            f"p = {snp_count}, but only {len(polymorphic)} of the panel's SNPs vary among the "
            f"{sample_count} samples of a replicate."
        )
    start = rng.integers(len(polymorphic) - snp_count + 1)
    segment = polymorphic[start : start + snp_count]
    return genotypes[:, segment], panel.positions[segment]


def _iter_generators(scenario: Scenario, number: int, seed: Seed) -> Iterator[Generator]:
    """Yield a generator per step. The dissertation's program reseeds each step with `number`."""
    if seed == PUBLISHED_SEED:
        return (RGenerator(number) for _ in count())
    # Without its path, a user's function gives the same replicates wherever its file is.
    scenario = scenario._replace(function=scenario.function.rpartition(":")[2])
    return repeat(make_generator(seed, scenario, number))


def _draw_points(shape: str, rng: Generator) -> np.ndarray:
    """Draw the points at which the phenotype is observed, as points × axes."""
    if shape == "vector":
        return (np.arange(20) / 20 + rng.uniform(0.01, 0.04, 20))[:, None]
    return rng.uniform(size=(1, 1) if shape == "scalar" else (2, 400)).T
