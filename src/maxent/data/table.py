"""The typed table, which every file, frame, dict of columns and list of records becomes."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow.compute as pc

from maxent.arrays import Array, Floats
from maxent.batch import IN_MEMORY, Origin
from maxent.data.cells import PARTS, Kind, vector_in
from maxent.data.column import Cells, Column
from maxent.data.levels import level_of, text_of
from maxent.data.spelling import FIRST, Spelling, evidence, is_pointed, remedy
from maxent.errors import RowError
from maxent.runtime.cached import cached_property
from maxent.wording import listed, quoted

NOUNS = {Kind.NUMBER: "numbers", Kind.BOOLEAN: "booleans", Kind.DATE: "dates", Kind.VECTOR: "vectors"}
NO_NAME = re.compile(r"|Unnamed: [0-9]+(\.[0-9]+)?")
"""What pandas calls a column that has no name."""
_CORRECT = "Correct it, or empty it."
_INFINITE = "is infinite. Give it a finite value."
_ELEMENT = re.compile(r"(.+)\[([0-9]+)\]")


def name_key(name: str) -> str:
    """What two spellings of one column's name have in common."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


class Scale(NamedTuple):
    """What a column of magnitudes holds, as a model remembers it."""

    kind: Kind = Kind.NUMBER
    unit: str | None = None
    """The one unit that its amounts may have, if that is settled."""
    habit: int | None = None
    """The reading of doubtful cells that training showed."""


