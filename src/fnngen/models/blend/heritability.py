"""The heritability of each axis of a trait, and the weights of the variance components.

The ratio τ of genetic to residual variance is averaged over a grid instead of being optimised,
which keeps a small sample from overfitting. The axes' log ratios scatter about a shared level.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from fnngen.numerics.low_rank import decompose_gram
from fnngen.numerics.variance_components import compute_reml_profile

LOG_RATIOS = np.arange(-10, 10.1, 0.4)
RATIOS = np.exp(LOG_RATIOS)
LEVELS = LOG_RATIOS[::2]  # the grid of the shared level of log τ
# An axis's heritability is proportional to its variance to one of these powers.
DECAY_EXPONENTS = np.array([0, 0.15, 0.3, 0.5])
LOG_RATIO_SCALE = 0.7  # of an axis's log τ about the shared level
DIRICHLET_CONCENTRATION = 1.5  # of the prior on the components' weights, in observations
MAX_ITERATIONS = 20
TOLERANCE = 0.02  # on the L1 change in the components' weights


class RatioPosterior(NamedTuple):
    """The posterior of each axis's variance ratio τ on the grid `RATIOS`."""

    probabilities: np.ndarray  # ratios × axes
    noise_variances: np.ndarray  # ratios × axes
    precisions: np.ndarray  # ratios × eigenvalues: 1 / (1 + τ·eigenvalue)
    log_bayes_factor: float  # against no genetic effect

    def average_precisions(self, factors: np.ndarray) -> np.ndarray:
        """Return eigenvalues × axes: the posterior mean of `precisions` times `factors` of τ."""
        return self.precisions.T @ (self.probabilities * factors)

    @property
    def inverse_variances(self) -> np.ndarray:
        """Eigenvalues × axes: the posterior mean of the eigenvalues of V⁻¹."""
        return self.average_precisions(1 / self.noise_variances)

    @property
    def dual_factors(self) -> np.ndarray:
        """Eigenvalues × axes: the posterior mean of τ / (1 + τ·eigenvalue)."""
        return self.average_precisions(RATIOS[:, None])


def build_ratio_prior(reliability: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return (`DECAY_EXPONENTS` and `LEVELS`) × `RATIOS` × axes, normalised over the ratios.

    Only an axis's reliable share can be heritable, and a curve's minor axes may be less so.
    """
    relative_variances = (variances / variances.max()).clip(1e-9)
    shares = reliability * relative_variances ** DECAY_EXPONENTS[:, None, None]
    locations = logit(expit(LEVELS)[:, None] * shares).reshape(-1, len(reliability))
    deviations = (LOG_RATIOS[:, None] - locations[:, None, :]) / LOG_RATIO_SCALE
    densities = (1 + deviations**2 / 8) ** -4.5  # Student's t with 8 df, so one axis may differ
    return densities / densities.sum(axis=1, keepdims=True)


def compute_ratio_posterior(
    eigenvalues: np.ndarray,
    scores: np.ndarray,
    residual_squares: np.ndarray,
    degrees_of_freedom: int,
    ratio_prior: np.ndarray,
) -> RatioPosterior:
    """Combine the REML likelihood of one kernel with the prior from `build_ratio_prior`.

    Args:
        eigenvalues: Those of the kernel.
        scores: Eigenvalues × axes: the scores on the kernel's eigenvectors.
        residual_squares: Each axis's sum of squares outside the eigenvectors.
        degrees_of_freedom: The number of samples minus the rank of the fixed effects.
        ratio_prior: Hyperparameters × ratios × axes.
    """
    total_squares = np.square(scores).sum(axis=0) + residual_squares + 1e-30
    floored_squares = residual_squares + 1e-12 * total_squares
    profile = compute_reml_profile(RATIOS, eigenvalues, scores, floored_squares, degrees_of_freedom)
    null_log_likelihoods = -degrees_of_freedom * np.log(total_squares / degrees_of_freedom) / 2
    log_likelihood_ratios = profile.log_likelihoods - null_log_likelihoods
    maxima = log_likelihood_ratios.max(axis=0)
    joint = ratio_prior * np.exp(log_likelihood_ratios - maxima)
    marginals = joint.sum(axis=1)
    # The prior on the shared level is uniform in heritability.
    level_prior = np.tile(expit(LEVELS) * expit(-LEVELS), len(DECAY_EXPONENTS))
    log_evidence = np.log(marginals).sum(axis=1) + np.log(level_prior / level_prior.sum())
    probabilities = np.einsum("lk,lrk->rk", softmax(log_evidence)[:, None] / marginals, joint)
    log_bayes_factor = np.logaddexp.reduce(log_evidence) + maxima.sum()
    return RatioPosterior(
        probabilities, profile.noise_variances, profile.precisions, log_bayes_factor
    )


def fit_kernel_weights(
    kernels: np.ndarray,
    prior_weights: np.ndarray,
    scores: np.ndarray,
    residual_squares: np.ndarray,
    degrees_of_freedom: int,
    ratio_prior: np.ndarray,
) -> np.ndarray:
    """Return the weights of the stacked `kernels` that maximise REML plus a Dirichlet prior.

    The updates are MacKay's fixed-point steps, with τ averaged over its posterior. `scores` is
    rows × axes, and the later arguments are those of `compute_ratio_posterior`.
    """
    dtype = kernels.dtype
    flat_kernels = kernels.reshape(len(kernels), -1)

    def compute_half_traces(root: np.ndarray) -> np.ndarray:
        """Return tr(K·root·rootᵀ) / 2 for each kernel K."""
        return (flat_kernels @ (root @ root.T).ravel()).clip(0) / 2

    pseudocounts = DIRICHLET_CONCENTRATION * prior_weights
    weights = np.sqrt(prior_weights) / np.sqrt(prior_weights).sum()
    for _ in range(MAX_ITERATIONS):
        combined = (weights.astype(dtype) @ flat_kernels).reshape(kernels.shape[1:])
        eigenvalues, eigenvectors = decompose_gram(combined)
        rotated = eigenvectors.T @ scores
        posterior = compute_ratio_posterior(
            eigenvalues, rotated, residual_squares, degrees_of_freedom, ratio_prior
        )
        factors = posterior.average_precisions(np.sqrt(RATIOS[:, None] / posterior.noise_variances))
        observed = compute_half_traces((eigenvectors @ (rotated * factors)).astype(dtype))
        expected = compute_half_traces(
            eigenvectors * np.sqrt(posterior.dual_factors.sum(axis=1), dtype=dtype)
        )
        observed *= (weights @ expected) / (weights @ observed + 1e-30)
        previous_weights = weights
        weights = (weights * observed + pseudocounts) / (expected + pseudocounts.sum())
        weights /= weights.sum()
        if np.abs(weights - previous_weights).sum() < TOLERANCE:
            break
    return weights
