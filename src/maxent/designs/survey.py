"""Labelled rows, and the one pass that checks and summarises them before any kernel trusts them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from maxent.arrays import Array, Floats, Matrix, Sparse
from maxent.batch import Batch
from maxent.errors import RowError
from maxent.kernels.jit import kernel
from maxent.kernels.sparse_rows import SparseRows
from maxent.runtime.blocks import Blocks

LARGEST_INPUT = 1e100
"""Beyond this, sums of squares could overflow."""


def check_matrix(matrix: Matrix, name_column: Callable[[int], str], first_row: int = 0) -> None:
    """Raise an error that names the first NaN, infinite or absurdly large value, or a broken index."""
    dense = isinstance(matrix, np.ndarray)
    if not dense:
        _check_structure(matrix)
    values = matrix if dense else matrix.data[: matrix.nnz]
    flat = values.ravel("K")
    with np.errstate(over="ignore", invalid="ignore"):
        if flat @ flat < LARGEST_INPUT**2:
            return
    for place in np.argwhere(~(np.abs(values) < LARGEST_INPUT))[:1]:
        value = values[tuple(place)]
        row, column = (
            place
            if dense
            else (np.searchsorted(matrix.indptr, place[0], "right") - 1, matrix.indices[place[0]])
        )
        shown = "NaN" if math.isnan(value) else f"{value:g}"
        rule = f"smaller than {LARGEST_INPUT:g}" if math.isfinite(value) else "finite numbers"
        raise RowError(
            first_row + int(row), f"{name_column(int(column))} is {shown}, but inputs must be {rule}."
        )


def _check_structure(matrix: Sparse) -> None:
    ends, indices = matrix.indptr, matrix.indices
    sound = ends[0] == 0 and ends[-1] <= min(len(indices), len(matrix.data)) and (ends[1:] >= ends[:-1]).all()
    if matrix.shape[1] >= 2**31:
        raise ValueError(f"The matrix has {matrix.shape[1]:,} columns, and the limit is {2**31 - 1:,}.")
    if not sound or (len(indices) and indices.view(f"u{indices.itemsize}").max() >= matrix.shape[1]):
        raise ValueError("The sparse matrix is damaged: its indices point outside it.")


@kernel
def _scan_sparse(rows: SparseRows, seen: Array) -> tuple[bool, bool]:
    """Whether any entry is repeated, or negative. `seen` gets each input's holders and last row."""
    repeated = negative = False
    for i in range(len(rows.starts)):
        for entry in range(rows.starts[i], rows.stops[i]):
            j, value = rows.indices[entry], rows.values[entry]
            repeated |= seen[j, 1] == i + 1
            negative |= value < 0
            seen[j, 0] += value != 0
            seen[j, 1] = i + 1
    return repeated, negative


class _BlockSummary(NamedTuple):
    n_rows: int
    class_totals: Array
    holders: Array
    negative: bool
    dense: bool


def _summarise(batch: Batch, n_classes: int) -> tuple[Batch, _BlockSummary]:
    if not batch.weights.all():
        batch = batch.take(np.flatnonzero(batch.weights))
    matrix = batch.rows
    n_rows, n_inputs = matrix.shape
    if dense := isinstance(matrix, np.ndarray):
        holders, negative = np.full(n_inputs, n_rows), False
    else:
        seen = np.zeros((n_inputs, 2), np.uint32)
        (repeated, negative), holders = _scan_sparse(SparseRows.of(matrix), seen), seen[:, 0]
        if repeated:
            matrix = matrix.copy()
            matrix.sum_duplicates()
            return _summarise(replace(batch, rows=matrix), n_classes)
    totals = np.bincount(batch.targets, batch.weights, n_classes)
    return batch, _BlockSummary(n_rows, totals, holders, negative, dense)


def _batch(pair: tuple[Batch, _BlockSummary]) -> Batch:
    return pair[0]


def _sums(pair: tuple[Batch, _BlockSummary]) -> tuple[int, Floats, Array, int, int]:
    summary = pair[1]
    return (
        summary.n_rows,
        summary.class_totals.astype(np.float64),  # with no rows, bincount gives integers
        summary.holders.astype(np.int64),
        int(summary.negative),
        int(summary.dense),
    )


