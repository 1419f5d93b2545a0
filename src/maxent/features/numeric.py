"""Arrays, sparse matrices and lists of numbers, whose columns are known by position."""

from typing import Any, Self

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, Matrix, Sparse
from maxent.data.table import Table
from maxent.errors import RowError
from maxent.features.encoder import Draft, Encoder, FinishedDraft, frequent
from maxent.features.forms import form_of, settled, wrong_form
from maxent.features.sparse import csr, holders, renumbered
from maxent.features.state import damaged, field, vector
from maxent.runtime.blocks import Blocks


def as_matrix(rows: Any) -> Matrix:
    """Rows of numbers in float64. Those that are already are not copied."""
    sparse = scipy.sparse.issparse(rows)
    matrix = rows if sparse else _as_array(rows)
    if matrix.dtype.kind == "c":
        raise ValueError("Complex data not supported: give the real and imaginary parts as two columns.")
    if matrix.ndim != 2:
        raise ValueError(
            f"Expected a 2D array of rows and columns, but got shape {matrix.shape}. Reshape your data: "
            "X.reshape(-1, 1) is one column, and X.reshape(1, -1) is one row."
        )
    return _as_csr(matrix) if sparse else _as_floats(matrix)


def _as_array(rows: Any) -> Array:
    if np.ma.isMaskedArray(rows):
        return np.asarray(np.ma.filled(rows.astype(np.float64), np.nan))
    try:
        return np.asarray(rows)
    except ValueError:
        widths = [np.size(row) for row in rows]
        for row, width in enumerate(widths):
            if width != widths[0]:
                raise RowError(row, f"it has {width} values, but the first row has {widths[0]}.") from None
        raise


def _as_floats(array: Array) -> Floats:
    try:
        return array.astype(np.float64, copy=False)
    except ValueError:
        for (row, column), value in np.ndenumerate(array):
            try:
                float(value)
            except ValueError:
                remedy = "For categories or text, pass a data frame or a list of dicts."
                raise RowError(row, f'column {column} holds "{value}", not a number. {remedy}') from None
        raise


def _as_csr(matrix: Any) -> Sparse:
    matrix = matrix.tocsr()
    indices = matrix.indices.astype(np.int32, copy=False)
    return csr(matrix.data.astype(np.float64, copy=False), indices, matrix.indptr, matrix.shape[1])


class ArrayEncoder(Encoder):
    """Passes numbers through, with zeros in the `dropped` columns."""

    kind = "array"

    def __init__(self, n_inputs: int, dense: bool, dropped: Array) -> None:
        self.n_inputs, self.dense, self.dropped = n_inputs, dense, dropped

    @property
    def numeric(self) -> Array:
        return np.full(self.n_inputs, self.dense)

    def names(self) -> list[str]:
        return [f"x{column}" for column in range(self.n_inputs)]

    def encode(self, rows: Any) -> Matrix:
        given, rows = rows, settled(rows)
        if isinstance(rows, Table) and rows.columns and not isinstance(given, dict):
            rows = np.column_stack(list(map(rows.numbers, rows.columns)))
        if isinstance(rows, list) and not rows:
            return np.zeros((0, self.n_inputs))
        if form_of(rows) not in ("array", None):
            raise wrong_form(f"an array with {self.n_inputs} columns", rows)
        matrix = as_matrix(rows)
        if matrix.shape[1] != self.n_inputs:
            raise ValueError(
                f"X has {matrix.shape[1]} features, but the model is expecting {self.n_inputs} "
                "features as input."
            )
        if not len(self.dropped):
            return matrix
        numbers = np.arange(self.n_inputs, dtype=np.int32)
        numbers[self.dropped] = -1
        if isinstance(matrix, np.ndarray):
            return np.where((numbers < 0) & np.isfinite(matrix), 0.0, matrix)
        return renumbered(matrix, numbers, self.n_inputs)

    def state(self) -> dict[str, Any]:
        return {"kind": self.kind, "n_inputs": self.n_inputs, "dense": self.dense, "dropped": self.dropped}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        n_inputs, dropped = field(state, "n_inputs", int), vector(state, "dropped", np.int64)
        if not 0 < n_inputs < 2**31:
            raise damaged("n_inputs")
        if ((dropped < 0) | (dropped >= n_inputs)).any():
            raise damaged("dropped")
        return cls(n_inputs, field(state, "dense", bool), dropped)


def _layout(matrix: Matrix) -> tuple[tuple[int, int], bool]:
    return matrix.shape, isinstance(matrix, np.ndarray)


def _count(block: tuple[Matrix, Floats]) -> Floats:
    matrix, row_weights = block
    if isinstance(matrix, np.ndarray):
        counts: Floats = row_weights @ (matrix != 0)
        return counts
    matrix = matrix.copy()
    matrix.sum_duplicates()
    return holders(matrix, row_weights, matrix.data != 0)


def draft_array(matrices: Blocks[Matrix], row_weights: Blocks[Floats], min_count: float) -> Draft:
    layouts = matrices.gather(_layout)
    (shape, dense), widths = layouts[0], sorted({shape[1] for shape, _ in layouts})
    if len(widths) > 1:
        raise ValueError(f"Some rows have {widths[0]} columns, and others {widths[-1]}.")
    if not shape[1]:
        raise ValueError(f"Found 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    counts = matrices.zip(row_weights).sum(_count) if min_count > 1 else np.zeros(0)
    encoder = ArrayEncoder(shape[1], dense, np.flatnonzero(~frequent(counts, min_count)))
    if len(encoder.dropped):
        matrices = matrices.map(encoder.encode)
    return FinishedDraft(encoder, matrices, min_count, counts)
