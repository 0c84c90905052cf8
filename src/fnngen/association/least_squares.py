"""Least squares of many responses on each of many predictors, adjusted for fixed covariates."""

import numpy as np

from fnngen.association.predictors import Predictors
from fnngen.numerics.projection import project_out

ROUNDING_TOLERANCE = 1e-10  # the fraction of a sum of squares that is treated as rounding error
# A predictor is not tested if the covariates explain this fraction of its variance.
MAX_EXPLAINED_FRACTION = 0.99


def build_covariate_basis(covariates: np.ndarray) -> np.ndarray:
    """Return orthonormal columns: a constant, then a basis of the centred covariates."""
    nonconstant = covariates[:, np.ptp(covariates, axis=0) > 0]
    centred = nonconstant - nonconstant.mean(axis=0)
    vectors, singular_values, _ = np.linalg.svd(centred / np.linalg.norm(centred, axis=0), False)
    constant = np.full(len(covariates), len(covariates) ** -0.5)
    return np.column_stack([constant, vectors[:, singular_values**2 > ROUNDING_TOLERANCE]])


def compute_residual_squares(predictors: Predictors, basis: np.ndarray) -> np.ndarray:
    """Return each predictor's residual sum of squares on the orthonormal columns of `basis`."""
    total = predictors.get_total_squares()
    residual = total - np.square(predictors.compute_weighted_sums(basis)).sum(axis=0)
    return residual * (residual > ROUNDING_TOLERANCE * total)


class Regressions:
    """A regression for each column of individuals × responses, optionally with its own weights.

    Sums of squares and products are those of the residuals on the covariates. They are exactly
    zero where the covariates determine a response or a predictor.
    """

    def __init__(
        self, responses: np.ndarray, covariates: np.ndarray, weights: np.ndarray | None = None
    ) -> None:
        self.covariates = covariates
        self.weights = weights
        row_count, rank = covariates.shape
        if weights is None:
            self.residuals = project_out(responses, covariates)
            self.df = np.full(responses.shape[1], row_count - rank)
            weights = np.ones((row_count, 1))
        else:
            outer_products = covariates[:, :, None] * covariates[:, None, :]
            grams = (weights.T @ outer_products.reshape(row_count, -1)).reshape(-1, rank, rank)
            eigenvalues, eigenvectors = np.linalg.eigh(grams)
            is_spanned = eigenvalues > ROUNDING_TOLERANCE * eigenvalues[:, -1:]
            roots = np.sqrt(np.where(is_spanned, eigenvalues, np.inf))
            self._whitening = eigenvectors.mT / roots[:, :, None]
            products = ((weights * responses).T @ covariates)[:, :, None]
            slopes = self._whitening.mT @ (self._whitening @ products)
            self.residuals = responses - covariates @ slopes[:, :, 0].T
            self.df = np.count_nonzero(weights, axis=0) - is_spanned.sum(axis=1)
        self._weighted_residuals = weights * self.residuals
        self.syy = (self._weighted_residuals * self.residuals).sum(axis=0)
        rounding_error = ROUNDING_TOLERANCE**2 * (responses**2).sum(axis=0).max(initial=0)
        is_degenerate = (self.syy <= rounding_error) | (self.df < 2)
        self.syy[is_degenerate] = 0
        self._weighted_residuals[:, is_degenerate] = 0

    def compute_sums(self, predictors: Predictors) -> tuple[np.ndarray, np.ndarray]:
        """Return Sxx and Sxy, responses × predictors. Without weights, Sxx has one shared row."""
        sxy = predictors.compute_weighted_sums(self._weighted_residuals)
        if self.weights is None:
            return compute_residual_squares(predictors, self.covariates)[None], sxy
        columns = self.covariates.T[:, :, None]
        products = np.stack(
            [predictors.compute_weighted_sums(self.weights, column) for column in columns], axis=1
        )
        total = predictors.compute_weighted_squares(self.weights)
        sxx = total - ((self._whitening @ products) ** 2).sum(axis=1)
        has_variance = sxx > ROUNDING_TOLERANCE * total
        return sxx * has_variance, sxy * has_variance

    def compute_t_squared(self, sxx: np.ndarray, sxy: np.ndarray) -> np.ndarray:
        r_squared = np.minimum(
            divide_or_zero(sxy**2, sxx * self.syy[:, None]), 1 - ROUNDING_TOLERANCE
        )
        return (self.df[:, None] - 1) * r_squared / (1 - r_squared)

    def estimate_slopes(self, predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return one predictor's slope on each response and its variance; NaN if undetermined."""
        sxx, sxy = (sums[:, 0] for sums in self.compute_sums(Predictors.from_array(predictor)))
        sxx = np.where((sxx > 0) & (self.df > 1), sxx, np.nan)
        slopes = sxy / sxx
        return slopes, np.maximum(self.syy - slopes * sxy, 0) / (sxx * (self.df - 1))


def divide_or_zero(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Return the quotient, or zero where `denominator` is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.inf)
