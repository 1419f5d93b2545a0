"""Writing a table's rows back, with answers beside them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

from maxent.arrays import Floats
from maxent.data.cells import Kind, read_cell
from maxent.data.formats import format_by_name
from maxent.data.levels import text_of
from maxent.data.source import Source
from maxent.data.spelling import SECOND, evidence
from maxent.data.table import Table, name_key
from maxent.data.writers import CsvWriter, inert, json_text
from maxent.errors import FileError


def cell_json(value: Any) -> Any:
    """A cell as text, or as a list of texts. A time keeps its zone."""
    if getattr(value, "tzinfo", None):
        return value.isoformat()
    return list(map(text_of, value)) if isinstance(value, tuple) else text_of(value)


def _cell(value: Any) -> str:
    if not isinstance(value, tuple):
        return inert(cell_json(value))
    return json_text(value if read_cell(value).kind == Kind.VECTOR else cell_json(value))


def passed_through(table: Table) -> dict[str, Sequence[str]]:
    """Cells from a CSV file stay as they were. Any others are made safe for a spreadsheet."""
    if table.separator:
        return {name: column.texts() for name, column in table.columns.items()}
    return {inert(name): column.mapped(_cell).tolist() for name, column in table.columns.items()}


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


def write_beside(table: Table, name: str, values: Floats, stream: TextIO, wanted: str | None) -> None:
    """Write the rows in the file's own decimal mark, and in its separator unless another is `wanted`."""
    separator, spelling = table.separator or ",", table.spelling
    if wanted and (wanted == "\t") != (separator == "\t"):
        separator = wanted
    cells = list(map(repr, values.tolist()))
    commas = (SECOND in evidence(column.cells, Kind.NUMBER) for column in table.columns.values())
    if table.separator and spelling.has_decimal_commas and (Kind.NUMBER in spelling.stated or any(commas)):
        cells = [cell.replace(".", ",") for cell in cells]
    CsvWriter(stream, separator).write({**passed_through(table), name: cells})
