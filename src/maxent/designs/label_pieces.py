"""Pieces of a classifier's design, where f(i, y) is row i's inputs in the slots of class y."""

from functools import lru_cache, reduce

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, Sparse
from maxent.batch import Batch
from maxent.designs.cells import PIECE_CELLS, Piece
from maxent.designs.pairs import AllPairs, Pairs
from maxent.kernels.dense_rows import add_product
from maxent.kernels.jit import kernel
from maxent.kernels.lanes import LANES, load, store
from maxent.kernels.sparse_rows import SparseRows, add_half_gram, gather, scatter
from maxent.runtime.blocks import add, even_slices


@lru_cache(maxsize=64)
def _even_ends(n_rows: int, width: int) -> Array:
    return np.arange(0, (n_rows + 1) * width, width)


class LabelPiece(Piece):
    """The rows `rows` of a batch. Each has `width` cells: one for each class, then padding."""

    def __init__(self, batch: Batch, rows: slice, layout: Pairs) -> None:
        self.source, self.rows, self.layout, self.width = batch.rows, rows, layout, layout.width
        self.labels = batch.targets[rows]
        super().__init__(_even_ends(len(self.labels), layout.width), batch.weights[rows])

    def observed_cells(self) -> Floats:
        cells = np.zeros(self.ends[-1])
        cells[self.ends[:-1] + self.labels] = self.counts
        return cells

    def add_diagonal(self, p: Floats, table: Floats) -> None:
        self.add_totals(self.weigh(p * (1 - p)), table, square=True)

    def add_totals(self, cells: Floats, table: Floats, square: bool = False) -> None:
        raise NotImplementedError

    def with_ones(self) -> Floats:
        """The inputs as an array, with the intercept's column of ones if there is an intercept."""
        inputs = self.source[self.rows]
        x = np.ones((inputs.shape[0], inputs.shape[1] + bool(self.layout.n_intercepts)))
        x[:, : inputs.shape[1]] = inputs if isinstance(inputs, np.ndarray) else inputs.toarray()
        return x

    def gram(self, factors: Floats | None = None, columns: Array | None = None) -> Floats:
        """Σ c x xᵀ over the columns of `with_ones`; or with other factors than c, and over some columns."""
        x, counts = self.source[self.rows], self.counts if factors is None else factors
        if columns is not None:
            x = x[:, columns[columns < x.shape[1]]]
        scaled = x if self.unweighted and factors is None else x * counts[:, None]
        gram, sums = x.T @ scaled, counts @ x
        gram = gram if isinstance(gram, np.ndarray) else gram.toarray()
        if not self.layout.n_intercepts:
            return gram
        return np.block([[gram, sums[:, None]], [sums, counts.sum()]])

    def matrix(self) -> Sparse:
        parts = (
            scipy.sparse.csr_array(self.source[self.rows]),
            scipy.sparse.csr_array(np.ones((len(self.labels), 1))),
        )
        return scipy.sparse.hstack(parts, format="csr")

    def hessian(self, p: Floats) -> Floats:
        """Σ c p_k p_l x xᵀ for classes k < l, a row for each pair, with the upper triangle of x xᵀ."""
        x, (first, second) = self.with_ones(), upper_triangle(self.layout.n_classes, 1)
        p = p.reshape(-1, self.width)
        if len(first) > 6:
            products = _products(p, self.layout.n_classes, 1, self.counts)
            parts = even_slices(len(x), len(x) * x.shape[1] ** 2 >> 24)  # so that the inputs' products fit
            squares = (_products(x[part], x.shape[1], 0, np.ones(len(x))[part]) for part in parts)
            return np.asarray(
                reduce(add, (products[part].T @ rows for part, rows in zip(parts, squares, strict=True)))
            )
        scaled = (x * root[:, None] for root in np.sqrt(self.counts * p.T[first] * p.T[second]))
        return np.array([(rows.T @ rows)[upper_triangle(x.shape[1], 0)] for rows in scaled])


@lru_cache(maxsize=16)
def upper_triangle(size: int, offset: int) -> tuple[Array, Array]:
    rows, columns = np.triu_indices(size, offset)
    return rows, columns


