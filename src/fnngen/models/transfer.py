"""Transfer learning (dissertation, section 4.2.2): freeze the hidden layers, refit the last."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch.linalg import vecdot

from fnngen.data.dataset import Dataset
from fnngen.errors import InputError
from fnngen.models.base import LAYOUT_PARAMETERS, Model
from fnngen.models.checks import check_column_labels, get_column_labels
from fnngen.models.fnn import FNN
from fnngen.models.interfaces import SupportsTransfer
from fnngen.models.network.batch import as_batch, cast_floats
from fnngen.models.network.estimator import NetworkModel
from fnngen.models.network.layers import multiply_matrices, prepend_ones, run_forward
from fnngen.models.network.objective import Objective, flatten_weights
from fnngen.models.settings import check_settings

# The fraction of a region's source variants that must lie within the target's range of positions.
MIN_COVERAGE = 0.5


class Transfer(Model):
    """A fitted NN or FNN, with its last layer fitted again to other samples.

    The prediction is y = b + W·h(g, z) + ε, where h is the source's last hidden layer, which is
    frozen, and only b and W are fitted. The source of the method is section 4.2.2 of Shan
    Zhang's dissertation.

    An NN needs the source's variants, in its order. An FNN's weights are functions of position, so
    it accepts other variants of the same region. Covariates must be the source's; the trait need
    not be.

    The source may also be a `Blend`, with the same variants, which is then weighted by how well it
    predicts the target (`Blend.transferred`). `lambdas` is ignored in that case.

    Args:
        source: The fitted network or blend.
        positions: The positions of the target's variants, if they differ from the source's.
        points: The time, or the surface coordinates, of each of the target's outputs.
        regions: For each of the target's variants, one of the source's labels.
        lambdas: The penalties to try. By default, a grid that is extended while the best value is
            at one of its ends.
        refit: If false, the source is applied unchanged.
        binary: The target's trait is coded 0 and 1.
        device: `cpu`, `cuda`, or `auto` for a GPU if one is available.
        random_state: Seeds the validation split.

    Attributes:
        model_: The result, an ordinary NN, FNN or Blend.
        lambda_: The chosen penalty.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> G = rng.binomial(2, 0.3, (100, 10))
        >>> y = G.sum(axis=1) + rng.normal(0, 0.3, 100)
        >>> source = FNN().fit(G[:60], y[:60])
        >>> Transfer(source).fit(G[60:80], 5 - y[60:80]).score(G[80:], 5 - y[80:]) > 0.7
        True
    """

    def __init__(
        self,
        source: Model,
        positions: ArrayLike | None = None,
        points: ArrayLike | None = None,
        *,
        regions: ArrayLike | None = None,
        lambdas: Sequence[float] | float | None = None,
        refit: bool = True,
        binary: bool = False,
        device: str = "cpu",
        random_state: int | None = 0,
    ) -> None:
        self.source = source
        self.positions = positions
        self.points = points
        self.regions = regions
        self.lambdas = lambdas
        self.refit = refit
        self.binary = binary
        self.device = device
        self.random_state = random_state

    def __sklearn_clone__(self) -> Self:
        """Clone without cloning `source`, which must remain fitted."""
        return type(self)(**self.get_params(deep=False))

    def fit(
        self,
        G: ArrayLike,
        Y: ArrayLike,
        *,
        covariates: ArrayLike | None = None,
        visits: Sequence[Any] | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the last layer again. The arguments are those of `Model.fit`."""
        source = self.source
        if not isinstance(source, SupportsTransfer):
            source = check_source(source)
        labels = get_column_labels(G, covariates)
        if _accepts_other_variants(source) and self.positions is not None:
            labels.pop("G", None)
        check_column_labels(getattr(source, "column_labels_", {}), labels)
        super().fit(G, Y, covariates=covariates, visits=visits, groups=groups)
        self.model_.__dict__.pop("feature_names_in_", None)
        for name in ("is_1d_output_", "column_labels_", "feature_names_in_"):
            if hasattr(self, name):
                setattr(self.model_, name, getattr(self, name))
        return self

    @classmethod
    def fit_each(cls, models: Sequence[Self], datasets: Sequence[Dataset]) -> None:
        source = models[0].source
        if not isinstance(source, SupportsTransfer):
            cls._transfer_network(check_source(source), models, datasets)
            return
        for model, data in zip(models, datasets, strict=True):
            model.model_ = source.transferred(data) if model.refit else copy(source)
            model.n_features_in_ = source.n_features_in_
            model.is_1d_output_ = False

    @classmethod
    def _transfer_network(
        cls, source: NetworkModel, models: Sequence[Self], datasets: Sequence[Dataset]
    ) -> None:
        check_settings(models[0].get_params(deep=False))
        prepared = []
        for model, data in zip(models, datasets, strict=True):
            model.model_ = copy(source)
            model.n_features_in_ = data.genotypes.shape[1]
            model.is_1d_output_ = False
            prepared.append(model._prepare_target(source, data))
        if models[0].refit:
            targets = [model.model_ for model in models]
            source.fit_weights(targets, prepared, partial(_freeze_hidden_layers, source))
            for target in targets:
                target.weights_ = [*source.weights_[:-1], *target.weights_]
        for model in models:
            model.lambda_ = model.model_.lambda_

    def predict_dataset(self, data: Dataset) -> np.ndarray:
        return self.model_.predict_dataset(data)

    def _prepare_target(self, source: NetworkModel, data: Dataset) -> Dataset:
        """Set the target's layout and units on `model_`, and return `data` in those units."""
        target = self.model_
        data = _resolve_positions(source, data)
        _check_covariates(source, data)
        layout = {name: getattr(data, name) for name in LAYOUT_PARAMETERS if hasattr(source, name)}
        target.positions_ = data.positions
        target.regions_ = data.regions
        target.n_features_in_ = self.n_features_in_
        if not self.refit:
            return data
        target.set_params(
            **layout, lambdas=self.lambdas, device=self.device, random_state=self.random_state
        )
        prepared = target._prepare_fit(data)
        target._fit_output_layout(prepared)
        # The frozen layers expect covariates in the source's units.
        target.covariate_centre_ = source.covariate_centre_
        target.covariate_scale_ = source.covariate_scale_
        target.changing_covariates_ = source.changing_covariates_
        inputs = target._standardise_covariates(source._expand_rows(data))
        return replace(inputs, phenotypes=prepared.phenotypes, offsets=prepared.offsets)


