"""Batches of sparse matrices: B-spline values, their penalties, and genotypes."""

from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


class _CompressedRows(NamedTuple):
    """A batch as one block-diagonal matrix in compressed sparse row format."""

    column_indices: Tensor
    row_offsets: Tensor
    values: Tensor

    @classmethod
    def from_dense(cls, dense: Tensor) -> Self:
        batch_size, row_count, column_count = dense.shape
        member, row, column = dense.nonzero(as_tuple=True)
        row_lengths = torch.bincount(member * row_count + row, minlength=batch_size * row_count)
        row_offsets = (row_lengths.cumsum(0) - row_lengths).int()
        return cls((member * column_count + column).int(), row_offsets, dense[member, row, column])


class SparseMatrix:
    """Implements `shape`, `bmm` and `mT` of a tensor of shape batch × rows × columns."""

    def __init__(self, dense: Tensor, transpose: SparseMatrix | None = None) -> None:
        self.shape = dense.shape
        self.rows = _CompressedRows.from_dense(dense)
        self.nonzero_count = len(self.rows.values) // len(dense)  # mean per member
        self.mT = transpose or SparseMatrix(dense.mT, self)

    def bmm(self, other: Tensor) -> Tensor:
        # embedding_bag computes a weighted sum of indexed rows faster than torch's sparse product.
        indices, offsets, values = self.rows
        table = other.contiguous().flatten(0, 1)
        sums = embedding_bag(indices, table, offsets, mode="sum", per_sample_weights=values)
        return sums.view(*self.shape[:2], -1)
