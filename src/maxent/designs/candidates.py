"""The general design: one weight vector, and a row of features for each candidate."""

import math
from itertools import pairwise

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, Matrix, Sparse
from maxent.designs.cells import PIECE_CELLS, CellDesign, Layout, Piece, block_count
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
    def _means(self, p: Floats) -> Matrix:
        """E_p f, a row for each context."""
        averages = scipy.sparse.csr_array((p, np.arange(len(p)), self.ends), shape=(len(self.counts), len(p)))
        return averages @ self.features

    def add_diagonal(self, p: Floats, table: Floats) -> None:
        table += np.maximum(
            self.weigh(p) @ self.features.power(2) - self.counts @ self._means(p).power(2), 0.0
        )

    def hessian(self, p: Floats) -> Floats:
        means = self._means(p)
        squares = self.features.T @ scipy.sparse.diags_array(self.weigh(p)) @ self.features
        return np.asarray((squares - means.T @ scipy.sparse.diags_array(self.counts) @ means).toarray("C"))


def _row_major(rows: Floats) -> Floats:
    """One type for the kernel: a read-only view, or a copy where the layout is another."""
    rows = np.ascontiguousarray(rows)
    rows.flags.writeable = False
    return rows


def candidate_design(
    features: Matrix, ends: Array, counts: Floats, offsets: Floats | None = None
) -> CellDesign:
    """Context i weighs `counts[i]`, and has the candidates `features[ends[i] : ends[i + 1]]`: 1 or more."""
    n_cells, size = features.shape
    dense = isinstance(features, np.ndarray)
    work = n_cells * size if dense else features.nnz + n_cells
    parts = block_count(work + 10 * n_cells, size)
    wanted = max(
        parts, work // (max(4 * PIECE_CELLS, 256 * size) if dense else max(32 * PIECE_CELLS, 8 * size))
    )
    cuts = np.unique(np.searchsorted(ends, np.linspace(0, n_cells, wanted + 1)))
    kind = DenseCandidates if dense else SparseCandidates
    pieces: list[Piece] = []
    for first, last in pairwise(cuts):
        cells = slice(ends[first], ends[last])
        piece_ends = (ends[first : last + 1] - ends[first]).astype(np.int64)
        base = None if offsets is None else np.maximum(offsets[cells], EXCLUDED)
        rows = _row_major(features[cells]) if dense else features[cells]
        pieces.append(kind(rows, piece_ends, np.asarray(counts[first:last], np.float64), base))
    return CellDesign(Layout(size), LocalBlocks([pieces]).split(parts), work=work)
