"""Assembling CSR arrays from parts that are known to be valid."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, Matrix, Sparse
from maxent.kernels.jit import kernel
from maxent.runtime.threads import parallel_map

_RUN = 16_384
"""Rows that are joined at a time, by one thread."""


@lru_cache(maxsize=64)
def _blank_row(width: int) -> Sparse:
    return scipy.sparse.csr_array((1, width))


def csr(values: Floats, indices: Array, ends: Array, width: int) -> Sparse:
    """A CSR array of these very arrays. SciPy's checks would take longer than encoding a short text."""
    if len(indices) >= 2**31:
        raise ValueError(f"{len(indices):,} non-zero values are more than one block of rows can hold.")
    matrix = object.__new__(scipy.sparse.csr_array)
    vars(matrix).update(vars(_blank_row(width) if len(ends) == 2 else type(matrix)((len(ends) - 1, width))))
    matrix.data, matrix.indices, matrix.indptr = values, indices, ends.astype(np.int32, copy=False)
    return matrix


@kernel
def _append_dense(values: Floats, shift: int, out_values: Floats, out_indices: Array, free: Array) -> None:
    """As `_append`, for the values of an array that are not zero."""
    for row in range(len(values)):
        for column in range(values.shape[1]):
            if values[row, column] != 0:
                target = np.uint64(free[row])
                out_values[target], out_indices[target] = values[row, column], column + shift
                free[row] += 1


@kernel
def _append(
    values: Floats,
    indices: Array,
    ends: Array,
    shift: int,
    out_values: Floats,
    out_indices: Array,
    free: Array,
) -> None:
    """Copy each row to its first `free` place, which moves on."""
    for row in range(len(ends) - 1):
        source, target = np.uint64(ends[row]), np.uint64(free[row])
        for step in range(np.uint64(ends[row + 1] - ends[row])):
            out_values[target + step] = values[source + step]
            out_indices[target + step] = indices[source + step] + shift
        free[row] += ends[row + 1] - ends[row]


def side_by_side(parts: Sequence[Matrix]) -> Sparse:
    """The parts' columns, joined in order."""
    if len(parts) == 1 and not isinstance(parts[0], np.ndarray):
        return parts[0]
    n_rows = parts[0].shape[0]
    ends = np.zeros(n_rows + 1, np.int64)
    for part in parts:
        if isinstance(part, np.ndarray):
            ends[1:] += part[:, 0] != 0 if part.shape[1] == 1 else np.count_nonzero(part, axis=1)
    np.cumsum(ends, out=ends)
    for part in parts:
        if not isinstance(part, np.ndarray):
            ends += part.indptr
    *shifts, width = accumulate((part.shape[1] for part in parts), initial=0)
    joined = csr(np.empty(ends[-1]), np.empty(ends[-1], np.int32), ends, width)

    def fill(start: int) -> None:
        for part, shift in zip(parts, shifts, strict=True):
            out = shift, joined.data, joined.indices, ends[start:]
            if isinstance(part, np.ndarray):
                _append_dense(np.ascontiguousarray(part[start : start + _RUN]), *out)
            else:
                _append(part.data, part.indices, part.indptr[start : start + _RUN + 1], *out)

    parallel_map(fill, range(0, n_rows, _RUN))
    return joined


def stacked(parts: Sequence[Sparse]) -> Sparse:
    """The parts' rows, joined in order, with the width of the last."""
    if len(parts) == 1:
        return parts[0]
    ends = np.cumsum(np.concatenate([[0], *(np.diff(part.indptr) for part in parts)]))
    values, indices = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("data", "indices")
    )
    return csr(values, indices, ends, parts[-1].shape[1])


def renumbered(matrix: Sparse, numbers: Array, width: int) -> Sparse:
    """Column j becomes column `numbers[j]`, an int32, or is left out where that is -1."""
    indices = numbers.take(matrix.indices)
    if numbers.min(initial=0) >= 0:
        return csr(matrix.data, indices, matrix.indptr, width)
    kept = np.flatnonzero(indices >= 0)
    return csr(matrix.data.take(kept), indices.take(kept), kept.searchsorted(matrix.indptr), width)


def holders(matrix: Sparse, row_weights: Floats, held: Array | None = None) -> Floats:
    """For each column, the weight of the rows that store it, each times any entry in `held`."""
    ones = np.ones(len(matrix.indices)) if held is None else held.astype(np.float64)
    totals: Floats = row_weights @ csr(ones, matrix.indices, matrix.indptr, matrix.shape[1])
    return totals


def common_first(indices: Array, width: int) -> tuple[Array, Array]:
    """The columns that `indices` names, most often first; and each column's place among them, or -1."""
    counts = np.zeros(width, np.int64)
    np.add.at(counts, indices, 1)  # bincount would copy the indices, at twice their size
    kept = np.flatnonzero(counts)
    kept = kept[np.argsort(-counts[kept], kind="stable")]
    numbers = np.full(len(counts), -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    return kept, numbers
