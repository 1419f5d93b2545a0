"""A large sample's columns, measured from their targets a chunk at a time, so that no copy is held."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from maxent.arrays import Array, Floats
from maxent.designs.sample import SamplePiece, chunks


class Differences:
    """Stands for the matrix `columns - targets[:, None]`, in all the rows or those that are `kept`.

    Indexing works out one column, or some rows of every column.
    """

    def __init__(self, columns: Sequence[Array], targets: Floats, kept: range | Array) -> None:
        self.columns, self.targets, self.kept = columns, targets, kept
        self.shape, self._matrix = (len(columns), len(kept)), _as_matrix(columns)

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, index: int | tuple[slice, slice]) -> Floats:
        if not isinstance(index, tuple):
            return Differences([self.columns[index]], self.targets[[index]], self.kept)[:, :].ravel()
        kept = self.kept[index[1]]
        rows = index[1] if isinstance(kept, range) else kept
        if self._matrix is not None:
            return np.asarray(np.subtract(self._matrix[:, rows], self.targets[:, None], dtype=np.float64))
        part = np.empty((len(self), len(kept)))
        for column, target, out in zip(self.columns, self.targets, part, strict=True):
            np.subtract(column[rows], target, out=out, dtype=np.float64)
        return part


def _as_matrix(columns: Sequence[Array]) -> Array | None:
    """One view of columns that are evenly spaced in one array. By column, a row-major one is slow to read."""
    if (
        len(columns) < 2
        or len({(id(c if c.base is None else c.base), c.dtype, c.strides) for c in columns}) > 1
    ):
        return None
    first, gaps = columns[0], {*np.diff([column.ctypes.data for column in columns]).tolist()}
    if len(gaps) > 1:
        return None
    return as_strided(first, (len(columns), len(first)), (*gaps, *first.strides), writeable=False)


class UncopiedPiece(SamplePiece):
    """Its `numbers` are `Differences`, so each pass is made by small pieces that come and go."""

    def _parts(self, rows: slice) -> Iterator[tuple[slice, SamplePiece]]:
        for chunk in chunks(rows, self.width):
            yield chunk, SamplePiece(self.numbers[:, chunk], self.cells[:, chunk], self.size - self.n_numbers)

    def _sum(self, term: Any) -> Floats:
        return np.asarray(self.blocks.sum(lambda rows: sum(term(*part) for part in self._parts(rows))))

    def _score(self, rows: slice, weights: Floats, scores: Floats) -> None:
        for chunk, part in self._parts(rows):
            scores[chunk] = part.scores(weights)

    def totals(self, mass: Floats) -> Floats:
        return self._sum(lambda chunk, part: part.totals(mass[chunk]))

    def squares(self, p: Floats) -> Floats:
        return self._sum(lambda chunk, part: part.squares(p[chunk]))

    def tilted(self, logs: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
        scores, mass = np.empty(self.n_rows), np.empty(self.n_rows)

        def tilt(chunk: slice, part: SamplePiece) -> Floats:
            scores[chunk], mass[chunk], totals = part.tilted(logs[chunk], weights)
            return totals

        return scores, mass, self._sum(tilt)
