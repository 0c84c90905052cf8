"""Removal of fixed effects by orthogonal projection."""

import numpy as np


def project_out(columns: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The residuals of `columns` after projection on the orthonormal columns of `basis`."""
    return columns - basis @ (basis.T @ columns)


def project_out_kernel(kernel: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Overwrite a symmetric K with PKP and return it, where P = I − basis·basisᵀ."""
    kernel -= basis @ (basis.T @ kernel)
    kernel -= (kernel @ basis) @ basis.T
    return kernel
