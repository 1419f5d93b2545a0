"""Finding the header in a grid of cells, as a CSV file or a worksheet has them, and naming the columns."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias

from maxent.data.options import ReadOptions
from maxent.data.rows import Origin, Table, name_key
from maxent.errors import FileError, warn
from maxent.wording import counted, listed

Row: TypeAlias = list[str]
NumberedRow: TypeAlias = tuple[int, Row]

_MAX_TITLE = 20
_GAPS = ("?", "NA", "NaN", "nan")
_NUMBER = re.compile(r"\s*[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?\s*")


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
        raise FileError(file, "there are no rows.")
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
        below.count(cell) > min(2, len(below) // 10) and not _NUMBER.fullmatch(cell)
        for cell, below in _columns_below(rows)
        if not keys or name_key(cell) in keys
    )


def _over_numbers(rows: list[Row]) -> list[str]:
    return [cell for cell, below in _columns_below(rows) if below and all(map(_NUMBER.fullmatch, below))]


def names_over_numbers(rows: list[Row]) -> bool:
    """Whether the first row has a word above a column of numbers, or counts the columns as pandas does."""
    counting = len(rows[0]) > 2 and rows[0] == list(map(str, range(len(rows[0]))))
    return counting or any(not _NUMBER.fullmatch(cell) and cell not in _GAPS for cell in _over_numbers(rows))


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


def grid_tables(
    origin: Origin,
    sample: list[NumberedRow],
    rows: Iterator[NumberedRow | None],
    heading: Heading,
    remedy: Callable[[Row], str],
) -> Iterator[Table]:
    """Cut a grid into tables, one at each `None` in `rows` and one at the end. Only the first may be empty.

    Empty cells past the last column are dropped. Any other row of the wrong length is an error, for which
    `remedy` has the advice.
    """
    header = sample[heading.rows_above - 1][1] if heading.has_header else [""] * len(heading.names)
    used = [
        index
        for index, name in enumerate(header)
        if name.strip()
        or any(row[index].strip() for _, row in sample[heading.rows_above :] if index < len(row))
    ] or [0]
    unused = sorted(set(range(used[-1])) - set(used))
    width = used[-1] + 1
    repeat = header if heading.has_header and len(used) > 1 else None

    def table() -> Table:
        columns = {heading.names[index]: [row[index] for row in batch] for index in used}
        return Table(columns, Origin(origin.file, lines, origin.unit), heading.has_header)

    def refuse(line: int, problem: str) -> FileError:
        return FileError(f"{origin.file}, {origin.unit} {line}", problem)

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
        if len(row) != width and (len(row) < width or "".join(row[width:]).strip()):
            if not "".join(row).strip():
                continue
            raise refuse(line, f"{counted(len(row), 'cell')} where {width} were expected. {remedy(row)}")
        if unused and any(row[index].strip() for index in unused):
            raise refuse(line, "a value stands in a column that has no name. Name it in the header.")
        if row == repeat:
            raise refuse(line, "the header comes again, as when files are joined. Remove it.")
        batch.append(row)
        lines.append(line)
    if batch or not started:
        yield table()
