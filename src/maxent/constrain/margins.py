"""Totals of categories, or of crossed categories, as constraints."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from maxent.arrays import Array
from maxent.constrain.system import Margin, numeral
from maxent.data.column import numbered
from maxent.data.levels import Levels, level_of
from maxent.data.table import Table
from maxent.errors import InfeasibleError
from maxent.wording import listed

Categories: TypeAlias = tuple[str, ...]
"""A category of each of some columns."""

_AGREEMENT = 1e-10


class Totals(NamedTuple):
    columns: tuple[str, ...]
    cells: Mapping[Categories, float]

    @property
    def name(self) -> str:
        return " × ".join(self.columns)

    @property
    def total(self) -> float:
        return math.fsum(self.cells.values())

    def summed_to(self, columns: Sequence[str]) -> dict[Categories, float]:
        places, sums = list(map(self.columns.index, columns)), defaultdict[Categories, float](float)
        for cell, total in self.cells.items():
            sums[tuple(cell[place] for place in places)] += total
        return sums


def cell_name(columns: Sequence[str], cell: Categories) -> str:
    return ", ".join(f"{column}={value}" for column, value in zip(columns, cell, strict=True))


class Crossing:
    """The cells of some columns that occur in a table, and in `codes` each row's place among them."""

    def __init__(self, table: Table, key: object) -> None:
        self.columns = tuple(map(table.require, key if isinstance(key, tuple | list) else [key]))
        self.cells: list[Categories] = [()]
        self.codes: Array
        self._levels: list[Levels] = []
        for name in self.columns:
            rows, values = table.columns[name].distinct
            numbers, levels = numbered(map(table.level_of, values), len(values))
            size = len(levels)
            if "" in levels and (empty := numbers[rows] == levels.index("")).any():
                remedy = "Fill it in, perhaps with a category of its own, or drop the row."
                raise table.fault(name, int(empty.argmax()), f"is empty. {remedy}")
            if self._levels:
                pairs, self.codes = np.unique(self.codes * size + numbers.take(rows), return_inverse=True)
            else:  # a categorical column may declare levels that no row has
                pairs = np.unique(numbers[np.bincount(rows, minlength=len(values)) > 0])
                self.codes = pairs.searchsorted(numbers).take(rows)
            self.cells = [(*self.cells[pair // size], levels[pair % size]) for pair in pairs.tolist()]
            self._levels.append(Levels(levels))

    def cell_of(self, values: Sequence[object]) -> Categories:
        """Categories from elsewhere, as this table spells them."""
        return tuple(
            levels.known[place] if (place := levels.find(value)) >= 0 else level_of(value)
            for levels, value in zip(self._levels, values, strict=True)
        )

    def margin(self, totals: Totals, unit: float, *, complete: bool) -> Margin:
        """Unless the totals are `complete`, a category that they leave out is an error, not a 0."""
        unlisted = sorted(cell for cell in self.cells if cell not in totals.cells)
        if unlisted and not complete:
            raise ValueError(
                f"The totals for {totals.name} leave out {listed(map(', '.join, unlisted))}, which the "
                f"sample has. They list {listed(map(', '.join, totals.cells))}. "
                "To give a category no weight, list it with 0."
            )
        places = {cell: place for place, cell in enumerate([*totals.cells, *unlisted])}
        shares = np.array([totals.cells.get(cell, 0.0) for cell in places]) / totals.total
        codes = np.array([places[cell] for cell in self.cells], np.int32).take(self.codes)
        return Margin(totals.name, codes, [cell_name(totals.columns, cell) for cell in places], shares, unit)


def check_agreement(margins: Sequence[Totals]) -> None:
    """Two margins must have the same total, and the same totals over any columns that they share."""
    for one, other in combinations(margins, 2):
        shared = [column for column in one.columns if column in other.columns]
        first, second = one.summed_to(shared), other.summed_to(shared)
        for cell in first | second:
            totals = first.get(cell, 0.0), second.get(cell, 0.0)
            if not math.isclose(*totals, rel_tol=_AGREEMENT):
                raise InfeasibleError(
                    f"The margins {one.name} and {other.name} disagree: "
                    f"{cell_name(shared, cell) or 'the whole'} "
                    f"totals {numeral(totals[0])} in the first and {numeral(totals[1])} in the second.",
                    [one.name, other.name],
                )
