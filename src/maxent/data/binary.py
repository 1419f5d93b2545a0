"""Parquet files and worksheets, read by PyArrow and Calamine."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from maxent.data.cells import cell_text
from maxent.data.header import NumberedRow, find_heading, grid_tables, row_naming
from maxent.data.options import ReadOptions
from maxent.data.rows import Origin, Table
from maxent.data.source import Source
from maxent.errors import FileError, warn
from maxent.runtime.extras import require
from maxent.wording import listed, quoted

_BATCH_ROWS = 8192
_SAMPLE_ROWS = 2000


@contextmanager
def _refusing_damage(source: Source, kind: str) -> Iterator[None]:
    if source.is_stdin:
        raise FileError(source.name, f"{kind} cannot be read from a pipe. Name the file.")
    source.path.stat()
    try:
        yield
    except (FileError, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:  # Calamine reports some damage as a Rust panic, which is no Exception
        raise FileError(source.name, f"this is not {kind}, or it is damaged ({error}).") from None


def _arrow_cells(arrow: Any, column: Any) -> list[str]:
    if arrow.types.is_float32(column.type):  # the shortest text that gives the same float32: 0.1
        return ["" if text in (None, "nan") else text for text in column.cast(arrow.string()).to_pylist()]
    return list(map(cell_text, column.to_pylist()))


def read_parquet(source: Source) -> Iterator[Table]:
    arrow = require("pyarrow", "tables", "Reading Parquet")
    parquet = require("pyarrow.parquet", "tables", "Reading Parquet")
    with _refusing_damage(source, "a Parquet file"), parquet.ParquetFile(source.path) as file:
        done = 0
        batches = (arrow.Table.from_batches([batch]) for batch in file.iter_batches(_BATCH_ROWS))
        for table in batches if source.batch_size else [file.read()]:
            while any(arrow.types.is_struct(field.type) for field in table.schema):
                table = table.flatten()
            table.validate(full=True)
            names = [name.strip() for name in table.column_names]
            if len(set(names)) < len(names):
                raise FileError(source.name, f"some columns have the same name: {listed(names)}.")
            columns = {
                name: _arrow_cells(arrow, column)
                for name, column in zip(names, table.columns, strict=True)
                if not name.startswith("__index_level_")  # the row numbers that pandas adds
            }
            yield Table(columns, Origin(source.name, range(done + 1, done + len(table) + 1), "row"))
            done += len(table)


def _sheet_rows(workbook: Any, name: str, skip: int) -> list[NumberedRow]:
    values = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
    rows = ((number, list(map(cell_text, row))) for number, row in enumerate(values, 1) if number > skip)
    return [(number, row) for number, row in rows if "".join(row).strip()]


def read_worksheet(source: Source, options: ReadOptions, names: Collection[str]) -> Iterator[Table]:
    calamine = require("python_calamine", "tables", "Reading a workbook")
    with _refusing_damage(source, "a workbook"), source.path.open("rb") as file:
        workbook = calamine.CalamineWorkbook.from_filelike(file)
        if options.sheet is not None and options.sheet not in workbook.sheet_names:
            problem = f"no sheet is named {quoted(options.sheet)}. It has {listed(workbook.sheet_names)}."
            raise FileError(source.name, problem)
        wanted = workbook.sheet_names if options.sheet is None else [options.sheet]
        sheets = {name: rows for name in wanted if (rows := _sheet_rows(workbook, name, options.skip or 0))}
    if len(sheets) > 1:
        likely = [n for n, rows in sheets.items() if row_naming([row for _, row in rows], names) is not None]
        if len(likely) != 1:
            raise FileError(
                source.name, f"the sheets {listed(sheets)} all hold data. Choose one with --sheet."
            )
        warn(source.name, f"read the sheet {quoted(likely[0])}. To read another, pass --sheet.")
        sheets = {likely[0]: sheets[likely[0]]}
    rows = next(iter(sheets.values()), [])
    sample = rows[:_SAMPLE_ROWS]
    heading = find_heading(source.name, sample, options, names)
    origin = Origin(source.name, (), "row")
    yield from grid_tables(origin, sample, iter(rows), heading, lambda _: "Name each column in the header.")
