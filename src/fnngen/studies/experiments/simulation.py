"""The replicates of a cell."""

from dataclasses import replace

import numpy as np

from fnngen.data.dataset import Replicate
from fnngen.data.panel import Panel
from fnngen.seeds import make_generator
from fnngen.simulate.replicates import simulate_replicate
from fnngen.simulate.scenarios import Scenario
from fnngen.studies.experiments.cells import Cell


def simulate_cell(panel: Panel, cell: Cell, number: int, seed: int) -> Replicate:
    """Cells that differ only in their noise share the samples, the trait and the noise draws."""
    noiseless = Scenario(cell.shape, cell.function, cell.p, sigma=0)
    replicate = simulate_replicate(panel, noiseless, number, seed, cell.train, cell.test)
    signal = replicate.data.phenotypes.astype(float)
    if cell.heritability is not None:
        # Exactly, at this replicate's points: the simulator scales over the whole domain.
        genetic_variance = signal.var(axis=0).mean()
        if np.ptp(signal, axis=0).any():
            signal *= np.sqrt(cell.heritability / genetic_variance)
    rng = make_generator(seed, "noise", cell.shape, cell.function_name, cell.p, number)
    noise = np.sqrt(cell.noise_variance) * rng.standard_normal(signal.shape)
    phenotypes = (signal + noise).astype(np.float32)
    return replicate._replace(data=replace(replicate.data, phenotypes=phenotypes))
