"""The estimator's defaults, in their own module so that `fnngen --help` does not import torch."""

LEVEL = 0.9
MAX_RATE = 20.0
MAX_HAPLOTYPES = 200  # training time grows with their number, and S only with its logarithm
SIMULATIONS = 40_000
