"""Rows, targets and weights, which travel together from where they were read to the kernels."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxent.arrays import Array, Floats
from maxent.errors import FileError, RowError


@dataclass(frozen=True, eq=False)
class Origin:
    """Where rows came from: a file or a partition, and each row's line, row, record or document there.

    By default they are rows in memory, counted from 0.
    """

    name: str = ""
    lines: Any = None
    unit: str = "row"

    def line(self, row: int) -> int | str:
        line = row if self.lines is None else self.lines[row]
        return line if isinstance(line, str) else int(line)

    def where(self, row: int) -> str:
        return f"{self.unit} {self.line(row)}"

    def error(self, row: int, problem: str) -> RowError:
        if not self.name:  # a caller that knows the rows' place can still add it
            return RowError(int(self.line(row)), problem)
        return RowError(int(row), problem, f"{self.name}, {self.where(row)}")

    def refusal(self, problem: str) -> ValueError:
        """The error for a fault in the rows as a whole."""
        return FileError(self.name, problem) if self.name else ValueError(problem[0].upper() + problem[1:])

    def take(self, rows: Array) -> "Origin":
        return Origin(self.name, rows if self.lines is None else np.asarray(self.lines)[rows], self.unit)

    @contextmanager
    def naming_rows(self) -> Iterator[None]:
        """Give a `RowError` about one of these rows its place."""
        try:
            yield
        except RowError as error:
            if error.place:
                raise
            raise self.error(error.row, error.problem) from None


IN_MEMORY = Origin()
_MOST_CELLS = 1 << 19


@dataclass(frozen=True, eq=False)
class Batch:
    """Every fit is fed by blocks of these. Encoding replaces the rows, and numbering the targets."""

    rows: Any
    """As the user gave them; or encoded, as a `Matrix`; or None where only the rest is needed."""
    targets: Array
    """Labels; or, once numbered, class numbers or rows × classes of booleans."""
    weights: Floats
    origin: Origin = IN_MEMORY

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Array) -> "Batch":
        """Some rows of a batch that holds a matrix or a table."""
        taken = self.rows.take(rows) if hasattr(self.rows, "columns") else self.rows[rows]
        origin = self.origin.take(rows) if self.origin.name else self.origin
        return Batch(taken, self.targets[rows], self.weights[rows], origin)

    def runs(self, n_classes: int) -> Iterator["Batch"]:
        """The batch in runs of rows, so that a table of rows × classes stays small."""
        count = min(len(self) * n_classes // _MOST_CELLS + 1, len(self))
        return map(self.take, np.array_split(np.arange(len(self)), count)) if count > 1 else iter([self])
