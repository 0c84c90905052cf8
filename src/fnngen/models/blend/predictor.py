"""The blend's predictor: a sum of functions of time, weighted by covariates and genetic scores."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from fnngen.data.dataset import Dataset
from fnngen.data.privacy_limits import MIN_GROUP_SIZE
from fnngen.models.blend.features import GenotypeFeatures
from fnngen.models.blend.genetic_effects import GeneticEffects
from fnngen.models.blend.interpolation import combine_functions, interpolate_at_times
from fnngen.models.blend.regression import EFFECT_KINDS, GeneticRegression
from fnngen.models.blend.traits import CurveAxes, TraitAxes, convert_to_visits
from fnngen.models.blend.visits import VisitAxes

MAX_MISSING_FRACTION = 0.3  # above this, curves on shared points are treated as visits


class Predictor(NamedTuple):
    """Σ covariate × its function + Σ genetic score × its axis, in the units of the data."""

    nodes: np.ndarray
    mean: np.ndarray  # (1, covariates) × nodes
    axes: np.ndarray  # the scores of all `genetic_effects`, in order, × nodes
    genetic_effects: list[GeneticEffects]

    def compute_scores(self, genotypes: np.ndarray) -> np.ndarray:
        """Return the genetic scores, samples × axes."""
        return np.hstack([part.compute_scores(genotypes) for part in self.genetic_effects])

    def resample_nodes(self, nodes: np.ndarray) -> Predictor:
        """Return the same functions, tabulated at `nodes`."""
        mean = interpolate_at_times(self.nodes, self.mean, nodes).T
        axes = interpolate_at_times(self.nodes, self.axes, nodes).T
        return Predictor(nodes, mean, axes, self.genetic_effects)

    def predict(self, data: Dataset, scores: np.ndarray | None = None) -> np.ndarray:
        """Predict `data.phenotypes` from the genotypes or, if given, from their `scores`."""
        if scores is None:
            scores = self.compute_scores(data.genotypes)
        row_scores = scores if data.visits is None else scores[data.visits.rows]
        covariates = data.observed_covariates()
        intercept = np.ones((len(row_scores), 1))
        weights = np.hstack([intercept, *([] if covariates is None else [covariates]), row_scores])
        predicted = combine_functions(self.nodes, np.vstack([self.mean, self.axes]), weights, data)
        if data.visits is not None and (changes := data.covariate_changes()) is not None:
            baselines = np.asarray(data.visits.baseline)
            baseline_effects = interpolate_at_times(self.nodes, self.mean[1:], baselines)
            predicted += np.vecdot(changes, baseline_effects)[:, None]
        return predicted


class PredictorFit(NamedTuple):
    """A predictor, with what is known only on its training data."""

    predictor: Predictor
    held_out: np.ndarray  # each phenotype as predicted without its sample or family
    variance_shares: np.ndarray  # the share of phenotypic variance due to each of `EFFECT_KINDS`


def fit_predictor(data: Dataset, features: GenotypeFeatures) -> PredictorFit:
    """Decompose the phenotypes into scores on axes, and regress the scores on the genotypes."""
    standardised, to_data_units = _standardise_covariates(data)
    decomposition = decompose_phenotypes(standardised)
    axis_count = len(decomposition.axes)
    fitted_scores = np.zeros((len(data), axis_count))
    held_out_scores = np.zeros((len(data), axis_count))
    variances = np.zeros((len(EFFECT_KINDS), axis_count))
    parts = []
    axis_order = []
    for is_observed, axes in decomposition.patterns:
        regression = GeneticRegression(
            standardised if is_observed.all() else standardised.take(is_observed),
            features,
            partial(_compute_pattern_residuals, decomposition, is_observed, axes),
            decomposition.reliability[axes],
        )
        cells = np.ix_(is_observed, np.array(axes))
        fitted_scores[cells] = regression.fitted_scores
        held_out_scores[cells] = regression.held_out_scores
        variances[:, axes] = regression.variances
        parts.append(regression.genetic_effects)
        axis_order += axes

    initial = Predictor(
        decomposition.nodes,
        to_data_units @ decomposition.mean,
        decomposition.axes,
        [_concatenate_effects(parts, axis_order)],
    )
    refitted = initial._replace(mean=to_data_units @ decomposition.refit_mean(fitted_scores))
    if data.visits is None and isinstance(decomposition, VisitAxes):
        initial = initial.resample_nodes(np.asarray(data.points))
        refitted = refitted.resample_nodes(np.asarray(data.points))
    phenotypic_variances = np.nanvar(data.phenotypes, axis=0)
    if type(decomposition) is not TraitAxes:  # the points of a curve share one unit
        phenotypic_variances = phenotypic_variances.mean()
    axis_weights = np.square(decomposition.axes).mean(axis=1) / phenotypic_variances.clip(1e-100)
    return PredictorFit(refitted, initial.predict(data, held_out_scores), variances @ axis_weights)


def decompose_phenotypes(data: Dataset) -> TraitAxes | VisitAxes:
    """Return the decomposition into scores on axes that suits the layout of the phenotypes."""
    if data.visits is not None:
        return VisitAxes(data, data.visits)
    if data.points is None or len(data.points) < 2:
        return TraitAxes(data)
    is_observed = ~np.isnan(data.phenotypes)
    is_sparse = (
        is_observed.sum(axis=0).min() < MIN_GROUP_SIZE
        or is_observed[is_observed.any(axis=1)].mean() < 1 - MAX_MISSING_FRACTION
    )
    return decompose_phenotypes(convert_to_visits(data)) if is_sparse else CurveAxes(data)


def _concatenate_effects(parts: list[GeneticEffects], axis_order: list[int]) -> GeneticEffects:
    """Join effects whose axes, in sequence, have the indices `axis_order`.

    Axes that were fitted on different samples still share their features.
    """
    order = np.argsort(axis_order)
    return parts[0]._replace(
        variant_effects=np.dstack([part.variant_effects for part in parts])[..., order],
        pairs=np.vstack([part.pairs for part in parts]),
        pair_effects=block_diag(*(part.pair_effects for part in parts))[:, order],
        interaction_weights=np.hstack([part.interaction_weights for part in parts])[:, order],
    )


def _compute_pattern_residuals(
    decomposition: TraitAxes | VisitAxes,
    is_observed: np.ndarray,
    axes: list[int],
    genetic_scores: np.ndarray,
) -> np.ndarray:
    """Apply `compute_residual_scores` to the samples and axes of one missingness pattern."""
    cells = np.ix_(is_observed, np.array(axes))
    padded_scores = np.zeros((len(is_observed), len(decomposition.axes)))
    padded_scores[cells] = genetic_scores
    return decomposition.compute_residual_scores(padded_scores)[cells]


def _standardise_covariates(data: Dataset) -> tuple[Dataset, np.ndarray]:
    """Return the standardised data, and the matrix that maps effects back to the data's units."""
    if data.covariates is None:
        return data, np.eye(1)
    observed = np.asarray(data.observed_covariates())
    means = observed.mean(axis=0, dtype=float)
    sds = observed.std(axis=0, dtype=float)
    sds = np.where(sds > 1e-12 * np.abs(means), sds, np.inf)
    to_data_units = np.diag(np.append(1, 1 / sds))
    to_data_units[0, 1:] = -means / sds
    standardised = replace(
        data,
        covariates=(data.covariates - means) / sds,
        visit_covariates=None if data.visit_covariates is None else (observed - means) / sds,
    )
    return standardised, to_data_units
