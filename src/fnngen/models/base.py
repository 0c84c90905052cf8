"""The base class of all models: scikit-learn's interface, input validation and standardisation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted, validate_data

from fnngen.data.dataset import Dataset, Visits
from fnngen.errors import FitError, InputError
from fnngen.models.checks import (
    as_input_error,
    build_checked_dataset,
    check_column_labels,
    check_numeric_array,
    get_column_labels,
)
from fnngen.models.settings import check_settings

# Parameters that describe the data. `fit` copies them to the Dataset that `fit_each` receives.
LAYOUT_PARAMETERS = ("positions", "points", "regions", "blocks", "binary")
_METADATA_REQUEST = {"G": UNUSED, "covariates": True, "visits": True}  # G is scikit-learn's X
ROUTING_HINT = " In a search, call sklearn.set_config(enable_metadata_routing=True) first."


class Model(RegressorMixin, BaseEstimator):
    """A predictor of phenotypes from genotypes, and a scikit-learn regressor.

    A subclass implements `_fit` and `_predict`. Both receive validated data, standardised unless
    the model has `standardize=False`, and with one row per visit unless it has a time axis. Fitted
    attributes end in `_`, and are arrays, numbers or lists of arrays; the selected penalty is
    `lambda_`. `fnngen.models.interfaces` defines the optional capabilities, such as intervals.

    Attributes:
        n_features_in_: The number of variants.
        feature_names_in_: Their names, if G was a DataFrame whose columns are named by strings.

    Examples:
        With metadata routing on, a search passes each fold its covariates and groups:

        >>> import sklearn
        >>> from sklearn.model_selection import GridSearchCV, GroupKFold
        >>> from fnngen import FLM
        >>> rng = np.random.default_rng(0)
        >>> G = rng.binomial(2, 0.3, (60, 8))
        >>> age = rng.normal(60, 5, 60)
        >>> y = G.sum(axis=1) + age
        >>> family = np.arange(60) // 3
        >>> search = GridSearchCV(FLM(), {"n_basis": [4, 8]}, cv=GroupKFold(2))
        >>> with sklearn.config_context(enable_metadata_routing=True):
        ...     search = search.fit(G, y, covariates=age, groups=family)
        >>> round(float(search.best_score_), 2)
        1.0
    """

    has_time_axis: ClassVar[bool] = False
    takes_visit_covariates: ClassVar[bool] = False  # if not, samples may be expanded to visits
    saveable: ClassVar[bool] = True  # False if the fit stores the training genotypes
    standardize: bool = True
    baseline_: Model | None = None  # a fitted model, to whose predictions this one's are added
    changing_covariates_: Sequence[
        int
    ] = ()  # indices of the covariates that change after the baseline visit
    lambda_: float = np.nan  # NaN for a model without a penalty

    # A fit without its covariates or families would be wrong, so they are requested by default.
    __metadata_request__fit: ClassVar = _METADATA_REQUEST | {"groups": True}
    __metadata_request__predict: ClassVar = _METADATA_REQUEST
    __metadata_request__score: ClassVar = _METADATA_REQUEST

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self,
        G: ArrayLike,
        Y: ArrayLike,
        *,
        covariates: ArrayLike | None = None,
        visits: Sequence[Any] | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Tune and fit.

        Args:
            G: Samples × variants: dosages of the minor allele, with none missing.
            Y: A value for each sample, or samples × outputs with NaN where missing. With
                `visits`, a value for each visit.
            covariates: Samples × covariates.
            visits: (rows of G, times) or, for changes, (rows of G, times, baseline times).
            groups: A label for each sample, such as its family. Tuning never splits a group.
        """
        if Y is None:
            raise InputError("A fit requires y to be passed, but the target y is None.")
        layout = {name: getattr(self, name) for name in LAYOUT_PARAMETERS if hasattr(self, name)}
        data = build_checked_dataset(G, Y, covariates, visits, groups, **layout)
        self.fit_each([self], [data])
        validate_data(self, G if hasattr(G, "columns") else data.genotypes, skip_check_array=True)
        self.column_labels_ = get_column_labels(G, covariates)
        self.is_1d_output_ = np.asarray(Y).ndim == 1
        return self

    def predict(
        self,
        G: ArrayLike,
        *,
        covariates: ArrayLike | None = None,
        visits: Sequence[Any] | None = None,
    ) -> np.ndarray:
        """Predict samples × outputs, or one value per visit; for a binary trait, probabilities.

        The arguments are those of `fit`. A DataFrame must have the columns that it had there.
        """
        predicted = self.predict_dataset(self._validate_inputs(G, covariates, visits))
        return predicted[:, 0] if self.is_1d_output_ or visits is not None else predicted

    def score(
        self,
        G: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        covariates: ArrayLike | None = None,
        visits: Sequence[Any] | None = None,
    ) -> float:
        """Return the mean R² of the outputs that have at least two observed values."""
        from sklearn.metrics import r2_score

        predicted = self.predict(G, covariates=covariates, visits=visits)
        observed = check_numeric_array("Y", y, len(predicted), "prediction", allow_missing=True)
        observed = observed.reshape(len(observed), -1)
        predicted = predicted.reshape(len(predicted), -1)
        if observed.shape != predicted.shape:
            raise InputError(f"Y needs {predicted.shape[1]} columns, not {observed.shape[1]}.")
        weights = np.ones(len(observed)) if sample_weight is None else np.asarray(sample_weight)
        scores = [
            r2_score(observed[rows, column], predicted[rows, column], sample_weight=weights[rows])
            for column, rows in enumerate(~np.isnan(observed.T))
            if rows.sum() > 1
        ]
        return float(np.mean(scores))

    def _validate_inputs(
        self, G: ArrayLike, covariates: ArrayLike | None, visits: Sequence[Any] | None
    ) -> Dataset:
        check_is_fitted(self, "n_features_in_")
        check_column_labels(getattr(self, "column_labels_", {}), get_column_labels(G, covariates))
        data = build_checked_dataset(G, None, covariates, visits)
        with as_input_error():
            table = G if hasattr(G, "columns") else data.genotypes
            validate_data(self, table, reset=False, skip_check_array=True)
        return data

    @classmethod
    def fit_each(cls, models: Sequence[Self], datasets: Sequence[Dataset]) -> None:
        """Fit each model to its own data set. The models may differ only in their seeds."""
        check_settings(models[0].get_params(deep=False))
        prepared = [model._prepare_fit(data) for model, data in zip(models, datasets, strict=True)]
        cls._fit_models(models, prepared)

    def predict_dataset(self, data: Dataset) -> np.ndarray:
        """Return predictions in the shape of `data.phenotypes`."""
        self._check_layout(data)
        if data.visits is not None and not self.n_time_columns_ and not self.has_time_axis:
            return self._interpolate_curves(
                self.predict_dataset(replace(data, visits=None)), data.visits
            )
        predicted = self.predict_link(data)
        if not np.isfinite(predicted).all():
            raise FitError(f"The fit of {type(self).__name__} diverged: it predicts NaN or ∞.")
        return expit(predicted) if self.binary_ else predicted

    def predict_link(self, data: Dataset) -> np.ndarray:
        """Return predictions on the link scale: for a binary trait, log odds."""
        offset = 0
        if self.baseline_ is not None:
            offset = self.baseline_.predict_link(drop_genotypes(data))
        data = self._standardise_covariates(self._expand_rows(data))
        return self._predict(data) * self.output_scale_ + self.output_centre_ + offset

    def _fit(self, data: Dataset) -> None:
        raise NotImplementedError

    def _predict(self, data: Dataset) -> np.ndarray:
        """Return rows × outputs; for a binary trait, log odds."""
        raise NotImplementedError

    @classmethod
    def _fit_models(cls, models: Sequence[Self], datasets: Sequence[Dataset]) -> None:
        """Fit the models in turn. Models that are faster in batches override this."""
        for model, data in zip(models, datasets, strict=True):
            model._fit(data)

    def _prepare_fit(self, data: Dataset) -> Dataset:
        """Record the layout and scale of the training data, and return the data standardised."""
        if data.binary and "binary" not in vars(self):
            raise InputError(f"{type(self).__name__} cannot fit a binary trait.")
        self.n_features_in_ = data.genotypes.shape[1]
        default_positions = np.arange(self.n_features_in_)
        self.positions_ = default_positions if data.positions is None else data.positions
        self.points_ = data.points
        self.regions_ = data.regions
        self.binary_ = data.binary
        visits = data.visits
        self.n_covariates_ = _count_columns(data.covariates)
        self.n_time_columns_ = 0 if visits is None else _count_columns(visits.as_covariates())
        self.predicts_changes_ = visits is not None and visits.baseline is not None
        self.is_1d_output_ = False
        changes = data.covariate_changes()
        self.changing_covariates_ = (
            [] if changes is None else np.flatnonzero(changes.any(axis=0)).tolist()
        )
        data = self._expand_rows(data)

        self.covariate_centre_ = np.zeros(1)
        self.covariate_scale_ = np.ones(1)
        self.output_centre_ = np.zeros(1)
        self.output_scale_ = np.ones(1)
        if self.standardize and data.covariates is not None:
            covariates = data.covariates if data.visit_covariates is None else data.visit_covariates
            self.covariate_centre_, self.covariate_scale_ = _compute_scaling(covariates)
        if self.standardize and not data.binary:
            self.output_centre_, self.output_scale_ = self._compute_output_scaling(data)
            data = replace(
                data, phenotypes=(data.phenotypes - self.output_centre_) / self.output_scale_
            )
        return self._standardise_covariates(data)

    def _compute_output_scaling(self, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """Return a centre and a scale for each separate trait, or one pair for a whole curve."""
        centre, scale = _compute_scaling(data.phenotypes)
        if not self.has_time_axis or (data.points is None and data.visits is None):
            return centre, scale
        # A change is a difference of two values of the curve, in which a centre would cancel.
        centre = np.zeros(1) if self.predicts_changes_ else centre.mean(keepdims=True)
        variance = np.nanvar(data.phenotypes, axis=0, dtype=float).mean(keepdims=True)
        return centre, np.sqrt(np.where(variance > 0, variance, 1))

    def _expand_rows(self, data: Dataset) -> Dataset:
        """Expand to one row per visit, if the model cannot take inputs that vary between visits.

        For a change in the trait, each time-varying covariate is replaced by its own change.
        """
        if (
            self.changing_covariates_
            and data.visits is not None
            and not self.takes_visit_covariates
        ):
            covariates = np.array(data.observed_covariates())
            changes = data.covariate_changes()
            covariates[:, self.changing_covariates_] = (
                0 if changes is None else changes[:, self.changing_covariates_]
            )
            data = replace(data, visit_covariates=covariates)
        if not self.has_time_axis:
            return data.by_observation()
        if data.visit_covariates is None or self.takes_visit_covariates:
            return data
        return data.by_visit()

    def _standardise_covariates(self, data: Dataset) -> Dataset:
        if data.covariates is None:
            return data
        covariates, visit_covariates = (
            None if values is None else (values - self.covariate_centre_) / self.covariate_scale_
            for values in (data.covariates, data.visit_covariates)
        )
        return replace(data, covariates=covariates, visit_covariates=visit_covariates)

    def _check_layout(self, data: Dataset) -> None:
        for axis, actual, expected in (
            ("variants", data.genotypes.shape[1], self.n_features_in_),
            ("covariates", _count_columns(data.covariates), self.n_covariates_),
        ):
            if actual != expected:
                hint = "" if actual else ROUTING_HINT
                raise InputError(
                    f"The model was fitted on {expected} {axis}, but got {actual}.{hint}"
                )
        if self.n_time_columns_ and data.visits is None:
            raise InputError("The model was fitted on visits, so it needs `visits=` to predict.")
        if data.visits is not None and (data.visits.baseline is not None) != self.predicts_changes_:
            requirement = "needs" if self.predicts_changes_ else "was fitted without"
            raise InputError(f"The model {requirement} baseline times in `visits=`.")

    def _interpolate_curves(self, curves: np.ndarray, visits: Visits) -> np.ndarray:
        """Interpolate predictions at `points_` linearly to the times of `visits`."""
        points = self.points_
        if points is None or points.ndim > 1:
            raise InputError(f"This {type(self).__name__} predicts only the outputs it was fit to.")
        order = np.argsort(points)
        if visits.times.min() < points.min() or visits.times.max() > points.max():
            raise InputError(f"Times must lie between {points.min():g} and {points.max():g}.")
        fractional_index = np.interp(visits.times, points[order], np.arange(len(points)))
        left = curves[visits.rows, order[np.floor(fractional_index).astype(int)]]
        right = curves[visits.rows, order[np.ceil(fractional_index).astype(int)]]
        return (left + fractional_index % 1 * (right - left))[:, None]


def build_design_matrix(
    data: Dataset, *features: np.ndarray, dtype: type = np.float64
) -> np.ndarray:
    """Return samples × (1, covariates, features), in the order of a first layer's weights."""
    covariates = [] if data.covariates is None else [data.covariates]
    return np.concatenate([np.ones((len(data), 1)), *covariates, *features], axis=1, dtype=dtype)


def drop_genotypes(data: Dataset) -> Dataset:
    return data.with_features(data.genotypes[:, :0])


def build_fixed_design(data: Dataset) -> np.ndarray:
    """Return samples × (1, covariates)."""
    return build_design_matrix(data)


def _count_columns(matrix: np.ndarray | None) -> int:
    return 0 if matrix is None else matrix.shape[1]


def _compute_scaling(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and standard deviation. A constant column has the scale 1."""
    has_missing = np.isnan(columns).any()
    centre = (np.nanmean if has_missing else np.mean)(columns, axis=0, dtype=float)
    scale = (np.nanstd if has_missing else np.std)(columns, axis=0, dtype=float)
    return centre, np.where(scale > 1e-12 * np.abs(centre), scale, 1)
