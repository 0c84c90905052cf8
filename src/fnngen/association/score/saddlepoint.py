"""Saddlepoint tails for a score Σ gᵢsᵢ, where few carriers or skewed scores make it non-normal.

The scores are held fixed and the genotypes are binomial, given their total. The saddlepoint is then
the maximum of a logistic regression of the genotypes on the scores. One direction takes Skovgaard's
(1987) formula, and several take the test of Robinson, Ronchetti and Young (2003).

"Empirical" marks a tuning constant with no derivation.
"""

import numpy as np

from fnngen.association.score.batched import build_triangle_index
from fnngen.association.score.moments import ScoreMoments
from fnngen.numerics.chunks import iter_chunks

# Empirical: a saddlepoint is computed below this p-value, if the estimated relative error of the
# normal tail exceeds MAX_TAIL_ERROR. That error is evaluated at a z of at most MAX_EDGEWORTH_Z.
MAX_P_VALUE = 0.1
MAX_TAIL_ERROR = 0.25
MAX_EDGEWORTH_Z = 5
# Empirical: the bounds of Skovgaard's correction, which diverges at the edge of the scores' range.
MIN_CORRECTION = -1
MAX_CORRECTION = 0.5
# Numerical guard: the factor is 0/0 at the mean, so it is 1 up to this χ².
MIN_STATISTIC = 0.25

CHUNK_CALLS = 2**17  # sized for the CPU cache
MAX_NEWTON_STEPS = 40
MAX_FIRST_STEP = 0.5  # its Euclidean norm
DECREMENT_TOLERANCE = 1e-3  # of the squared Newton decrement
LIKELIHOOD_TOLERANCE = 1e-6  # a relative decrease that counts as float32 rounding error
HESSIAN_RIDGE = 1e-6
MAX_LOG_ODDS = 30  # keeps `exp` finite in float32


def needs_saddlepoint(
    log_p: np.ndarray, carrier_counts: np.ndarray, moments: ScoreMoments
) -> np.ndarray:
    """Parts × variants: where an Edgeworth series shows that the normal tail is inaccurate.

    For large z, the series' terms in the cumulants κ₃ and κ₄ change the tail by the fractions
    κ₃z³/6 and κ₄z⁴/24. A sum over m equal carriers has κ₃ = skewness/√m and κ₄ = kurtosis/m. The
    division by the curve's degrees of freedom is empirical.
    """
    z = np.sqrt(-2 * log_p).clip(0, MAX_EDGEWORTH_Z)
    skewness, kurtosis = np.array(moments.cumulants)[:, :, None].clip(0)
    df = moments.part_df[:, None]
    error = skewness / np.sqrt(df) * z**3 / (6 * np.sqrt(carrier_counts))
    error += kurtosis / df * z**4 / (24 * carrier_counts)
    return (log_p < np.log(MAX_P_VALUE)) & (error > MAX_TAIL_ERROR)


