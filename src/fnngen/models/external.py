"""Regressors from outside fnngen, adapted to the interface of `Model`."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import get_tags

from fnngen.data.dataset import Dataset
from fnngen.errors import InputError, make_unknown_name_error
from fnngen.models.base import Model
from fnngen.models.settings import check_settings
from fnngen.user_code import describe_error, get_source_path, import_object

MIN_PROBABILITY = 1e-3  # a regressor's prediction of a binary trait can lie outside (0, 1)


class ExternalRegressor(Model):
    """Any object with scikit-learn's `fit(X, y)` and `predict(X)`.

    X holds the dosages, then the covariates and any visit times. Neither X nor y is standardised.
    Each output has its own fit, unless the regressor has the tag `multi_output` and no value is
    missing.

    Args:
        regressor: The unfitted regressor, which is cloned for each fit.
        random_state: The value for each `random_state` of the regressor that is None.
        binary: Whether the trait is coded 0 and 1.
    """

    saveable = False
    standardize = False

    def __init__(self, regressor: Any, random_state: int = 0, *, binary: bool = False) -> None:
        self.regressor = regressor
        self.random_state = random_state
        self.binary = binary

    def _fit(self, data: Dataset) -> None:
        features = _build_features(data)
        outputs = data.phenotypes.astype(float)
        is_observed = ~np.isnan(outputs)
        self.output_count_ = outputs.shape[1]
        if self.output_count_ > 1 and is_observed.all() and _is_multi_output(self.regressor):
            self.regressors_ = [self._fit_clone(features, outputs)]
        else:
            self.regressors_ = [
                self._fit_clone(features[rows], values[rows])
                for values, rows in zip(outputs.T, is_observed.T, strict=True)
            ]

    def _predict(self, data: Dataset) -> np.ndarray:
        predicted = np.column_stack(
            [regressor.predict(_build_features(data)) for regressor in self.regressors_]
        )
        if predicted.shape != (expected := (len(data), self.output_count_)):
            raise InputError(
                f"{type(self.regressor).__name__}.predict gave the shape {predicted.shape}; "
                f"expected {expected}."
            )
        if self.binary_:
            return logit(predicted.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY))
        return predicted

    def _fit_clone(self, features: np.ndarray, outputs: np.ndarray) -> Any:
        regressor = clone(self.regressor, safe=False)
        if isinstance(regressor, BaseEstimator):
            unseeded = [
                name
                for name, value in regressor.get_params().items()
                if name.rpartition("__")[2] == "random_state" and value is None
            ]
            regressor.set_params(**dict.fromkeys(unseeded, self.random_state))
        elif getattr(regressor, "random_state", 0) is None:
            regressor.random_state = self.random_state
        regressor.fit(features, outputs)
        return regressor


def make_external_model(reference: str, settings: Mapping[str, Any]) -> Model:
    """Call the class or function that `reference` names with `settings`, and adapt the result."""
    factory = import_object(reference)
    try:
        parameters = inspect.signature(factory).parameters
        if not any(item.kind is item.VAR_KEYWORD for item in parameters.values()):
            for key in settings.keys() - parameters.keys():
                raise make_unknown_name_error(f"setting of {reference}:", key, parameters)
        estimator = factory(**settings)
    except InputError:
        raise
    except Exception as error:
        cause = describe_error(error, get_source_path(reference))
        raise InputError(f"Cannot construct {reference}: {cause}") from error
    return adapt_estimator(estimator, reference)


def adapt_estimator(estimator: Any, name: str) -> Model:
    """Validate an unfitted estimator and its settings. A `Model` is returned as it is."""
    if isinstance(estimator, Model):
        check_settings(estimator.get_params(deep=False))
        return estimator
    if isinstance(estimator, type):
        raise InputError(f"'{name}' is a class. Pass an instance, such as {estimator.__name__}().")
    if not all(callable(getattr(estimator, method, None)) for method in ("fit", "predict")):
        raise InputError(f"'{name}' is not a regressor: it needs the methods fit and predict.")
    if isinstance(estimator, BaseEstimator) and is_classifier(estimator):
        raise InputError(f"'{name}' is a classifier. Use a regressor, for a binary trait too.")
    if hasattr(estimator, "_parameter_constraints"):
        try:
            estimator._validate_params()  # scikit-learn's public interface checks only in `fit`
        except ValueError as error:
            raise InputError(str(error)) from error
    return ExternalRegressor(estimator)


def _build_features(data: Dataset) -> np.ndarray:
    covariates = [] if data.covariates is None else [data.covariates]
    return np.concatenate([data.genotypes, *covariates], axis=1, dtype=float)


def _is_multi_output(regressor: Any) -> bool:
    return isinstance(regressor, BaseEstimator) and get_tags(regressor).target_tags.multi_output
