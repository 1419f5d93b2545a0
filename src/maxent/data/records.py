"""JSON Lines, and a JSON array of objects."""

import json
from collections.abc import Iterator

from maxent.data.cells import Number, flattened
from maxent.data.rows import Origin, Table
from maxent.data.source import Source
from maxent.errors import FileError
from maxent.wording import quoted


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(record := dict(pairs)) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"the key {quoted(max(record, key=names.count))} comes twice")
    return record


_decode = json.JSONDecoder(
    parse_float=Number, parse_int=Number, parse_constant=Number, object_pairs_hook=_unique
).decode


def _parse(file: str, text: str, line: int, advice: str = "") -> object:
    try:
        value = _decode(text)
        if "\\ud" in text or "\\uD" in text:
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        problem = f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno}).{advice}"
        raise FileError(file, problem, line + error.lineno - 1) from None
    except UnicodeEncodeError:
        raise FileError(file, "a \\u escape is half of a character. Remove it.", line) from None
    except (ValueError, RecursionError) as error:
        raise FileError(file, f"{error}.", line) from None
    return value


class _Columns:
    """Gathers records into columns. A key that a record lacks is an empty cell."""

    def __init__(self, file: str, unit: str) -> None:
        self.file, self.unit = file, unit
        self.columns: dict[str, list[str]] = {}
        self.lines: list[int] = []

    def add(self, line: int, record: object) -> None:
        place = f"{self.file}, {self.unit} {line}"
        if not isinstance(record, dict):
            raise FileError(place, 'expected an object, such as {"text": "...", "label": "..."}.')
        row = len(self.lines)
        for name, cell in flattened(record):
            column = self.columns.setdefault(name, [])
            if len(column) > row:
                raise FileError(place, f"two keys are both named {quoted(name)}.")
            column += [""] * (row - len(column))
            column.append(cell)
        self.lines.append(line)

    def drain(self) -> Table:
        columns = {
            name: cells + [""] * (len(self.lines) - len(cells)) for name, cells in self.columns.items()
        }
        table = Table(columns, Origin(self.file, self.lines, self.unit))
        self.columns, self.lines = {name: [] for name in columns}, []
        return table


def read_json_lines(source: Source) -> Iterator[Table]:
    columns = _Columns(source.name, "line")
    for number, line in enumerate(source.lines(), 1):
        if not line.isspace():
            advice = "" if columns.columns else " For one JSON array of objects, pass --format json."
            columns.add(number, _parse(source.name, line.rstrip(), number, advice))
        if source.spent and columns.lines:
            yield columns.drain()
    if columns.lines:
        yield columns.drain()


def read_json_array(source: Source) -> Iterator[Table]:
    text = "".join(block for _, block in source.blocks())
    records = _parse(source.name, text, 1, " For an object on each line, pass --format jsonl.")
    if not isinstance(records, list):
        raise FileError(
            source.name, "expected an array of objects, or one object a line with --format jsonl."
        )
    columns = _Columns(source.name, "record")
    for number, record in enumerate(records, 1):
        columns.add(number, record)
    yield columns.drain()
