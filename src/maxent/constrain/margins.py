"""Totals of categories, or of crossed categories, as constraints."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from maxent.arrays import Array
from maxent.constrain.system import Margin, numeral
from maxent.errors import InfeasibleError, RowError
from maxent.features.columns import Column, NumberColumn
from maxent.features.named import number_names
from maxent.wording import listed

Cell: TypeAlias = tuple[str, ...]
"""A category of each of some columns."""

_AGREEMENT = 1e-10


class Totals(NamedTuple):
    columns: tuple[str, ...]
    cells: Mapping[Cell, float]

    @property
    def name(self) -> str:
        return " × ".join(self.columns)

    @property
    def total(self) -> float:
        return math.fsum(self.cells.values())

    def summed_to(self, columns: Sequence[str]) -> dict[Cell, float]:
        places, sums = list(map(self.columns.index, columns)), defaultdict[Cell, float](float)
        for cell, total in self.cells.items():
            sums[tuple(cell[place] for place in places)] += total
        return sums


def category(value: object) -> str:
    """The text by which a value is matched, so that 1, 1.0 and "1" are one category."""
    value = value.item() if isinstance(value, np.generic) else value
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def cell_name(columns: Sequence[str], cell: Cell) -> str:
    return ", ".join(f"{column}={value}" for column, value in zip(columns, cell, strict=True))


def _coded(column: Column) -> tuple[Array, list[str]]:
    if isinstance(column, NumberColumn):
        values, codes = np.unique(column.values, return_inverse=True)
        names = ["" if value != value else category(value) for value in values.tolist()]
    else:
        codes, spellings = number_names(column.cells(), len(column.cells()))
        merged, names = number_names(map(str.strip, spellings), len(spellings))
        codes = merged[codes]
    if "" in names:
        remedy = "Fill it in, perhaps with a category of its own, or drop the row."
        raise RowError(int(np.argmax(codes == names.index(""))), f'column "{column.name}" is empty. {remedy}')
    return codes, names


def crossed(columns: Sequence[Column]) -> tuple[Array, list[Cell]]:
    """The cells that occur, and each row's place among them."""
    codes, names = _coded(columns[0])
    cells: list[Cell] = [(name,) for name in names]
    for column in columns[1:]:
        inner, names = _coded(column)
        pairs, codes = np.unique(codes.astype(np.int64) * len(names) + inner, return_inverse=True)
        cells = [(*cells[pair // len(names)], names[pair % len(names)]) for pair in pairs.tolist()]
    return codes, cells


def margin_of(totals: Totals, columns: Sequence[Column], unit: float, *, complete: bool) -> Margin:
    """Unless the totals are known to be `complete`, a category that they leave out is an error, not a 0."""
    codes, present = crossed(columns)
    unlisted = [cell for cell in present if cell not in totals.cells]
    if unlisted and not complete:
        raise ValueError(
            f"The totals for {totals.name} leave out {listed(map(', '.join, unlisted))}, which the "
            f"sample has. They list {listed(map(', '.join, totals.cells))}. "
            "To give a category no weight, list it with 0."
        )
    places = {cell: place for place, cell in enumerate([*totals.cells, *unlisted])}
    shares = np.array([totals.cells.get(cell, 0.0) for cell in places]) / totals.total
    codes = np.array([places[cell] for cell in present])[codes]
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
