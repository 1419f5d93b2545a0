"""The design with one context, whose candidates are a sample's rows or the points of a support.

Its features are numeric columns, and then an indicator for each cell of each margin. A margin is kept as
one cell number a row, so a pass costs the same however many cells there are.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, Sparse
from maxent.designs.cells import PIECE_CELLS, CellDesign, Layout, Piece, block_count
from maxent.designs.strided import StridedMatrix
from maxent.kernels.cells import EXCLUDED
from maxent.kernels.jit import kernel
from maxent.runtime.blocks import LocalBlocks, even_slices
from maxent.runtime.threads import parallel_map


def row_blocks(n_rows: int, width: int) -> LocalBlocks[slice]:
    """Ranges of rows, one for each task of a pass."""
    return LocalBlocks(even_slices(n_rows, block_count(n_rows * width, width)))


def chunks(rows: slice, width: int) -> Iterator[slice]:
    """Ranges of rows whose numeric columns fit in the cache."""
    length = max(256, 2 * PIECE_CELLS // max(width, 1) // 8 * 8)
    return (slice(at, min(at + length, rows.stop)) for at in range(rows.start, rows.stop, length))


class SamplePiece(Piece):
    """`cells` is margins × rows, and holds feature numbers. An indicator's value is its entry in `factors`.

    Threads share the rows within the piece, since it is the only one.
    """

    offsets: Floats

    def __init__(self, numbers: StridedMatrix, cells: Array, factors: Floats, offsets: Floats) -> None:
        super().__init__(np.array([0, numbers.n_rows]), np.ones(1))
        self.numbers, self.cells, self.offsets = numbers, cells, offsets
        self.n_numbers = len(numbers.columns)
        self.width = self.n_numbers + len(cells)
        self.factors = np.concatenate([np.ones(self.n_numbers), factors[self.n_numbers :]])
        self.blocks = row_blocks(numbers.n_rows, self.width)

    def scores(self, table: Floats) -> Floats:
        scores, weights = np.zeros(self.numbers.n_rows), table * self.factors

        def add(rows: slice) -> None:
            if self.n_numbers:
                self.numbers.times(weights, rows, scores)
            for cells in self.cells:
                scores[rows] += weights.take(cells[rows])

        parallel_map(add, self.blocks.items)
        return scores

    def _totals(self, rows: slice, mass: Floats) -> Floats:
        totals = np.zeros(len(self.factors))
        if self.n_numbers:
            self.numbers.totals(mass, rows, totals)
        for cells in self.cells:
            totals += np.bincount(cells[rows], mass[rows], len(totals))
        return totals

    def add_totals(self, cells: Floats, table: Floats) -> None:
        table += self.blocks.sum(self._totals, cells) * self.factors

    def _rooted(self, rows: slice, p: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        """Each chunk, √p, and its numeric columns times √p."""
        for chunk in chunks(rows, self.n_numbers):
            roots = np.sqrt(p[chunk])
            yield chunk, roots, self.numbers.transposed(chunk, roots)

    def _squares(self, rows: slice, p: Floats) -> tuple[Floats, Floats]:
        means = self._totals(rows, p)
        squares = means.copy()  # an indicator is its own square
        squares[: self.n_numbers] = sum(np.vecdot(part, part) for *_, part in self._rooted(rows, p))
        return means, squares

    def add_diagonal(self, p: Floats, table: Floats) -> None:
        means, squares = self.blocks.sum(self._squares, p)
        table += np.maximum(squares - means**2, 0.0) * self.factors**2

    def _products(self, rows: slice, p: Floats) -> tuple[Floats, Floats]:
        size, n = len(self.factors), self.n_numbers
        means, products = np.zeros(size), np.zeros((size, size))
        for chunk, roots, part in self._rooted(rows, p):
            means[:n] += part @ roots
            products[:n, :n] += part @ part.T
            if len(self.cells):
                _add_cell_products(self.cells, chunk.start, roots, part, products)
        products[:n, n:], means[n:] = products[n:, :n].T, products.diagonal()[n:]
        return means, products

    def hessian(self, p: Floats) -> Floats:
        # The numeric columns are measured from their targets, so near the optimum nothing cancels.
        means, products = self.blocks.sum(self._products, p)
        return np.asarray((products - np.outer(means, means)) * np.outer(self.factors, self.factors))

    def rows(self, chosen: Array) -> Sparse:
        """The features of some rows."""
        features = np.vstack(
            [np.arange(self.n_numbers)[:, None].repeat(len(chosen), 1), self.cells[:, chosen]]
        )
        values = np.vstack([self.numbers.take(chosen), self.factors[features[self.n_numbers :]]])
        ends = np.arange(len(chosen) + 1) * self.width
        shape = len(chosen), len(self.factors)
        return scipy.sparse.csr_array((values.T.ravel(), features.T.ravel(), ends), shape=shape)

    def matrix(self) -> Sparse:
        possible = scipy.sparse.diags_array((self.offsets > EXCLUDED).astype(np.float64))
        return scipy.sparse.csr_array(possible @ self.rows(np.arange(self.numbers.n_rows)))


@kernel
def _add_cell_products(cells: Array, start: int, roots: Floats, rooted: Floats, products: Floats) -> None:
    """Add Σ p f_j f_k for each indicator j and every feature k."""
    for i in range(len(roots)):
        for margin in range(len(cells)):
            row = products[cells[margin, start + i]]
            for j in range(len(rooted)):
                row[j] += roots[i] * rooted[j, i]
            for other in range(len(cells)):
                row[cells[other, start + i]] += roots[i] * roots[i]


class SampleDesign(CellDesign):
    def __init__(self, piece: SamplePiece) -> None:
        blocks: LocalBlocks[list[Piece]] = LocalBlocks([[piece]])
        super().__init__(Layout(len(piece.factors)), blocks, work=piece.numbers.n_rows * piece.width)
        self.piece = piece

    def hessian_cost(self) -> float:
        # A pass waits on memory, while the products and the factorisation run at the speed of BLAS.
        return self.work * self.piece.width / 6 + self.size**3 / 30
