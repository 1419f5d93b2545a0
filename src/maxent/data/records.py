"""JSON Lines, and a JSON array of objects."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from maxent.batch import Origin
from maxent.data.frames import from_records
from maxent.data.source import Source
from maxent.data.spelling import Spelling
from maxent.data.table import Table
from maxent.errors import FileError
from maxent.wording import listed, quoted


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(record := dict(pairs)) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"the key {quoted(max(record, key=names.count))} comes twice")
    return record


_decode = json.JSONDecoder(object_pairs_hook=_unique).decode


def _parse(file: str, text: str, line: int, advice: str = "") -> Any:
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


def read_json_lines(source: Source, spelling: Spelling) -> Iterator[Table]:
    records, lines, advice = [], [], " For one JSON array of objects, pass --format json."
    for number, line in enumerate(source.lines(), 1):
        if not line.isspace():
            records.append(_parse(source.name, line.rstrip(), number, advice))
            lines.append(number)
            advice = ""
        if source.spent and records:
            yield _table(records, Origin(source.name, lines, "line"), spelling)
            records, lines = [], []
    if records:
        yield _table(records, Origin(source.name, lines, "line"), spelling)


def read_json_array(source: Source, spelling: Spelling) -> Iterator[Table]:
    """The array may be the only one in an object. An object with none is one row."""
    text = "".join(block for _, block in source.blocks())
    records = _parse(source.name, text, 1, " For an object on each line, pass --format jsonl.")
    if isinstance(records, dict):
        keys = [key for key, items in records.items() if isinstance(items, list) and dict in map(type, items)]
        if len(keys) > 1:
            raise FileError(source.name, f"the arrays {listed(keys)} all hold objects. Save one on its own.")
        records = records[keys[0]] if keys else [records]
    if not isinstance(records, list):
        raise FileError(source.name, "expected an array of objects, or one object a line.")
    yield _table(records, Origin(source.name, range(1, len(records) + 1), "record"), spelling)
