"""Rows of candidates, gathered into the groups from which choices are made."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from maxent.arrays import Array, Floats, Matrix
from maxent.data.cells import is_missing
from maxent.data.column import numbered
from maxent.errors import RowError
from maxent.kernels.cells import EXCLUDED, softmax


@dataclass(frozen=True)
class ChoiceSets:
    """Group i is the rows `order[ends[i] : ends[i + 1]]`. `order` is None if the rows are already so."""

    ends: Array
    order: Array | None = None

    @classmethod
    def of(cls, groups: Any, n_rows: int) -> Self:
        """From each row's group, which may be any hashable value."""
        ids = np.asarray(groups) if hasattr(groups, "__array__") else np.fromiter(groups, object)
        if ids.shape != (n_rows,):
            raise ValueError(f"There are {n_rows:,} rows, but groups has the shape {ids.shape}.")
        if ids.dtype.kind in "OUST":
            ids, names = numbered(ids.tolist(), n_rows)
            missing = np.array([is_missing(name) or name == "" for name in names], bool)[ids]
        else:
            missing = ids != ids
        if missing.any():
            raise RowError(int(missing.argmax()), "it has no group.")
        order = None if (ids[1:] >= ids[:-1]).all() else np.argsort(ids, kind="stable")
        ids = ids if order is None else ids[order]
        starts = np.flatnonzero(np.concatenate([[True], ids[1:] != ids[:-1]])[:n_rows])
        return cls(np.append(starts, n_rows), order)

    def __len__(self) -> int:
        return len(self.ends) - 1

    def gathered(self, rows: Matrix) -> Matrix:
        """The rows, group by group."""
        if self.order is None:
            return rows
        return rows.take(self.order, axis=0) if isinstance(rows, np.ndarray) else rows[self.order]

    def scattered(self, cells: Array) -> Array:
        """Undo `gathered`."""
        if self.order is None:
            return cells
        rows = np.empty_like(cells)
        rows[self.order] = cells
        return rows

    def _tops(self, cells: Floats) -> Floats:
        tops: Floats = np.maximum.reduceat(cells, self.ends[:-1])
        for group in np.flatnonzero(tops == -np.inf)[:1]:
            row = self.ends[group] if self.order is None else self.order[self.ends[group]]
            raise RowError(
                int(row), "every candidate in its group has the offset -inf, so none can be chosen."
            )
        return tops

    def checked_offsets(self, offsets: Any) -> Floats | None:
        if offsets is None:
            return None
        values = one_for_each_row(offsets, self.ends[-1], "offsets")
        for row in np.flatnonzero(~(values < np.inf))[:1]:
            raise RowError(int(row), f"its offset is {values[row]:g}, but must be finite or -inf.")
        self._tops(self.gathered(values))
        return values

    def probabilities(self, scores: Floats) -> Floats:
        """The softmax within each group, in the rows' own order."""
        cells = np.maximum(self.gathered(scores), EXCLUDED)
        softmax(cells, self.ends, np.ones(len(self)))
        return self.scattered(cells)

    def log_probabilities(self, scores: Floats) -> Floats:
        cells, sizes = self.gathered(scores), np.diff(self.ends)
        cells = cells - np.repeat(self._tops(cells), sizes)
        return self.scattered(
            cells - np.repeat(np.log(np.add.reduceat(np.exp(cells), self.ends[:-1])), sizes)
        )

    def best(self, scores: Floats) -> Array:
        """For each group, the row with the highest score: the first, in a tie."""
        cells = self.gathered(scores)
        tied = np.flatnonzero(cells == np.repeat(self._tops(cells), np.diff(self.ends)))
        firsts = tied[tied.searchsorted(self.ends[:-1])]
        return firsts if self.order is None else self.order[firsts]


def one_for_each_row(values: Any, n_rows: int, name: str) -> Floats:
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers: {error}.") from None
    if array.shape != (n_rows,):
        raise ValueError(f"There are {n_rows:,} rows, but {name} has the shape {array.shape}.")
    return array
