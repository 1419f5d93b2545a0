"""Writing users' text so that it stays text: in a terminal, a spreadsheet and JSON."""

import json
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from maxent.data.source import STDIN, FileName
from maxent.errors import FileError
from maxent.wording import CONTROL, escaped

_FORMULA = re.compile(r"\s*[-+=@]|[\t\r]")
_PLAIN = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[-+]")


def inert(cell: str) -> str:
    """`cell`, with an apostrophe in front if a spreadsheet would take it for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _PLAIN.fullmatch(cell) else cell


def inert_column(cells: Iterable[str]) -> list[str]:
    return list(map(inert, cells))


class CsvWriter:
    """Writes batches of columns as CSV, under one header. Cells are written as they are given.

    On a terminal, control characters are spelled out as well.
    """

    def __init__(self, stream: TextIO, separator: str = ",") -> None:
        self._stream, self._separator = stream, separator
        self._special = re.compile(f'["\r\n{re.escape(separator)}]')
        self._names: list[str] | None = None

    def write(self, columns: Mapping[str, Sequence[str]]) -> None:
        if self._names is None:
            self._names = list(columns)
            self._write_rows([self._quoted(self._names)])
        if late := [name for name in columns if name not in self._names]:
            raise ValueError(
                f'The column "{late[0]}" first appears after the header was written. Use --json.'
            )
        blank = [""] * max(map(len, columns.values()))
        self._write_rows(zip(*(self._quoted(columns.get(name, blank)) for name in self._names), strict=True))

    def _quoted(self, cells: Sequence[str]) -> Sequence[str]:
        special = self._special.search
        if not special("".join(cells)):
            return cells
        return ['"' + cell.replace('"', '""') + '"' if special(cell) else cell for cell in cells]

    def _write_rows(self, rows: Iterable[Sequence[str]]) -> None:
        text = "".join([(self._separator.join(row) or '""') + "\n" for row in rows])
        if self._stream.isatty():
            text = CONTROL.sub(escaped, text).replace("\r", "\\r")
        self._stream.write(text)
        self._stream.flush()


def _jsonable(value: Any) -> Any:
    """`value` in JSON's own types. JSON has no infinity, so it is the text `"Infinity"`; NaN is null."""
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, Mapping):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_jsonable, value))
    return _jsonable(value.tolist()) if hasattr(value, "tolist") else value


def json_text(value: object, indent: int | None = None) -> str:
    """Valid JSON that keeps all text exactly, and holds nothing that a terminal acts on."""
    text = json.dumps(_jsonable(value), ensure_ascii=False, allow_nan=False, indent=indent, default=str)
    return CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def check_outputs(outputs: Iterable[FileName | None], inputs: Iterable[FileName | None]) -> None:
    """Refuse, before any work, an output path that cannot be a file, or is an input or another output."""
    taken = list(filter(None, inputs))
    for output in outputs:
        if output is not None and str(output) != STDIN:
            _check_output(output, taken)
            taken.append(output)


def _check_output(output: FileName, taken: list[FileName]) -> None:
    path = Path(output)
    if path.is_dir():
        raise FileError(str(output), "this is a folder. Name a file to write.")
    if not path.parent.is_dir():
        raise FileError(str(output), f"there is no folder {path.parent} to write it in.")
    if not os.access(path.resolve().parent, os.W_OK) and not path.is_char_device() and not path.is_fifo():
        raise FileError(str(output), "its folder cannot be written to.")
    for other in taken:
        other = Path("/dev/stdin" if str(other) == STDIN else other)
        same = other.is_file() and path.exists() and path.samefile(other)
        if same or path.resolve() == other.resolve():
            raise FileError(
                str(output), "this file is also an input or another output. Write to another path."
            )
        if other.is_dir() and other.resolve() in path.resolve().parents:
            raise FileError(
                str(output), f"this is inside {other}, which is being read. Write to another path."
            )
