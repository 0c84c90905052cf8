"""Tests of each predictor against curves, on arrays and with any method."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fnngen.association.curves import Curves
from fnngen.association.design import prepare_covariates, prepare_predictors
from fnngen.association.effect import Effect
from fnngen.association.least_squares import MAX_EXPLAINED_FRACTION
from fnngen.association.methods import METHODS, select_method
from fnngen.association.permutation.method import PermutationMethod
from fnngen.association.permutation.resampling import make_permutation_sampler, run_permutation_test
from fnngen.association.permutation.strata import compute_design_effect, find_variance_strata
from fnngen.association.score import p_values
from fnngen.association.score.method import ScoreMethod
from fnngen.errors import InputError
from fnngen.numerics.projection import project_out
from fnngen.seeds import make_generator


@dataclass(frozen=True)
class Scan:
    """The result of `associate`. Arrays hold NaN for a predictor that the covariates determine.

    Attributes:
        method: The method, fitted under the null hypothesis.
        names: The predictors' names.
        predictors: Individuals × predictors, centred. For a permutation method, they are the
            residuals on the covariates.
        statistics: Each predictor's statistic; larger is more significant.
        p_values: Each predictor's unadjusted p-value.
        site_p_values: Its p-value adjusted for all the predictors tested.
        seed: The seed of any random numbers that an effect needs.
        parts: For `score`, the effect, standard error and p-value of each part, by column name.
        families: For a permutation method, the clusters that its bands allow for.

    Examples:
        >>> from fnngen.association import Curves, associate
        >>> rng = np.random.default_rng(1)
        >>> dosages = rng.binomial(2, 0.4, (200, 2))
        >>> curves = Curves(np.outer(dosages[:, 1], [1, 2, 3]) + rng.normal(size=(200, 3)))
        >>> scan = associate(curves, dosages, method="pointwise", names=["a", "b"], permutations=99)
        >>> scan.top, scan.site_p, scan.table.columns.tolist()
        ('b', 0.01, ['predictor', 'statistic', 'p', 'p_site'])
        >>> scan.effect("b").estimate.round().tolist()
        [1.0, 2.0, 3.0]
    """

    method: PermutationMethod | ScoreMethod
    names: list[str]
    predictors: np.ndarray
    statistics: np.ndarray
    p_values: np.ndarray
    site_p_values: np.ndarray
    seed: int
    parts: Mapping[str, np.ndarray] = field(default_factory=dict)
    families: ArrayLike | None = None

    @property
    def site_p(self) -> float:
        """The p-value for an effect of any of the predictors."""
        return float(np.nanmin(self.site_p_values))

    @property
    def top(self) -> str:
        """The name of the predictor with the largest statistic."""
        return self.names[np.nanargmax(self.statistics)]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each predictor: its name, `statistic`, `p`, `p_site`, and any `parts`."""
        columns = {"statistic": self.statistics, "p": self.p_values, "p_site": self.site_p_values}
        return pd.DataFrame({"predictor": self.names, **columns, **self.parts})

    def append_results(self, descriptions: pd.DataFrame) -> pd.DataFrame:
        """Return `descriptions`, which has a row for each predictor, with the result columns."""
        return descriptions.join(self.table.drop(columns="predictor").set_index(descriptions.index))

    def effect(self, name: str | None = None) -> Effect:
        """Estimate the effect of the predictor `name`; by default, that of the top one."""
        if name is not None and name not in self.names:
            raise InputError(f"No predictor is called '{name}'. The top one is '{self.top}'.")
        index = np.nanargmax(self.statistics) if name is None else self.names.index(name)
        if np.isnan(self.statistics[index]):
            raise InputError(f"'{name}' is constant, or determined by the covariates.")
        predictor = self.predictors[:, index]
        rng = make_generator(self.seed, "effect")
        if isinstance(self.method, ScoreMethod):
            return self.method.estimate_effect(predictor, rng)
        effect = self.method.estimate_effect(predictor, rng)
        design_effect = compute_design_effect(
            self.method.curves, self.method.covariates, predictor, self.families
        )
        widening = design_effect**0.5 - 1
        return replace(
            effect,
            lower=effect.lower + widening * (effect.lower - effect.estimate),
            upper=effect.upper + widening * (effect.upper - effect.estimate),
        )