def _products(rows: Floats, size: int, offset: int, factors: Floats) -> Floats:
    """Each row's `upper_triangle` of products among its first `size` values, times its factor."""
    n_products = len(upper_triangle(size, offset)[0])
    out = np.empty(len(rows) * n_products + LANES)
    _fill_products(np.append(rows, np.zeros(LANES)), rows.shape[1], size, offset, factors, out)
    return out[:-LANES].reshape(len(rows), n_products)


@kernel
def _fill_products(rows: Floats, width: int, size: int, offset: int, factors: Floats, out: Floats) -> None:
    at = 0
    for i in range(len(factors)):
        for j in range(size):
            factor, length = factors[i] * rows[i * width + j], size - j - offset
            for k in range(0, length, LANES):  # what runs over is overwritten by the next j
                store(out, at + k, factor * load(rows, i * width + j + offset + k))
            at += length


class DensePiece(LabelPiece):
    def scores(self, table: Floats) -> Floats:
        scores = table[None, : self.width].repeat(len(self.counts), axis=0).reshape(-1)
        add_product(self.source, self.rows, table[self.width :], self.width, scores, False, False)
        return scores

    def add_totals(self, cells: Floats, table: Floats, square: bool = False) -> None:
        table[: self.width] += np.ones(len(self.counts)) @ cells.reshape(-1, self.width)
        add_product(self.source, self.rows, cells, self.width, table[self.width :], True, square)


class SparsePiece(LabelPiece):
    def __init__(self, batch: Batch, rows: slice, layout: Pairs, entries: SparseRows) -> None:
        super().__init__(batch, rows, layout)
        self.entries = entries.cut(rows)

    def scores(self, table: Floats) -> Floats:
        scores = np.empty(self.ends[-1])
        gather(self.entries, table, self.width, scores)
        return scores

    def add_totals(self, cells: Floats, table: Floats, square: bool = False) -> None:
        scatter(self.entries, table, self.width, cells, square)

    def gram(self, factors: Floats | None = None, columns: Array | None = None) -> Floats:
        n_inputs = self.source.shape[1]
        size = n_inputs + bool(self.layout.n_intercepts)
        if not isinstance(self.layout, AllPairs) or (columns is not None and len(columns) < size):
            return super().gram(factors, columns)
        half = np.zeros((n_inputs + 1, n_inputs + 1))
        add_half_gram(self.entries, self.counts if factors is None else factors, half)
        return (half + half.T)[:size, :size]

    def hessian(self, p: Floats) -> Floats:
        if not by_entries(self.layout, self.source.nnz / self.source.shape[0]):
            return super().hessian(p)
        p, (first, second) = p.reshape(-1, self.width).T, upper_triangle(self.layout.n_classes, 1)
        grams = map(self.gram, self.counts * p[first] * p[second])
        return np.array([gram[upper_triangle(len(gram), 0)] for gram in grams])


ENTRY_COST = 8
"""A product of two entries takes as long as so many in a dense Gram matrix."""


def by_entries(layout: Pairs, per_row: float) -> bool:
    """Whether rows with so many entries are sparse enough to form a Hessian from those."""
    return isinstance(layout, AllPairs) and ENTRY_COST * (per_row + 1) ** 2 < (layout.n_inputs + 1) ** 2


def cut_pieces(batch: Batch, layout: Pairs, at_least: int = 1) -> list[Piece]:
    """Cut a batch into equal pieces, as many as a multiple of `at_least`."""
    n_rows, n_inputs = batch.rows.shape
    dense = isinstance(batch.rows, np.ndarray)
    most_rows = max(16, PIECE_CELLS // layout.width)
    if dense:
        most_rows = min(most_rows, max(128, 2 * PIECE_CELLS // max(n_inputs, 1)))
    cuts = even_slices(n_rows, -(-n_rows // (most_rows * at_least)) * at_least) if n_rows else []
    if dense:
        return [DensePiece(batch, rows, layout) for rows in cuts]
    entries = layout.rows(batch.rows)
    return [SparsePiece(batch, rows, layout, entries) for rows in cuts]
