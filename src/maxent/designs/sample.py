"""The design with one context, whose candidates are a sample's rows or the points of a support.

Its features are numeric columns, and then an indicator for each cell of each margin. A margin is kept as
one cell number a row, so a pass costs the same however many cells there are.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, Sparse
from maxent.designs.cells import PIECE_CELLS, CellDesign, Layout, Piece, block_count
from maxent.kernels.jit import kernel
from maxent.runtime.blocks import LocalBlocks, even_slices
from maxent.runtime.threads import checkpoint, parallel_map


def row_blocks(n_rows: int, width: int) -> LocalBlocks[slice]:
    """Ranges of rows, one for each task of a pass."""
    return LocalBlocks(even_slices(n_rows, block_count(n_rows * width, width)))


def chunks(rows: slice, width: int) -> Iterator[slice]:
    """Ranges of rows whose numeric columns fit in the cache."""
    length = max(256, 8 * PIECE_CELLS // max(width, 1) // 8 * 8)
    for at in range(rows.start, rows.stop, length):
        checkpoint()
        yield slice(at, min(at + length, rows.stop))


class SamplePiece(Piece):
    """`numbers` is columns × rows. `cells` is margins × rows, and numbers the cells of all margins from 0.

    Threads share the rows within the piece, since it is the only one.
    """

    def __init__(self, numbers: Floats, cells: Array, n_cells: int, offsets: Floats | None = None) -> None:
        self.n_numbers, self.n_rows = len(numbers), int(numbers.shape[1])
        super().__init__(np.array([0, self.n_rows]), np.ones(1))
        self.numbers, self.cells, self.offsets = numbers, cells, offsets
        self.size, self.width = self.n_numbers + n_cells, self.n_numbers + len(cells)
        self.blocks = row_blocks(self.n_rows, self.width)

    def _score(self, rows: slice, weights: Floats, scores: Floats) -> None:
        np.matmul(weights[: self.n_numbers], self.numbers[:, rows], out=scores[rows])
        for cells in self.cells:
            scores[rows] += weights[self.n_numbers :].take(cells[rows])

    def scores(self, table: Floats) -> Floats:
        scores = np.empty(self.n_rows)
        parallel_map(self._score, self.blocks.items, table, scores)
        return scores

    def _totals(self, rows: slice, mass: Floats) -> Floats:
        totals, n = np.zeros(self.size), self.n_numbers
        totals[:n] = self.numbers[:, rows] @ mass[rows]
        for cells in self.cells:
            totals[n:] += np.bincount(cells[rows], mass[rows], self.size - n)
        return totals

    def totals(self, mass: Floats) -> Floats:
        """Σ mass · f."""
        return self.blocks.sum(self._totals, mass)

    def add_totals(self, cells: Floats, table: Floats) -> None:
        table += self.totals(cells)

    def tilted(self, logs: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """The scores, mass = exp(logs + scores) and its totals, from one reading of the rows."""
        scores, mass = np.empty(self.n_rows), np.empty(self.n_rows)

        def tilt(chunk: slice) -> Floats:
            self._score(chunk, weights, scores)
            np.exp(np.add(logs[chunk], scores[chunk], out=mass[chunk]), out=mass[chunk])
            return self._totals(chunk, mass)

        totals = self.blocks.sum(lambda rows: np.sum([*map(tilt, chunks(rows, self.width))], axis=0))
        return scores, mass, totals

    def squares(self, p: Floats) -> Floats:
        """Σ p f² for each numeric column."""

        def within(rows: slice) -> Floats:
            return np.asarray(np.einsum("ji,ji,i->j", self.numbers[:, rows], self.numbers[:, rows], p[rows]))

        return self.blocks.sum(within)

    def add_diagonal(self, p: Floats, table: Floats) -> None:
        means = self.totals(p)
        squares = np.append(self.squares(p), means[self.n_numbers :])  # an indicator is its own square
        table += np.maximum(squares - means**2, 0.0)

    def _products(self, rows: slice, p: Floats) -> tuple[Floats, Floats]:
        means, products, n = np.zeros(self.size), np.zeros((self.size, self.size)), self.n_numbers
        for chunk in chunks(rows, n):
            roots = np.sqrt(p[chunk])
            part = self.numbers[:, chunk] if (roots == 1).all() else self.numbers[:, chunk] * roots
            means[:n] += part @ roots
            products[:n, :n] += part @ part.T
            if len(self.cells):
                _add_cell_products(self.cells, chunk.start, roots, np.ascontiguousarray(part), products)
        products[:n, n:], means[n:] = products[n:, :n].T, products.diagonal()[n:]
        return means, products

    def products(self, mass: Floats) -> tuple[Floats, Floats]:
        """Σ mass · f and Σ mass · f fᵀ."""
        return self.blocks.sum(self._products, mass)

    def hessian(self, p: Floats) -> Floats:
        # The numeric columns are measured from their targets, so near the optimum nothing cancels.
        means, products = self.products(p)
        return products - np.outer(means, means)

    def rows(self, chosen: Array) -> Sparse:
        """The features of some rows."""
        n, cells = self.n_numbers, self.cells[:, chosen]
        features = np.vstack([np.arange(n)[:, None].repeat(len(chosen), 1), n + cells])
        values = np.vstack([self.numbers[:, chosen], np.ones(cells.shape)])
        ends = np.arange(len(chosen) + 1) * self.width
        return scipy.sparse.csr_array((values.T.ravel(), features.T.ravel(), ends), (len(chosen), self.size))

    def matrix(self) -> Sparse:
        return self.rows(np.arange(self.n_rows))


@kernel
def _add_cell_products(cells: Array, start: int, roots: Floats, rooted: Floats, products: Floats) -> None:
    """Add Σ p f_j f_k for each indicator j and every feature k."""
    n = len(rooted)
    for i in range(len(roots)):
        for margin in range(len(cells)):
            row = products[n + cells[margin, start + i]]
            for j in range(n):
                row[j] += roots[i] * rooted[j, i]
            for other in range(len(cells)):
                row[n + cells[other, start + i]] += roots[i] * roots[i]


class SampleDesign(CellDesign):
    def __init__(self, piece: SamplePiece) -> None:
        blocks: LocalBlocks[list[Piece]] = LocalBlocks([[piece]])
        super().__init__(Layout(piece.size), blocks, work=piece.n_rows * piece.width)
        self.piece = piece

    def hessian_cost(self) -> float:
        # A pass waits on memory, while the products and the factorisation run at the speed of BLAS.
        return self.work * self.piece.width / 6 + self.size**3 / 30
