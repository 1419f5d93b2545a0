"""JSON Lines or Parquet with a sentence a record: a list of tokens, and lists with a value for each token."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from maxent.batch import Origin
from maxent.data.binary import parquet_records
from maxent.data.formats import format_by_name, json_format
from maxent.data.labels import LABEL_NAMES
from maxent.data.passage import Passage
from maxent.data.records import json_lines, parse_json
from maxent.data.source import Source
from maxent.data.table import name_key
from maxent.errors import FileError
from maxent.wording import counted, listed, quoted

Record = dict[str, Any]
AS_LINES = "a tagger needs a sentence a line, not one JSON value. Save it as JSON Lines."
_SAMPLE = 200
_TOKEN_NAMES = ("tokens", "words", "token", "word", "chars", "characters", "sentence", "text")


def first_records(source: Source) -> list[Record]:
    """Those of the first lines that are objects. The reader names the line of any other."""
    if format_by_name(source) == "parquet":
        return next(parquet_records(Source(source.path, batch_size=1), _SAMPLE), ([],))[0]
    values = []
    for line in source.head[:_SAMPLE]:
        with suppress(FileError):
            values.append(parse_json(source.name, line, 1))
    return [value for value in values if isinstance(value, dict)]


def list_keys(records: Sequence[Record]) -> list[str]:
    """The keys that hold a list in most records."""
    keys = dict.fromkeys(key for record in records for key in record)
    return [key for key in keys if 2 * sum(isinstance(r.get(key), list) for r in records) >= len(records)]


def token_key(records: Sequence[Record], taken: Sequence[str | None] = ()) -> str | None:
    """The list with a usual name for tokens, or else the first list of texts not named as tags are."""
    keys = [key for key in list_keys(records) if key not in taken]
    named = [key for name in _TOKEN_NAMES for key in keys if name_key(key) == name]
    texts = (key for key in keys if any(str in map(type, r[key]) for r in records if _has_list(r, key)))
    return next(iter(named), None) or next((key for key in texts if not _names_tags(key)), None)


def tag_keys(records: Sequence[Record], taken: Sequence[str | None]) -> list[str]:
    """The lists that may be the tags: those with the likeliest names."""
    keys = [key for key in list_keys(records) if key not in taken]
    usual = [key for key in keys if name_key(key) in LABEL_NAMES]
    return usual or list(filter(_names_tags, keys)) or keys


def _has_list(record: Record, key: str) -> bool:
    return isinstance(record.get(key), list)


def _names_tags(key: str) -> bool:
    return name_key(key) in LABEL_NAMES or key.lower().endswith(("tags", "labels"))


def read_token_records(source: Source, keys: Sequence[str]) -> Iterator[Passage]:
    """The lists under `keys`, of which the first holds the tokens."""
    parquet = format_by_name(source) == "parquet"
    if parquet and source.options.encoding:
        raise FileError(source.name, "--encoding does not apply to parquet.")
    if not parquet and json_format(source) == "json" and not first_records(source):
        raise FileError(source.name, AS_LINES)
    for records, origin in parquet_records(source) if parquet else json_lines(source):
        columns: dict[str, list[Any]] = {key: [] for key in keys}
        ends = [0]
        for number, record in enumerate(records):
            _check(record, keys, origin, number)
            for key, column in columns.items():
                column += record[key]
            ends.append(len(columns[keys[0]]))
        yield Passage(dict(columns), ends, origin, records)


def _check(record: Any, keys: Sequence[str], origin: Origin, number: int) -> None:
    if not isinstance(record, dict):
        raise origin.error(number, 'expected an object, such as {"tokens": [...], "tags": [...]}.')
    for key in keys:
        if key not in record:
            raise origin.error(number, f"there is no {quoted(key)}. The keys are {listed(record)}.")
        if not _has_list(record, key):
            raise origin.error(number, f"{quoted(key)} must be a list, with an item for each token.")
        if len(record[key]) != len(record[keys[0]]):
            sizes = f"{counted(len(record[keys[0]]), 'item')}, but {quoted(key)} has {len(record[key]):,}"
            raise origin.error(number, f"{quoted(keys[0])} has {sizes}. Each token needs one.")
        if None in record[key]:
            raise origin.error(number, f"{quoted(key)} holds a null. Each token needs a value.")
