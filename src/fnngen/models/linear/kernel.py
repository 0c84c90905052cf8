"""Kernel regression with fixed covariates: GBLUP and Gaussian-kernel RKHS regression."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from fnngen.data.dataset import Dataset
from fnngen.errors import InputError
from fnngen.genetics.kinship import (
    compute_cross_kinship,
    compute_kinship,
    compute_variant_effects,
    iter_centred_chunks,
)
from fnngen.models.base import Model, build_fixed_design
from fnngen.models.linear.effects import MarkerEffects, fit_fixed_weights
from fnngen.models.linear.ridge import fit_feature_ridge, fit_kernel_ridge, fit_primal_ridge
from fnngen.models.link import apply_link
from fnngen.numerics.distinct_rows import DistinctRows, find_distinct_rows
from fnngen.numerics.low_rank import (
    MAX_MATRIX_ORDER,
    check_matrix_order,
    compute_positive_spectrum,
)


class GBLUP(MarkerEffects):
    """Genomic best linear unbiased prediction, which is ridge regression on centred markers.

    Each output is y = zᵀθ + u + ε, where z is (1, covariates) and u ~ N(0, σ²K). K is the centred
    markers' inner product, scaled to a mean diagonal of one (VanRaden 2008, J Dairy Sci 91:4414).

    Args:
        points: Each output's time, which lets `predict` interpolate between the outputs.
        lambdas: The candidate ratios of residual to genetic variance. The one with the lowest
            exact leave-one-out error, or leave-one-group-out error, is selected.
        binary: Whether the trait is coded 0 and 1. It is fitted as a number, and logistic
            regression on the held-out predictions converts those to probabilities.

    Attributes:
        lambda_: The chosen penalty, which all outputs share.
        effects_: Variants × outputs, in the outputs' standard units.
        fixed_: The weights of (1, covariates).

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> G = rng.binomial(2, 0.3, (100, 10))
        >>> y = G[:, 2:6].sum(axis=1) + rng.normal(0, 0.3, 100)
        >>> GBLUP().fit(G[:80], y[:80]).score(G[80:], y[80:]) > 0.7
        True
    """

    def __init__(
        self,
        points: ArrayLike | None = None,
        *,
        lambdas: Sequence[float] | float | None = None,
        binary: bool = False,
    ) -> None:
        self.points = points
        self.lambdas = lambdas
        self.binary = binary

    def _fit_effects(self, data: Dataset) -> np.ndarray:
        genotypes = data.genotypes
        if self.n_time_columns_:  # there is a row for each visit, so genotypes repeat
            distinct = find_distinct_rows(genotypes)
            if len(distinct.counts) < min(genotypes.shape):
                return self._fit_distinct_rows(data, distinct)
        check_matrix_order("GBLUP", min(genotypes.shape), "samples or variants")
        chunks = iter_centred_chunks(genotypes, self.centre_)
        variance = sum(np.vdot(chunk, chunk) for _, chunk in chunks) / len(data) or 1.0
        effects, self.lambda_, self.link_ = fit_primal_ridge(
            data, self.centre_, variance, self.lambdas
        )
        return effects

    def _fit_distinct_rows(self, data: Dataset, distinct: DistinctRows) -> np.ndarray:
        """`_fit_effects`, with a square root of the distinct genotypes' kinship as the features."""
        genotypes = data.genotypes[distinct.first_indices]
        sample_count, variant_count = genotypes.shape
        if variant_count > MAX_MATRIX_ORDER and len(data) * sample_count > MAX_MATRIX_ORDER**2:
            raise InputError(
                f"GBLUP takes at most {MAX_MATRIX_ORDER:,} variants for {sample_count:,} samples "
                f"with {len(data):,} visits, not {variant_count:,}."
            )
        kinship = compute_kinship(genotypes, self.centre_)
        variance = kinship.diagonal()[distinct.labels].mean() or 1.0
        values, vectors = compute_positive_spectrum(kinship / variance)
        features = (vectors * np.sqrt(values))[distinct.labels]
        visit_weights, self.lambda_, self.link_ = fit_feature_ridge(data, features, self.lambdas)
        sample_weights = np.zeros((sample_count, visit_weights.shape[1]))
        np.add.at(sample_weights, distinct.labels, visit_weights)
        return compute_variant_effects(genotypes, self.centre_, sample_weights) / variance

    def _predict(self, data: Dataset) -> np.ndarray:
        linear = super()._predict(data)
        return apply_link(self.link_, linear) if self.binary_ else linear


