"""The general design: one weight vector, and a row of features for each candidate."""

import math
from itertools import pairwise
from typing import cast

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, Matrix, Sparse
from maxent.core.design import Mixable
from maxent.designs.cells import PIECE_CELLS, CellDesign, Fitted, Layout, Piece, block_count
from maxent.designs.mixing import replaced
from maxent.kernels.cells import EXCLUDED
from maxent.kernels.jit import kernel
from maxent.runtime.blocks import LocalBlocks


class CandidatePiece(Piece):
    def __init__(self, features: Matrix, ends: Array, counts: Floats, offsets: Floats | None) -> None:
        super().__init__(ends, counts)
        self.features, self.offsets = features, offsets

    def scores(self, table: Floats) -> Floats:
        return np.asarray(self.features @ table)

    def add_totals(self, cells: Floats, table: Floats) -> None:
        table += cells @ self.features

    def matrix(self) -> Sparse:
        return scipy.sparse.csr_array(self.features)


class DenseCandidates(CandidatePiece):
    def _deviations(self, p: Floats) -> Floats:
        """√(c p) (f - E_p f), whose products sum to the covariance."""
        deviations = np.empty(self.features.shape)
        _deviate(self.features, self.ends, self.counts, p, np.empty(deviations.shape[1]), deviations)
        return deviations

    def add_diagonal(self, p: Floats, table: Floats) -> None:
        deviations = self._deviations(p)
        table += np.einsum("ij,ij->j", deviations, deviations)

    def hessian(self, p: Floats) -> Floats:
        deviations = self._deviations(p)
        return deviations.T @ deviations


@kernel
def _deviate(features: Floats, ends: Array, counts: Floats, p: Floats, mean: Floats, out: Floats) -> None:
    for i in range(len(counts)):
        for j in range(len(mean)):
            mean[j] = 0.0
        for cell in range(np.uint64(ends[i]), np.uint64(ends[i + 1])):
            share = p[cell]
            for j in range(len(mean)):
                mean[j] += share * features[cell, j]
        for cell in range(np.uint64(ends[i]), np.uint64(ends[i + 1])):
            root = math.sqrt(counts[i] * p[cell])
            for j in range(len(mean)):
                out[cell, j] = root * (features[cell, j] - mean[j])


class SparseCandidates(CandidatePiece):
    def _means(self, features: Sparse, p: Floats) -> Sparse:
        """E_p f, a row for each context."""
        averages = scipy.sparse.csr_array((p, np.arange(len(p)), self.ends), shape=(len(self.counts), len(p)))
        return averages @ features

    def add_diagonal(self, p: Floats, table: Floats) -> None:
        means = self._means(self.features, p)
        table += np.maximum(self.weigh(p) @ self.features.power(2) - self.counts @ means.power(2), 0.0)

    def _covariance(self, features: Sparse, p: Floats) -> tuple[Floats, Floats]:
        """The Hessian, and the diagonal from which the means were subtracted."""
        means = self._means(features, p)
        squares = features.T @ scipy.sparse.diags_array(self.weigh(p)) @ features
        hessian = squares - means.T @ scipy.sparse.diags_array(self.counts) @ means
        return hessian.toarray("C"), squares.diagonal()

    def hessian(self, p: Floats) -> Floats:
        hessian, squares = self._covariance(self.features, p)
        if (squares <= 1e3 * hessian.diagonal()).all():
            return hessian
        # Too much cancelled, which cannot happen if features are measured from the likeliest candidate.
        return self._covariance(from_the_top(self.features, self.ends, p), p)[0]


def from_the_top(features: Matrix, ends: Array, ranks: Floats) -> Matrix:
    """Each candidate's features, less those of the one in its context with the highest rank."""
    contexts = np.repeat(np.arange(len(ends) - 1), np.diff(ends))
    return features - features[np.lexsort((-ranks, contexts))[ends[:-1]][contexts]]


def _row_major(rows: Floats) -> Floats:
    """One type for the kernel: a read-only view, or a copy where the layout is another."""
    rows = np.ascontiguousarray(rows)
    rows.flags.writeable = False
    return rows


