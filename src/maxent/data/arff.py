"""ARFF, the format of Weka and OpenML: `@attribute` lines, and then rows after `@data`."""

import re
from collections.abc import Iterator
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


def read_arff(source: Source, spelling: Spelling) -> Iterator[Table]:
    lines = ((number, line.strip()) for number, line in enumerate(source.lines(), 1))
    nominal, zeros = dict[str, bool](), list[str | None]()
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if match := _ATTRIBUTE.fullmatch(line):
            if (name := _value(match[1]) or "") in nominal:
                raise FileError(source.name, f"two attributes are named {quoted(name)}.", number)
            nominal[name] = match[2].startswith("{")
            zeros.append(_row(match[2].strip("{} "), [])[0] if nominal[name] else "0")
    rows, numbers = list[list[Any]](), list[int]()

    def table() -> Table:
        arrays = (pa.array(cells, pa.large_string()) for cells in zip(*rows, strict=True))
        columns = {
            name: Column(array.dictionary_encode() if coded else array)
            for (name, coded), array in zip(nominal.items(), arrays, strict=True)
        }
        return Table(columns, len(rows), Origin(source.name, numbers, "line"), spelling)

    for number, line in lines:
        if line and line[0] != "%":
            try:
                rows.append(_row(line, zeros))
            except (ValueError, IndexError):
                raise FileError(source.name, "a sparse row is {index value, ...}.", number) from None
            if len(rows[-1]) != len(nominal):
                problem = f"{counted(len(rows[-1]), 'value')} for {counted(len(nominal), 'attribute')}."
                raise FileError(source.name, problem, number)
            numbers.append(number)
        if source.spent and rows:
            yield table()
            rows, numbers = [], []
    if rows:
        yield table()
