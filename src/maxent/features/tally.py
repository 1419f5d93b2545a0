"""Sums for each distinct name, which add up across blocks in the memory of one vocabulary."""

from typing import Self

import numpy as np

from maxent.arrays import Array, Floats
from maxent.kernels.strings import StringTable, pack


class Tally:
    """`sums` has a column for each of the `keys`, which keep their order of first appearance."""

    def __init__(self, keys: StringTable | list[str], sums: Floats) -> None:
        self.keys, self.sums = keys, sums
        self._own: StringTable | None = None  # the first block still needs the table that it lent

    def _spans(self) -> tuple[Array, Array, Array]:
        return self.keys.spans() if isinstance(self.keys, StringTable) else pack(self.keys)

    def __iadd__(self, other: "Tally") -> Self:
        if self._own is None:
            self.keys = self._own = StringTable.of(*self._spans())
        numbers = self._own.add(*other._spans())
        self.sums = np.pad(self.sums, ((0, 0), (0, len(self._own) - self.sums.shape[1])))
        self.sums[:, numbers] += other.sums
        return self

    def names(self) -> list[str]:
        return self.keys.strings() if isinstance(self.keys, StringTable) else self.keys

    def table(self) -> StringTable:
        return self.keys if isinstance(self.keys, StringTable) else StringTable.of(*self._spans())
