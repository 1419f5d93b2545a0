"""Replacing columns by combinations in which nearly everything cancels, with no loss of what is left."""

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, Matrix
from maxent.runtime.blocks import even_slices

_VALUES_AT_ONCE = 1 << 18
_GRID = 2.0**20
"""Whole numbers up to this have products of which 2¹³ can be added exactly."""


def replaced(rows: Matrix, columns: Array, matrix: Floats) -> Matrix:
    """The rows with X @ matrix in place of those columns X. One past the last is a column of ones."""
    if not rows.shape[0]:
        return rows
    (n_rows, width), targets = rows.shape, np.flatnonzero((matrix != np.eye(len(matrix))).any(axis=0))
    sources = np.flatnonzero(matrix[:, targets].any(axis=1))
    read, written, matrix = columns[sources], columns[targets], matrix[np.ix_(sources, targets)]
    read, ones = read[read < width], np.ones((n_rows, np.count_nonzero(read == width)))
    if isinstance(rows, np.ndarray):
        rows = rows.copy()
        at_once = max(_VALUES_AT_ONCE, matrix.size)  # so that splitting the matrix is never the main cost
        for some in even_slices(n_rows, n_rows * max(matrix.shape) // at_once):
            rows[some, written] = _product(np.hstack([rows[some, read], ones[some]]), matrix)
        return rows
    new = _product(scipy.sparse.hstack([rows[:, read], scipy.sparse.csr_array(ones)], "csr"), matrix)
    others = rows @ scipy.sparse.diags_array(1.0 - np.isin(np.arange(width), written))
    return others + scipy.sparse.csr_array((new.data, written[new.indices], new.indptr), rows.shape)


def _product(inputs: Matrix, matrix: Floats) -> Matrix:
    """`inputs @ matrix`, a million times more exactly than usual (Ozaki, Ogita, Oishi and Rump 2012).

    Each factor is split into a head on a coarse grid and a small tail. The heads' product is exact.
    """
    dense = isinstance(inputs, np.ndarray)
    sizes = abs(inputs).max(axis=0)
    units = _unit(sizes if dense else sizes.toarray())
    inputs, matrix = inputs * (1 / units), matrix * units[:, None]
    steps = _unit(np.abs(matrix).max(axis=0, initial=0.0))
    coarse, heads = np.rint(matrix / steps) * steps, np.rint(inputs)
    whole, coarse, fine = (
        part if dense else scipy.sparse.csr_array(part) for part in (matrix, coarse, matrix - coarse)
    )
    product = heads @ coarse + (heads @ fine + (inputs - heads) @ whole)
    return product if dense else scipy.sparse.csr_array(product)


def _unit(sizes: Floats) -> Floats:
    """A power of two that goes into each size at most `_GRID` times."""
    return np.ldexp(1 / _GRID, np.maximum(np.frexp(sizes)[1], -900))
