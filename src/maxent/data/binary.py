"""Parquet files and worksheets, read by PyArrow and Calamine."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa

from maxent.batch import Origin
from maxent.data.frames import as_table
from maxent.data.grid import NumberedRow, find_heading, grid_tables, is_blank, row_naming
from maxent.data.levels import text_of
from maxent.data.source import Source
from maxent.data.spelling import Spelling
from maxent.data.table import Table
from maxent.errors import FileError, warn
from maxent.runtime.extras import require
from maxent.wording import listed, quoted

_BATCH_ROWS = 8192
_SAMPLE_ROWS = 2000
_LIST = re.compile(r"\w*list<(?!\w+: (time|date|duration))")


@contextmanager
def _refusing_damage(source: Source, kind: str) -> Iterator[None]:
    if source.is_stdin:
        raise FileError(source.name, f"{kind} cannot be read from a pipe. Name the file.")
    source.path.stat()
    try:
        yield
    except (FileError, KeyboardInterrupt, GeneratorExit, MemoryError, PermissionError):
        raise
    except BaseException as error:  # Calamine reports some damage as a Rust panic, which is no Exception
        raise FileError(source.name, f"this is not {kind}, or it is damaged ({error}).") from None


def _arrow_tables(source: Source) -> Iterator[pa.Table]:
    """A folder is one data set, whose `name=value` sub-folders are columns."""
    if source.path.is_dir():
        from pyarrow import dataset

        whole = dataset.dataset(source.path, format="parquet", partitioning="hive")
        read, batches = whole.to_table, whole.to_batches
    else:
        from pyarrow import parquet

        file = parquet.ParquetFile(source.path)
        read, batches = file.read, file.iter_batches
    if source.batch_size:
        yield from (pa.Table.from_batches([batch]) for batch in batches(batch_size=_BATCH_ROWS))
    else:
        yield read()


def read_parquet(source: Source, spelling: Spelling) -> Iterator[Table]:
    with _refusing_damage(source, "a Parquet file"):
        done = 0
        for arrow in _arrow_tables(source):
            arrow.validate(full=True)
            row_numbers = [
                name for name in arrow.column_names if name.startswith(("__index_level_", "__null_dask_"))
            ]
            origin = Origin(source.name, range(done + 1, done + len(arrow) + 1))
            yield replace(as_table(arrow.drop_columns(row_numbers), origin), spelling=spelling)
            done += len(arrow)


def parquet_records(source: Source, sample: int | None = None) -> Iterator[tuple[list[Any], Origin]]:
    """A dict for each row. Lists of class numbers have the classes' names.

    A `sample` is so many rows of each batch, with nulls in all but the lists that may be tokens or tags.
    """
    with _refusing_damage(source, "a Parquet file"):
        done = 0
        for arrow in _arrow_tables(source):
            arrow.validate(full=True)
            names = arrow.column_names
            kept = [at for at, kind in enumerate(arrow.schema.types) if not sample or _LIST.match(str(kind))]
            records = [dict.fromkeys(names) | row for row in arrow.select(kept).slice(0, sample).to_pylist()]
            for key, classes in _class_names(arrow.schema):
                for record in (record for record in records if record.get(key)):
                    record[key] = [classes.get(number, "_") for number in record[key]]
            yield records, Origin(source.name, range(done + 1, done + len(records) + 1))
            done += len(arrow)


def _class_names(schema: pa.Schema) -> Iterator[tuple[str, dict[int, str]]]:
    """Hugging Face's `datasets` keeps them beside the schema, and numbers an unknown class -1."""
    info = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {})
    for key, feature in info.get("features", {}).items():
        item = feature[0] if isinstance(feature, list) else feature.get("feature")
        if isinstance(item, dict) and item.get("names") and item.get("_type") == "ClassLabel":
            yield key, dict(enumerate(item["names"]))


def _sheet_rows(calamine: Any, workbook: Any, name: str, skip: int) -> list[NumberedRow]:
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:  # in OpenDocument
        sheet, merged = workbook.get_sheet_by_name(name, load_merged_cells=False), []
    grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[cell.value if isinstance(cell, calamine.CellError) else cell for cell in row] for row in grid]
    filled = [number for number, row in enumerate(rows, 1) if number > skip and not is_blank(row)]
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return [(number, rows[number - 1]) for number in range(filled[0], filled[-1] + 1)] if filled else []


def _as_text(rows: list[NumberedRow]) -> list[NumberedRow]:
    return [(number, list(map(text_of, row))) for number, row in rows[:_SAMPLE_ROWS]]


def read_worksheet(source: Source, names: Collection[str], spelling: Spelling) -> Iterator[Table]:
    calamine, options = require("python_calamine", "tables", "Reading a workbook"), source.options
    with _refusing_damage(source, "a workbook"), source.path.open("rb") as file:
        workbook = calamine.CalamineWorkbook.from_filelike(file)
        if options.sheet is not None and options.sheet not in workbook.sheet_names:
            problem = f"no sheet is named {quoted(options.sheet)}. It has {listed(workbook.sheet_names)}."
            raise FileError(source.name, problem)
        wanted = workbook.sheet_names if options.sheet is None else [options.sheet]
        sheets = {n: rows for n in wanted if (rows := _sheet_rows(calamine, workbook, n, options.skip or 0))}
    if len(sheets) > 1:
        likely = [n for n in sheets if row_naming([row for _, row in _as_text(sheets[n])], names) is not None]
        if len(likely) != 1:
            raise FileError(
                source.name, f"the sheets {listed(sheets)} all hold data. Choose one with --sheet."
            )
        warn(source.name, f"read the sheet {quoted(likely[0])}. To read another, pass --sheet.")
        sheets = {likely[0]: sheets[likely[0]]}
    rows = next(iter(sheets.values()), [])
    heading = find_heading(source.name, sample := _as_text(rows), options, names)
    advice = "Name each column in the header."
    yield from grid_tables(
        Origin(source.name), sample, iter(rows), heading, lambda _: spelling, lambda _: advice
    )
