"""The sums over samples that each variant's test needs. This is the inner loop of a scan.

It runs in float32, on chunks that fit in the CPU cache, and reuses each chunk's memory.
"""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg.blas import sgemm

from fnngen.association.least_squares import MAX_EXPLAINED_FRACTION
from fnngen.association.score.batched import build_triangle_index
from fnngen.association.score.variances import Variances
from fnngen.genetics.imputation import impute_mean
from fnngen.numerics.chunks import iter_chunks

CHUNK_CALLS = 2**19  # 2 MiB of float32
MIN_CHUNK_VARIANTS = 32
BLAS_COLUMN_MULTIPLE = 8  # BLAS is fastest on a multiple of this many columns
# Numerical guard: a dosage variance below this fraction of the squared mean is rounding error.
MIN_RELATIVE_VARIANCE = 1e-8
# Numerical guard: the floor of the unweighted residual sum of squares, relative to Σ g̃ᵢ².
MIN_UNWEIGHTED_FRACTION = 1e-3


class Dosages(Protocol):
    """Variants × samples in float32: an array, or an object whose indexing returns copies."""

    def __len__(self) -> int: ...

    def __getitem__(self, variants: slice | np.ndarray, /) -> np.ndarray: ...


class VariantSums(NamedTuple):
    """In float64, with variants along the last axis. g̃ is the covariate-adjusted dosage."""

    mean: np.ndarray
    call_counts: np.ndarray
    varies: np.ndarray
    tested: np.ndarray  # where false, the sums below are placeholders that keep systems solvable
    scores: np.ndarray  # U = Σ gᵢsᵢ
    information: np.ndarray  # I = Σ g̃ᵢ²Aᵢ
    variance: np.ndarray  # V = Σ g̃ᵢ²Ωᵢ
    squares: np.ndarray  # Σ g̃ᵢ²
    fourth_powers: np.ndarray  # Σ g̃ᵢ⁴
    carrier_counts: np.ndarray  # the effective number of carriers, (Σ g̃ᵢ²)² / Σ g̃ᵢ⁴
    dispersion: np.ndarray  # Σ g̃ᵢ²dᵢ, for `Variances.dispersions` d
    # The fraction of the adjusted sum of squares along each leading kinship eigenvector.
    kinship_fractions: np.ndarray | None


