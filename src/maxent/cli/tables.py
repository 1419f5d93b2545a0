"""Taking numbers from a table's cells, and writing its rows back with one more column."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from maxent.arrays import Array, Floats
from maxent.cli import console
from maxent.data.examples import input_columns
from maxent.data.formats import format_by_name
from maxent.data.rows import Table, name_key
from maxent.data.source import Source
from maxent.data.writers import CsvWriter, passed_through
from maxent.errors import FileError
from maxent.features.columns import TextColumn


def rows_of(table: Table, rows: Array) -> Table:
    kept = rows.tolist()
    columns = {name: [cells[row] for row in kept] for name, cells in table.columns.items()}
    return replace(table, columns=columns, origin=table.origin.take(kept))


def without_blank_rows(table: Table) -> Table:
    """A line of nothing but separators is how a spreadsheet saves a blank row."""
    filled = np.array([any(map(str.strip, row)) for row in zip(*table.columns.values(), strict=True)])
    return rows_of(table, np.flatnonzero(filled)) if filled.any() and not filled.all() else table


def cells_of(
    table: Table, names: Iterable[str], roles: Mapping[str, str], decimal: str | None
) -> dict[str, list[str]]:
    """Some columns as a model takes them. The others are not looked at, so cannot be at fault."""
    return input_columns(
        replace(table, columns={name: table.columns[name] for name in names}), decimal, roles
    )


def numbers_of(table: Table, name: str, decimal: str | None) -> Floats:
    with table.origin.naming_rows():
        return TextColumn(name, cells_of(table, [name], {name: "number"}, decimal)[name]).complete_numbers()


def separator_for(path: Path | None) -> str | None:
    """The separator that an output's name asks for. A name that promises another format is refused."""
    suffix = path.suffix.lower() if path else ""
    if path and (suffix in (".gz", ".json") or format_by_name(Source(path)) not in (None, "csv", "tsv")):
        raise FileError(str(path), "the rows are written as CSV or TSV. Name a .csv or a .tsv file.")
    return "\t" if suffix in (".tsv", ".tab") else "," if suffix == ".csv" else None


def free_name(table: Table, name: str) -> str:
    while name_key(name) in set(map(name_key, table.columns)):
        name = f"new_{name}"
    return name


def write_beside(table: Table, name: str, values: Floats, path: Path | None, decimal: str | None) -> None:
    """Write the rows as they were read, in the file's own separator and decimal mark, with the values."""
    wanted = separator_for(path)
    separator = table.separator or ","
    if wanted and (wanted == "\t") != (separator == "\t"):
        separator = wanted
    cells = list(map(repr, values.tolist()))
    if decimal == "," or (decimal is None and separator == ";" and _has_decimal_commas(table)):
        cells = [cell.replace(".", ",") for cell in cells]
    with console.output(path) as stream:
        CsvWriter(stream, separator).write({**passed_through(table), name: cells})


def _has_decimal_commas(table: Table) -> bool:
    cells = (
        cell.strip().lstrip("+-").partition(",")
        for column in table.columns.values()
        for cell in column[:1000]
    )
    return any(whole.isdigit() and fraction.isdigit() for whole, _, fraction in cells)