@dataclass(frozen=True, eq=False)
class Table:
    """Without a header, the columns are `column1`, `column2`, ..."""

    columns: dict[str, Column]
    n_rows: int
    origin: Origin = IN_MEMORY
    spelling: Spelling = field(default_factory=Spelling)
    has_header: bool = True
    separator: str | None = None
    """What stood between the cells, if they are from a CSV or TSV file."""
    unnamed: frozenset[str] = frozenset()
    """The columns that the header gives no name."""
    of_records: bool = False
    """Whether each row names its own cells, so that a column which is absent is one of nulls."""
    worded: frozenset[str] = frozenset()
    """The columns that are known to be categories or text, and so say nothing of how numbers are spelled."""

    def __len__(self) -> int:
        return self.n_rows

    def take(self, rows: Array) -> Self:
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, n_rows=len(rows), origin=self.origin.take(rows))

    def select(self, names: Mapping[str, str]) -> Self:
        """The columns that are the values of `names`, under its keys."""
        return replace(self, columns={new: self.columns[own] for new, own in names.items()}, has_header=True)

    def find(self, name: object) -> str | None:
        """The column that `name` means, in any letter case, or by its number if there is no header."""
        if (name := str(name)) in self.columns:
            return name
        keys = {name_key(name)} if self.has_header else {name_key(name), f"column{name}"}
        matches = [column for column in self.columns if name_key(column) in keys]
        if len(matches) > 1:
            raise self.origin.refusal(f"{quoted(name)} could be any of {listed(matches)}.")
        return matches[0] if matches else None

    def require(self, name: object, wanted_by: str = "") -> str:
        """As `find`, for a column that must exist. `wanted_by` is the option that named it."""
        if (column := self.find(name)) is None:
            raise self._lacks(str(name), wanted_by)
        return column

    def _lacks(self, name: str, wanted_by: str = "") -> ValueError:
        problem = f"there is no column {quoted(name)}{wanted_by and f' for {wanted_by}'}."
        return self.origin.refusal(f"{problem} The columns are {listed(self.columns, 20)}.")

    def matched(self, names: Iterable[str], *, complete: bool = False) -> Self:
        """The named columns, without those that are absent unless the result must be `complete`.

        `v[0]`, `v[1]`, ... and a vector `v` stand for each other.
        """
        columns, vectors, wanted = {}, dict[str, Floats](), dict.fromkeys(names)
        for name in wanted:
            if (own := self.find(name)) and (own == name or own not in wanted):
                columns[name] = self.columns[own]
            elif (element := _ELEMENT.fullmatch(name)) and (own := self.find(element[1])):
                whole = vectors[own] = vectors[own] if own in vectors else self.vectors(own)
                if int(element[2]) < whole.shape[1] or not whole.size:
                    columns[name] = Column(whole[:, int(element[2])] if whole.size else [None] * len(self))
            elif self.find(f"{name}[0]"):
                elements = takewhile(bool, (self.find(f"{name}[{place}]") or "" for place in count()))
                columns[name] = Column(np.column_stack(list(map(self.numbers, elements))))
            if complete and name not in columns:
                if not self.of_records:
                    raise self._lacks(name)
                columns[name] = Column([None] * len(self))
        return replace(self, columns=columns, has_header=True)

    def rows_where(self, test: Callable[[Column], Array]) -> Array:
        """The rows in which every cell passes a test."""
        rows = np.arange(len(self))
        for column in self.columns.values():
            rows = rows[test(column.take(rows))] if len(rows) else rows
        return rows

    def level_of(self, value: Any) -> str:
        """The canonical form of one of this table's cells, as a category."""
        return level_of(value, self.spelling.has_decimal_commas)

    def fillers(self) -> set[str]:
        """The unnamed columns that hold no data: those that are mostly empty, and row numbers at the left."""
        found, leading = set(), set(takewhile(self.unnamed.__contains__, self.columns))
        for name in self.unnamed & self.columns.keys():
            kinds, values, *_ = self.columns[name].cells
            counting = ((kinds == Kind.NUMBER) & (values == np.floor(values))).all()
            if 2 * np.count_nonzero(kinds) <= len(kinds) or (counting and name in leading):
                found.add(name)
        return found

    def fault(self, name: str, row: int, problem: str) -> RowError:
        return self.origin.error(row, f"column {quoted(name)} {problem}")

    def misfit(
        self,
        name: str,
        row: int,
        holds: str,
        advice: str = _CORRECT,
    ) -> RowError:
        """The error for a cell that is not what its column `holds`."""
        column = self.columns[name]
        faulty, (codes, values) = column.cells.kinds[row] == Kind.FAULT, column.distinct
        if isinstance(value := values[codes[row]], bytes | complex):
            return self.fault(name, row, f"holds {type(value).__name__} values. Leave it out.")
        if faulty:
            return self.fault(
                name, row, f"has the spreadsheet error {value.strip()}. Correct it, or empty it."
            )
        return self.fault(name, row, f"holds {holds}, but this cell is {text_of(value)!r:.40}. {advice}")

    def numbers(
        self,
        name: str,
        scale: Scale = Scale(),  # noqa: B008
        *,
        finite: bool = True,
        advice: str = _CORRECT,
    ) -> Floats:
        """Each cell as a number, with NaN where there is none. `advice` is for one that is something else."""
        cells = self.columns[name].cells
        kinds, is_date = cells.kinds, scale.kind == Kind.DATE
        wrong = (kinds != Kind.DATE) & (kinds != Kind.MISSING) if is_date else kinds > Kind.BOOLEAN
        if scale.kind == Kind.BOOLEAN:
            wrong |= (kinds == Kind.NUMBER) & (cells.first != 0) & (cells.first != 1)
        if wrong.any():
            raise self.misfit(name, int(wrong.argmax()), NOUNS[scale.kind], advice)
        if cells.units is not None and cells.units.any():
            unit = scale.unit or cells.unit_names[np.bincount(cells.units)[1:].argmax() + 1]
            others = np.array([each not in ("", unit) for each in cells.unit_names])[cells.units]
            if scale.unit == "":  # a sign such as $ changes no number, but a word or a % may
                scaling = [each[-1:].isalpha() or each in PARTS for each in cells.unit_names]
                others |= np.array(scaling)[cells.units]
            if others.any():
                holds = "plain numbers" if scale.unit == "" else f"amounts in {quoted(unit)}"
                raise self.misfit(name, int(others.argmax()), holds, advice)
        values = self._read(name, cells, Kind.DATE if is_date else Kind.NUMBER, scale.habit)
        if (finite or is_date) and (infinite := np.isinf(values)).any():
            century = "has a date that could be in either century. Write its year in full."
            raise self.fault(name, int(infinite.argmax()), century if is_date else _INFINITE)
        return values

    def complete_numbers(self, name: str, *, finite: bool = True, dates: bool = True) -> Floats:
        """Each cell as a number, where none may be missing. Dates count as days."""
        dated = dates and (self.columns[name].cells.kinds[:1] == Kind.DATE).any()
        values = self.numbers(name, Scale(Kind.DATE if dated else Kind.NUMBER), finite=finite)
        if (missing := np.isnan(values)).any():
            raise self.fault(name, int(missing.argmax()), "has no number. Fill it in, or drop the row.")
        return values

    @cached_property
    def _shown(self) -> dict[Kind, set[int]]:
        """The `evidence` of all the columns that are mostly numbers, or mostly dates."""
        shown: dict[Kind, set[int]] = {Kind.NUMBER: set(), Kind.DATE: set()}
        for cells in (c.cells for name, c in self.columns.items() if c.is_text and name not in self.worded):
            counts = np.bincount(cells.kinds, minlength=len(Kind))
            for kind in (kind for kind in shown if counts[kind] > counts[Kind.WORD]):
                shown[kind] |= evidence(cells, kind)
        return shown

    def _read(self, name: str, cells: Cells, kind: Kind, habit: int | None) -> Floats:
        if cells.first is cells.second:
            return cells.first
        spelling = self.spelling
        own = spelling.shown[name, kind] = spelling.shown.get((name, kind), set()) | evidence(cells, kind)
        doubtful = np.flatnonzero((cells.first < cells.second) | (cells.first > cells.second))
        reading: int | None = spelling.taken.get(name)
        if len(doubtful) and reading is None:
            pointed = kind == Kind.NUMBER and is_pointed(cells, doubtful, habit)
            if (reading := spelling.choose(own, lambda: self._shown[kind], kind, pointed, habit)) is None:
                cell = quoted(text_of(self.columns[name].value(doubtful[0])).strip())
                raise self.fault(
                    name, doubtful[0], f"has {cell}, which can be read in two ways. {remedy(kind)}."
                )
            spelling.taken[name] = reading
        if reading is not None and own - {reading}:
            row = int(np.argmax(np.isnan(cells[1 + reading]) & (cells.kinds == kind)))  # type: ignore[arg-type]
            problem = "belies the option" if kind in spelling.stated else "is spelled unlike earlier rows"
            raise self.fault(name, row, f"{problem}, so other cells would be misread. {remedy(kind)}.")
        chosen, other = (
            (cells.first, cells.second) if reading in (FIRST, None) else (cells.second, cells.first)
        )
        return np.where(np.isnan(chosen), other, chosen)

    def vectors(self, name: str, width: int | None = None) -> Floats:
        """Rows × `width`, by default that of the first vector, with NaN where there is no number."""
        column = self.columns[name]
        filled = column.cells.kinds == Kind.VECTOR
        if (wrong := ~filled & (column.cells.kinds != Kind.MISSING)).any():
            raise self.misfit(name, int(wrong.argmax()), "vectors")
        if not column.is_vectors:
            lists = column.mapped(lambda value: vector_in(value) if isinstance(value, str) else value)
            column = Column(
                [[np.nan if x is None else float(x) for x in row] for row in lists[filled]] or [[0.0]]
            )
        lengths = pc.list_value_length(column.array).fill_null(0).to_numpy()
        lengths, rows = lengths[lengths > 0][: filled.sum()], np.flatnonzero(filled)
        width = width or (int(lengths[0]) if len(rows) else 0)
        for at in np.flatnonzero(lengths != width)[:1]:
            problem = f"has {lengths[at]} numbers here, and {width} elsewhere."
            raise self.fault(
                name, rows[at], f"{problem} If they are tokens, say that the column is text or a category."
            )
        values = np.full((len(self), width), np.nan)
        if len(rows):
            values[rows] = column.array.flatten().to_numpy(zero_copy_only=False).reshape(-1, width)
        for row in np.flatnonzero(np.isinf(values).any(axis=1))[:1]:
            raise self.fault(name, row, _INFINITE)
        return values
