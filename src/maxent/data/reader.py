"""The way in: open a file in any format, and get its tables, whole or in batches."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from maxent.data import binary, documents, records
from maxent.data.arff import read_arff
from maxent.data.column import Column
from maxent.data.delimited import read_delimited
from maxent.data.formats import format_by_content, format_by_name
from maxent.data.grid import SumRow
from maxent.data.options import GRIDS, SENTENCES, SPARSE, UNSTATED, ReadOptions
from maxent.data.source import FileName, Source
from maxent.data.spelling import Spelling
from maxent.data.table import Table
from maxent.errors import FileError, NoRows

BATCH_SIZE = 1 << 21
"""Characters in a batch: enough to keep the threads busy, and little beside the model's own memory."""


def settle(source: Source, names: Collection[str], format: str | None = None) -> str:
    """Give the source the format that the user, its name, the caller or its content gives, in that order.

    `names` are those that a header is likely to hold. An option that means nothing in the format is refused.
    """
    format = source.options.format or format_by_name(source) or format or format_by_content(source, names)
    if format in SENTENCES:
        raise FileError(
            source.name, f"--format {format} is for a tagger's sentences, but rows are needed here."
        )
    return read_as(source, format)


def read_as(source: Source, format: str) -> str:
    for name in source.options.misfits(format):
        raise FileError(
            source.name, f"--{name.replace('_', '-')} does not apply to {format}. For another, pass --format."
        )
    source.options = replace(source.options, format=format)
    return format


def tables(source: Source, names: Collection[str], keep_blank: bool = False) -> Iterator[Table]:
    """The rows of a source whose format is settled."""
    for table in _read(source, names, keep_blank):
        keys = {
            name: Column([value] * len(table)) for name, value in source.keys.items() if not table.find(name)
        }
        yield replace(table, columns=table.columns | keys) if keys else table


def _read(source: Source, names: Collection[str], keep_blank: bool) -> Iterator[Table]:
    spelling = Spelling.of(source.options, source.habits, None)
    match source.options.format:
        case "csv" | "tsv":
            return read_delimited(source, names)
        case "jsonl":
            return records.read_json_lines(source, spelling)
        case "json":
            return records.read_json_array(source, names, spelling)
        case "parquet":
            return binary.read_parquet(source, spelling)
        case "xlsx":
            return binary.read_worksheet(source, names, spelling)
        case "arff":
            return read_arff(source, spelling)
        case "folder":
            return documents.read_folder(source)
        case "fasttext":
            return documents.read_fasttext(source, keep_blank)
    return documents.read_lines(source)


def read_table(
    path: FileName,
    options: ReadOptions = UNSTATED,
    names: Collection[str] = (),
    habits: ReadOptions = UNSTATED,
) -> Table:
    """A whole file as one table, which has at least one row, and no blank ones."""
    with Source(path, options, habits=habits) as source:
        return whole_table(source, names)


def whole_table(source: Source, names: Collection[str]) -> Table:
    """As `read_table`, for a source whose start has been looked at."""
    if (format := settle(source, names)) in SPARSE:
        raise FileError(
            source.name, f"this looks like {format}, not a table. If it is one, pass --format csv."
        )
    table = next(tables(source, names), None)
    if table and format in GRIDS:
        table = without_blank_rows(table)
        SumRow().add(table).refuse()
    if not table:
        raise NoRows(source.name)
    return table


def without_blank_rows(table: Table) -> Table:
    """A line of nothing but separators is how a spreadsheet saves a blank row."""
    blank = table.rows_where(Column.is_blank)
    return table.take(np.setdiff1d(np.arange(len(table)), blank)) if len(blank) else table