class Linear(GBLUP):
    """Least squares, y = zᵀθ + gᵀw + ε, with minimum norm if variants outnumber samples.

    It is `GBLUP` as λ goes to 0, and has the same attributes.

    Args:
        points: Each output's time, which lets `predict` interpolate between the outputs.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> G = rng.binomial(2, 0.3, (100, 10))
        >>> y = G[:, 2:6].sum(axis=1) + rng.normal(0, 0.3, 100)
        >>> Linear().fit(G[:80], y[:80]).score(G[80:], y[80:]) > 0.7
        True
    """

    lambdas: Sequence[float] | float | None = 1e-6

    def __init__(self, points: ArrayLike | None = None) -> None:
        self.points = points


class RKHS(Model):
    """Regression on a Gaussian kernel of the genotypes, which can find interactions.

    It is `GBLUP` with K = exp(−bandwidth · d² / mean d²), where d is the distance between two
    samples' dosages (Gianola and van Kaam 2008, Genetics 178:2289). It predicts from the training
    genotypes themselves, so it is never saved.

    Args:
        points: Each output's time, which lets `predict` interpolate between the outputs.
        bandwidth: The rate at which the kernel decays with distance.
        lambdas: The candidate ratios of residual to genetic variance, as for `GBLUP`.
        binary: Whether the trait is coded 0 and 1, as for `GBLUP`.

    Attributes:
        lambda_: The chosen penalty, which all outputs share.
        dual_: Each training sample's weight on the kernel, samples × outputs.
        fixed_: The weights of (1, covariates).

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> G = rng.binomial(2, 0.3, (100, 10))
        >>> y = G[:, 2:6].sum(axis=1) + rng.normal(0, 0.3, 100)
        >>> RKHS().fit(G[:80], y[:80]).score(G[80:], y[80:]) > 0.5
        True
    """

    saveable = False

    def __init__(
        self,
        points: ArrayLike | None = None,
        *,
        bandwidth: float = 1.0,
        lambdas: Sequence[float] | float | None = None,
        binary: bool = False,
    ) -> None:
        self.points = points
        self.bandwidth = bandwidth
        self.lambdas = lambdas
        self.binary = binary

    def _fit(self, data: Dataset) -> None:
        check_matrix_order("RKHS", len(data), "samples")
        self.genotypes_ = data.genotypes
        self.centre_ = data.genotypes.mean(axis=0, dtype=float)
        self.squared_norms_ = self._compute_squared_norms(data.genotypes)
        kernel = self._compute_kernel(data.genotypes)
        self.dual_, self.lambda_, self.link_ = fit_kernel_ridge(data, kernel, self.lambdas)
        self.fixed_ = fit_fixed_weights(data, kernel @ self.dual_)

    def _predict(self, data: Dataset) -> np.ndarray:
        genetic_values = self._compute_kernel(data.genotypes) @ self.dual_
        linear = build_fixed_design(data) @ self.fixed_ + genetic_values
        return apply_link(self.link_, linear) if self.binary_ else linear

    def _compute_squared_norms(self, genotypes: np.ndarray) -> np.ndarray:
        chunks = iter_centred_chunks(genotypes, self.centre_)
        return np.asarray(sum(np.einsum("ij,ij->i", chunk, chunk) for _, chunk in chunks))

    def _compute_kernel(self, genotypes: np.ndarray) -> np.ndarray:
        """Return these samples × the training samples."""
        products = compute_cross_kinship(genotypes, self.genotypes_, self.centre_)
        squared_norms = self._compute_squared_norms(genotypes)
        squared_distances = squared_norms[:, None] + self.squared_norms_ - 2 * products
        return np.exp(-self.bandwidth * squared_distances / (2 * self.squared_norms_.mean() or 1))
