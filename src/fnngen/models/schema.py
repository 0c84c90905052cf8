"""The fields of a saved model, and the attributes that they are loaded into.

In every mapping the key is a name in the file, and never changes. The value is the attribute in
today's code, so renaming an attribute changes only that value. A field may be absent from a file,
if its model did not learn it. A new field, or a new meaning, needs a new `saving.FORMAT`.
"""

from collections.abc import Mapping
from typing import NamedTuple

type Fields = Mapping[str, str]


class Record(NamedTuple):
    """A named tuple, which the file holds as a list in the order of `fields`."""

    class_path: str  # below fnngen.models
    fields: Mapping[str, Record | None]  # each attribute, and the record of it or of its items


def _map_to_same_names(*names: str) -> Fields:
    return {name: name for name in names}


FITTED_MODEL_FIELDS = _map_to_same_names(
    "estimator",
    "variants",
    "traits",
    "levels",
    "covariate_means",
    "span",
    "dates",
    "build",
    "schedule",
    "covariate_moments",
    "call_rate",
    "covariates_change",
)

COMMON_FIELDS: Fields = {
    **_map_to_same_names("n_features_in_", "feature_names_in_", "column_labels_", "n_covariates_"),
    **_map_to_same_names("positions_", "points_", "regions_", "binary_", "baseline_", "lambda_"),
    **_map_to_same_names("covariate_centre_", "covariate_scale_"),
    **_map_to_same_names("output_centre_", "output_scale_"),
    "changes_": "predicts_changes_",
    "flat_": "is_1d_output_",
    "moving_": "changing_covariates_",
    "visit_columns_": "n_time_columns_",
}
_MARKER_EFFECTS = _map_to_same_names("centre_", "effects_", "fixed_")
_GBLUP = {**_MARKER_EFFECTS, "link_": "link_"}
_NETWORK = _map_to_same_names("coding_", "n_outputs_", "weights_", "shrinkage_", "held_out_loss_")
_BRNN = {
    **_MARKER_EFFECTS,
    **_map_to_same_names("output_weights_", "intercepts_", "alpha_", "beta_", "epochs_"),
    **_map_to_same_names("effective_parameters_", "weight_variance_", "residual_variance_"),
}
_CNN = _map_to_same_names("centre_", "blocks_", "fixed_", "weights_", "epochs_")

# By registered name, beside `COMMON_FIELDS`. A model that is not listed here is saved with every
# attribute that ends in an underscore, under the attribute's own name.
MODEL_FIELDS: Mapping[str, Fields] = {
    "blend": {
        **_map_to_same_names("predictor_", "covariance_", "link_"),
        **_map_to_same_names("genetic_share_", "shares_", "transfer_weights_"),
        "widths_": "interval_scales_",
    },
    "flm": _map_to_same_names("breaks_", "coding_", "loadings_", "weights_"),
    "nn": {**_NETWORK, "channel_weights_": "channel_weights_"},
    "fnn": {
        **_NETWORK,
        **_map_to_same_names("breaks_", "loadings_", "spans_", "input_penalty_"),
        **_map_to_same_names("output_breaks_", "domain_"),
    },
    "mean": _map_to_same_names("mean_"),
    "covariates": _map_to_same_names("breaks_", "domain_", "weights_"),
    **dict.fromkeys(("gblup", "ridge", "linear"), _GBLUP),
    **dict.fromkeys(("lasso", "elastic", "rmr", "tsalpm"), _MARKER_EFFECTS),
    **dict.fromkeys(("brnn", "brnn-g"), _BRNN),
    **dict.fromkeys(("ldcnn", "cnn"), _CNN),
}

_GENETIC_EFFECTS = Record(
    "blend.genetic_effects.GeneticEffects",
    {
        "channels": Record("blend.features.Channels", {"means": None}),
        "interactions": Record(
            "blend.features.Interactions", dict.fromkeys(("loadings", "centroids", "whitening"))
        ),
        **dict.fromkeys(("variant_effects", "pairs", "pair_effects", "interaction_weights")),
    },
)
# The fields that hold a record, by the model's registered name and the field's name in the file.
RECORDS = {
    ("blend", "predictor_"): Record(
        "blend.predictor.Predictor",
        {"nodes": None, "mean": None, "axes": None, "genetic_effects": _GENETIC_EFFECTS},
    ),
    ("blend", "covariance_"): Record(
        "blend.residuals.ResidualCovariance", dict.fromkeys(("factors", "noise", "forecast_scales"))
    ),
}
