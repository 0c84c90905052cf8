"""The blend: one model that learns which kinds of genetic effect a trait has."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from fnngen.data.dataset import Dataset, Visits
from fnngen.errors import InputError
from fnngen.models.base import Model
from fnngen.models.blend.features import GenotypeFeatures, build_position_bases
from fnngen.models.blend.forecasts import compute_residual_sds, forecast_residuals
from fnngen.models.blend.interpolation import interpolate_at_times
from fnngen.models.blend.intervals import compute_half_width, estimate_interval_scales
from fnngen.models.blend.predictor import (
    PredictorFit,
    decompose_phenotypes,
    fit_predictor,
)
from fnngen.models.blend.regression import EFFECT_KINDS
from fnngen.models.blend.residuals import ResidualCovariance, compute_forecast_half_widths
from fnngen.models.blend.traits import convert_to_visits
from fnngen.models.blend.transfer import STRATEGY_DESCRIPTIONS, fit_transfer
from fnngen.models.checks import build_checked_dataset
from fnngen.models.link import apply_link, fit_column_links, fit_link

# How `describe_shares` names each of `EFFECT_KINDS`.
KIND_DESCRIPTIONS = ("additive", "dominant", "smooth along the genome", "interacting", "a few loci")


class Prediction(NamedTuple):
    """Predictions and the bounds of their intervals, as three arrays of the same shape."""

    predicted: np.ndarray
    low: np.ndarray
    high: np.ndarray


class Blend(Model):
    """A mixed model whose genetic part is a learnt blend of five kinds of effect.

    A phenotype is y(t) = zᵀθ(t) + Σₖ uₖ·φₖ(t) + e(t), where z is (1, covariates) and the axes φₖ
    are the trait's smoothed principal components. On each axis,

        uₖ = Σₗ gₗ·βₗₖ + vₖ,    vₖ ~ N(0, τₖ·σₖ²·Σⱼ wⱼ·Kⱼ).

    The kernels Kⱼ are additive, dominant, smooth along the genome, or interacting. Their weights wⱼ
    maximise the REML likelihood under a Dirichlet prior, and each τₖ is averaged over its posterior
    (kernel averaging: de los Campos et al. 2010, Genet Res 92:295). The sum over l is five large
    effects, each of one variant or of the product of two, and each of which may be absent (Wang et
    al. 2020, JRSS B 82:1273). There are no hyperparameters.

    A fitted model stores no sample's genotypes. Curves are constant outside the training times.

    Args:
        positions: Each variant's position. By default the variants are evenly spaced.
        points: The time, or the coordinates on a surface, of each column of Y. Without points or
            visits, the columns are separate traits.
        regions: Each variant's chromosome or region.
        binary: Whether the trait is coded 0 and 1. Predictions are then probabilities.

    Attributes:
        shares_: The share of the fitted genetic variance that is `additive`, `dominance`, `smooth`,
            `interaction` or due to a few `loci`.
        genetic_share_: The variance of the fitted genetic values, as a share of the phenotypes'.
        transfer_weights_: After `transferred`, the weight of each transfer strategy.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> G, times = rng.binomial(2, 0.3, (200, 20)), np.arange(6.0)
        >>> Y = np.outer(G[:, 3] + rng.normal(0, 0.5, 200), times) + rng.normal(0, 0.2, (200, 6))
        >>> model = Blend(points=times).fit(G[:150], Y[:150])
        >>> max(model.shares_, key=model.shares_.get)
        'loci'

        A sample's first three values predict its last one better than its genotypes do:

        >>> early = np.where(times < 3, Y[150:], np.nan)
        >>> before = model.predict_interval(G[150:])
        >>> after = model.predict_interval(G[150:], observed=early)
        >>> bool(((after.high - after.low) < (before.high - before.low) / 2)[:, -1].all())
        True
    """

    has_time_axis = True
    takes_visit_covariates = True
    standardize = False  # tables stay in the units of the data, so that two fits can be added

    def __init__(
        self,
        positions: ArrayLike | None = None,
        points: ArrayLike | None = None,
        *,
        regions: ArrayLike | None = None,
        binary: bool = False,
    ) -> None:
        self.positions = positions
        self.points = points
        self.regions = regions
        self.binary = binary

    def predict_interval(
        self,
        G: ArrayLike,
        level: float = 0.9,
        *,
        covariates: ArrayLike | None = None,
        visits: Sequence[Any] | None = None,
        observed: ArrayLike | None = None,
        observed_visits: Sequence[Any] | None = None,
    ) -> Prediction:
        """Predict, with intervals that cover a new measurement with probability `level`.

        Args:
            G: Samples × variants, as for `predict`, which also defines `covariates` and `visits`.
            level: The coverage probability, between 0 and 1.
            observed: These samples' known values, on which the predictions are conditioned. They
                are samples × points with NaN where missing, or one for each of `observed_visits`.
            observed_visits: (rows of G, times) of the observed values.
        """
        data = self._validate_inputs(G, covariates, visits)
        history = None
        if observed is not None and observed_visits is not None:
            history = build_checked_dataset(G, observed, covariates, observed_visits)
        elif observed is not None:
            values = np.asarray(observed, float)
            if self.points_ is None or values.shape != (len(data), len(self.points_)):
                raise InputError(
                    f"`observed` has shape {values.shape}. It must be samples × points, or come "
                    "with `observed_visits`."
                )
            curves = replace(data, phenotypes=values, points=self.points_, visits=None)
            history = convert_to_visits(curves)
        prediction = self.predict_distribution(data, level, history)
        if self.is_1d_output_ or visits is not None:
            return Prediction(*(table[:, 0] for table in prediction))
        return prediction

    def predict_distribution(
        self, data: Dataset, level: float = 0.9, seen: Dataset | None = None
    ) -> Prediction:
        """`predict_interval` for a data set. `seen` holds the same samples' observed visits."""
        if not 0 < level < 1:
            raise InputError(f"`level` must be between 0 and 1, such as 0.9, not {level:g}.")
        if self.binary_:
            raise InputError(
                "A binary trait has no intervals or forecasts: its prediction is a probability."
            )
        predicted = self.predict_dataset(data)
        nodes = self.predictor_.nodes
        covariance = self.covariance_
        half_width = compute_half_width(self.interval_scales_, level)
        if seen is None or seen.visits is None:
            margins = half_width * compute_residual_sds(covariance, nodes, data.visits)
            return Prediction(predicted, predicted - margins, predicted + margins)

        requested = data.visits
        if requested is None:
            rows, columns = np.divmod(np.arange(predicted.size), len(nodes))
            requested = Visits(rows, nodes[columns])
        residuals = (seen.phenotypes - self.predict_dataset(seen))[:, 0]
        means, sds = forecast_residuals(covariance, nodes, seen.visits, residuals, requested)
        if covariance.forecast_scales is not None:
            visit_counts = np.bincount(seen.visits.rows, minlength=len(data))[requested.rows]
            forecast_half_widths = compute_forecast_half_widths(covariance, visit_counts, level)
            half_width = np.where(visit_counts, forecast_half_widths, half_width)
        forecasts = predicted + means.reshape(predicted.shape)
        margins = (sds * half_width).reshape(predicted.shape)
        return Prediction(forecasts, forecasts - margins, forecasts + margins)

    def transferred(self, data: Dataset) -> Self:
        """Fit a new blend to `data`, using this one as far as it lowers the held-out error.

        `data` must have this model's variants and covariates, in its order. The trait may differ.
        """
        check_is_fitted(self, "predictor_")
        covariate_count = 0 if data.covariates is None else data.covariates.shape[1]
        for noun, source_count, target_count in (
            ("variants", self.n_features_in_, data.genotypes.shape[1]),
            ("covariates", self.n_covariates_, covariate_count),
        ):
            if source_count != target_count:
                raise InputError(
                    f"The source has {source_count} {noun}, but the target has {target_count}."
                )
        target = type(self)(binary=data.binary)
        prepared = target._prepare_fit(
            data.with_variant_columns(position=self.positions_, region=self.regions_)
        )
        shares = self.genetic_share_ * np.array([self.shares_[kind] for kind in EFFECT_KINDS])
        fit, target.transfer_weights_ = fit_transfer(
            self.predictor_,
            shares,
            prepared,
            target._build_position_bases(prepared),
            self._has_same_outputs(prepared),
        )
        target._store_fit(fit, prepared)
        return target

    def variant_effects(self, covariates: Sequence[float], times: np.ndarray | None) -> np.ndarray:
        """Return variants × times or traits: one copy minus none, the others at their means."""
        predictor = self.predictor_ if times is None else self.predictor_.resample_nodes(times)
        parts = predictor.genetic_effects

        def predict_at_dosage(dosage: int) -> np.ndarray:
            scores = np.hstack([part.compute_scores_at_dosage(dosage) for part in parts])
            predicted = np.append(1, covariates) @ predictor.mean + scores @ predictor.axes
            if self.predicts_changes_:
                predicted = predicted - predicted[:, :1]
            return expit(apply_link(self.link_, predicted)) if self.binary_ else predicted

        return predict_at_dosage(1) - predict_at_dosage(0)

    def describe_shares(self) -> str:
        """Return a sentence that states `genetic_share_` and `shares_`."""
        if self.genetic_share_ < 1e-4:
            return "The genotypes explain less than 0.01% of the variance."
        phrases = [
            f"{self.shares_[kind]:.0%} {description}"
            for kind, description in zip(EFFECT_KINDS, KIND_DESCRIPTIONS, strict=True)
        ]
        return (
            f"Fitted genetic values carry {100 * self.genetic_share_:.2g}% of the variance: "
            f"{', '.join(phrases)}."
        )

    def describe_transfer(self) -> str:
        """Return a sentence that states `transfer_weights_`."""
        phrases = [
            f"{self.transfer_weights_.get(strategy, 0):.0%} {description}"
            for strategy, description in STRATEGY_DESCRIPTIONS.items()
        ]
        return f"The model is {', '.join(phrases)}."

    @property
    def _is_curve(self) -> bool:
        return self.points_ is not None or self.n_time_columns_ > 0

    def _fit(self, data: Dataset) -> None:
        if len(data) < 2:
            raise InputError("A blend needs at least two samples, and there is 1 sample.")
        features = GenotypeFeatures.from_genotypes(data.genotypes, self._build_position_bases(data))
        self._store_fit(fit_predictor(data, features), data)

    def _predict(self, data: Dataset) -> np.ndarray:
        if data.visits is not None and not self._is_curve:
            raise InputError("This Blend was fitted without times, so it cannot predict `visits`.")
        if data.visits is not None and data.visits.times.ndim != self.predictor_.nodes.ndim:
            raise InputError("`visits` needs one time per visit for a curve, two for a surface.")
        predicted = self.predictor_.predict(data)
        return apply_link(self.link_, predicted) if self.binary_ else predicted

    def _build_position_bases(self, data: Dataset) -> list[csr_array]:
        is_unmapped = "chrom" in data.variants and data.variants.chrom.eq("").all()
        return [] if is_unmapped else build_position_bases(self.positions_, self.regions_)

    def _store_fit(self, fit: PredictorFit, data: Dataset) -> None:
        """Set the learnt attributes, calibrating the link or the intervals on `fit.held_out`."""
        self.predictor_ = fit.predictor
        self.genetic_share_ = min(float(fit.variance_shares.sum()), 0.99)
        shares = fit.variance_shares.clip(0)
        self.shares_ = dict(zip(EFFECT_KINDS, (shares / (shares.sum() or 1)).tolist(), strict=True))
        if not data.binary:
            self._calibrate_intervals(data, data.phenotypes - fit.held_out)
        elif self._is_curve:  # all points share one link
            self.link_ = fit_link(data.phenotypes, fit.held_out)[:, None]
        else:
            self.link_ = fit_column_links(data.phenotypes, fit.held_out)

    def _calibrate_intervals(self, data: Dataset, errors: np.ndarray) -> None:
        nodes = self.predictor_.nodes
        decomposition = decompose_phenotypes(
            replace(data, phenotypes=errors, covariates=None, visit_covariates=None)
        )
        factors, noise, forecast_scales = decomposition.estimate_covariance()
        if decomposition.nodes is not nodes and self._is_curve:
            factors = interpolate_at_times(decomposition.nodes, factors, nodes).T
            noise = interpolate_at_times(decomposition.nodes, noise[None], nodes)[:, 0]
        self.covariance_ = ResidualCovariance(factors, noise, forecast_scales)
        sds = compute_residual_sds(self.covariance_, nodes, data.visits)
        self.interval_scales_ = estimate_interval_scales(errors / sds.clip(1e-100))

    def _has_same_outputs(self, data: Dataset) -> bool:
        """Return whether this model's outputs have the type and layout of `data.phenotypes`."""
        nodes = self.predictor_.nodes
        times = data.times()
        has_changes = data.visits is not None and data.visits.baseline is not None
        layout = data.binary, has_changes, times is not None
        if layout != (self.binary_, self.predicts_changes_, self._is_curve):
            return False
        return len(nodes) == data.phenotypes.shape[1] if times is None else times.ndim == nodes.ndim
