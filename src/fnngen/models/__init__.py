"""The models, by the names that tables, the config and the command use."""

import re
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from fnngen.errors import InputError, make_unknown_name_error

if TYPE_CHECKING:
    from fnngen.models.base import Model

# name: module.Class, imported on first use
MODELS = {
    "blend": "blend.model.Blend",
    "flm": "flm.FLM",
    "nn": "nn.NN",
    "fnn": "fnn.FNN",
    "mean": "mean.Mean",
    "covariates": "covariates.Covariates",
    "gblup": "linear.kernel.GBLUP",
    "rkhs": "linear.kernel.RKHS",
    "brnn": "brnn.model.BRNN",
    "brnn-g": "brnn.model.RelationshipBRNN",
    "ldcnn": "ldcnn.model.LDCNN",
    "cnn": "ldcnn.model.NaiveCNN",
    "linear": "linear.kernel.Linear",
    "ridge": "linear.kernel.GBLUP",
    "lasso": "linear.lasso.Lasso",
    "elastic": "linear.lasso.Elastic",
    "rmr": "linear.lasso.Modal",
    "tsalpm": "linear.multitask.GroupedTasks",
}
# What a comparison shows unless it is told otherwise.
DEFAULT_COMPARED_MODELS = ("covariates", "gblup", "blend", "flm", "nn", "fnn")


def parse_model_name(name: str) -> tuple[str, dict[str, Any]]:
    """The registered name, and the settings that a name such as `fnn2` or `flm-additive` adds."""
    parts = re.fullmatch(r"(flm|f?nn)((?<=nn)[1-9])?(?:-(additive|dominance))?", name)
    if parts:
        implied = {"depth": parts[2] and int(parts[2]), "coding": parts[3]}
        return parts[1], {key: value for key, value in implied.items() if value}
    if name not in MODELS:
        raise make_unknown_name_error("model", name, MODELS)
    return name, {}


def make_model(name: str, **settings: Any) -> Model:
    """An unfitted built-in model. A setting that it does not have is refused.

    Saved models are opened through this function, so it imports nothing outside `MODELS`.
    """
    registered, implied = parse_model_name(name)
    module, attribute = MODELS[registered].rsplit(".", 1)
    model = getattr(import_module(f"{__name__}.{module}"), attribute)()
    for key in settings.keys() - model.get_params().keys():
        raise make_unknown_name_error(f"setting of {name}:", key, model.get_params())
    for key, value in settings.items():
        annotation = str(model.__init__.__annotations__.get(key, Any))
        required_types = "str|Literal|Any" if isinstance(value, str) else "float|Any"
        if isinstance(value, str | float) and not re.search(required_types, annotation):
            raise InputError(f"The setting {key} of {name} cannot be {value!r}.")
    from fnngen.models.settings import check_settings

    check_settings(settings)
    return model.set_params(**settings | implied)


def split_entry(label: str, entry: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The estimator and the settings of an entry of `models`. `label` is the default estimator."""
    settings = dict(entry)
    estimator = settings.pop("estimator", label)
    if not isinstance(estimator, str):
        raise InputError(f"The estimator of '{label}' must be a name, not {estimator!r}.")
    if "estimator" not in entry or not is_external(estimator):
        parse_model_name(estimator)
    return estimator, settings


def is_external(estimator: str) -> bool:
    """Whether `estimator` has the form `package.module.Class` or `path/file.py:Class`."""
    return "." in estimator or ":" in estimator


def get_registered_name(estimator: str) -> str | None:
    """The key of `MODELS` behind an estimator such as `fnn2`. None for an external one."""
    return None if is_external(estimator) else parse_model_name(estimator)[0]


def make_models(entries: Mapping[str, Mapping[str, Any]], **shared: Any) -> dict[str, Model]:
    """Models by label. A built-in one also receives those `shared` settings that it has.

    An entry's `estimator` can name code to import, so `entries` must come from the user.
    """
    models = {}
    for label, entry in entries.items():
        estimator, settings = split_entry(label, entry)
        if is_external(estimator):
            from fnngen.models.external import make_external_model

            models[label] = make_external_model(estimator, settings)
        else:
            parameters = make_model(estimator).get_params()
            accepted = {key: value for key, value in shared.items() if key in parameters}
            models[label] = make_model(estimator, **accepted | settings)
    return models
