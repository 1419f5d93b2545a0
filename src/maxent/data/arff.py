"""ARFF, the format of Weka and OpenML: `@attribute` lines, and then rows after `@data`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa

from maxent.batch import Origin
from maxent.data.column import Column
from maxent.data.source import Source
from maxent.data.spelling import Spelling
from maxent.data.table import Table
from maxent.errors import FileError
from maxent.wording import counted, quoted

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|,)\s*((?:\d+\s+)?(?:{_QUOTED})|[^,]*)\s*")
_COMMENT = re.compile(rf"({_QUOTED})|(?:^|\s)%.*")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def _value(cell: str) -> str | None:
    if (cell := cell.strip())[:1] not in ("'", '"'):
        return None if cell == "?" else cell
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell[1:-1])


def _row(line: str, zeros: list[str | None]) -> list[str | None]:
    """A sparse row, `{0 1.5, 3 red}`, lists the cells that are not 0 or their attribute's first value."""
    if not line.startswith("{"):
        return list(map(_value, _CELL.findall(line)))
    row = list(zeros)
    for index, cell in (pair.split(maxsplit=1) for pair in _CELL.findall(line[1:-1]) if pair.strip()):
        row[int(index)] = _value(cell)
    return row


def _uncommented(line: str) -> str:
    return _COMMENT.sub(lambda match: match[1] or "", line).strip() if "%" in line else line


def _as_declared(array: Any, declared: str) -> Column:
    if declared.lower().startswith(("numeric", "real", "integer")):
        with suppress(pa.ArrowInvalid):  # then the typed table names the cell
            return Column(array.cast(pa.float64()))
    return Column(array.dictionary_encode() if declared.startswith("{") else array)


def read_arff(source: Source, spelling: Spelling) -> Iterator[Table]:
    lines = ((number, line.strip()) for number, line in enumerate(source.lines(), 1))
    types, zeros = dict[str, str](), list[str | None]()
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if match := _ATTRIBUTE.fullmatch(line):
            if (name := _value(match[1]) or "") in types:
                raise FileError(source.name, f"two attributes are named {quoted(name)}.", number)
            types[name] = declared = _uncommented(match[2])
            zeros.append(_row(declared.strip("{} "), [])[0] if declared.startswith("{") else "0")
    rows, numbers = list[list[Any]](), list[int]()

    def table() -> Table:
        arrays = (pa.array(cells, pa.large_string()) for cells in zip(*rows, strict=True))
        columns = dict(zip(types, map(_as_declared, arrays, types.values()), strict=True))
        return Table(columns, len(rows), Origin(source.name, numbers, "line"), spelling)

    for number, line in lines:
        if line := _uncommented(line):
            try:
                rows.append(_row(line, zeros))
            except (ValueError, IndexError):
                raise FileError(source.name, "a sparse row is {index value, ...}.", number) from None
            if len(rows[-1]) != len(types):
                problem = f"{counted(len(rows[-1]), 'value')} for {counted(len(types), 'attribute')}."
                raise FileError(source.name, problem, number)
            numbers.append(number)
        if source.spent and rows:
            yield table()
            rows, numbers = [], []
    if rows:
        yield table()
