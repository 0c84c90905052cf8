"""Restricted maximum likelihood (REML) for linear mixed models without their fixed effects.

Callers first project the fixed effects out, and pass the degrees of freedom that remain.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack


class RemlProfile(NamedTuple):
    """The model y ~ N(0, σ²·(I + τK)) on a grid of variance ratios τ, with σ² profiled out.

    Attributes:
        precisions: Ratios × eigenvalues: 1 / (1 + τ·eigenvalue).
        noise_variances: Ratios × columns of y: the estimate of σ².
        log_likelihoods: Ratios × columns, up to a constant that does not depend on τ.
    """

    precisions: np.ndarray
    noise_variances: np.ndarray
    log_likelihoods: np.ndarray


def compute_reml_profile(
    ratios: np.ndarray,
    eigenvalues: np.ndarray,
    rotated: np.ndarray,
    residual_squares: np.ndarray,
    degrees_of_freedom: int,
    min_squares: float = 0.0,
) -> RemlProfile:
    """Evaluate one variance component from the eigendecomposition of its kernel K.

    Args:
        ratios: The values of τ.
        eigenvalues: Those of K.
        rotated: Eigenvalues × columns: y on the eigenvectors.
        residual_squares: Each column's sum of squares outside the eigenvectors.
        degrees_of_freedom: The samples less the fixed effects.
        min_squares: A floor on the weighted sums of squares, which keeps their logarithms finite.
    """
    precisions = 1 / (1 + np.outer(ratios, eigenvalues))
    squares = (precisions @ np.square(rotated) + residual_squares).clip(min_squares)
    noise_variances = squares / degrees_of_freedom
    log_determinants = np.log(precisions).sum(axis=1, keepdims=True)
    log_likelihoods = (log_determinants - degrees_of_freedom * np.log(noise_variances)) / 2
    return RemlProfile(precisions, noise_variances, log_likelihoods)


def fit_feature_variances(
    features: np.ndarray,
    outputs: np.ndarray,
    residual_squares: float,
    degrees_of_freedom: int,
    components: np.ndarray,
    step_count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit several variance components by MacKay's fixed-point updates.

    The features' effects are independent, with the variances `sizes @ components`.

    Args:
        features: Rows × features, reduced to as many rows as their rank.
        outputs: The same rows × outputs, which share their variances.
        residual_squares: The outputs' sum of squares outside those rows.
        degrees_of_freedom: The samples less the fixed effects.
        components: Components × features.
        step_count: The number of updates.

    Returns:
        Each component's size, and each feature's effective degrees of freedom.
    """
    output_count = outputs.shape[1]
    total_squares = np.square(outputs).sum() + residual_squares
    total_variance = total_squares / (degrees_of_freedom * output_count) or 1.0
    sizes = np.full(len(components), total_variance / len(components) / 2)
    noise_variance = total_variance / 2
    stacked = np.asfortranarray(np.hstack([features, outputs]))
    for _ in range(step_count):
        variances = sizes @ components
        covariance = (features * variances) @ features.T
        covariance.flat[:: len(features) + 1] += noise_variance
        whitening = lapack.dtrtri(lapack.dpotrf(covariance, lower=True)[0], lower=True)[0]
        white_features, white_outputs = np.hsplit(whitening @ stacked, [features.shape[1]])
        expected = np.einsum("ij,ij->j", white_features, white_features)
        observed = np.square(white_features.T @ white_outputs).mean(axis=1)
        feature_degrees = variances * expected
        residuals = noise_variance * (whitening.T @ white_outputs)
        noise_squares = np.square(residuals).sum() + residual_squares
        noise_degrees = max(degrees_of_freedom - feature_degrees.sum(), 1)
        noise_variance = max(noise_squares / output_count / noise_degrees, 1e-6 * total_variance)
        sizes *= (components @ observed) / np.maximum(components @ expected, 1e-300)
    return sizes, feature_degrees
