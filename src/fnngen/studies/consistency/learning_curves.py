"""Chapter 3 by simulation: each model's excess error against the size of the training set."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fnngen.data.dataset import Replicate
from fnngen.data.panel import Panel
from fnngen.evaluate.runner import evaluate
from fnngen.models.base import Model
from fnngen.models.flm import FLM
from fnngen.models.fnn import FNN
from fnngen.models.nn import NN
from fnngen.seeds import make_generator
from fnngen.simulate.replicates import simulate_replicate
from fnngen.simulate.scenarios import Scenario

REFERENCE_TRAINING_SIZE = 125  # the training size for which the layer sizes are stated
# Per λ: twice the default, so that optimisation error stays below estimation error.
MAX_ITERATIONS = 96


def make_scaled_models(training_size: int, device: str = "cpu") -> dict[str, Model]:
    """Make the published models, with bases and hidden layers that grow as n^(1/4)."""
    scale = (training_size / REFERENCE_TRAINING_SIZE) ** 0.25
    input_size, hidden_size, output_size = (round(size * scale) for size in (24, 16, 8))
    settings = {
        "coding": "additive",
        "hidden": hidden_size,
        "tuning": "holdout",
        "max_iter": MAX_ITERATIONS,
        "device": device,
    }
    return {
        "flm": FLM(coding="additive", n_basis=input_size),
        "nn": NN(**settings),
        "fnn": FNN(n_basis=input_size, n_output_basis=output_size, **settings),
    }


def compute_learning_curves(
    panel: Panel,
    scenario: Scenario,
    replicate_numbers: Iterable[int],
    training_sizes: Sequence[int],
    test_size: int,
    seed: int,
    device: str = "cpu",
) -> pd.DataFrame:
    """Return metrics for the data sets `n125`, `n250` and so on. Test MSE is the excess error."""
    replicates = [
        _simulate_with_noiseless_test(panel, scenario, number, max(training_sizes), test_size, seed)
        for number in replicate_numbers
    ]
    return pd.concat(
        evaluate(
            f"n{size}",
            _truncate_training_sets(replicates, size),
            make_scaled_models(size, device),
            seed,
        )
        for size in training_sizes
    )


def _simulate_with_noiseless_test(
    panel: Panel, scenario: Scenario, number: int, training_size: int, test_size: int, seed: int
) -> Replicate:
    """Add noise to training samples only: in the test set it would mask a small excess error."""
    noiseless = scenario._replace(sigma=0)
    replicate = simulate_replicate(panel, noiseless, number, seed, training_size, test_size)
    phenotypes = replicate.data.phenotypes.copy()
    rng = make_generator(seed, "consistency", number)
    noise = rng.standard_normal((training_size, phenotypes.shape[1]))
    phenotypes[replicate.train] += scenario.sigma * noise
    return replicate._replace(data=replace(replicate.data, phenotypes=phenotypes))


def _truncate_training_sets(replicates: Iterable[Replicate], size: int) -> Iterator[Replicate]:
    """Yield the same traits and test sets, with only the first `size` training samples."""
    for number, data, training_mask in replicates:
        included = ~training_mask | (np.cumsum(training_mask) <= size)
        yield Replicate(number, data.take(included), training_mask[included])
