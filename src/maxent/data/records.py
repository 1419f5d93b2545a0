"""JSON Lines, and a JSON array of objects."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from maxent.batch import Origin
from maxent.data.frames import from_records
from maxent.data.source import Source
from maxent.data.spelling import Spelling
from maxent.data.table import Table, name_key
from maxent.errors import FileError
from maxent.wording import listed, quoted


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(record := dict(pairs)) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"the key {quoted(max(record, key=names.count))} comes twice")
    return record


_decode = json.JSONDecoder(object_pairs_hook=_unique).decode


def parse_json(file: str, text: str, line: int, advice: str = "") -> Any:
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


def _table(records: list[Any], origin: Origin, spelling: Spelling) -> Table:
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            raise origin.error(row, 'expected an object, such as {"text": "...", "label": "..."}.')
    return replace(from_records(records, origin), spelling=spelling)


def json_lines(source: Source) -> Iterator[tuple[list[Any], Origin]]:
    """The values of the lines that are not blank, a batch at a time."""
    records, lines, advice = [], [], " For one JSON array of objects, pass --format json."
    for number, line in enumerate(source.lines(), 1):
        if not line.isspace():
            records.append(parse_json(source.name, line.rstrip(), number, advice))
            lines.append(number)
            advice = ""
        if source.spent and records:
            yield records, Origin(source.name, lines, "line")
            records, lines = [], []
    if records:
        yield records, Origin(source.name, lines, "line")


def read_json_lines(source: Source, spelling: Spelling) -> Iterator[Table]:
    return (_table(records, origin, spelling) for records, origin in json_lines(source))


def _rows_in(file: str, outer: dict[str, Any], names: Collection[str]) -> list[Any]:
    """An object holds its rows in one array, or as columns. Or it is itself a row, if its names say so."""
    parts, wanted = list(outer.values()), set(map(name_key, names))
    arrays = [key for key, items in outer.items() if isinstance(items, list) and dict in map(type, items)]
    own = wanted.intersection(name_key(key) for key, part in outer.items() if not isinstance(part, list))
    if arrays:
        first = next(item for item in outer[arrays[0]] if isinstance(item, dict))
        if own and len(own) >= len(wanted.intersection(map(name_key, first))):
            return [outer]
        if arrays[1:]:
            raise FileError(file, f"the arrays {listed(arrays)} all hold objects. Save one on its own.")
        return list(outer[arrays[0]])
    if isinstance(outer.get("columns"), list) and isinstance(outer.get("data"), list):  # pandas's "split"
        with suppress(TypeError, ValueError):
            return [dict(zip(outer["columns"], row, strict=True)) for row in outer["data"]]
    if parts[1:] and all(isinstance(part, list) and len(part) == len(parts[0]) > 1 for part in parts):
        return [dict(zip(outer, row, strict=True)) for row in zip(*parts, strict=True)]
    if parts and all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
        numbered = "".join(parts[0]).isdigit()  # as pandas writes a frame
        return [{name: outer[name][row] for name in outer} for row in parts[0]] if numbered else [outer]
    return [outer]


def read_json_array(source: Source, names: Collection[str], spelling: Spelling) -> Iterator[Table]:
    text = "".join(block for _, block in source.blocks())
    records = parse_json(source.name, text, 1, " For an object on each line, pass --format jsonl.")
    if isinstance(records, dict):
        records = _rows_in(source.name, records, names)
    if not isinstance(records, list):
        raise FileError(source.name, "expected an array of objects, or one object a line.")
    yield _table(records, Origin(source.name, range(1, len(records) + 1), "record"), spelling)