def associate(
    curves: Curves,
    predictors: ArrayLike,
    covariates: ArrayLike | None = None,
    *,
    method: str = "auto",
    names: Sequence[str] | None = None,
    families: ArrayLike | None = None,
    kinship: ArrayLike | None = None,
    permutations: int = 9999,
    seed: int = 1,
    advance: Callable[[int], object] = lambda count: None,
    settings: Mapping[str, int] | None = None,
) -> Scan:
    """Test each predictor for an effect on the curves.

    Args:
        curves: One or more curves of each individual.
        predictors: Individuals × predictors, such as dosages. NaN is imputed by the column mean.
        covariates: Individuals × covariates, with no missing value.
        method: `score`, or a permutation method: `pointwise`, `penalised`, `mixed`, `wavelet`,
            `waveqtl` or `nugget`. `auto` is `waveqtl` for a count matrix, and otherwise `score`.
        names: The predictors' names; by default, their column indices.
        families: A label for each individual. Permutations exchange whole families.
        kinship: Individuals × individuals, for `score`. Without it or `families`, the individuals
            are assumed to be unrelated.
        permutations: Their number. The smallest permutation p-value is 1 / (1 + `permutations`).
        seed: The seed from which every random number derives.
        advance: A progress callback, which receives the number of permutations just completed.
        settings: The method's settings, such as `{"functions": 8}`.

    Returns:
        The statistics and p-values, and a method that estimates any predictor's effect.

    Examples:
        >>> from fnngen.association import Curves, associate
        >>> rng = np.random.default_rng(1)
        >>> dosages = rng.binomial(2, 0.4, (80, 3))
        >>> values = np.outer(dosages[:, 1], [0, 1, 2, 3]) + rng.normal(size=(80, 4))
        >>> scan = associate(Curves(values), dosages)
        >>> scan.top, scan.site_p < 1e-6, round(scan.table.effect_slope[1].item())
        ('1', True, 1)
    """
    settings = settings or {}
    method = select_method(method, curves, settings)
    if permutations < 0:
        raise InputError(f"`permutations` must not be negative, but is {permutations}.")
    individual_count = len(curves.curve_counts)
    basis = prepare_covariates(covariates, individual_count)
    centred = prepare_predictors(predictors, individual_count)
    predictor_count = centred.shape[1]
    labels = [str(name) for name in (range(predictor_count) if names is None else names)]
    if len(labels) != predictor_count:
        raise InputError(f"There are {len(labels)} names for {predictor_count} predictors.")
    if families is not None and np.shape(families) != (individual_count,):
        raise InputError(
            f"`families` must have a label for each of the {individual_count} individuals."
        )
    residuals = project_out(centred, basis)
    is_testable = (residuals**2).sum(axis=0) > (1 - MAX_EXPLAINED_FRACTION) * (centred**2).sum(
        axis=0
    )
    if not is_testable.any():
        raise InputError("Every predictor is constant, or determined by the covariates.")

    if method == ScoreMethod.name:
        score = ScoreMethod(curves, basis, kinship, families, **settings)
        log_p, parts = score.test(centred)
        p = p_values.exponentiate_log_p(log_p)
        site_p = p_values.adjust_sidak(p, np.count_nonzero(~np.isnan(p)))
        return Scan(score, labels, centred, -log_p / p_values.LOG_10, p, site_p, seed, parts)

    if kinship is not None:
        raise InputError(f"The method '{method}' cannot use `kinship`, but 'score' can.")
    fitted = METHODS[method](curves, basis, **settings)
    testable = residuals[:, is_testable]
    strata = find_variance_strata(curves, basis, testable)
    rng = make_generator(seed, "permutations")
    sampler = make_permutation_sampler(individual_count, families, rng, strata)
    results = np.full((3, predictor_count), np.nan)
    results[:, is_testable] = run_permutation_test(fitted, testable, permutations, sampler, advance)
    statistics, p, site_p = results
    return Scan(fitted, labels, residuals, statistics, p, site_p, seed, families=families)
