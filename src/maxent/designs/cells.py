"""A softmax over listed cells: the design of every model whose candidates can be written out.

Each kind supplies the linear map from weights to scores, and its transpose, for a `Piece`: a run of contexts
small enough to stay in the cache. Every sum over the data is written here, once, in terms of it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np

from maxent.arrays import Array, Floats, Sparse
from maxent.core.design import Design, Method, Moments
from maxent.kernels.cells import EXCLUDED, centre, scale, softmax
from maxent.kernels.lanes import aligned_zeros
from maxent.runtime.blocks import Blocks, LocalBlocks, add
from maxent.runtime.cached import cached_property
from maxent.runtime.threads import checkpoint

PIECE_CELLS = 1 << 15
_ALL_SUSPECTS, _SOME_SUSPECTS = 2001, 500
"""Up to the first number, all the columns are examined for dependence; beyond it, the second number."""


def block_count(effort: int, table_size: int) -> int:
    """How many blocks a pass of so many operations repays, when each block fills a table of its own."""
    worthwhile = min(effort // 600_000, max(2, effort // (16 * table_size + 1)), 16)
    return 1 << max(worthwhile, 1).bit_length() - 1


class Layout:
    """How a weight vector is arranged for the kernels, as a table. This plain layout leaves it as it is."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.table_size = size
        self.n_intercepts = 0
        """The last so many weights are intercepts, which have no prior."""

    def spread(self, weights: Floats, padding: float = 0.0) -> Floats:
        """The table. Cells that are only padding will get the score `padding`."""
        return weights

    def collect(self, table: Floats) -> Floats:
        return table

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        """For each weight, its column in `Piece.matrix` and its position among a row's cells."""
        return np.arange(self.size), np.zeros(self.size, np.intp)


class Piece(ABC):
    """Some contexts with their features. Cells are as in `maxent.kernels.cells`."""

    ends: Array
    counts: Floats
    offsets: Floats | None = None
    """log q(i, y) for each cell, no lower than `EXCLUDED`."""

    def __init__(self, ends: Array, counts: Floats) -> None:
        self.ends, self.counts = ends, counts
        self.unweighted = bool((counts == 1).all())

    def weigh(self, cells: Floats) -> Floats:
        """Each cell times its context's count. The result may be `cells` itself."""
        if not self.unweighted:
            cells = cells.copy()
            scale(cells, self.ends, self.counts)
        return cells

    @abstractmethod
    def scores(self, table: Floats) -> Floats:
        """w · f(i, y) for each cell, in a new array."""

    @abstractmethod
    def add_totals(self, cells: Floats, table: Floats) -> None:
        """Add Σ cells(i, y) f(i, y) to the table."""

    @abstractmethod
    def add_diagonal(self, p: Floats, table: Floats) -> None:
        """Add Σ_i c_i Var_p f_j(i, ·) to the table."""

    @abstractmethod
    def hessian(self, p: Floats) -> Floats:
        """Σ_i c_i Cov_p f(i, ·), in the order of the weights unless its design rearranges it."""

    @abstractmethod
    def matrix(self) -> Sparse:
        """The rows of inputs, which `Layout.pairs` turns into features."""


class Fitted:
    """A block of pieces under given weights. Iterating gives each piece with its probabilities."""

    def __init__(self, pieces: list[Piece], table: Floats, may_keep: bool) -> None:
        self.pieces, self.table, self.may_keep = pieces, table, may_keep
        self.log_partition = 0.0
        self._passes = 0
        self._kept: list[Floats] | None = None

    def __iter__(self) -> Iterator[tuple[Piece, Floats]]:
        if self._kept is not None:
            yield from zip(self.pieces, self._kept, strict=True)
            return
        # Most points are visited once, and streaming keeps their probabilities in the cache.
        keep = self.may_keep and (self._passes > 0 or len(self.pieces) <= 8)
        kept, log_partition = [], 0.0
        for piece in self.pieces:
            checkpoint()
            cells = piece.scores(self.table)
            if piece.offsets is not None:
                cells += piece.offsets
            log_partition += softmax(cells, piece.ends, piece.counts)
            if keep:
                kept.append(cells)
            yield piece, cells
        self.log_partition, self._kept = log_partition, kept if keep else None
        self._passes += 1


def _moments(block: Fitted, table_size: int) -> tuple[Floats, float, float]:
    totals, log_base = aligned_zeros(table_size), 0.0
    for piece, p in block:
        mass = piece.weigh(p)
        piece.add_totals(mass, totals)
        if piece.offsets is not None:
            log_base += float(mass @ piece.offsets)
    return totals, block.log_partition, log_base


def _diagonal(block: Fitted, table_size: int) -> Floats:
    totals = aligned_zeros(table_size)
    for piece, p in block:
        piece.add_diagonal(p, totals)
    return totals