class VariantSummer:
    """Holds the null model's per-sample terms as the right operands of two matrix products.

    Args:
        covariates: Samples × orthonormal covariates Q, the first of them constant.
        projection: Samples × covariates, whose product with a dosage gives its coefficients on Q.
        scores: Samples × axes, orthogonal to Q.
        information: Samples × axes × axes.
        variances: The covariances of `scores`.
        eigenvectors: Samples × leading eigenvectors of the kinship, or None without a kinship.
    """

    def __init__(
        self,
        covariates: np.ndarray,
        projection: np.ndarray,
        scores: np.ndarray,
        information: np.ndarray,
        variances: Variances,
        eigenvectors: np.ndarray | None,
    ) -> None:
        self._sample_count, self._axis_count = scores.shape
        self._covariates = _stack_float32(covariates.T)
        self._projection = _stack_float32(projection)
        self._eigenvectors = eigenvectors
        self._variance_root = variances.root
        self._triangle_index = build_triangle_index(self._axis_count)

        linear_terms = [projection, scores]
        if eigenvectors is not None:
            linear_terms.append(covariates)
        padding = -sum(term.shape[1] for term in linear_terms) % BLAS_COLUMN_MULTIPLE
        self._linear_terms = _stack_float32(*linear_terms, np.zeros((len(scores), padding)))

        rows, columns = np.triu_indices(self._axis_count)
        quadratic_terms = [variances.dispersions, information[:, rows, columns]]
        if variances.root is None:
            quadratic_terms.append(variances.covariances[:, rows, columns])
        self._quadratic_terms = _stack_float32(*quadratic_terms)
        self._quadratic_totals = self._quadratic_terms.sum(axis=0)

    def compute_sums(self, dosages: Dosages) -> VariantSums:
        """A missing call is imputed with its variant's mean. An input array is not modified."""
        chunk_size = max(MIN_CHUNK_VARIANTS * self._sample_count, CHUNK_CALLS)
        overwrite = not isinstance(dosages, np.ndarray)
        chunk_sums = [
            self._sum_chunk(dosages[chunk], overwrite)
            for chunk in iter_chunks(len(dosages), self._sample_count, chunk_size)
        ]
        mean, call_counts, linear, squares, quadratic, fourth_powers, *on_eigenvectors = (
            np.concatenate(parts).T.astype(float, order="C")
            for parts in zip(*chunk_sums, strict=True)
        )
        covariate_count = len(self._covariates)
        coefficients, scores, unweighted_coefficients = np.split(
            linear, [covariate_count, covariate_count + self._axis_count]
        )

        total_squares = squares + (coefficients[1:] ** 2).sum(axis=0)
        varies = total_squares > MIN_RELATIVE_VARIANCE * self._sample_count * mean**2
        tested = varies & (squares > (1 - MAX_EXPLAINED_FRACTION) * total_squares)
        quadratic[:, ~tested] = self._quadratic_totals[:, None]
        squares[~tested] = self._sample_count
        fourth_powers[~tested] = self._sample_count

        kinship_fractions = None
        if on_eigenvectors:
            # The eigenvectors are orthogonal to Q, so the denominator is |g − QQᵀg|².
            difference = unweighted_coefficients[:covariate_count] - coefficients
            unweighted_squares = squares - (difference**2).sum(axis=0)
            unweighted_squares = unweighted_squares.clip(MIN_UNWEIGHTED_FRACTION * squares)
            kinship_fractions = on_eigenvectors[0] ** 2 / unweighted_squares

        information, variance = self._unpack_matrices(quadratic[1:])
        return VariantSums(
            mean=mean,
            call_counts=call_counts,
            varies=varies,
            tested=tested,
            scores=scores,
            information=information,
            variance=variance,
            squares=squares,
            fourth_powers=fourth_powers,
            carrier_counts=squares**2 / fourth_powers,
            dispersion=quadratic[0],
            kinship_fractions=kinship_fractions,
        )

    def adjust_dosages(self, dosages: np.ndarray) -> np.ndarray:
        """g̃: the residuals of variants × samples on the covariates."""
        imputed = impute_mean(dosages)[0]
        return imputed - imputed @ self._projection @ self._covariates

    def sum_dispersions(self, sample_weights: np.ndarray) -> np.ndarray:
        """`VariantSums.dispersion`, with `sample_weights` in place of g̃²."""
        return sample_weights @ self._quadratic_terms[:, 0]

    def _sum_chunk(self, dosages: np.ndarray, overwrite: bool) -> tuple[np.ndarray, ...]:
        imputed, mean, call_counts = impute_mean(dosages, overwrite)
        linear = imputed @ self._linear_terms
        coefficients = linear[:, : len(self._covariates)]
        adjusted = sgemm(
            -1, self._covariates.T, coefficients.T, 1, imputed.T, overwrite_c=overwrite
        ).T
        on_eigenvectors = [] if self._eigenvectors is None else [adjusted @ self._eigenvectors]
        squares = np.vecdot(adjusted, adjusted)
        squared = np.square(adjusted, out=adjusted)
        quadratic = squared @ self._quadratic_terms
        fourth_powers = np.vecdot(squared, squared)
        return mean, call_counts, linear, squares, quadratic, fourth_powers, *on_eigenvectors

    def _unpack_matrices(self, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """I and V from their upper triangles. V is R I R where every Ωᵢ is R Aᵢ R."""
        information = triangles[self._triangle_index]
        root = self._variance_root
        if root is None:
            return information, triangles[len(triangles) // 2 :][self._triangle_index]
        variance = np.kron(root, root) @ information.reshape(root.size, -1)
        return information, variance.reshape(information.shape)


def _stack_float32(*columns: np.ndarray) -> np.ndarray:
    return np.column_stack(columns).astype(np.float32, order="C")
