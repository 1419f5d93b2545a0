"""The columns of a data frame or a dict, each readable as numbers or as text."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from maxent.arrays import Array, Floats
from maxent.errors import RowError
from maxent.features.named import number_names
from maxent.runtime.cached import cached_property

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "."})
"""What stands for a missing number in a cell of text, in any letter case."""

NUMBER = re.compile(r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)", re.IGNORECASE)
_PLAIN_DIGITS = re.compile(r"[0-9eE+\-. ]*")


class Column(ABC):
    name: str

    @abstractmethod
    def cells(self) -> list[str]:
        """Each value as text, and "" where there is none."""

    @abstractmethod
    def parsed(self) -> tuple[Floats, list[int]]:
        """Each value as a number, with NaN where there is none, and the rows that hold a word instead."""

    @cached_property
    def levels(self) -> tuple[Array, list[str]]:
        """Each cell's number among the distinct cells, and those. Work on them is done once for each."""
        cells = self.cells()
        return number_names(cells, len(cells))

    def numbers(self) -> Floats:
        """Each value as a finite number, or NaN for a missing cell of text."""
        values, words = self.parsed()
        if words:
            raise self.stray_word(words[0])
        self._refuse(np.isinf(values), "is infinite. Give it a finite value.")
        return values

    def complete_numbers(self) -> Floats:
        """Each value as a finite number, where none may be missing."""
        self._refuse(np.isnan(values := self.numbers()), "has no number. Fill it in, or drop the row.")
        return values

    def stray_word(self, row: int, remedy: str = "Correct it, or leave it empty.") -> RowError:
        return RowError(
            row, f'column "{self.name}" holds numbers, but this cell is {self.cells()[row]!r:.40}. {remedy}'
        )

    def _refuse(self, bad: Any, problem: str) -> None:
        if bad.any():
            raise RowError(int(bad.argmax()), f'column "{self.name}" {problem}')


class TextColumn(Column):
    """Strings, which may spell numbers. A `categorical` column's type says that they do not."""

    def __init__(self, name: str, cells: list[str], categorical: bool = False) -> None:
        self.name, self._cells, self.categorical = name, cells, categorical
        self._parsed: tuple[Floats, list[int]] | None = None

    def cells(self) -> list[str]:
        return self._cells

    def parsed(self) -> tuple[Floats, list[int]]:
        self._parsed = self._parsed or self._plain_numbers() or self._any_numbers()
        return self._parsed

    def _plain_numbers(self) -> tuple[Floats, list[int]] | None:
        try:
            values = np.fromiter(map(float, self._cells), np.float64, len(self._cells))
        except ValueError:
            return None
        return (values, []) if _PLAIN_DIGITS.fullmatch("".join(self._cells)) else None  # float() takes 1_0

    def _any_numbers(self) -> tuple[Floats, list[int]]:
        codes, levels = self.levels
        meanings, words = np.full(len(levels), np.nan), np.zeros(len(levels), bool)
        for code, text in enumerate(map(str.strip, levels)):
            if NUMBER.fullmatch(text):
                meanings[code] = float(text)
            elif len(text) > 4 or text.lower() not in MISSING:
                words[code] = True
        return meanings.take(codes), np.flatnonzero(words.take(codes)).tolist()


class NumberColumn(Column):
    """Values of a numeric type."""

    def __init__(self, name: str, values: Any) -> None:
        self.name, self.values = name, np.asarray(values)

    def cells(self) -> list[str]:
        return [_cell(value) for value in self.values.tolist()]

    def parsed(self) -> tuple[Floats, list[int]]:
        return self.values.astype(np.float64, copy=False), []

    def numbers(self) -> Floats:
        self._refuse(np.isnan(self.parsed()[0]), "is NaN. Fill in the missing values, or drop those rows.")
        return super().numbers()


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _from_values(name: str, values: Any) -> Column:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise ValueError(
            f'A dict is read as columns, but "{name}" holds one value. Put one row in a list: [row].'
        )
    if hasattr(values, "__array__"):
        array = np.asarray(values)
        if array.ndim == 1 and array.dtype.kind in "biuf":
            return NumberColumn(name, array)
        values = array.tolist()
    values = values if isinstance(values, list) else list(values)
    kinds = set(map(type, values))
    if kinds <= {str}:
        return TextColumn(name, values)
    for kind in kinds:
        if issubclass(kind, complex | Iterable) and not issubclass(kind, str):
            row = list(map(type, values)).index(kind)
            raise RowError(
                row, f'column "{name}" holds a {kind.__name__}, but a cell is a number or a string.'
            )
    if type(None) not in kinds and all(issubclass(kind, Real) for kind in kinds):
        return NumberColumn(name, values)
    if kinds != {type(None)} and all(issubclass(kind, Real | None) for kind in kinds):
        return NumberColumn(name, np.array(values, np.float64))
    return TextColumn(name, list(map(_cell, values)))


def _from_frame(frame: Any, key: Any) -> Column:
    import narwhals

    name, series = str(key), frame.get_column(key)
    if series.dtype.is_numeric():
        return NumberColumn(
            name, (series.cast(narwhals.Float64) if series.null_count() else series).to_numpy()
        )
    values = series.to_list()
    for row in np.flatnonzero(series.is_null().to_numpy()).tolist():
        values[row] = None
    if series.dtype in (narwhals.Categorical, narwhals.Enum):
        cells = values if set(map(type, values)) <= {str} else list(map(_cell, values))
        return TextColumn(name, cells, categorical=True)
    return _from_values(name, values)


def columns_of(table: Any) -> dict[str, Callable[[], Column]]:
    """For each column's name, a function that reads it."""
    if isinstance(table, Mapping):
        lengths = {
            len(values): name for name, values in table.items() if isinstance(values, list | np.ndarray)
        }
        if len(lengths) > 1:
            (one, first), (other, second), *_ = lengths.items()
            raise ValueError(f'Column "{first}" has {one} values, but column "{second}" has {other}.')
        return {str(name): partial(_from_values, str(name), values) for name, values in table.items()}
    import narwhals  # the command line never needs it, and starts faster without

    frame = narwhals.from_native(table, eager_only=True)
    return {str(key): partial(_from_frame, frame, key) for key in frame.columns}


def find_column(name: str, present: Iterable[str]) -> str:
    """The column called `name`, or else the only one that differs from it in letter case or outer spaces."""
    present = list(present)
    if name in present:
        return name
    alike = [other for other in present if other.strip().casefold() == name.strip().casefold()]
    if len(alike) != 1:
        listed = ", ".join(present[:20]) + (", ..." if len(present) > 20 else "")
        raise ValueError(f'There is no column "{name}". The columns are: {listed}.')
    return alike[0]
