"""Each sample's covariance of scores, Ωᵢ, so that a variant's score has the variance Σ g̃ᵢ²Ωᵢ.

"Empirical" marks a tuning constant with no derivation.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri

from fnngen.association.least_squares import ROUNDING_TOLERANCE
from fnngen.numerics.projection import project_out

# Empirical: the level of the test for heteroscedasticity, and the quantile at which that test
# winsorises the squared scores.
HETEROSCEDASTICITY_LEVEL = 0.02
WINSORISING_QUANTILE = 0.99
# Empirical: the fraction of the curve model's covariance below which no sample's can fall.
MIN_COVARIANCE_FRACTION = 0.15
# Numerical guards.
MAX_LEVERAGE = 0.9
RANK_TOLERANCE = 1e-6  # relative to the largest eigenvalue or singular value
DISTANCE_DECIMALS = 8  # so that rounding error does not decide the ranks of equal distances


class Variances(NamedTuple):
    covariances: np.ndarray  # Ω, as samples × axes × axes
    pooled: np.ndarray  # the sample covariance of the scores
    root: np.ndarray | None  # R, if every Ωᵢ is R Aᵢ R
    # The rank-based normal scores of the Mahalanobis distances sᵢᵀΩᵢ⁻¹sᵢ, adjusted for the features
    # and scaled to the variance 1. All are 0 for a binary trait, whose mean sets its variance.
    dispersions: np.ndarray
    features: np.ndarray  # samples × the orthonormal columns on which Ω was regressed


def fit_variances(
    scores: np.ndarray,
    information: np.ndarray,
    leverages: np.ndarray,
    features: np.ndarray,
    binary: bool,
) -> Variances:
    """The curve model's covariances, corrected by a regression of sᵢsᵢᵀ on `features`.

    The regression is used only if a test finds heteroscedasticity, since a few outliers would
    otherwise only add noise.

    Args:
        scores: Samples × axes.
        information: Samples × axes × axes, whose mean is the identity.
        leverages: Each sample's leverage in the regression on the covariates.
        features: Samples × columns on which the covariances may depend.
        binary: Whether the trait is binary.
    """
    sample_count, axis_count = scores.shape
    scores = scores / np.sqrt(1 - leverages.clip(0, MAX_LEVERAGE))[:, None]
    eigenvalues, eigenvectors = np.linalg.eigh(scores.T @ scores / sample_count)
    eigenvalues = eigenvalues.clip(RANK_TOLERANCE * eigenvalues[-1])
    root = eigenvectors * np.sqrt(eigenvalues) @ eigenvectors.T
    whitened = scores @ np.linalg.inv(root)

    weights = np.trace(information, axis1=1, axis2=2) / axis_count
    features = np.column_stack([features, weights, np.log(weights)])
    feature_basis = _orthonormalise_columns(features)
    squares = whitened**2 / np.diagonal(information, axis1=1, axis2=2)
    heteroscedastic = _is_heteroscedastic(squares, feature_basis)
    covariances = information
    if heteroscedastic:
        covariances = _regress_covariances(whitened, information, weights, features)

    dispersions = np.zeros(sample_count)
    if not binary:
        dispersions = _compute_dispersions(whitened, covariances, feature_basis)
    intercept = np.full((sample_count, 1), sample_count**-0.5)
    return Variances(
        covariances=root @ covariances @ root,
        pooled=root @ root,
        root=None if heteroscedastic else root,
        dispersions=dispersions,
        features=feature_basis if heteroscedastic else intercept,
    )


def _is_heteroscedastic(squares: np.ndarray, feature_basis: np.ndarray) -> bool:
    """Koenker's test on each winsorised column and on their sum, with Bonferroni's correction."""
    squares = np.column_stack([squares, squares.sum(axis=1)])
    squares = np.minimum(squares, np.quantile(squares, WINSORISING_QUANTILE, axis=0))
    squares -= squares.mean(axis=0)
    explained = ((feature_basis.T @ squares) ** 2).sum(axis=0)
    statistics = explained / (squares.var(axis=0) + ROUNDING_TOLERANCE)
    df = feature_basis.shape[1] - 1
    return df > 0 and chdtrc(df, statistics.max()) < HETEROSCEDASTICITY_LEVEL / len(statistics)


def _regress_covariances(
    whitened: np.ndarray, information: np.ndarray, weights: np.ndarray, features: np.ndarray
) -> np.ndarray:
    """Aᵢ plus the fitted value of sᵢsᵢᵀ − Aᵢ, kept above `MIN_COVARIANCE_FRACTION` · Aᵢ."""
    scale = np.sqrt(weights)[:, None]
    basis = _orthonormalise_columns(features * scale)
    excess = whitened[:, :, None] * whitened[:, None] - information
    responses = excess.reshape(len(excess), -1) / scale
    fitted = (scale * basis @ (basis.T @ responses)).reshape(information.shape)
    eigenvalues, eigenvectors = np.linalg.eigh((1 - MIN_COVARIANCE_FRACTION) * information + fitted)
    above_floor = eigenvectors * eigenvalues.clip(0)[:, None] @ eigenvectors.mT
    return MIN_COVARIANCE_FRACTION * information + above_floor


def _compute_dispersions(
    whitened: np.ndarray, covariances: np.ndarray, feature_basis: np.ndarray
) -> np.ndarray:
    distances = np.vecdot(whitened, np.linalg.solve(covariances, whitened[:, :, None])[:, :, 0])
    ranks = distances.round(DISTANCE_DECIMALS).argsort().argsort()
    dispersions = project_out(ndtri((ranks + 0.5) / len(ranks)), feature_basis)
    return dispersions / max(dispersions.std(), ROUNDING_TOLERANCE)


def _orthonormalise_columns(columns: np.ndarray) -> np.ndarray:
    vectors, singular_values, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, singular_values > RANK_TOLERANCE * singular_values[0]]
