"""The dominance coding, and the learnt prior on the effects of each channel of the genotypes.

The effects of the allele count and of heterozygosity each get a prior that is a sum of components,
from very smooth along the genome to independent. The components' variances are estimated on the
training data by REML in a linear model, and the prior's inverse becomes the model's penalty.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag, qr
from scipy.sparse import csr_array

from fnngen.data.dataset import Dataset
from fnngen.errors import InputError
from fnngen.genetics.imputation import fill_missing
from fnngen.models.base import build_fixed_design
from fnngen.numerics.variance_components import fit_feature_variances

REML_ITERATIONS = 6
MAX_OUTPUTS = 20  # more are replaced by this many random projections
MIN_AVERAGED_GROUPS = 50  # with at least this many groups, REML uses the group means
MIN_DOMINANCE_DEGREES = 1.0  # effective degrees of freedom that `auto` requires to keep dominance
# Added to every component, as a fraction of their mean variance, for effects that a linear model
# cannot detect, such as interactions.
VARIANCE_FLOOR = 0.05


def encode_channels(genotypes: np.ndarray, coding: str) -> list[np.ndarray]:
    """Return the allele count and, unless `coding` is additive, heterozygosity: 1 − |G − 1|."""
    if coding == "additive":
        return [genotypes]
    return [genotypes, np.minimum(genotypes, 2 - genotypes)]


def select_widest_coding(coding: str, genotypes: np.ndarray) -> str:
    """Return `dominance` if both `coding` and the range of `genotypes` allow it, or `additive`."""
    if coding == "additive":
        return coding
    if genotypes.min() >= 0 and genotypes.max() <= 2:
        return "dominance"
    if coding == "dominance":
        raise InputError(
            "coding='dominance' needs allele counts from 0 to 2, but G ranges from "
            f"{genotypes.min():g} to {genotypes.max():g}."
        )
    return "additive"


def learn_prior(
    data: Dataset, features: Sequence[np.ndarray], shapes: Sequence[np.ndarray], coding: str
) -> list[np.ndarray]:
    """Return the prior variance of each feature's effect, for each channel that is retained.

    The variances are scaled so that the genetic values have a prior variance of one.

    Args:
        data: The training samples.
        features: For each channel, samples × features.
        shapes: For each channel, components × features: each component's relative variances.
        coding: If `auto`, the second channel is dropped unless the data support it.
    """
    reduced_features, outputs, residual_squares, degrees_of_freedom = _reduce_rows(
        data.with_features(np.hstack(features))
    )
    channel_ends = np.cumsum([channel.shape[1] for channel in features])
    feature_variances = np.square(reduced_features).sum(axis=0) / degrees_of_freedom
    components = block_diag(*shapes).astype(float)
    min_variance = 1e-12 * feature_variances.sum() + 1e-30
    components /= np.maximum(components @ feature_variances, min_variance)[:, None]

    sizes, feature_degrees = fit_feature_variances(
        reduced_features, outputs, residual_squares, degrees_of_freedom, components, REML_ITERATIONS
    )
    variances = (sizes + VARIANCE_FLOOR * sizes.mean() + 1e-30) @ components
    channel_count = len(features)
    if coding == "auto" and feature_degrees[channel_ends[0] :].sum() < MIN_DOMINANCE_DEGREES:
        channel_count = 1
    genetic_variance = (variances * feature_variances)[: channel_ends[channel_count - 1]].sum()
    scaled = variances / genetic_variance if genetic_variance > 0 else np.ones_like(variances)
    return np.split(scaled, channel_ends)[:channel_count]


def _reduce_rows(data: Dataset) -> tuple[np.ndarray, np.ndarray, float, int]:
    """Project out the fixed effects, and compress the rows by QR without changing the likelihood.

    Returns:
        The first four arguments of `fit_feature_variances`.
    """
    data = data.by_observation()
    fixed_design = build_fixed_design(data)
    outputs = data.phenotypes
    if np.isnan(outputs).any():
        outputs = fill_missing(outputs.copy(), np.nanmean(outputs, axis=0))
    if outputs.shape[1] > MAX_OUTPUTS:  # random projections have the same expected likelihood
        outputs = outputs @ np.random.default_rng(0).standard_normal(
            (outputs.shape[1], MAX_OUTPUTS)
        )
    table = np.hstack([fixed_design, data.genotypes, outputs])
    if data.groups is not None:
        # An individual's visits, or a family, share noise that would be mistaken for genetic.
        _, labels, sizes = np.unique(data.groups, return_inverse=True, return_counts=True)
        if len(sizes) >= MIN_AVERAGED_GROUPS:
            table = csr_array((1 / sizes[labels], (labels, np.arange(len(labels))))) @ table
    fixed_count = fixed_design.shape[1]
    first_row = min(fixed_count, len(table) - 1)
    first_output = table.shape[1] - outputs.shape[1]
    triangle = qr(table, mode="r", check_finite=False)[0]
    rows = triangle[first_row:first_output]
    residual_squares = float(np.square(triangle[first_output:]).sum())
    return (
        rows[:, fixed_count:first_output],
        rows[:, first_output:],
        residual_squares,
        len(table) - first_row,
    )
