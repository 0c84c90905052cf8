"""MCMC for the wavelet mixed model, vectorised over coefficients and chains."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.special import expit, logit

from fnngen.association.least_squares import divide_or_zero
from fnngen.errors import FitError

CHAIN_COUNT = 4
DRAW_COUNT = 200  # of each chain, after thinning
WARM_UP_COUNT = 40
THINNING_INTERVALS = (1, 4, 16)  # tried in turn, until the chains converge
MAX_R_HAT = 1.05


class Sampler:
    """Samples the posterior effect of the last column of `design` on each wavelet coefficient.

    The mean of m curves has the variance s(r + 1/m), where s is the variance within individuals
    and rs that between them. Random effects are integrated out. s has Jeffreys' prior. The
    covariates' effects and the log inflation, log(1 + r × the mean of m), have flat priors.

    Args:
        means: Individuals × coefficients: the mean over each individual's curves.
        within_squares: Each coefficient's sum of squares within individuals.
        curve_counts: The number of curves of each individual.
        design: Individuals × columns: the covariates, then the predictor.
    """

    def __init__(
        self,
        means: np.ndarray,
        within_squares: np.ndarray,
        curve_counts: np.ndarray,
        design: np.ndarray,
    ) -> None:
        self.within_squares = within_squares
        self.curve_counts = curve_counts
        # Individuals with equal curve counts have equal variances, so their sums are sufficient.
        self.group_curve_counts, self.group_sizes = np.unique(curve_counts, return_counts=True)
        groups = [
            (design[curve_counts == count], means[curve_counts == count])
            for count in self.group_curve_counts
        ]
        self.xx = np.array([x.T @ x for x, _ in groups])
        self.xy = np.array([x.T @ y for x, y in groups])
        self.yy = np.array([(y**2).sum(axis=0) for _, y in groups])

    def sample_until_converged(
        self, proportions: np.ndarray, slab_variances: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, float]:
        """Return draws × coefficients, and the largest split R̂ of any effect or variance."""
        states = self._iter_states(proportions, slab_variances, rng)
        state_dtype = np.dtype((np.float32, (2, CHAIN_COUNT, len(proportions))))
        for interval in THINNING_INTERVALS:
            thinned = islice(states, WARM_UP_COUNT * interval, None, interval)
            draws = np.fromiter(thinned, state_dtype, DRAW_COUNT)
            r_hat = max(compute_r_hat(draws[:, quantity]).max(initial=1) for quantity in range(2))
            if r_hat < MAX_R_HAT:
                return draws[:, 0].reshape(DRAW_COUNT * CHAIN_COUNT, -1), float(r_hat)
        raise FitError(f"The Markov chains did not converge (R̂ = {r_hat:.2f}). Try 'mixed'.")

    def _iter_states(
        self, proportions: np.ndarray, slab_variances: np.ndarray, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the effects and the log variance of a mean, each chains × coefficients."""
        shape = (CHAIN_COUNT, len(proportions))
        column_count = self.xx.shape[1]
        individual_count = len(self.curve_counts)
        curve_count = self.curve_counts.sum()
        within_df = curve_count - individual_count
        xy = np.tile(self.xy, CHAIN_COUNT)
        yy = np.tile(self.yy, CHAIN_COUNT)
        within_squares = np.tile(self.within_squares, CHAIN_COUNT)
        prior_log_odds = np.tile(logit(proportions), CHAIN_COUNT)
        slab_variances = np.tile(slab_variances, CHAIN_COUNT)
        size = len(within_squares)
        effects = np.zeros((column_count, size))
        # The initial values are overdispersed, as R̂ requires.
        noise = yy.sum(axis=0) / individual_count * np.exp(rng.normal(0, 1, size))
        log_inflation = np.zeros(size)
        if within_df > 0:
            expected_squares = self.curve_counts.mean() * noise * within_df
            within_squares = np.maximum(within_squares, 1e-12 * expected_squares)
            log_inflation = np.log1p(expected_squares / within_squares)
            step_size = 2.4 * np.sqrt(2 / individual_count + 2 / within_df)
        while True:
            squares = yy + (effects * (self.xx @ effects - 2 * xy)).sum(axis=1)
            if within_df > 0:
                proposal = np.abs(log_inflation + step_size * rng.standard_normal(size))
                log_acceptance = self._compute_log_density(proposal, squares, within_squares)
                log_acceptance -= self._compute_log_density(log_inflation, squares, within_squares)
                is_accepted = log_acceptance > -rng.standard_exponential(size)
                log_inflation = np.where(is_accepted, proposal, log_inflation)
            variances = self._compute_relative_variances(log_inflation)
            total_squares = (squares / variances).sum(axis=0) + within_squares
            noise = total_squares / rng.chisquare(curve_count, size)
            weights = 1 / (noise * variances)
            for column in range(column_count):
                effects[column] = 0
                precision = self.xx[:, column, column] @ weights
                score = (weights * (xy[:, column] - self.xx[:, column] @ effects)).sum(axis=0)
                is_nonzero = True
                if column == column_count - 1:
                    precision = precision + 1 / slab_variances
                    log_factor = (score**2 / precision - np.log(precision * slab_variances)) / 2
                    is_nonzero = rng.random(size) < expit(prior_log_odds + log_factor)
                draw = (score + np.sqrt(precision) * rng.standard_normal(size)) / precision
                effects[column] = is_nonzero * draw
            yield effects[-1].reshape(shape), -np.log(weights[0]).reshape(shape)

    def _compute_relative_variances(self, log_inflation: np.ndarray) -> np.ndarray:
        """Return r + 1/m for each group."""
        variance_ratio = np.expm1(log_inflation) / self.curve_counts.mean()
        return variance_ratio + 1 / self.group_curve_counts[:, None]

    def _compute_log_density(
        self, log_inflation: np.ndarray, squares: np.ndarray, within_squares: np.ndarray
    ) -> np.ndarray:
        """Return the log posterior density of `log_inflation`, with s integrated out."""
        variances = self._compute_relative_variances(log_inflation)
        total_squares = (squares / variances).sum(axis=0) + within_squares
        log_determinant = self.group_sizes @ np.log(variances)
        return -(log_determinant + self.curve_counts.sum() * np.log(total_squares)) / 2


def compute_r_hat(draws: np.ndarray) -> np.ndarray:
    """Return Gelman and Rubin's split R̂ of each quantity, from draws × chains × quantities."""
    halves = np.concatenate(np.split(draws, 2), axis=1, dtype=float)
    between = halves.mean(axis=0).var(axis=0, ddof=1)
    within = halves.var(axis=0, ddof=1).mean(axis=0)
    return np.sqrt(1 - 1 / len(halves) + divide_or_zero(between, within))
