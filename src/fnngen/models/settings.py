"""The valid values of model settings. A name has the same meaning in every model that has it."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from fnngen.errors import InputError, make_unknown_name_error

CHOICES = {
    "coding": ("auto", "additive", "dominance"),
    "breaks": ("quantile", "even"),
    "basis_scale": ("norm", "size"),
    "regularisation": ("ridge", "penalty", "constraint"),
    "solver": ("fast", "adadelta", "adam"),
    "tuning": ("folds", "holdout"),
}
DEVICE_TYPES = ("auto", "cpu", "cuda")
# Integer settings, and their inclusive lower bounds.
INTEGER_MINIMA = {"depth": 0, "n_basis": 4, "n_output_basis": 4} | dict.fromkeys(
    (
        *("hidden", "neurons", "max_epochs", "batch_size", "patience"),
        *("local_kernel", "global_kernel", "local_channels", "span", "channels"),
    ),
    1,
)
# Non-negative real settings, and their exclusive upper bounds.
UPPER_BOUNDS = {"dropout": 1, "momentum": 1} | dict.fromkeys(
    ("learning_rate", "penalty", "ridge"), np.inf
)
POSITIVE_SETTINGS = ("lambdas", "bandwidth")


def check_settings(settings: Mapping[str, Any]) -> None:
    """Raise an InputError for a value that is invalid for all data."""
    for name, value in settings.items():
        if value is None:
            continue
        if name in CHOICES and value not in CHOICES[name]:
            raise make_unknown_name_error(name, value, CHOICES[name])
        minimum = INTEGER_MINIMA.get(name)
        if minimum is not None and not _exceeds_bound(value, minimum - 1, "iu"):
            raise InputError(f"`{name}` must be an integer of at least {minimum}, not {value!r}.")
        bound = UPPER_BOUNDS.get(name)
        if bound is not None and not (isinstance(value, Real) and 0 <= float(value) < bound):
            raise InputError(f"`{name}` must lie in [0, {bound:g}), not {value!r}.")
        if name in POSITIVE_SETTINGS and not (np.size(value) and _exceeds_bound(value, 0, "iuf")):
            raise InputError(f"`{name}` must be positive, not {value!r}.")
        if name == "device" and str(value).partition(":")[0] not in DEVICE_TYPES:
            raise make_unknown_name_error(name, value, DEVICE_TYPES)


def _exceeds_bound(value: Any, bound: float, dtype_kinds: str) -> bool:
    """Whether every element has one of NumPy's `dtype_kinds` and is greater than `bound`."""
    values = np.asarray(value)
    return not values.size or (values.dtype.kind in dtype_kinds and bool((values > bound).all()))
