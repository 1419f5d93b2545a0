"""Typed values, as JSON, Parquet and worksheets hold them, turned into text cells."""

import datetime
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Self


class ListCell(str):
    """A cell that holds several values, such as a JSON list. As text, it is those values with spaces."""

    items: list[str]
    numeric: bool

    def __new__(cls, items: Iterable[str], numeric: bool = False) -> Self:
        items = list(items)
        cell = super().__new__(cls, " ".join(items))
        cell.items, cell.numeric = items, numeric
        return cell

    def __reduce__(self) -> tuple[type[Self], tuple[list[str], bool]]:
        return type(self), (self.items, self.numeric)


class Number(str):
    """A JSON number, as it was typed."""


def cell_text(value: object) -> str:
    """The text that a person would have typed for `value`. A missing value is empty."""
    match value:
        case str():
            return str(value)
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case float():
            return "" if math.isnan(value) else repr(value).removesuffix(".0")
        case list() | tuple():
            numeric = bool(value) and all(type(item) in (Number, int, float) for item in value)
            return ListCell(map(cell_text, value), numeric)
        case dict():
            return json.dumps(value, ensure_ascii=False, default=str)
        case bytes():
            return value.decode()
        case datetime.date() | datetime.time():
            return value.isoformat()
    return str(value)


def flattened(record: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    """A record's cells by name. The fields of a nested record are named `outer.inner`."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name.strip()}.")
        else:
            yield prefix + name.strip(), cell_text(value)
