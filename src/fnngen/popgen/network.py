"""The library's NN, with summary statistics as inputs in place of genotypes."""

from typing import Any

from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from fnngen.models.nn import NN


def make_network(seed: int, device: str, *, scale_inputs: bool = True, **settings: Any) -> Pipeline:
    """Make an NN with one hidden layer. Inputs that share a scale need no `scale_inputs`."""
    scaler = StandardScaler() if scale_inputs else "passthrough"
    # Simulations are plentiful and independent, so one 20% validation set is enough to choose λ.
    model = NN(coding="additive", tuning="holdout", device=device, random_state=seed, **settings)
    return make_pipeline(scaler, model)
