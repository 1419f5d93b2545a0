"""How one file spells its numbers and dates, which settles the cells that can be read in two ways."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from maxent.arrays import Array
from maxent.data.cells import Kind
from maxent.data.column import Cells
from maxent.data.options import ReadOptions
from maxent.options import in_command

FIRST, SECOND = 0, 1
"""The two readings of a `Cell`."""
EITHER_MARK = 2
"""The habit of a format 1 model: in a file of semicolons, a point or a comma is the decimal mark."""


def evidence(cells: Cells, kind: Kind) -> set[int]:
    """The readings that some cell of this kind allows, to the exclusion of the other."""
    if cells.first is cells.second:
        return set()
    own, readings = cells.kinds == kind, {FIRST: cells.second, SECOND: cells.first}
    return {reading for reading, other in readings.items() if (own & np.isnan(other)).any()}


def is_pointed(cells: Cells, doubtful: Array, habit: int | None) -> bool:
    """Whether the doubtful cells are like `1.234`, with nothing to suggest that the point marks thousands.

    `1.200` beside `800` does suggest it: whatever pads one number with zeros would pad the other.
    """
    first, second = abs(cells.first[doubtful]), abs(cells.second[doubtful])
    padded = (second % 10 == 0).any() and ((cells.first == cells.second) & (abs(cells.first) >= 10)).any()
    return bool((first < second).all() and (habit in (FIRST, EITHER_MARK) or not padded))


def _readings(options: ReadOptions) -> dict[Kind, int]:
    named = {Kind.NUMBER: options.decimal, Kind.DATE: options.dates}
    return {kind: SECOND if name in (",", "day-first") else FIRST for kind, name in named.items() if name}


@dataclass
class Spelling:
    """The batches of a file share one. By default it is that of values that were not cut from lines."""

    separator: str | None = None
    stated: dict[Kind, int] = field(default_factory=dict)
    """The reading that the user named, for numbers and for dates."""
    usual: dict[Kind, int] = field(default_factory=dict)
    """The reading that the user named for the model's training file, if that was of this file's kind."""
    familiar: bool = False
    """Whether the model's training file was of this file's kind, so that its habits may hold."""
    shown: dict[tuple[str, Kind], set[int]] = field(default_factory=dict)
    """The `evidence` of each column so far."""
    taken: dict[str, int] = field(default_factory=dict)
    """How each column's doubtful cells have been read so far."""

    @classmethod
    def of(cls, options: ReadOptions, habits: ReadOptions, separator: str | None) -> Self:
        alike = habits.format in (None, options.format) and habits.separator in (None, separator)
        usual = _readings(habits) if alike else {}
        return cls(separator, _readings(options), usual, alike and habits.separator == separator)

    @property
    def has_decimal_commas(self) -> bool:
        """Whether `1,5` is known to be a number, and not two."""
        return self.stated.get(Kind.NUMBER, SECOND if self.separator == ";" else FIRST) == SECOND

    def choose(
        self, own: set[int], others: Callable[[], set[int]], kind: Kind, pointed: bool, habit: int | None
    ) -> int | None:
        """The reading for a column's doubtful cells, or None if nothing settles it.

        `own` is the column's evidence, and `others` gives the file's. `pointed` is from `is_pointed`.
        `habit` is the reading that the model's training rows showed.
        """
        if kind in self.stated:
            return self.stated[kind]
        if pointed and self.separator == "," and not own and kind not in self.usual:
            return FIRST
        if shown := own or others():
            return min(shown) if len(shown) == 1 else None
        if kind in self.usual:
            return self.usual[kind]
        if habit == EITHER_MARK and not pointed:
            return SECOND if self.separator == ";" else None
        if pointed and (self.separator != ";" or habit == EITHER_MARK):
            return None if habit == SECOND else FIRST  # a point is usual here, unless training had none
        if kind == Kind.DATE or self.separator is None:
            return habit
        return habit if (habit == FIRST if self.separator == "," else self.familiar) else None


def remedy(kind: Kind) -> str:
    """How to settle a doubtful cell."""
    if not in_command():
        return f"Convert the column to {'dates' if kind == Kind.DATE else 'numbers'} first"
    if kind == Kind.DATE:
        return "Pass --dates day-first or --dates month-first"
    return 'Name the decimal mark with --decimal "," or --decimal "."'
