"""Transfer from a blend that was fitted to another cohort.

There are up to four strategies: ignore the source, use it as covariates, use it as an offset, or
keep it unchanged. They are averaged by their held-out error, so a misleading source loses weight.
"""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from fnngen.data.dataset import Dataset
from fnngen.data.splits import assign_folds
from fnngen.models.blend.features import GenotypeFeatures
from fnngen.models.blend.predictor import Predictor, PredictorFit, fit_predictor
from fnngen.numerics.cross_validation import iter_validation_masks
from fnngen.numerics.low_rank import compute_principal_axes

STRATEGY_DESCRIPTIONS = {
    "unchanged": "the source unchanged",
    "offset": "the source corrected",
    "covariate": "a fit with the source's genetic scores as covariates",
    "fresh": "a fresh fit",
}
MAX_SOURCE_SCORES = 2  # leading genetic scores of the source that become covariates
# In a small cohort a fit's leave-one-out error is biased low, because its loci were selected on all
# samples. Up to this size, the strategies are therefore refitted in folds.
MAX_REFITTED_SAMPLES = 500
FOLD_COUNT = 5
MIXTURE_RESOLUTION = 4  # a strategy's share of a mixture is a multiple of 1 / this
MIN_STRATEGY_WEIGHT = 0.02
# A small cohort cannot estimate four weights, but can distinguish these two hypotheses.
VALID_SOURCE_PRIOR = 0.5
UNRELATED_SOURCE_PRIOR = 0.3


def fit_transfer(
    source: Predictor,
    source_shares: np.ndarray,
    data: Dataset,
    position_bases: list[csr_array],
    has_same_outputs: bool,
) -> tuple[PredictorFit, dict[str, float]]:
    """Return the weighted average of the strategies' fits, and each strategy's weight.

    Args:
        source: The source's predictor.
        source_shares: The share of the source's phenotypic variance due to each kind of effect.
        data: The target cohort.
        position_bases: From `build_position_bases`.
        has_same_outputs: Whether the source's outputs are the target's, which the strategies
            `offset` and `unchanged` require.
    """

    def fit_strategies(training: Dataset) -> dict[str, PredictorFit]:
        features = GenotypeFeatures.from_genotypes(training.genotypes, position_bases)
        return _fit_strategies(source, source_shares, training, features, has_same_outputs)

    strategies = fit_strategies(data)
    fits = list(strategies.values())
    held_out = np.stack([fit.held_out for fit in fits])
    if _count_groups(data) >= 2 * FOLD_COUNT and len(data) <= MAX_REFITTED_SAMPLES:
        for mask in iter_validation_masks(assign_folds(data, FOLD_COUNT, np.random.default_rng(0))):
            validation = data.take(mask)
            held_out[:, data.observed_in(mask)] = [
                fit.predictor.predict(validation)
                for fit in fit_strategies(data.take(~mask)).values()
            ]
    weights = _compute_strategy_weights(data, held_out)
    predictor = _sum_predictors([fit.predictor for fit in fits], weights)
    shares = weights @ [fit.variance_shares for fit in fits]
    averaged = PredictorFit(
        predictor,
        np.tensordot(weights, [fit.held_out for fit in fits], 1),
        shares * _compute_genetic_share(predictor, data) / (shares.sum() or 1),
    )
    return averaged, dict(zip(strategies, weights.tolist(), strict=True))


def _compute_genetic_share(predictor: Predictor, data: Dataset) -> float:
    """The parts' shares cannot be summed, since a correction partly cancels its source."""
    scores = predictor.compute_scores(data.genotypes)
    genetic_values = predictor.predict(data, scores - scores.mean(axis=0))
    genetic_values -= predictor.predict(data, np.zeros_like(scores))
    variances = np.nanvar(data.phenotypes, axis=0).clip(1e-100)
    if data.points is not None:
        variances = variances.mean()
    return float(np.mean(np.square(genetic_values) / variances))


def _fit_strategies(
    source: Predictor,
    source_shares: np.ndarray,
    data: Dataset,
    features: GenotypeFeatures,
    has_same_outputs: bool,
) -> dict[str, PredictorFit]:
    """Return the fits in the order that `_compute_mixture_prior` assumes."""
    fresh = fit_predictor(data, features)
    scores = source.compute_scores(data.genotypes)
    fits = {
        "fresh": fresh,
        "covariate": _fit_with_source_covariates(source, scores, source_shares, data, features),
    }
    if has_same_outputs:
        resampled = source.resample_nodes(fresh.predictor.nodes)
        offset = resampled.predict(data, scores)
        correction = fit_predictor(replace(data, phenotypes=data.phenotypes - offset), features)
        fits["offset"] = PredictorFit(
            _sum_predictors([resampled, correction.predictor], np.ones(2)),
            offset + correction.held_out,
            source_shares + correction.variance_shares,
        )
        fits["unchanged"] = PredictorFit(resampled, offset, source_shares)
    return fits