class Saddlepoint:
    """For samples × axes of scores that are centred and have the identity as covariance."""

    def __init__(self, scores: np.ndarray) -> None:
        self._design = np.column_stack([np.ones(len(scores)), scores]).astype(np.float32)
        rows, columns = np.triu_indices(self._design.shape[1])
        self._column_products = self._design[:, rows] * self._design[:, columns]
        self._triangle_index = build_triangle_index(self._design.shape[1])

    def compute_factors(self, dosages: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """The factor for each variant's χ² that makes its χ² tail equal the saddlepoint tail.

        Args:
            dosages: Variants × samples, with no missing call.
            directions: Variants × axes × degrees of freedom, orthonormal.
        """
        chunks = iter_chunks(len(dosages), dosages.shape[1], CHUNK_CALLS)
        return np.concatenate(
            [self._compute_chunk_factors(dosages[chunk], directions[chunk]) for chunk in chunks]
        )

    def _compute_chunk_factors(self, dosages: np.ndarray, directions: np.ndarray) -> np.ndarray:
        variant_count, axis_count, df = directions.shape
        sample_count = dosages.shape[1]
        proportions = dosages - dosages.min(axis=1, keepdims=True)
        proportions /= proportions.max(axis=1, keepdims=True)
        flipped = proportions.mean(axis=1) > 0.5
        proportions[flipped] = 1 - proportions[flipped]
        frequencies = proportions.mean(axis=1, dtype=float)
        bernoulli_variances = frequencies * (1 - frequencies)
        # The binomial's number of trials: 2 in an outbred population, and 1 in inbred lines.
        trials = bernoulli_variances / proportions.var(axis=1)
        null_curvature = sample_count * bernoulli_variances

        basis = np.zeros((variant_count, axis_count + 1, df + 1))
        basis[:, 0, 0] = 1
        basis[:, 1:, 1:] = directions
        observed = np.vecmat(proportions @ self._design, basis)
        normal_statistics = trials * (observed[:, 1:] ** 2).sum(axis=1) / null_curvature
        coefficients, gain, hessians = self._maximise_likelihood(observed, basis, frequencies)
        deviance = (2 * trials * gain).clip(1e-12)
        if df == 1:
            root = np.sqrt(deviance)
            wald = coefficients[:, 1] ** 2 * trials * np.linalg.det(hessians) / null_curvature
            correction = np.log(wald.clip(1e-300) / deviance) / (2 * root)
            deviance = (root + correction.clip(MIN_CORRECTION, MAX_CORRECTION)).clip(0) ** 2
        factors = deviance / normal_statistics.clip(MIN_STATISTIC)
        return np.where(normal_statistics > MIN_STATISTIC, factors, 1)

    def _maximise_likelihood(
        self, observed: np.ndarray, basis: np.ndarray, frequencies: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Newton's method with step halving, for all the variants of a chunk at once.

        Returns:
            The coefficients, the gain in log-likelihood over the null, and the negative Hessians.
        """
        sample_count = len(self._design)
        identity = np.eye(observed.shape[1])
        complements = 1 - frequencies
        coefficients = np.log(frequencies / complements)[:, None] * identity[0]
        null_likelihoods = sample_count * (
            frequencies * np.log(frequencies) + complements * np.log1p(-frequencies)
        )
        likelihoods = null_likelihoods.copy()
        hessians = (sample_count * frequencies * complements)[:, None, None] * identity
        steps = observed * (1 - identity[0]) / hessians[:, :1, 0]
        steps /= np.linalg.norm(steps, axis=1, keepdims=True).clip(MAX_FIRST_STEP) / MAX_FIRST_STEP
        active = np.arange(len(frequencies))
        for _ in range(MAX_NEWTON_STEPS):
            candidates = coefficients[active] + steps[active]
            likelihood, gradient, hessian = self._evaluate_likelihood(
                candidates, observed[active], basis[active]
            )
            newton_steps = np.linalg.solve(hessian, gradient[:, :, None])[:, :, 0]
            previous = likelihoods[active]
            accepted = likelihood > previous - LIKELIHOOD_TOLERANCE * np.abs(previous)
            updated = active[accepted]
            coefficients[updated] = candidates[accepted]
            likelihoods[updated] = likelihood[accepted]
            hessians[updated] = hessian[accepted]
            steps[active] = np.where(accepted[:, None], newton_steps, steps[active] / 2)
            active = active[~accepted | (np.vecdot(newton_steps, gradient) > DECREMENT_TOLERANCE)]
            if not len(active):
                break
        return coefficients, likelihoods - null_likelihoods, hessians

    def _evaluate_likelihood(
        self, coefficients: np.ndarray, observed: np.ndarray, basis: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each variant's log-likelihood, gradient and negative Hessian."""
        log_odds = np.matvec(basis, coefficients).astype(np.float32) @ self._design.T
        odds = np.exp(np.minimum(log_odds, MAX_LOG_ODDS))
        softplus = np.maximum(np.log1p(odds), log_odds).sum(axis=1)
        complements = 1 / (1 + odds)
        probabilities = odds * complements
        gradient = observed - np.vecmat(probabilities @ self._design, basis)
        products = (probabilities * complements @ self._column_products)[:, self._triangle_index]
        hessian = basis.mT @ products @ basis + HESSIAN_RIDGE * np.eye(basis.shape[2])
        return np.vecdot(coefficients, observed) - softplus, gradient, hessian