def _relative_changes(block: Fitted, direction: Floats) -> Iterator[tuple[Piece, Floats, Floats]]:
    """Each piece, its p, and the derivative of log p along a direction."""
    for piece, p in block:
        change = piece.scores(direction)
        centre(change, p, piece.ends)
        yield piece, p, change


def _hessian_product(block: Fitted, direction: Floats) -> Floats:
    totals = aligned_zeros(len(direction))
    for piece, p, change in _relative_changes(block, direction):
        change *= p
        piece.add_totals(piece.weigh(change), totals)
    return totals


def _steepest_fall(block: Fitted, direction: Floats) -> float:
    changes = _relative_changes(block, direction)
    return max((-change.min(where=p > 1e-30, initial=0.0) for _, p, change in changes), default=0.0)


def _hessian(block: Fitted) -> Any:
    return reduce(add, (piece.hessian(p) for piece, p in block), 0.0)


def _score_range(pieces: list[Piece], table: Floats) -> tuple[float, float]:
    ranges = [(np.nanmin(scores), np.nanmax(scores)) for scores in (piece.scores(table) for piece in pieces)]
    return min((low for low, _ in ranges), default=np.inf), max((high for _, high in ranges), default=0.0)


class CellDesign(Design):
    """All the pieces, in blocks."""

    lists_cells = True
    suits: Method = "hessian"

    def __init__(
        self, layout: Layout, blocks: Blocks[list[Piece]], *, work: int, may_keep: bool = True
    ) -> None:
        self.layout, self.blocks, self.size = layout, blocks, layout.size
        self.work, self.n_intercepts = work, layout.n_intercepts
        self.in_memory = isinstance(blocks, LocalBlocks)
        self.may_keep = may_keep
        """Whether there is room to keep a probability for every cell."""

    def fitted(self, weights: Floats) -> Blocks[Fitted]:
        return self.blocks.map(Fitted, self.layout.spread(weights, EXCLUDED), self.may_keep, light=True)

    def moments(self, weights: Floats) -> Moments:
        fitted = self.fitted(weights)
        totals, log_partition, log_base = fitted.sum(_moments, self.layout.table_size)
        return Moments(fitted, self.layout.collect(totals), log_partition, log_base)

    def diagonal(self, fitted: Blocks[Fitted]) -> Floats:
        return self.layout.collect(fitted.sum(_diagonal, self.layout.table_size))

    def hessian_product(self, fitted: Blocks[Fitted], direction: Floats) -> Floats:
        return self.layout.collect(fitted.sum(_hessian_product, self.layout.spread(direction)))

    def hessian(self, fitted: Blocks[Fitted]) -> Floats:
        hessian: Floats = fitted.sum(_hessian)
        return hessian

    def steepest_fall(self, fitted: Blocks[Fitted], direction: Floats) -> float:
        return max(fitted.gather(_steepest_fall, self.layout.spread(direction)))

    def feature_total_range(self) -> tuple[float, float]:
        lows, highs = zip(*self.blocks.gather(_score_range, self.ones()), strict=True)
        return float(min(lows)), float(max(highs))

    def ones(self) -> Floats:
        """The table under which a cell's score is f#, and padding is NaN."""
        return self.layout.spread(np.ones(self.size), np.nan)

    def suspects(self) -> tuple[Array, Array]:
        """Of many columns, the longest: a prior does least for them."""
        inputs, classes = self.layout.pairs
        columns, n_classes = np.unique(inputs), int(classes.max()) + 1
        if len(columns) > min(_ALL_SUSPECTS, most := int((4e7 / n_classes) ** 0.5)):
            lengths = np.bincount(inputs, self.diagonal(self.fitted(np.zeros(self.size))))
            lengths[inputs[self.size - self.n_intercepts :]] = np.inf
            columns = np.sort(
                columns[np.argsort(-lengths[columns], kind="stable")[: min(_SOME_SUSPECTS, most)]]
            )
        places, weights = np.full((len(columns), n_classes), -1), np.flatnonzero(np.isin(inputs, columns))
        places[columns.searchsorted(inputs[weights]), classes[weights]] = weights
        return columns, places

    def pair(self, weight: int) -> tuple[int, int]:
        columns, positions = self.layout.pairs
        return int(columns[weight]), int(positions[weight])

    def first_negative(self) -> tuple[int, int, float] | None:
        seen = 0
        for n_rows, found in self.blocks.gather(_first_negative):
            if found:
                return seen + found[0], found[1], found[2]
            seen += n_rows
        return None


def _first_negative(pieces: list[Piece]) -> tuple[int, tuple[int, int, float] | None]:
    seen = 0
    for piece in pieces:
        matrix = piece.matrix()
        if matrix.nnz and matrix.data.min() < 0:
            entry = np.argmax(matrix.data < 0)
            row = int(np.searchsorted(matrix.indptr, entry, side="right")) - 1
            return seen, (seen + row, int(matrix.indices[entry]), float(matrix.data[entry]))
        seen += matrix.shape[0]
    return seen, None
