"""How far the samples' scores are from normal, in the directions that each part tests."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from fnngen.association.score.variances import Variances

PARTS = ("level", "slope", "curve")
WHITENING_RIDGE = 1e-6  # numerical guard, as a fraction of the pooled covariance


class Cumulants(NamedTuple):
    """A value for each part. For the curve they are Mardia's multivariate measures."""

    skewness: np.ndarray
    excess_kurtosis: np.ndarray


class ScoreMoments:
    """The whitened scores and their third and fourth moments.

    Args:
        scores: Samples × axes.
        variances: Their modelled covariances.
        axes: Functions × axes, which maps coefficients on the axes to those on the functions.
    """

    def __init__(self, scores: np.ndarray, variances: Variances, axes: np.ndarray) -> None:
        self._scores = scores
        self._variances = variances
        self._axes = axes
        self.sample_count, function_count = scores.shape
        self.part_df = np.array([1, 1, function_count] if function_count > 1 else [1])

    @cached_property
    def whitening(self) -> np.ndarray:
        """W, such that `scores @ W` has the identity as its sample covariance."""
        covariance = self._scores.T @ self._scores / self.sample_count
        covariance += WHITENING_RIDGE * self._variances.pooled
        return np.linalg.inv(np.linalg.cholesky(covariance)).T

    @cached_property
    def cumulants(self) -> Cumulants:
        per_part = [self._compute_cumulants(part) for part in range(len(self.part_df))]
        return Cumulants(*np.array(per_part).T)

    def compute_directions(self, part: int, contrasts: np.ndarray) -> np.ndarray:
        """Variants × axes × degrees of freedom: an orthonormal basis of the whitened scores tested.

        `contrasts` are functions × axes × variants, the coefficients' weights on the score.
        """
        _, axis_count, variant_count = contrasts.shape
        if PARTS[part] == "curve":
            return np.broadcast_to(np.eye(axis_count), (variant_count, axis_count, axis_count))
        directions = np.linalg.solve(self.whitening, contrasts[part]).T
        return (directions / np.linalg.norm(directions, axis=1, keepdims=True))[:, :, None]

    def compute_variance_ratios(self, part: int) -> np.ndarray:
        """Each sample's squared score for a part, divided by its expectation under the model."""
        scores, covariances = self._project_scores(part)
        return np.vecdot(scores, scores) / covariances.trace(0, 1, 2)

    def _compute_cumulants(self, part: int) -> tuple[float, float]:
        scores, covariances = self._project_scores(part)
        squared_norms = np.vecdot(scores, scores)
        third_moments = np.array([(scores * column[:, None]).T @ scores for column in scores.T])
        # Σ third_moments² / n² is the mean of (sᵢᵀsⱼ)³ over all pairs. The terms with i = j are
        # positive even for symmetric scores, so they are subtracted.
        squared_skewness = ((third_moments / self.sample_count) ** 2).sum()
        squared_skewness -= np.mean(squared_norms**3) / self.sample_count
        # For s ~ N(0, Ω), E|s|⁴ = (tr Ω)² + 2 tr Ω².
        normal_moments = covariances.trace(0, 1, 2) ** 2 + 2 * (covariances**2).sum(axis=(1, 2))
        return max(squared_skewness, 0) ** 0.5, np.mean(squared_norms**2 - normal_moments)

    def _project_scores(self, part: int) -> tuple[np.ndarray, np.ndarray]:
        """The whitened scores that a part tests, and their modelled covariances."""
        basis = self.whitening @ self.compute_directions(part, self._axes[:, :, None])[0]
        return self._scores @ basis, basis.T @ self._variances.covariances @ basis