@dataclass(frozen=True)
class Survey:
    """Batches with no rows of weight 0 and no repeated entries, and what is known of them."""

    batches: Blocks[Batch]
    n_rows: int
    class_totals: Floats
    holders: Array
    """For each input, the rows that store a value for it."""
    has_negatives: bool
    """Whether a sparse matrix holds a negative value."""
    dense: bool


def survey(batches: Blocks[Batch], n_classes: int) -> Survey:
    """Summarise batches whose matrices have passed `check_matrix`."""
    summarised = batches.map(_summarise, n_classes)
    n_rows, totals, holders, negatives, dense = summarised.sum(_sums)
    return Survey(summarised.map(_batch, light=True), n_rows, totals, holders, bool(negatives), bool(dense))


@kernel
def _scan_dense(columns: Floats, low: Floats, high: Floats) -> None:
    for i in range(columns.shape[0]):
        for j in range(columns.shape[1]):
            low[j] = min(low[j], columns[i, j])
            high[j] = max(high[j], columns[i, j])


@kernel
def _pick(rows: SparseRows, places: Array, out: Floats) -> None:
    for i in range(len(out)):
        for entry in range(rows.starts[i], rows.stops[i]):
            place, value = places[rows.indices[entry]], rows.values[entry]
            if place >= 0:
                out[i, place] += value


def dense_columns(matrix: Matrix, inputs: Array) -> Floats:
    """Some columns, in increasing order, as an array."""
    if isinstance(matrix, np.ndarray):
        return matrix if len(inputs) == matrix.shape[1] else matrix[:, inputs]
    places, columns = np.full(matrix.shape[1], -1), np.zeros((matrix.shape[0], len(inputs)))
    places[inputs] = np.arange(len(inputs))
    _pick(SparseRows.of(matrix), places, columns)
    return columns


def _ranges(batch: Batch, inputs: Array) -> tuple[Floats, Floats]:
    columns = dense_columns(batch.rows, inputs)
    if not columns.flags.c_contiguous:
        return columns.min(axis=0, initial=np.inf), columns.max(axis=0, initial=-np.inf)
    low, high = np.full(len(inputs), np.inf), np.full(len(inputs), -np.inf)
    _scan_dense(columns, low, high)
    return low, high


def column_ranges(batches: Blocks[Batch], inputs: Array) -> tuple[Floats, Floats]:
    """The least and greatest value of some inputs."""
    lows, highs = zip(*batches.gather(_ranges, inputs), strict=True)
    return np.minimum.reduce(lows), np.maximum.reduce(highs)


def _heaviest_row(batch: Batch, inputs: Array) -> tuple[float, Floats]:
    if not len(batch):
        return 0.0, np.zeros(len(inputs))
    row = int(batch.weights.argmax())
    return batch.weights[row], dense_columns(batch.rows[row : row + 1], inputs)[0]


def _moments(batch: Batch, inputs: Array, origin: Floats) -> tuple[float, Floats, Floats]:
    """About an origin, which is 0 for any input that some row does not store."""
    columns = dense_columns(batch.rows, inputs) if len(inputs) <= 8 else batch.rows[:, inputs]
    if isinstance(columns, np.ndarray):
        columns = columns - origin
    else:
        columns.data = columns.data - origin.take(columns.indices)
    return batch.weights.sum(), batch.weights @ columns, batch.weights @ columns**2


def column_variances(found: Survey, inputs: Array) -> Floats:
    """The weighted variance of some inputs. It is exactly 0 for one that is constant but for rounding."""
    _, heaviest = max(found.batches.gather(_heaviest_row, inputs), key=itemgetter(0))  # so near the mean
    origin = np.where(found.holders[inputs] == found.n_rows, heaviest, 0.0)
    total, sums, squares = found.batches.sum(_moments, inputs, origin)
    variances = squares / total - (sums / total) ** 2
    return np.where(variances > (1e-14 * origin) ** 2, variances, 0.0)