def check_source(source: Model) -> NetworkModel:
    """Return the fitted network in `source`, or raise an InputError."""
    if isinstance(source, Transfer):
        source = vars(source).get("model_", source)
    if not isinstance(source, NetworkModel):
        raise InputError(
            f"Transfer needs a Blend, NN or FNN, but the source is {type(source).__name__}."
        )
    if len(getattr(source, "weights_", ())) < 2:
        raise InputError("`source` must be fitted, and have at least one hidden layer.")
    return source


def _freeze_hidden_layers(source: NetworkModel, objective: Objective) -> Objective:
    """Return the objective of the last layer alone, whose inputs are the source's activations."""
    inputs, (*hidden_layers, last), _ = cast_floats(objective, torch.float64)
    frozen_weights = tuple(map(as_batch, source.weights_[:-1]))
    activations = prepend_ones(run_forward(inputs, hidden_layers, frozen_weights)[0].sigmoid_())
    if getattr(source, "regularisation", None) == "constraint":
        # Equation 4.14: the last layer's bound is 1 minus the penalty of the frozen layers.
        flat = flatten_weights(frozen_weights)
        frozen_objective = objective._replace(layers=tuple(hidden_layers))
        frozen_penalty = source.lambda_ * vecdot(
            frozen_objective.compute_penalty_gradient(flat), flat
        )
        row_penalty = last.compute_penalty_gradient(as_batch(np.eye(last.row_count)))
        last = last._replace(penalty=((row_penalty / (1 - frozen_penalty), None),))
    features = multiply_matrices(activations, last.left)
    return Objective(features, (last._replace(left=None),), objective.targets)


def _accepts_other_variants(source: Model) -> bool:
    """Whether the input weights are functions of position."""
    return isinstance(source, FNN) and source.loadings_ is None


def _resolve_positions(source: NetworkModel, data: Dataset) -> Dataset:
    """Return `data` with variant positions, after checking that `source` has weights for them."""
    if _accepts_other_variants(source) and data.positions is not None:
        _check_region_coverage(source, data.positions, data.regions)
        return data
    variant_count = data.genotypes.shape[1]
    if variant_count != source.n_features_in_:
        raise InputError(
            f"The source was fitted on {source.n_features_in_} variants, but the target has "
            f"{variant_count}. Only an FNN that is given `positions` accepts other variants."
        )
    source_has_positions = not np.array_equal(source.positions_, np.arange(variant_count))
    if (
        source_has_positions
        and data.positions is not None
        and not np.array_equal(source.positions_, data.positions)
    ):
        raise InputError(
            "The target's `positions` differ from the source's. Only an FNN accepts other variants."
        )
    return data.with_variant_columns(position=source.positions_, region=source.regions_)


def _check_region_coverage(
    source: NetworkModel, positions: np.ndarray, regions: np.ndarray | None
) -> None:
    source_regions = np.zeros(source.n_features_in_) if source.regions_ is None else source.regions_
    target_regions = np.zeros(len(positions)) if regions is None else regions
    if set(source_regions) != set(target_regions):
        raise InputError("The target must have variants in exactly the source's `regions`.")
    for region, (low, high) in zip(np.unique(source_regions), source.spans_, strict=True):
        source_positions = source.positions_[source_regions == region]
        target_positions = positions[target_regions == region]
        first = target_positions.min()
        last = target_positions.max()
        ranges = (
            f"from {first:,.10g} to {last:,.10g}, and the source's from {low:,.10g} to {high:,.10g}"
        )
        if first < low or last > high:
            raise InputError(
                f"The target's variants run {ranges}: the source has no weights outside its range. "
                "Are both the same region, on the same genome build?"
            )
        if np.mean((first <= source_positions) & (source_positions <= last)) < MIN_COVERAGE:
            raise InputError(f"The target covers too little: its variants run {ranges}.")


def _check_covariates(source: NetworkModel, data: Dataset) -> None:
    """Covariates, and an NN's visit times, must match, since they enter the frozen first layer."""
    covariate_count = 0 if data.covariates is None else data.covariates.shape[1]
    if covariate_count != source.n_covariates_:
        raise InputError(
            f"The source has {source.n_covariates_} covariates, but the target has "
            f"{covariate_count}."
        )
    time_count = 0 if data.visits is None else data.visits.as_covariates().shape[1]
    if not source.has_time_axis and time_count != source.n_time_columns_:
        raise InputError(
            f"An NN takes visit times as inputs. The source has {source.n_time_columns_} time "
            f"columns in `visits`, but the target has {time_count}."
        )
