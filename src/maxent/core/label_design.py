"""A classifier's design: each row is a context, and the classes are its candidates."""

from collections.abc import Iterable
from functools import cached_property
from typing import cast

import numpy as np
import scipy.linalg

from maxent.core.arrays import Array, Floats
from maxent.core.blocks import Blocks, LocalBlocks
from maxent.core.design import Design, Fitted, Piece, block_count
from maxent.core.examples import Examples
from maxent.core.label_pieces import LabelPiece, cut_pieces, upper_triangle
from maxent.core.lanes import aligned_zeros
from maxent.core.linalg import Operator
from maxent.core.pairs import AllPairs, Pairs

_KEPT_CELLS = 1 << 24
_WHITENED_INPUTS = 2000


class LabelDesign(Design):
    layout: Pairs

    def __init__(
        self,
        examples: Blocks[Examples],
        layout: Pairs,
        *,
        n_rows: int,
        holders: Array,
        dense: bool,
        signed: Array,
    ) -> None:
        """`holders` counts the rows that store each input. `signed` marks inputs that may be negative."""
        self.examples, self.n_rows, self.dense, self.signed = examples, n_rows, dense, signed
        self.n_entries = int(holders.sum())
        self.n_cells = n_rows * layout.width
        work = int(np.sum(holders * layout.lengths)) + n_rows * layout.n_classes
        parts = block_count(work // (4 if dense else 1) + 8 * self.n_cells + 40 * n_rows, layout.table_size)
        in_memory = isinstance(examples, LocalBlocks)
        blocks = examples.map(cut_pieces, layout, parts if in_memory else 1).split(parts)
        may_keep = in_memory and self.n_cells <= max(_KEPT_CELLS, 2 * self.n_entries)
        super().__init__(layout, blocks, work=work, may_keep=may_keep)

    def observed(self) -> Floats:
        return self.layout.collect(self.blocks.sum(_observed, self.layout.table_size))

    def hessian(self, fitted: Blocks[Fitted]) -> Floats:
        # The block for classes k != l is -Σ c p_k p_l x xᵀ. A class's blocks sum to zero, which gives the
        # one on the diagonal without the cancellation in p - p².
        n_classes = self.layout.n_classes
        between = super().hessian(fitted)
        first, second = upper_triangle(n_classes, 1)
        blocks = np.zeros((n_classes, n_classes, between.shape[1]))
        blocks[first, second] = blocks[second, first] = -between
        blocks.reshape(n_classes**2, -1)[:: n_classes + 1] = -blocks.sum(axis=1)
        return blocks.take(self._hessian_places)

    @cached_property
    def _hessian_places(self) -> Array:
        layout = self.layout
        n_columns, (inputs, classes) = layout.n_inputs + bool(layout.n_intercepts), layout.pairs
        rows, columns = upper_triangle(n_columns, 0)
        places = np.empty((n_columns, n_columns), np.intp)
        places[rows, columns] = places[columns, rows] = np.arange(len(rows))
        return np.add.outer(classes * layout.n_classes, classes) * len(rows) + places[inputs][:, inputs]

    def hessian_cost(self) -> float:
        n_classes = self.layout.n_classes
        products = (self.layout.n_inputs + 1) ** 2 / 2 * n_classes * (n_classes - 1) / 2
        return (self.n_rows + 100) * products + self.size**3 / 3

    def without_redundancy(self, direction: Floats) -> Floats:
        """Adding a number to an input's weight in every class changes nothing; the optimum adds none."""
        layout = self.layout
        first = 0 if isinstance(layout, AllPairs) else layout.n_pairs
        rows = direction[first:].reshape(-1, layout.n_classes)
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

    @cached_property
    def _gram(self) -> Floats:
        return self.blocks.sum(_gram)

    def whitener(self, fitted: Blocks[Fitted], precision: Floats) -> Operator | None:
        """For dense inputs, the inverse of (inputs' second moments) ⊗ (classes' mean covariance) + prior."""
        layout = self.layout
        if not self.dense or layout.n_inputs > min(_WHITENED_INPUTS, 2 * self.n_rows):
            return None
        gram = self._gram
        prior = np.zeros(len(gram))
        prior[: layout.n_inputs] = precision[:: layout.n_classes] if np.ndim(precision) else precision
        totals, covariance = fitted.sum(class_moments, layout.n_classes)
        spreads, class_basis = np.linalg.eigh(covariance / totals.sum())
        moments, priors, input_basis = self._input_basis(gram, prior)
        curvature = np.outer(moments, np.maximum(spreads, 0.0)) + priors[:, None]
        inverse = 1 / (curvature + 1e-12 * curvature.max())
        inverse[:, 0] = 0.0  # the direction in which all classes move together

        def whiten(vector: Floats) -> Floats:
            coordinates = input_basis.T @ vector.reshape(len(gram), -1) @ class_basis
            return (input_basis @ (coordinates * inverse) @ class_basis.T).reshape(-1)  # type: ignore[no-any-return]

        return whiten

    _basis: tuple[Floats, tuple[Floats, Floats, Floats]] | None = None

    def _input_basis(self, gram: Floats, prior: Floats) -> tuple[Floats, Floats, Floats]:
        """The second moments and the prior's precision in a basis that makes both diagonal; that basis."""
        if self._basis is None or not np.array_equal(self._basis[0], prior):
            ridge = prior + 1e-11 * gram.diagonal()
            ridge[ridge == 0] = 1.0
            moments, basis = scipy.linalg.eigh(gram, gram + np.diag(ridge), check_finite=False)
            self._basis = prior, (np.maximum(moments, 0.0), ridge @ basis**2, basis)
        return self._basis[1]


def _observed(pieces: list[Piece], table_size: int) -> Floats:
    totals = aligned_zeros(table_size)
    for piece in cast("list[LabelPiece]", pieces):
        piece.add_totals(piece.observed_cells(), totals)
    return totals


def _gram(pieces: list[Piece]) -> Floats:
    gram: Floats = 0.0  # type: ignore[assignment]
    for piece in cast("list[LabelPiece]", pieces):
        x = piece.with_ones()
        if not piece.unweighted:
            x *= np.sqrt(piece.counts)[:, None]
        gram += x.T @ x
    return gram


def class_moments(distributions: Iterable[tuple[Piece, Floats]], n_classes: int) -> tuple[Floats, Floats]:
    """Σ_i c_i p_i and Σ_i c_i (diag p_i - p_i p_iᵀ): the intercepts' expected counts and Hessian."""
    totals, products = np.zeros(n_classes), np.zeros((n_classes, n_classes))
    for piece, cells in distributions:
        p = cells.reshape(len(piece.counts), -1)[:, :n_classes]
        totals += piece.counts @ p
        weighted = p if piece.unweighted else p * np.sqrt(piece.counts)[:, None]
        products += weighted.T @ weighted
    np.fill_diagonal(products, 0.0)
    return totals, np.diag(products.sum(axis=1)) - products