class CandidateDesign(CellDesign, Mixable):
    def __init__(
        self,
        features: Matrix,
        ends: Array,
        chosen: Floats,
        offsets: Floats | None,
        origins: Floats | None = None,
    ) -> None:
        """Context i has the candidates `features[ends[i] : ends[i + 1]]`: 1 or more, each `chosen` so often.

        About `origins` have been subtracted from the features.
        """
        self.features, self.ends, self.chosen, self.offsets = features, ends, chosen, offsets
        self.origins, counts = origins, np.add.reduceat(chosen, ends[:-1])
        n_cells, size = features.shape
        dense = isinstance(features, np.ndarray)
        work = n_cells * size if dense else features.nnz + n_cells
        parts = block_count(work + 10 * n_cells, size)
        piece_work = max(4 * PIECE_CELLS, 256 * size) if dense else max(32 * PIECE_CELLS, 8 * size)
        cuts = np.unique(np.searchsorted(ends, np.linspace(0, n_cells, max(parts, work // piece_work) + 1)))
        kind = DenseCandidates if dense else SparseCandidates
        pieces: list[Piece] = []
        for first, last in pairwise(cuts):
            cells = slice(ends[first], ends[last])
            piece_ends = (ends[first : last + 1] - ends[first]).astype(np.int64)
            base = None if offsets is None else np.maximum(offsets[cells], EXCLUDED)
            rows = _row_major(features[cells]) if dense else features[cells]
            pieces.append(kind(rows, piece_ends, np.asarray(counts[first:last], np.float64), base))
        super().__init__(Layout(size), LocalBlocks([pieces]).split(parts), work=work)

    def from_the_chosen(self) -> tuple["CandidateDesign", Floats]:
        """The same design and its `observed`, measured so that a nearly certain choice cancels nothing."""
        features = from_the_top(self.features, self.ends, self.chosen)
        design = CandidateDesign(features, self.ends, self.chosen, self.offsets, self.origins)
        return design, self.chosen @ features

    def listed(self) -> tuple["CandidateDesign", Floats]:
        return self.from_the_chosen()

    def gram(self, weights: Floats, columns: Array) -> tuple[Floats, Floats]:
        gram, squares = self.fitted(weights).sum(_gram, columns)
        shared = 0.0 if self.origins is None else self.origins[columns] * math.sqrt(self.chosen.sum())
        return gram, np.sqrt(squares) + shared

    def mixed(self, columns: Array, matrix: Floats) -> tuple["CandidateDesign", Floats]:
        features, _ = without_shared_part(replaced(self.features, columns, matrix), self.ends)
        return CandidateDesign(features, self.ends, self.chosen, self.offsets), self.chosen @ features


def _gram(block: Fitted, columns: Array) -> tuple[Floats, Floats]:
    """The Hessian of some columns, and their Σ c p f²."""
    gram, squares = np.zeros((len(columns), len(columns))), np.zeros(len(columns))
    for piece, p in block:
        rows = cast(CandidatePiece, piece).features[:, columns]
        rows = _row_major(rows) if isinstance(rows, np.ndarray) else rows
        gram += type(cast(CandidatePiece, piece))(rows, piece.ends, piece.counts, None).hessian(p)
        squares += piece.weigh(p) @ (rows * rows)
    return gram, squares


def without_shared_part(features: Matrix, ends: Array) -> tuple[Matrix, Floats | None]:
    """Measure features from each group's first candidate, where what the group shares would swamp the rest.

    That changes no probability. It keeps timestamps accurate, and makes a feature that is constant within
    groups exactly 0, where it would otherwise leave rounding error in the Hessian. Also return the
    typical size of what was subtracted from each feature where it varies, if anything was.
    """
    sizes, n_rows = np.diff(ends), features.shape[0]
    if isinstance(features, np.ndarray):
        rows = np.arange(0, n_rows, n_rows // 2000 + 1)
        firsts = features[ends[ends.searchsorted(rows, "right") - 1]]
        if (np.abs(firsts).max(axis=0) <= 1e3 * np.abs(features[rows] - firsts).max(axis=0)).all():
            return features, None
        shared = np.repeat(features[ends[:-1]], sizes, axis=0)
        differing = features[rows] != firsts
        return np.subtract(features, shared, out=shared), np.abs(firsts * differing).mean(axis=0)
    members = scipy.sparse.csr_array((np.ones(n_rows), np.arange(n_rows), ends), shape=(len(sizes), n_rows))
    holders = members @ (features != 0).astype(np.float64)
    holders.data = holders.data == np.repeat(sizes, np.diff(holders.indptr))
    if not holders.data.any():
        return features, None
    shared = features[ends[:-1]].multiply(holders)
    features = scipy.sparse.csr_array(features - members.T @ shared)
    return features, abs(shared.multiply(members @ abs(features) != 0)).mean(axis=0)
