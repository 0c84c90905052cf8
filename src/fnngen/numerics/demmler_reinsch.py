"""Bases in which a least-squares fit and a roughness penalty are both diagonal."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh


class SmoothModes(NamedTuple):
    """The Demmler–Reinsch basis of a Gram matrix M and a penalty S, the smoothest mode first.

    Attributes:
        fractions: vᵀMv / vᵀ(M + S)v of each mode v, from 1 where S is null to 0 where M is.
        vectors: Coefficients × modes, with VᵀMV = diag(fractions) and Vᵀ(M + S)V = I.
    """

    fractions: np.ndarray
    vectors: np.ndarray

    def drop_null_modes(self, min_fraction: float) -> SmoothModes:
        """Keep the modes whose fraction exceeds `min_fraction`; the data determine no others."""
        is_determined = self.fractions > min_fraction
        return SmoothModes(self.fractions[is_determined], self.vectors[:, is_determined])

    @property
    def orthonormal_vectors(self) -> np.ndarray:
        """The vectors scaled to VᵀMV = I."""
        return self.vectors / np.sqrt(self.fractions)

    @property
    def roughness(self) -> np.ndarray:
        """vᵀSv / vᵀMv of each mode."""
        return 1 / self.fractions - 1


def compute_smooth_modes(gram: np.ndarray, penalty: np.ndarray) -> SmoothModes:
    """Diagonalise `gram` against its sum with `penalty`, so that either may be singular."""
    fractions, vectors = eigh(gram, gram + penalty)
    return SmoothModes(fractions[::-1], vectors[:, ::-1])


def compute_roughness_modes(gram: np.ndarray, penalty: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`SmoothModes.roughness` and `orthonormal_vectors`, directly, for a positive definite `gram`.

    The penalty then needs no balancing.
    """
    return eigh(penalty, gram)


def balance_penalty(gram: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """The penalty scaled to the trace of `gram`, so that neither is lost to rounding in the sum."""
    return penalty * np.trace(gram) / np.trace(penalty)
