"""A classifier's design: each row is a context, and the classes are its candidates."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, Sparse
from maxent.batch import Batch
from maxent.core.curvature import centred
from maxent.core.design import Mixable
from maxent.core.linalg import Operator
from maxent.designs.balance import Balance, balance, balanced_sums, class_moments
from maxent.designs.candidates import CandidateDesign
from maxent.designs.cells import CellDesign, Fitted, Piece, block_count
from maxent.designs.label_pieces import ENTRY_COST, LabelPiece, by_entries, cut_pieces, upper_triangle
from maxent.designs.mixing import replaced
from maxent.designs.pairs import AllPairs, Pairs
from maxent.designs.whitening import InputBasis
from maxent.kernels.lanes import aligned_zeros
from maxent.runtime.blocks import Blocks, LocalBlocks
from maxent.runtime.cached import cached_property

_KEPT_CELLS, _DUAL_CELLS = 1 << 24, 1 << 26
_LISTED_VALUES = 1 << 24


class LabelDesign(CellDesign, Mixable):
    layout: Pairs
    labelled = True
    _basis: InputBasis | None = None

    def __init__(
        self,
        batches: Blocks[Batch],
        layout: Pairs,
        *,
        n_rows: int,
        holders: Array,
        dense: bool,
        signed: Array,
        origins: Floats | None = None,
    ) -> None:
        """`holders` counts the rows that store each input. `signed` marks inputs that may be negative.

        `origins` have been subtracted from the inputs.
        """
        self.origins = origins
        self.batches, self.n_rows, self.dense, self.signed = batches, n_rows, dense, signed
        self.holders, self.n_entries = holders, int(holders.sum())
        self.n_cells = n_rows * layout.width
        self.dual_bytes = 4 * self.n_cells
        work = int(np.sum(holders * layout.lengths)) + n_rows * layout.n_classes
        parts = block_count(work // (4 if dense else 1) + 8 * self.n_cells + 40 * n_rows, layout.table_size)
        in_memory = isinstance(batches, LocalBlocks)
        blocks = batches.map(cut_pieces, layout, parts if in_memory else 1).split(parts)
        may_keep = in_memory and self.n_cells <= max(_KEPT_CELLS, 2 * self.n_entries)
        super().__init__(layout, blocks, work=work, may_keep=may_keep)
        has_room = self.n_cells <= max(_DUAL_CELLS, 4 * (self.n_entries + self.size))
        self.suits = "rows" if has_room and not (dense or self.whitenable) else "gradient"

    def observed(self) -> Floats:
        return self.layout.collect(self.blocks.sum(_observed, self.layout.table_size))

    def balanced(self, fitted: Blocks[Any], totals: Floats, passes: int) -> tuple[Floats, float]:
        adjustment = balance(fitted, totals, passes) if len(totals) else Balance([])
        table, entropy = fitted.sum(balanced_sums, adjustment, self.layout.table_size)
        return self.layout.collect(table), entropy

    def gram(self, weights: Floats, columns: Array) -> tuple[Floats, Floats]:
        gram: Floats = self.fitted(weights).sum(_doubtful_gram, columns)
        lengths = np.sqrt(gram.diagonal())
        if self.origins is not None:  # there are intercepts, so the last column is the constant
            lengths += np.abs(np.append(self.origins, 0.0))[columns] * lengths[-1]
        return gram, lengths

    def mixed(self, columns: Array, matrix: Floats) -> tuple["LabelDesign", Floats]:
        holders, signed = self.holders.copy(), np.ones(len(self.holders), bool)
        holders[columns[np.count_nonzero(matrix, axis=0) > 1]] = self.n_rows
        batches = self.batches.map(_mixed, columns, matrix)
        design = LabelDesign(
            batches, self.layout, n_rows=self.n_rows, holders=holders, dense=self.dense, signed=signed
        )
        return design, design.observed()

    def listed(self) -> tuple[CandidateDesign, Floats] | None:
        layout, n_classes = self.layout, self.layout.n_classes
        n_cells = self.n_rows * n_classes
        if n_cells * (self.size if self.dense else self.n_entries / self.n_rows + 1) > _LISTED_VALUES:
            return None
        inputs, classes = layout.pairs
        parts, counts = zip(
            *(part for block in self.blocks.gather(_written_out) for part in block), strict=True
        )
        entries = scipy.sparse.vstack(parts, format="csc")[:, inputs].tocoo()
        cells = entries.row * n_classes + classes[entries.col]
        features = scipy.sparse.csr_array((entries.data, (cells, entries.col)), (n_cells, self.size))
        if self.dense:
            features = features.toarray()
        ends = np.arange(self.n_rows + 1) * n_classes
        origins = None if self.origins is None else np.append(self.origins, 0.0)[inputs]
        return CandidateDesign(
            features, ends, np.concatenate(counts).ravel(), None, origins
        ).from_the_chosen()

    def shifts(self) -> Array | None:
        return self.layout.shifts

    def first_negative(self) -> tuple[int, int, float] | None:
        return super().first_negative() if self.signed.any() else None

    def hessian(self, fitted: Blocks[Fitted]) -> Floats:
        # The block for classes k != l is -Σ c p_k p_l x xᵀ. A class's blocks sum to zero, which gives the
        # one on the diagonal without the cancellation in p - p².
        n_classes = self.layout.n_classes
        between = super().hessian(fitted)
        first, second = upper_triangle(n_classes, 1)
        blocks = np.zeros((n_classes, n_classes, between.shape[1]))
        blocks[first, second] = blocks[second, first] = -between
        blocks.reshape(n_classes**2, -1)[:: n_classes + 1] = -blocks.sum(axis=1)
        return np.asarray(blocks.take(self._hessian_places))

    @cached_property
    def _hessian_places(self) -> Array:
        layout = self.layout
        n_columns, (inputs, classes) = layout.n_inputs + bool(layout.n_intercepts), layout.pairs
        rows, columns = upper_triangle(n_columns, 0)
        places = np.empty((n_columns, n_columns), np.intp)
        places[rows, columns] = places[columns, rows] = np.arange(len(rows))
        blocks: Array = np.add.outer(classes * layout.n_classes, classes)
        return np.asarray(blocks * len(rows) + places[inputs][:, inputs])

    def hessian_cost(self) -> float:
        n_classes = self.layout.n_classes
        per_row = self.n_entries / self.n_rows
        sparse = not self.dense and by_entries(self.layout, per_row)
        squares = ENTRY_COST * (per_row + 1) ** 2 if sparse else (self.layout.n_inputs + 1) ** 2
        products = squares / 2 * n_classes * (n_classes - 1) / 2
        return (self.n_rows + 100) * products + self.size**3 / 3

    def without_redundancy(self, direction: Floats) -> Floats:
        """Adding a number to an input's weight in every class changes nothing; the optimum adds none."""
        layout = self.layout
        if not isinstance(layout, AllPairs):
            return centred(direction, layout.shifts)
        rows = direction.reshape(-1, layout.n_classes)
        rows -= (rows @ np.full(layout.n_classes, 1 / layout.n_classes))[:, None]
        return direction

    def runaways(self, observed: Floats) -> Array:
        """A never-negative input that is missing from some class, or found only in one."""
        layout = self.layout
        inputs, seen = layout.pairs[0][: layout.n_pairs], observed[: layout.n_pairs] > 0
        classes = np.bincount(inputs, seen, layout.n_inputs)
        pairs = np.bincount(inputs, minlength=layout.n_inputs)
        exclusive = layout.per_pair((classes == 1) & ~self.signed)
        absent = layout.per_pair((classes > 1) & (classes < pairs) & ~self.signed)
        return np.flatnonzero((exclusive & seen) | (absent & ~seen))

    def diagonal_scales(self, diagonal: Floats, precision: Floats) -> Floats:
        """The geometric mean of a weight's whole curvature and its curvature in one row.

        That undoes an input's units fully, but its frequency only by half. Common inputs occur together,
        so the diagonal alone overstates how firmly each is held.
        """
        layout, one_row = self.layout, diagonal * (self.layout.n_classes / self.n_rows)
        share = layout.per_pair(1 / np.maximum(self.holders, 1))
        one_row[: layout.n_pairs] = (diagonal[: layout.n_pairs] - precision) * share + precision
        one_row *= diagonal
        return np.sqrt(one_row, out=one_row)

    @property
    def whitenable(self) -> bool:
        """Whether the inputs are few, or dense, enough for their correlations to repay the study."""
        layout = self.layout
        most = min(5000, 2 * self.n_rows) if self.dense else min(1000, self.n_rows // 10)
        return isinstance(layout, AllPairs) and layout.n_inputs <= most and layout.n_classes <= 300

    def whitener(self, fitted: Blocks[Fitted], precision: Floats) -> Operator | None:
        layout = self.layout
        if not self.whitenable:
            return None
        per_input = (
            precision[:: layout.n_classes] if np.ndim(precision) else np.full(layout.n_inputs, precision)
        )
        if self._basis is None:
            self._basis = InputBasis(self.blocks, per_input)
        totals, covariance = fitted.sum(class_moments, layout.n_classes)
        return self._basis.inverse(covariance / totals.sum(), per_input)


def _mixed(batch: Batch, columns: Array, matrix: Floats) -> Batch:
    return replace(batch, rows=replaced(batch.rows, columns, matrix))


def _written_out(pieces: list[Piece]) -> list[tuple[Sparse, Floats]]:
    """Each piece's rows, with the constant; and rows × classes, of the counts."""
    return [
        (piece.matrix(), piece.observed_cells().reshape(-1, piece.width)[:, : piece.layout.n_classes])
        for piece in cast("list[LabelPiece]", pieces)
    ]


def _doubtful_gram(block: Fitted, columns: Array) -> Floats:
    gram = np.zeros((len(columns), len(columns)))
    for piece, p in block:
        doubts = (p * (1 - p)).reshape(len(piece.counts), -1).sum(axis=1) / 2
        gram += cast(LabelPiece, piece).gram(piece.counts * doubts, columns)
    return gram


def _observed(pieces: list[Piece], table_size: int) -> Floats:
    totals = aligned_zeros(table_size)
    for piece in cast("list[LabelPiece]", pieces):
        piece.add_totals(piece.observed_cells(), totals)
    return totals
