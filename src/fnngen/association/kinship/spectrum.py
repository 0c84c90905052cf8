"""A kinship matrix in the form that the null model takes: its eigenvectors, and close pairs."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from fnngen.genetics.kinship import compute_family_kinship
from fnngen.genetics.relatives import select_close_relatives
from fnngen.numerics.low_rank import compute_positive_spectrum, decompose_gram
from fnngen.numerics.projection import project_out, project_out_kernel

# Each variant is projected on MIN_LEADING_COUNT eigenvectors, or on as many more as have
# LEADING_ENTRY_BUDGET entries in all.
MIN_LEADING_COUNT = 64
LEADING_ENTRY_BUDGET = 160_000
MIN_CALIBRATION_MARKERS = 50  # to measure how variants spread over the other eigenvectors
# Smaller eigenvalues are float32 rounding error.
RELATIVE_TOLERANCE = 1e-5
ABSOLUTE_TOLERANCE = 1e-4


class Relatives(NamedTuple):
    """The kinship Φ of close relatives alone, which is free of the markers' sampling noise."""

    matrix: sparse.csr_array
    quadratic_forms: np.ndarray  # vᵀΦv for each eigenvector v
    trace: float  # of Φ with the covariates projected out

    @classmethod
    def from_matrix(
        cls, matrix: sparse.csr_array, vectors: np.ndarray, covariates: np.ndarray
    ) -> Self:
        quadratic_forms = (vectors * (matrix @ vectors)).sum(axis=0)
        covariate_forms = (covariates * (matrix @ covariates)).sum(axis=0)
        return cls(matrix, quadratic_forms, matrix.trace() - covariate_forms.sum())


class Spectrum(NamedTuple):
    """The positive eigenvalues of a kinship with the covariates projected out, the largest first.

    The constructors take `covariates` as orthonormal columns.
    """

    vectors: np.ndarray | sparse.csc_array  # samples × eigenvectors
    values: np.ndarray
    leading_count: int  # the eigenvectors on which each variant is projected
    loadings: np.ndarray  # the mean square of the tested markers along each eigenvector
    null_space_loading: float = 1  # and along any direction orthogonal to them
    relatives: Relatives | None = None

    @classmethod
    def from_matrix(
        cls,
        matrix: np.ndarray,
        covariates: np.ndarray,
        calibration_markers: np.ndarray | None = None,
    ) -> Self:
        """Decompose a dense matrix.

        `calibration_markers` are markers × samples like those to be tested. Without them, every
        eigenvector is a leading one, which is exact and slow.
        """
        basis = covariates.astype(np.float32)
        matrix = matrix.astype(np.float32)
        matrix /= max(matrix.diagonal().mean(), 1e-30)
        close_relatives = select_close_relatives(matrix)
        values, vectors = decompose_gram(project_out_kernel(matrix, basis), overwrite=True)
        positive = np.flatnonzero(values > RELATIVE_TOLERANCE * values[-1] + ABSOLUTE_TOLERANCE)
        values = values[positive[::-1]]
        vectors = np.ascontiguousarray(vectors[:, positive[::-1]])
        relatives = Relatives.from_matrix(close_relatives, vectors, basis)

        leading_count = max(MIN_LEADING_COUNT, LEADING_ENTRY_BUDGET // len(matrix))
        if (
            calibration_markers is None
            or len(calibration_markers) < MIN_CALIBRATION_MARKERS
            or leading_count >= len(values)
        ):
            return cls(vectors, values, len(values), values, relatives=relatives)
        adjusted = project_out(calibration_markers.T, basis).T
        loadings = np.mean((adjusted @ vectors) ** 2, axis=0, dtype=float)
        null_space_squares = max(np.vecdot(adjusted, adjusted).mean() - loadings.sum(), 0)
        null_space_df = max(len(matrix) - basis.shape[1] - len(values), 1)
        null_space_loading = null_space_squares / null_space_df
        return cls(vectors, values, leading_count, loadings, null_space_loading, relatives)

    @classmethod
    def from_factor(
        cls, factor: np.ndarray, covariates: np.ndarray, close_relatives: sparse.csr_array
    ) -> Self:
        """Decompose FFᵀ, for a `factor` F of samples × few columns."""
        basis = covariates.astype(np.float32)
        adjusted = project_out(factor, basis)
        gram = (adjusted.T @ adjusted).astype(float)
        ascending, rotation = compute_positive_spectrum(gram, RELATIVE_TOLERANCE, 0)
        values = ascending[::-1]
        vectors = adjusted @ (rotation[:, ::-1] / np.sqrt(values)).astype(np.float32)
        relatives = Relatives.from_matrix(close_relatives, vectors, basis)
        return cls(vectors, values, len(values), values, relatives=relatives)

    @classmethod
    def from_families(cls, families: np.ndarray, covariates: np.ndarray) -> Self:
        """Decompose the matrix that is 1 within a family and 0 elsewhere.

        Among many samples the covariates hardly change it, so they are not projected out. The
        eigenvectors are then the families' sparse indicators, in the order of their labels.
        """
        if len(families) ** 2 <= LEADING_ENTRY_BUDGET:
            return cls.from_matrix(compute_family_kinship(families), covariates)
        _, family_indices, sizes = np.unique(families, return_inverse=True, return_counts=True)
        entries = (sizes[family_indices] ** -0.5).astype(np.float32)
        vectors = sparse.csc_array((entries, (np.arange(len(families)), family_indices)))
        return cls(vectors, sizes.astype(float), len(sizes), sizes)
