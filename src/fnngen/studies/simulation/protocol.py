"""The model settings of the dissertation's simulations."""

from collections.abc import Mapping
from typing import Any

from fnngen.models import get_registered_name, make_models, split_entry
from fnngen.models.base import Model
from fnngen.seeds import Seed

_BASE_SETTINGS: dict[str, dict[str, Any]] = {
    "flm": {"lambdas": (1e-3, 1e-2, 1e-1, 1, 10), "pseudoinverse": True},
    "nn": {"lambdas": (1e-2, 1e-1, 1, 10, 100)},
    "fnn": {"lambdas": (1e-3, 1e-2, 1e-1, 1, 10), "domain": (0, 1), "basis_scale": "size"},
}
_SETTINGS_BY_SHAPE: dict[str, dict[str, dict[str, Any]]] = {
    "scalar": {"flm": {"n_basis": 60}, "nn": {"hidden": 20}},
    "vector": {"flm": {"n_basis": 20}},
    "matrix": {
        "flm": {"n_basis": 60, "breaks": "even"},
        "nn": {"hidden": 60},
        "fnn": {"n_basis": 100, "hidden": 60},
    },
}


def make_published_models(
    shape: str = "vector",
    solver: str = "fast",
    device: str = "cpu",
    changes: Mapping[str, Mapping[str, Any]] | None = None,
    seed: Seed = 0,
) -> dict[str, Model]:
    """Make FLM, NN and FNN for a phenotype `shape`, or the models in `changes` with overrides.

    With the seed `published` they use the dissertation's tuning folds and initial weights.
    """
    entries = {}
    for label, overrides in (changes or {name: {} for name in _BASE_SETTINGS}).items():
        family = get_registered_name(split_entry(label, overrides)[0])
        settings = {}
        if family in _BASE_SETTINGS:
            settings = {"coding": "additive", "standardize": False, "random_state": seed}
            settings |= _BASE_SETTINGS[family] | _SETTINGS_BY_SHAPE[shape].get(family, {})
        if family in ("nn", "fnn"):
            settings |= {"tuning": "holdout", "solver": solver, "device": device}
        entries[label] = settings | dict(overrides)
    return make_models(entries)
