"""A linear mixed model for the scores, with a random effect whose covariance is the kinship."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fnngen.association.kinship.spectrum import Spectrum
from fnngen.numerics.variance_components import compute_reml_profile

# The grid of ratios of the genetic variance to the residual one: 0, and ten values a decade.
VARIANCE_RATIOS = np.append(0, np.geomspace(1e-3, 1e3, 61))
# Numerical guards against division by zero.
MIN_RELATIVE_SQUARES = 1e-9
MIN_NULL_SPACE_WEIGHT = 1e-9


class Polygenic(NamedTuple):
    """Each rotated column of the scores has its own heritability, and so its own covariance Σ.

    A variant's gᵀΣ⁻¹g is exact along the kinship's leading eigenvectors. For the remainder of g it
    takes one ratio, as GRAMMAR-Gamma (Svishcheva et al. 2012) does for all of it. The last three
    arrays have a row for each leading eigenvector, and a last row for the remainder.
    """

    rotation: np.ndarray
    scores: np.ndarray  # Σ⁻¹s
    eigenvectors: np.ndarray | sparse.csc_array  # samples × leading eigenvectors
    information: np.ndarray  # for a unit of g², by column
    variances: np.ndarray  # of the score, likewise
    inflation_factors: np.ndarray  # that variance without Σ⁻¹, relative to its mean


def fit_polygenic(scores: np.ndarray, kinship: Spectrum, residual_df: int) -> Polygenic:
    """Fit by REML. `residual_df` is the number of samples less the number of covariates."""
    vectors = kinship.vectors
    projections = vectors.T @ scores.astype(vectors.dtype)
    rotation = _compute_rotation(scores, projections, kinship, residual_df)
    scores = scores @ rotation
    projections = projections @ rotation

    total_squares = (scores**2).sum(axis=0)
    min_squares = MIN_RELATIVE_SQUARES * total_squares.max()
    null_space_df = max(residual_df - len(kinship.values), 0)
    null_space_squares = (total_squares - (projections**2).sum(axis=0)).clip(0) * (
        null_space_df > 0
    )
    profile = compute_reml_profile(
        VARIANCE_RATIOS, kinship.values, projections, null_space_squares, residual_df, min_squares
    )
    best = profile.log_likelihoods.argmax(axis=0)
    noise = profile.noise_variances[best, np.arange(len(best))]
    precisions = profile.precisions[best].T / noise
    correction = vectors @ (projections * (precisions - 1 / noise)).astype(vectors.dtype)
    solved = scores / noise + correction

    all_precisions = np.vstack([precisions, 1 / noise])
    information = _pool_remainder(all_precisions, kinship, null_space_df)
    unadjusted_variances = _pool_remainder(1 / all_precisions, kinship, null_space_df)
    excess = _compute_relatives_excess(solved, precisions, noise, kinship)
    inflation = unadjusted_variances * excess * residual_df / total_squares.clip(min_squares)
    eigenvectors = vectors[:, : kinship.leading_count]
    if isinstance(eigenvectors, np.ndarray):
        eigenvectors = np.ascontiguousarray(eigenvectors)
    return Polygenic(
        rotation=rotation,
        scores=solved,
        eigenvectors=eigenvectors,
        information=information,
        variances=information * excess,
        inflation_factors=inflation,
    )


def average_over_spectrum(table: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Columns × variants: the rows of one of `Polygenic`'s tables, averaged for each variant.

    `fractions` are leading eigenvectors × variants, of each variant's sum of squares.
    """
    return table.T @ np.vstack([fractions, (1 - fractions.sum(axis=0)).clip(0)])


def _compute_rotation(
    scores: np.ndarray, projections: np.ndarray, kinship: Spectrum, residual_df: int
) -> np.ndarray:
    """The eigenvectors of SᵀKS, less its expectation among unrelated samples."""
    values = kinship.values
    genetic = projections.T * values @ projections
    genetic -= values.sum() / residual_df * (scores.T @ scores)
    if kinship.relatives is not None:
        genetic += scores.T @ (kinship.relatives.matrix @ scores - scores)
    return np.linalg.eigh(genetic)[1]


def _pool_remainder(table: np.ndarray, kinship: Spectrum, null_space_df: int) -> np.ndarray:
    """The leading rows of `table`, and a mean of the others, whose last is for the null space.

    Each direction is weighted by how much of the tested markers lies along it.
    """
    count = kinship.leading_count
    null_space_weight = null_space_df * kinship.null_space_loading + MIN_NULL_SPACE_WEIGHT
    weights = np.append(kinship.loadings[count:], null_space_weight)
    return np.vstack([table[:count], np.average(table[count:], axis=0, weights=weights)])


def _compute_relatives_excess(
    solved: np.ndarray, precisions: np.ndarray, noise: np.ndarray, kinship: Spectrum
) -> np.ndarray:
    """For each column, sᵀΣ⁻¹ΦΣ⁻¹s / tr ΦΣ⁻¹ or 1 if that is larger, for close relatives' kinship Φ.

    Relatives can stay more correlated than the model expects: where the kinship has few
    eigenvectors or few markers, or they share an environment. The variances grow by this factor.
    """
    relatives = kinship.relatives
    if relatives is None:
        return np.ones(len(noise))
    expected = relatives.quadratic_forms @ (precisions - 1 / noise) + relatives.trace / noise
    return ((solved * (relatives.matrix @ solved)).sum(axis=0) / expected).clip(1)
