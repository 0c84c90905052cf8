"""Random numbers seeded by the name of their purpose, and so independent of the order of jobs."""

import hashlib
from typing import Final, Literal

import numpy as np

# The seed that stands for the dissertation's own draws.
PUBLISHED_SEED: Final = "published"
Seed = int | Literal["published"]


def derive_seed(*names: object) -> int:
    """A seed in 1 … 2³² − 1, the range that msprime and scikit-learn both accept."""
    digest = hashlib.sha256("/".join(map(str, names)).encode()).digest()
    return int.from_bytes(digest[:8]) % (2**32 - 1) + 1


def make_generator(*names: object) -> np.random.Generator:
    """The generator for a purpose, such as `make_generator(seed, scenario, replicate)`."""
    return np.random.default_rng(derive_seed(*names))
