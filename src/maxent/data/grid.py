"""From a grid of cells, as a CSV file or a worksheet has them, to tables: its header, and what is no row."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from typing import Any, Self, TypeAlias

import numpy as np

from maxent.arrays import Array, Floats
from maxent.batch import Origin
from maxent.data.cells import Kind, read_cell
from maxent.data.column import Column
from maxent.data.levels import text_of
from maxent.data.options import ReadOptions
from maxent.data.spelling import Spelling
from maxent.data.table import NO_NAME, Table, name_key
from maxent.errors import FileError, NoRows, warn
from maxent.wording import counted, listed

Row: TypeAlias = list[Any]
"""Text, and in a worksheet typed values too. A header is found from the text of the first rows."""
NumberedRow: TypeAlias = tuple[int, Row]

_MAX_TITLE = 20
_TOTAL = re.compile(
    r"(?i)\W*((grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|somme|suma)|合计|总计|合計)\W*"
)


@dataclass(frozen=True)
class Heading:
    """How a grid starts: its columns' names, and how many rows come before the data."""

    names: list[str]
    rows_above: int
    has_header: bool


def usual_width(rows: Iterable[Row]) -> tuple[int, int]:
    """The commonest number of cells (the greater, in a tie), and how many rows have it."""
    return max(Counter(map(len, rows)).items(), key=lambda item: item[::-1], default=(0, 0))


def row_naming(rows: Sequence[Row], names: Collection[str]) -> int | None:
    """The first of the opening rows that names the most columns in `names`, if one names any."""
    keys = set(map(name_key, names))
    found = [len(keys.intersection(map(name_key, row))) for row in rows[:_MAX_TITLE]]
    return found.index(max(found)) if any(found) else None


def find_heading(
    file: str, sample: list[NumberedRow], options: ReadOptions, names: Collection[str]
) -> Heading:
    """Read the start of a grid, without its blank lines. `names` are the ones a header is likely to hold."""
    rows = [row for _, row in sample]
    if not rows:
        raise NoRows(file)
    if options.header is False:
        return Heading(_column_names(file, [""] * len(rows[0])), 0, False)
    searching = options.skip is None
    top = row_naming(rows if searching else rows[:1], names)
    if top is None or _looks_like_data(rows[top:], names) or (top and _looks_like_data(rows[top - 1 :])):
        top = _title_length(rows) if searching else 0
        if not options.header and not _is_header(file, sample[top][0], rows[top:]):
            if top and (len(rows[0]) != len(rows[top]) or not _looks_like_data(rows)):
                problem = (
                    f"this line is unlike the rest. If it is a title, pass --skip {sample[top][0] - 1}; "
                    "if it is a row, pass --no-header."
                )
                raise FileError(file, problem, sample[0][0])
            return Heading(_column_names(file, [""] * len(rows[0])), 0, False)
    if any(cell.strip() for row in rows[:top] for cell in row):
        warn(file, f"the header is on line {sample[top][0]}, so what is above it was left out.")
    return Heading(_column_names(file, rows[top]), top + 1, True)


