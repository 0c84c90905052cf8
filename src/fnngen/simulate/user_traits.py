"""Trait functions from a user's file, whose results are validated."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.random import Generator

from fnngen.errors import InputError
from fnngen.simulate.traits import _on_smooth_curves
from fnngen.user_code import import_object


def draw_user_trait(
    reference: str, genotypes: np.ndarray, t: np.ndarray, axes: int, rng: Generator
) -> Callable[[np.ndarray], np.ndarray]:
    """Call `path/file.py:name` with the arguments of the built-in trait functions.

    It returns either scores, as samples or samples × terms, each of which gets a random curve; or
    a function from points × axes to samples × points.
    """
    function = import_object(reference)
    sample_count = len(genotypes)

    def draw_trait(generator: Generator) -> Callable[[np.ndarray], np.ndarray]:
        result = function(genotypes.astype(float), t.copy(), axes, generator)
        if callable(result):
            return lambda points: _check_values(
                reference, result(points.copy()), (sample_count, len(points))
            )
        scores = np.asarray(result, float)
        scores = scores[:, None] if scores.ndim == 1 else scores
        shape = (sample_count, scores.shape[-1] if scores.ndim else 1)
        smooth_trait = _on_smooth_curves(_check_values(reference, scores, shape), axes, generator)
        return smooth_trait.__call__

    # Each model's job draws the replicate again, and paired differences need the same data.
    repeated_trait = draw_trait(deepcopy(rng))
    trait = draw_trait(rng)
    probe_points = np.tile([[0.2], [0.5], [0.8]], axes)
    if not np.allclose(trait(probe_points), repeated_trait(probe_points)):
        raise InputError(
            f"{reference} gave different results for the same arguments. Draw every random "
            "number from its argument `rng`."
        )
    return trait


def _check_values(reference: str, result: Any, expected_shape: tuple[int, int]) -> np.ndarray:
    values = np.asarray(result, float)
    if values.shape != expected_shape:
        raise InputError(
            f"{reference} gave the shape {values.shape}; expected {expected_shape}, with a row for "
            "each sample."
        )
    if not np.isfinite(values).all():
        raise InputError(f"{reference} gave NaN or infinite values.")
    return values
