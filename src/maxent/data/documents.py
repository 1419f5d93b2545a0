"""Formats with one text a row: plain lines, fastText's, and a folder with a sub-folder for each label."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from maxent.batch import Origin
from maxent.data.column import Column
from maxent.data.source import MAX_LINE, Source, split_lines
from maxent.data.table import Table
from maxent.errors import FileError

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)\s*")
TEXT, LABEL, FILE = "text", "label", "file"


def _batches(source: Source) -> Iterator[tuple[int, list[str]]]:
    """Runs of lines without their ends, each with the number of its first line."""
    start, lines = 1, []
    for _, block in source.blocks():
        lines += [line.rstrip("\r\n") for line in split_lines(block)]
        if source.spent and lines:
            yield start, lines
            start, lines = start + len(lines), []
    if lines:
        yield start, lines


def _table(columns: dict[str, list[Any]], origin: Origin) -> Table:
    return Table({name: Column(cells) for name, cells in columns.items()}, len(origin.lines), origin)


def read_lines(source: Source) -> Iterator[Table]:
    """Each line is a row, even a blank one."""
    for start, lines in _batches(source):
        yield _table({TEXT: lines}, Origin(source.name, range(start, start + len(lines)), "line"))


def read_fasttext(source: Source, keep_blank: bool) -> Iterator[Table]:
    for start, lines in _batches(source):
        texts, labels, numbers = [], list[Any](), []
        for number, line in enumerate(lines, start):
            if keep_blank or line.strip():
                parts = FASTTEXT_LABEL.split(line) if "__label__" in line else [line]
                found = [label for label in dict.fromkeys(parts[1::2]) if label]
                labels.append(found if len(found) > 1 else "".join(found))
                texts.append("".join(parts[::2]).strip())
                numbers.append(number)
        yield _table({LABEL: labels, TEXT: texts}, Origin(source.name, numbers, "line"))


def visible_files(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.name in ("Thumbs.db", "desktop.ini", "__MACOSX"):
            continue
        if entry.is_dir():
            yield from visible_files(entry)
        elif entry.is_file():
            yield entry


def _document(path: Path, folder: Source) -> str:
    text = ""
    with Source(path, folder.options, habits=folder.habits) as source:
        for _, block in source.blocks():
            text += block
            if len(text) > MAX_LINE:
                raise FileError(source.name, f"the document is over the limit of {MAX_LINE:,} characters.")
    return text


def read_folder(source: Source) -> Iterator[Table]:
    """A file is a row, and its label is the sub-folder that holds it. A file at the top has no label."""
    columns: dict[str, list[str]] = {FILE: [], LABEL: [], TEXT: []}
    size = 0
    for path in visible_files(source.path):
        name = path.relative_to(source.path)
        columns[FILE].append(name.as_posix())
        columns[LABEL].append(name.parts[0] if len(name.parts) > 1 else "")
        columns[TEXT].append(_document(path, source))
        size += len(columns[TEXT][-1])
        if source.batch_size and size >= source.batch_size:
            yield _table(columns, Origin(source.name, columns[FILE], FILE))
            columns, size = {FILE: [], LABEL: [], TEXT: []}, 0
    if columns[FILE]:
        yield _table(columns, Origin(source.name, columns[FILE], FILE))
