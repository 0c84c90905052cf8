"""The time of a BRNN epoch on the wheat data, in sample space and in weight space.

Run `python benchmarks/brnn.py results/downloads/wheat.RData`.
"""

import sys

import numpy as np
from timing import print_measurement, time_call

from fnngen.datasets.wheat import read_wheat
from fnngen.models.brnn.evidence import (
    EvidenceFit,
    Linearisation,
    SampleSpaceLinearisation,
    TanhNetwork,
    WeightSpaceLinearisation,
    maximise_evidence,
)

TRAINING_SIZE = 539
EPOCH_COUNT = 10

wheat = read_wheat(sys.argv[1])
inputs = np.column_stack([np.ones(TRAINING_SIZE), 2.0 * wheat.genotypes[:TRAINING_SIZE] - 1])
y = wheat.phenotypes[:TRAINING_SIZE, 0]
y = 2 * (y - y.min()) / np.ptp(y) - 1
network = TanhNetwork(inputs, neuron_count=2, has_intercept=True)
start = network.draw_initial_weights(np.random.default_rng(0))
gram_seconds, _ = time_call(lambda: network.input_gram)


def time_fit(linearise: type[Linearisation]) -> tuple[float, EvidenceFit]:
    """Return the CPU seconds and the result of the fastest of three fits."""
    runs = (
        time_call(lambda: maximise_evidence(network, y, start, EPOCH_COUNT, linearise))
        for _ in range(3)
    )
    return min(runs, key=lambda run: run[0])


sample_space_seconds, sample_space_fit = time_fit(SampleSpaceLinearisation)
weight_space_seconds, weight_space_fit = time_fit(WeightSpaceLinearisation)
differences = sample_space_fit.weights - weight_space_fit.weights
print_measurement("An epoch in sample space, ms", 1000 * sample_space_seconds / EPOCH_COUNT)
print_measurement("ZZᵀ, once per fit, ms", 1000 * gram_seconds)
print_measurement(
    "Speedup over weight space", weight_space_seconds / sample_space_seconds, "at least 50"
)
print_measurement("Largest difference in a weight", np.abs(differences).max())