def _title_length(rows: list[Row]) -> int:
    """How many opening rows are of another shape than the table below them."""
    width = usual_width(rows)[0]
    filled = usual_width([cell for cell in row if cell.strip()] for row in rows)[0]
    for index, row in enumerate(rows[:_MAX_TITLE]):
        cells = sum(bool(cell.strip()) for cell in row)
        if filled <= len(row) and cells <= width and cells > min(filled - 1, max(1, filled // 2)):
            return index
    return 0


def _columns_below(rows: list[Row]) -> Iterator[tuple[str, list[str]]]:
    """Each cell of the first row, with the filled cells under it. A repeat of that row does not count."""
    below = [row for row in rows[1:] if row != rows[0]]
    for index, cell in enumerate(rows[0]):
        if cell := cell.strip():
            yield cell, [text for row in below if index < len(row) and (text := row[index].strip())]


def _looks_like_data(rows: list[Row], only: Collection[str] = ()) -> bool:
    """Whether a cell of the first row (`only` one of these) recurs in its column, as a name would not."""
    keys = set(map(name_key, only))
    return any(
        below.count(cell) > min(2, len(below) // 10) and not _is_value(cell)
        for cell, below in _columns_below(rows)
        if not keys or name_key(cell) in keys
    )


def _is_value(cell: str) -> bool:
    return read_cell(cell).kind in (Kind.NUMBER, Kind.DATE, Kind.BOOLEAN)


def _over_numbers(rows: list[Row]) -> list[str]:
    return [cell for cell, below in _columns_below(rows) if below and all(map(_is_value, below))]


def names_over_numbers(rows: list[Row]) -> bool:
    """Whether the first row has a word above numbers or dates, or counts the columns as pandas does."""
    counting = len(rows[0]) > 2 and rows[0] == list(map(str, range(len(rows[0]))))
    return counting or any(read_cell(cell).kind == Kind.WORD for cell in _over_numbers(rows))


def _is_header(file: str, line: int, rows: list[Row]) -> bool:
    if names_over_numbers(rows):
        return True
    columns = list(_columns_below(rows))
    if _over_numbers(rows) or any(cell in below for cell, below in columns):
        return False
    if all(len(cell) <= 40 and len(cell.split()) <= 3 for cell, _ in columns):
        return True
    raise FileError(file, "this line could be a header or a row. Pass --header or --no-header.", line)


def _column_names(file: str, header: Row) -> list[str]:
    names = [cell.strip() or f"column{number}" for number, cell in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise FileError(file, f"more than one column is named {listed(repeated)}. Rename them.")
    return names


def is_blank(cells: Iterable[Any]) -> bool:
    return not any(text_of(cell).strip() for cell in cells)


def grid_tables(
    origin: Origin,
    sample: list[NumberedRow],
    rows: Iterator[NumberedRow | None],
    heading: Heading,
    spell: Callable[[int], Spelling],
    remedy: Callable[[Row], str],
) -> Iterator[Table]:
    """Cut a grid into tables, one at each `None` in `rows` and one at the end. Only the first may be empty.

    A column with no name and no values is dropped. A row of the wrong length is an error, for which `remedy`
    has the advice. `spell` gives the spelling of a file with so many columns.
    """
    header = sample[heading.rows_above - 1][1] if heading.has_header else [""] * len(heading.names)
    below = [row for _, row in sample[heading.rows_above :]]
    named = [index for index, name in enumerate(header) if name.strip()]
    used = {*named, *(i for i in range(len(header)) if not is_blank(row[i] for row in below if i < len(row)))}
    used, width = used or {0}, len(header)
    least, spelling = max(named or used) + 1, spell(len(used))
    blank = (heading.has_header and NO_NAME.fullmatch(cell.strip()) for cell in header)
    unnamed = frozenset(compress(heading.names, blank))
    repeat = header if heading.has_header and len(used) > 1 else None

    def table() -> Table:
        columns = {
            name: Column(list(cells))
            for index, (name, *cells) in enumerate(zip(heading.names, *batch, strict=False))
            if index in used or not is_blank(cells)
        }
        place = Origin(origin.name, np.array(lines, np.int64), origin.unit)
        return Table(columns, len(batch), place, spelling, heading.has_header, unnamed=unnamed)

    def refuse(line: int, problem: str) -> FileError:
        return FileError(f"{origin.name}, {origin.unit} {line}", problem)

    batch: list[Row] = []
    lines: list[int] = []
    started = False
    for _ in islice(filter(None, rows), heading.rows_above):
        pass
    for item in rows:
        if item is None:
            if batch:
                yield table()
                batch, lines, started = [], [], True
            continue
        line, row = item
        if len(row) != width:
            if is_blank(row) and len(row) < least:
                continue
            if len(row) < least or not is_blank(row[width:]):
                raise refuse(line, f"{counted(len(row), 'cell')} where {least} were expected. {remedy(row)}")
            row += [""] * (width - len(row))
        if row == repeat:
            raise refuse(line, "the header comes again, as when files are joined. Remove it.")
        batch.append(row)
        lines.append(line)
    if batch or not started:
        yield table()


def _readings(column: Column) -> Floats:
    """Two rows of numbers, one for each way to read the cells."""
    _, first, second, *_ = column.cells
    return np.nan_to_num([np.where(first == first, first, second), np.where(second == second, second, first)])


class SumRow:
    """A grid's last row is no row if its numbers add up those above: all, or any beside the word Total."""

    def __init__(self) -> None:
        self._table: Table | None = None
        self._last = -1
        self._earlier: dict[str, Floats] = {}

    def add(self, table: Table, labels: Array | None = None) -> Self:
        """The grid's next rows. Those with no label are left out anyway, so the last with one is judged."""
        for name, column in self._table.columns.items() if self._table else ():
            with np.errstate(over="ignore", invalid="ignore"):
                self._earlier[name] = self._earlier.get(name, 0.0) + _readings(column).sum(axis=1)
        rows = range(len(table) - 1, -1, -1)
        self._table = table
        self._last = next((row for row in rows if labels is None or labels[row] is not None), -1)
        return self

    def refuse(self) -> None:
        if not (table := self._table) or self._last < 0:
            return
        cells = {name: column.value(self._last) for name, column in table.columns.items()}
        worded, found = any(isinstance(c, str) and _TOTAL.fullmatch(c) for c in cells.values()), False
        for name in (name for name, cell in cells.items() if read_cell(cell).kind == Kind.NUMBER):
            readings = _readings(table.columns[name])
            above, below = readings[:, : self._last], readings[:, self._last]
            with np.errstate(over="ignore", invalid="ignore"):
                totals = above.sum(axis=1) + self._earlier.get(name, 0.0)
                sums = np.isclose(totals, below, rtol=1e-2 if worded else 1e-9, atol=0) & (below != 0)
            sums &= name in self._earlier or np.count_nonzero(above, axis=1) >= (2 if worded else 10)
            if not (worded or sums.any()):
                return
            # Labels such as -1 and 1 can add up to one of themselves by chance.
            found |= (sums & (worded or (above != below[:, None]).all(axis=1))).any()
        if found:
            raise table.origin.error(self._last, "this row adds up the rows above it. Remove it.")
