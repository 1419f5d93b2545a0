"""A block's features by column, for the solvers that work on one weight at a time."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats
from maxent.designs.cells import Piece


class Columns(NamedTuple):
    """A CSC matrix. A weight whose `Layout.pairs` are (j, k) has the value `values[e]` in the cell
    `k * len(contexts) + rows[e]`, for each e in `range(ends[j], ends[j + 1])`."""

    ends: Array
    rows: Array
    values: Floats
    contexts: Array
    """The context of each row."""
    counts: Floats
    """The count of each row's context."""


def columns_of(pieces: list[Piece]) -> Columns:
    matrices = [piece.matrix() for piece in pieces]
    matrix = scipy.sparse.vstack(matrices, format="csr").tocsc()
    matrix.eliminate_zeros()
    rows_each = [np.diff(p.ends) * m.shape[0] // p.ends[-1] for p, m in zip(pieces, matrices, strict=True)]
    counts = np.concatenate([piece.counts for piece in pieces])
    contexts = np.repeat(np.arange(len(counts), dtype=np.uint32), np.concatenate(rows_each))
    ends, rows = matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32)
    return Columns(ends, rows, matrix.data, contexts, counts[contexts])


def by_class(cells: list[Floats], columns: Columns) -> Floats:
    """The cells of the block's pieces, in the order in which `Columns` numbers them."""
    return np.concatenate(cells).reshape(len(columns.contexts), -1).T.ravel()
