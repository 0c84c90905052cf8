"""The slides' toy examples: Foresee and Hagan's (1997) triangle wave, and a noisy surface."""

import numpy as np
import pandas as pd
import rdata

from fnngen.data.dataset import Dataset
from fnngen.files import StrPath
from fnngen.models.brnn import BRNN
from fnngen.seeds import derive_seed, make_generator

NOISE_SD = 0.1
NEURON_COUNTS = {"triangle": 2, "twoinput": 10}
REPORTED_ATTRIBUTES = ("effective_parameters", "residual_variance", "weight_variance", "epochs")


def evaluate_triangle_wave(x: np.ndarray) -> np.ndarray:
    return np.interp(x, [0, 0.25, 0.75, 1], [0, 1, -1, 0])


def simulate_triangle_wave(seed: int) -> Dataset:
    segments = (np.linspace(0, 0.23, 25), np.linspace(0.25, 0.75, 50), np.linspace(0.77, 1, 25))
    x = np.concatenate(segments)[:, None]
    return Dataset(x, make_generator(seed, "triangle").normal(evaluate_triangle_wave(x), NOISE_SD))


def read_two_inputs(path: StrPath) -> Dataset:
    """Read Paciorek and Schervish's noisy surface: 225 values of a function of two inputs."""
    table = rdata.read_rda(path, default_encoding="ascii")["twoinput"].to_numpy(float)
    return Dataset(table[:, :2], table[:, 2:])


def fit_example(name: str, data: Dataset, seed: int) -> tuple[BRNN, pd.DataFrame]:
    """Fit the slides' network to an example; return it and a row of its estimates."""
    model = BRNN(neurons=NEURON_COUNTS[name], random_state=derive_seed(seed, name))
    model.fit(data.genotypes, data.phenotypes)
    estimates = {key: getattr(model, f"{key}_") for key in REPORTED_ATTRIBUTES}
    return model, pd.DataFrame({"dataset": name, "neurons": model.neurons} | estimates)
