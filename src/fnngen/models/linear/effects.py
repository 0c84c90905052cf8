"""What the linear models share: an effect for each marker, and unpenalised covariates."""

from collections.abc import Callable, Iterable, Sequence
from itertools import starmap

import numpy as np

from fnngen.data.dataset import Dataset, group_by_missingness
from fnngen.genetics.kinship import compute_genetic_values
from fnngen.models.base import Model, build_fixed_design

MAX_CACHED_VALUES = 2**26  # floating-point numbers, for all missingness patterns together


class MarkerEffects(Model):
    """A subclass implements `_fit_effects`, whose result is stored as `effects_`."""

    def _fit_effects(self, data: Dataset) -> np.ndarray:
        """Return variants × outputs, in the outputs' standard units."""
        raise NotImplementedError

    def _fit(self, data: Dataset) -> None:
        self.centre_ = data.genotypes.mean(axis=0, dtype=float)
        self.effects_ = self._fit_effects(data)
        genetic_values = compute_genetic_values(data.genotypes, self.centre_, self.effects_)
        self.fixed_ = fit_fixed_weights(data, genetic_values)

    def _predict(self, data: Dataset) -> np.ndarray:
        genetic_values = compute_genetic_values(data.genotypes, self.centre_, self.effects_)
        return build_fixed_design(data) @ self.fixed_ + genetic_values


def cache_by_pattern[Problem](
    build_problem: Callable[[np.ndarray, list[int]], Problem],
    patterns: Sequence[tuple[np.ndarray, list[int]]],
    problem_size: int,
) -> Callable[[], Iterable[Problem]]:
    """Return a function that yields `build_problem(is_observed, columns)` for each of `patterns`.

    Each problem holds `problem_size` numbers. If together they exceed `MAX_CACHED_VALUES`, they are
    rebuilt on every call instead of being cached.
    """
    if len(patterns) > 1 and len(patterns) * problem_size > MAX_CACHED_VALUES:
        return lambda: starmap(build_problem, patterns)
    problems = list(starmap(build_problem, patterns))
    return lambda: problems


def fit_fixed_weights(data: Dataset, genetic_values: np.ndarray | float) -> np.ndarray:
    """Regress the phenotypes minus `genetic_values` on (1, covariates), for each output."""
    return solve_least_squares(build_fixed_design(data), data.phenotypes - genetic_values)


def solve_least_squares(
    design: np.ndarray, outputs: np.ndarray, rcond: float | None = None
) -> np.ndarray:
    """Return features × outputs: `numpy.linalg.lstsq` on the rows where each output is not NaN."""
    weights = np.empty((design.shape[1], outputs.shape[1]))
    for is_observed, columns in group_by_missingness(outputs):
        observed = outputs[is_observed][:, columns]
        weights[:, columns] = np.linalg.lstsq(design[is_observed], observed, rcond)[0]
    return weights