def _fit_with_source_covariates(
    source: Predictor,
    scores: np.ndarray,
    source_shares: np.ndarray,
    data: Dataset,
    features: GenotypeFeatures,
) -> PredictorFit:
    """Give the source's leading genetic `scores` their own curves, so that the trait may differ."""
    axis_root = np.linalg.qr(source.axes.T).R.T
    centred = (scores - scores.mean(axis=0)) @ axis_root
    loadings = axis_root @ compute_principal_axes(centred, MAX_SOURCE_SCORES)[1].T
    leading = scores @ loadings
    covariates = leading if data.covariates is None else np.hstack([data.covariates, leading])
    visit_covariates = data.visit_covariates
    if data.visits is not None and visit_covariates is not None:
        visit_covariates = np.hstack([visit_covariates, leading[data.visits.rows]])
    fit = fit_predictor(
        replace(data, covariates=covariates, visit_covariates=visit_covariates), features
    )
    nodes, extended_mean, axes, genetic_effects = fit.predictor
    mean, score_curves = np.split(extended_mean, [len(extended_mean) - leading.shape[1]])
    predictor = Predictor(
        nodes,
        mean,
        np.vstack([axes, loadings @ score_curves]),
        genetic_effects + source.genetic_effects,
    )
    share = np.var(leading @ score_curves, axis=0).mean() / (np.nanvar(data.phenotypes) or 1)
    transferred_shares = share * source_shares / (source_shares.sum() or 1)
    return PredictorFit(predictor, fit.held_out, fit.variance_shares + transferred_shares)


def _compute_strategy_weights(data: Dataset, held_out: np.ndarray) -> np.ndarray:
    """Return the posterior mean of the mixtures, counting each sample or family as one observation.

    `held_out` stacks the strategies' held-out predictions.
    """
    strategy_count = len(held_out)
    multisets = combinations_with_replacement(range(strategy_count), MIXTURE_RESOLUTION)
    counts = np.array([np.bincount(multiset, minlength=strategy_count) for multiset in multisets])
    mixtures = counts / MIXTURE_RESOLUTION
    errors = np.nan_to_num(held_out - data.phenotypes)
    if data.points is None and data.visits is None:  # separate traits have their own units
        errors /= np.nanstd(data.phenotypes, axis=0).clip(1e-100)
    errors = errors.reshape(strategy_count, -1)
    losses = np.einsum("mi,ij,mj->m", mixtures, errors @ errors.T, mixtures) + 1e-100
    log_likelihoods = -_count_groups(data) / 2 * np.log(losses)
    weights = softmax(np.log(_compute_mixture_prior(mixtures)) + log_likelihoods) @ mixtures
    weights[weights < MIN_STRATEGY_WEIGHT] = 0
    return weights / weights.sum()


def _compute_mixture_prior(mixtures: np.ndarray) -> np.ndarray:
    """Return each row's prior probability. Column 0 is `fresh`, and column 3 is `unchanged`."""
    is_pure = mixtures.max(axis=1) == 1
    diffuse_prior = np.where(is_pure, 2 / 3 / is_pure.sum(), 1 / 3 / np.sum(~is_pure))
    if mixtures.shape[1] < len(STRATEGY_DESCRIPTIONS):
        return diffuse_prior
    # Even a valid source has estimation error, which a small share of another strategy reduces.
    is_valid_source = mixtures[:, -1] >= 1 - 1 / MIXTURE_RESOLUTION
    is_fresh = mixtures[:, 0] == 1
    return (
        VALID_SOURCE_PRIOR * is_valid_source / is_valid_source.sum()
        + UNRELATED_SOURCE_PRIOR * is_fresh
        + (1 - VALID_SOURCE_PRIOR - UNRELATED_SOURCE_PRIOR) * diffuse_prior
    )


def _count_groups(data: Dataset) -> int:
    return len(data) if data.groups is None else len(np.unique(data.groups))


def _sum_predictors(predictors: list[Predictor], weights: np.ndarray) -> Predictor:
    """Return the weighted sum, storing shared genetic effects once and none of zero weight."""
    parts_by_id = {}
    axes_by_id: dict[int, np.ndarray] = {}
    for predictor, weight in zip(predictors, weights, strict=True):
        if not weight:
            continue
        start = 0
        for part in predictor.genetic_effects:
            stop = start + part.interaction_weights.shape[1]
            parts_by_id[id(part)] = part
            axes_by_id[id(part)] = axes_by_id.get(id(part), 0) + weight * predictor.axes[start:stop]
            start = stop
    mean = np.tensordot(weights, [predictor.mean for predictor in predictors], 1)
    axes = np.vstack(list(axes_by_id.values()))
    return Predictor(predictors[0].nodes, mean, axes, list(parts_by_id.values()))
