"""The regression of a trait's scores on the genotypes: a polygenic term plus a few large loci."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fnngen.data.dataset import Dataset
from fnngen.models.blend.components import RotatedRows, build_rows
from fnngen.models.blend.features import ADDITIVE, GenotypeFeatures
from fnngen.models.blend.genetic_effects import GeneticEffects
from fnngen.models.blend.heritability import (
    RatioPosterior,
    build_ratio_prior,
    compute_ratio_posterior,
    fit_kernel_weights,
)
from fnngen.models.blend.loci import SingleEffects, select_pairs
from fnngen.numerics.chunks import subsample_evenly
from fnngen.numerics.cross_validation import LeaveGroupOut
from fnngen.numerics.low_rank import decompose_gram
from fnngen.numerics.projection import project_out

EFFECT_KINDS = ("additive", "dominance", "smooth", "interaction", "loci")
MAX_WEIGHTING_ROWS = 800  # the subsample on which the components' weights are fitted
MAX_CANDIDATE_VARIANTS = 1000
# Pairs are searched among the top-ranked variants and a set of evenly spaced ones.
PAIRED_TOP_COUNT = 100
PAIRED_SPACED_COUNT = 300
PAIR_PRIOR_ODDS = 0.25  # of a pair against a single variant
BACKFITTING_ROUNDS = 3  # alternations between the loci and the polygenic term
WINSORISING_SDS = 2.0  # at which held-out residuals are clipped
# The prior odds of no genetic effect on a single axis, which is weak evidence against a small one.
SINGLE_AXIS_NULL_ODDS = 2
LEVERAGE_JITTER = 1e-6


class _Response(NamedTuple):
    """Scores without the fixed effects, in the forms that the regression uses."""

    sample_scores: np.ndarray  # samples × axes, in the units of the trait
    row_scores: np.ndarray  # rows × axes, standardised
    residual_squares: np.ndarray  # each standardised axis's sum of squares outside the rows


class GeneticRegression:
    """Regress scores on genotypes, then refit with the held-out residuals winsorised.

    Args:
        data: The samples, with their genotypes, covariates and families.
        features: The features of their genotypes.
        compute_residual_scores: Maps genetic scores, samples × axes, to the residual scores.
        reliability: The share of each axis that is not measurement error.

    Attributes:
        genetic_effects: The fitted effects.
        fitted_scores: Their scores for the training samples.
        held_out_scores: Each sample's scores as predicted without it, or without its family.
        variances: `EFFECT_KINDS` × axes: the covariance of each kind's effect with the total.
    """

    def __init__(
        self,
        data: Dataset,
        features: GenotypeFeatures,
        compute_residual_scores: Callable[[np.ndarray], np.ndarray],
        reliability: np.ndarray,
    ) -> None:
        self.rows = build_rows(data, features)
        self.components = self.rows.build_components()
        self.reliability = reliability
        fixed_basis = self.rows.sample_fixed_basis
        zero_scores = np.zeros((len(data), len(reliability)))
        scores = project_out(compute_residual_scores(zero_scores), fixed_basis)
        mean_squares = np.square(scores).sum(axis=0) / self.rows.degrees_of_freedom
        self.axis_sds = np.sqrt(mean_squares).clip(1e-100)
        has_common_unit = data.points is not None or data.visits is not None
        axis_variances = self.axis_sds**2 if has_common_unit else np.ones(len(reliability))
        self.ratio_prior = build_ratio_prior(reliability, axis_variances)

        response = self._build_response(scores)
        self._fit_component_weights(response)
        self._select_candidates(response)
        self.effect_probability = self._compute_effect_probability(response)
        self._fit_effects(response, is_final=False)

        residuals = compute_residual_scores(self.held_out_scores)
        if not data.binary:
            bounds = WINSORISING_SDS * residuals.std(axis=0)
            residuals = residuals.clip(-bounds, bounds)
        winsorised = project_out(self.held_out_scores + residuals, fixed_basis)
        self._fit_effects(self._build_response(winsorised), is_final=True)

    def _build_response(self, scores: np.ndarray) -> _Response:
        return _Response(scores, *self.rows.rotate_scores(scores / self.axis_sds))

    def _compute_posterior(
        self, eigenvalues: np.ndarray, rotated: np.ndarray, response: _Response
    ) -> RatioPosterior:
        degrees = self.rows.degrees_of_freedom
        return compute_ratio_posterior(
            eigenvalues, rotated, response.residual_squares, degrees, self.ratio_prior
        )

    def _fit_component_weights(self, response: _Response) -> None:
        """Set `component_weights`, and the eigendecomposition of the weighted sum of kernels."""
        rows = self.rows
        row_count = len(response.row_scores)
        traces = np.array([component.compute_trace() for component in self.components])
        variances = traces / rows.degrees_of_freedom
        scales = 1 / np.where(variances > 1e-8 * variances.max() + 1e-12, variances, np.inf)
        if isinstance(rows, RotatedRows):  # the leading rows are the most informative
            subset = np.arange(row_count)[:MAX_WEIGHTING_ROWS]
        elif rows.families is not None:
            subset = np.argsort(rows.families, kind="stable")[:MAX_WEIGHTING_ROWS]
        else:
            subset = subsample_evenly(np.arange(row_count), MAX_WEIGHTING_ROWS)
        kernels = np.stack([component.compute_kernel(subset) for component in self.components])
        kernels *= scales[:, None, None].astype(np.float32)
        priors = np.array([component.prior for component in self.components], float)
        is_genetic = np.array([component.kind != "family" for component in self.components])
        priors[is_genetic] /= priors[is_genetic].sum()
        self.component_weights = scales * fit_kernel_weights(
            kernels,
            priors,
            response.row_scores[subset],
            response.residual_squares,
            max(1, rows.degrees_of_freedom - (row_count - len(subset))),
            self.ratio_prior,
        )
        combined = np.zeros((row_count, row_count))
        for weight, component in zip(self.component_weights, self.components, strict=True):
            combined += weight * component.compute_kernel()
        self.eigenvalues, self.eigenvectors = decompose_gram(combined)

    def _select_candidates(self, response: _Response) -> None:
        """Set up `loci` on the variants and pairs that have the largest score statistics."""
        rows = self.rows
        rotated = self.eigenvectors.T @ response.row_scores
        posterior = self._compute_posterior(self.eigenvalues, rotated, response)
        duals = self.eigenvectors @ (rotated * posterior.inverse_variances)
        duals = (duals / np.linalg.norm(duals, axis=0).clip(1e-30)).astype(np.float32)
        statistics = np.concatenate(
            [
                (np.square(chunk.T @ duals) @ self.reliability)
                / (np.square(chunk).sum(axis=0) + 1e-12)
                for _, chunk in rows.iter_channel_chunks(ADDITIVE)
            ]
        )
        variant_count = len(statistics)
        self.candidates = np.argsort(-statistics, kind="stable")[:MAX_CANDIDATE_VARIANTS]
        dosages = rows.compute_dosages(self.candidates)
        prior_odds = np.full(len(self.candidates), 1 / variant_count)
        self.pairs = np.empty((0, 2), int)
        self.pair_scale = 1.0  # keeps the products on the scale of the dosages
        if not isinstance(rows, RotatedRows):  # rotated rows do not span the products
            channels = rows.features.channels
            spaced = subsample_evenly(np.arange(variant_count), PAIRED_SPACED_COUNT)
            searched = np.union1d(self.candidates[:PAIRED_TOP_COUNT], spaced)
            centred = channels.encode_variants(rows.genotypes, ADDITIVE, searched, np.float32)
            self.pair_scale = float(np.abs(centred).max()) or 1.0
            pairs, eligible_count = select_pairs(centred / self.pair_scale, duals, self.reliability)
            self.pairs = searched[pairs]
            products = channels.encode_pairs(rows.genotypes, self.pairs) / self.pair_scale
            dosages = np.hstack([dosages, project_out(products, rows.row_fixed_basis)])
            pair_odds = np.full(len(pairs), PAIR_PRIOR_ODDS) / eligible_count
            prior_odds = np.append(prior_odds, pair_odds)
        self.loci = SingleEffects(
            self.eigenvectors.T @ dosages, rows.degrees_of_freedom, prior_odds, self.reliability
        )

    def _compute_effect_probability(self, response: _Response) -> float:
        """Return the posterior probability of any genetic effect.

        Its Bayes factor is the mean of those of the polygenic term and of one locus.
        """
        rotated = self.eigenvectors.T @ response.row_scores
        posterior = self._compute_posterior(self.eigenvalues, rotated, response)
        polygenic_log_factor = posterior.log_bayes_factor
        precision = np.ones_like(rotated)
        if self.rows.families is not None:  # the null model then has the family effect
            values, vectors = decompose_gram(self.components[-1].compute_kernel())
            null = self._compute_posterior(values, vectors.T @ response.row_scores, response)
            polygenic_log_factor -= null.log_bayes_factor
            precision = posterior.inverse_variances
        information = self.loci.compute_information(precision)
        _, locus_log_factor = self.loci.fit_single_effect(rotated, precision, information)
        null_odds = SINGLE_AXIS_NULL_ODDS if rotated.shape[1] == 1 else 1
        log_odds = np.logaddexp(polygenic_log_factor, locus_log_factor) - np.log(2 * null_odds)
        return float(expit(log_odds))

    def _fit_effects(self, response: _Response, is_final: bool) -> None:
        """Backfit the loci and the polygenic term, and set `held_out_scores`."""
        rows = self.rows
        probability = self.effect_probability
        rotated = self.eigenvectors.T @ response.row_scores
        posterior = self._compute_posterior(self.eigenvalues, rotated, response)
        for _ in range(BACKFITTING_ROUNDS):
            self.loci.update_effects(rotated, posterior.inverse_variances)
            polygenic = rotated - self.loci.fitted_values
            posterior = self._compute_posterior(self.eigenvalues, polygenic, response)
        dual_factors = probability * posterior.dual_factors
        if is_final or isinstance(rows, RotatedRows):  # whose errors need `fitted_scores`
            duals = self.eigenvectors @ (dual_factors * polygenic)
            self._store_effects(duals, probability * self.loci.effects)

        shrinkage = dual_factors * self.eigenvalues[:, None]
        if isinstance(rows, RotatedRows):  # every sample is given the mean leverage
            errors = project_out(
                response.sample_scores - self.fitted_scores, rows.sample_fixed_basis
            )
            errors /= 1 - shrinkage.sum(axis=0) / rows.degrees_of_freedom
        else:
            residuals = rotated - probability * self.loci.fitted_values - shrinkage * polygenic
            basis = np.hstack([rows.row_fixed_basis, self.eigenvectors])
            unpenalised = np.ones((rows.row_fixed_basis.shape[1], shrinkage.shape[1]))
            errors = LeaveGroupOut(basis, rows.families, LEVERAGE_JITTER).compute_errors(
                self.eigenvectors @ residuals * self.axis_sds, np.vstack([unpenalised, shrinkage])
            )
        self.held_out_scores = response.sample_scores - errors

    def _store_effects(self, standardised_duals: np.ndarray, locus_effects: np.ndarray) -> None:
        """Convert weights on the rows to effects of features, which identify no sample."""
        rows = self.rows
        channels, interactions, _ = rows.features
        duals = project_out(standardised_duals, rows.row_fixed_basis) * self.axis_sds
        boundary = [len(self.candidates)]
        candidate_effects, pair_effects = np.vsplit(locus_effects * self.axis_sds, boundary)
        candidate_dosages, pair_products = np.hsplit(self.loci.dosages, boundary)
        variant_effects = np.zeros((*channels.means.shape, duals.shape[1]))
        variant_effects[ADDITIVE, self.candidates] = candidate_effects
        values_by_kind = {kind: np.zeros(duals.shape) for kind in EFFECT_KINDS}
        values_by_kind["loci"] += self.eigenvectors @ (candidate_dosages @ candidate_effects)
        values_by_kind["interaction"] += self.eigenvectors @ (pair_products @ pair_effects)
        interaction_weights = []
        for weight, component in zip(self.component_weights, self.components, strict=True):
            if component.kind == "family":
                continue
            weighted_duals = weight * duals
            if component.features is None:
                values_by_kind[component.kind] += component.kernel @ weighted_duals
                for columns, chunk in rows.iter_channel_chunks(component.channel or ADDITIVE):
                    variant_effects[component.channel, columns] += chunk.T @ weighted_duals
                continue
            feature_effects = component.features.T @ weighted_duals
            values_by_kind[component.kind] += component.features @ feature_effects
            if component.basis is None:
                interaction_weights.append(feature_effects)
            else:
                variant_effects[component.channel] += component.basis @ feature_effects
        values = np.stack(list(values_by_kind.values()))
        self.variances = (values * values.sum(axis=0)).sum(axis=1) / rows.degrees_of_freedom
        self.genetic_effects = GeneticEffects(
            channels,
            interactions,
            variant_effects,
            self.pairs,
            pair_effects / self.pair_scale,
            np.vstack(interaction_weights),
        )
        self.fitted_scores = rows.map_genotypes(self.genetic_effects.compute_scores)
