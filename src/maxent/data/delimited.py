"""CSV and TSV, read by the standard library's strict parser."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from maxent.batch import Origin
from maxent.data.grid import NumberedRow, Row, find_heading, grid_tables, row_naming, usual_width
from maxent.data.source import MAX_LINE, Source
from maxent.data.spelling import Spelling
from maxent.data.table import Table
from maxent.errors import FileError

_SEPARATORS = "\t;,|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\r?\n?')
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


@dataclass(frozen=True)
class Dialect:
    """How lines become cells.

    With `quotes`, a quoted cell may hold separators and line breaks. Without, a line is a row, and
    `unwrap` takes the quotes off a cell that is quoted as a spreadsheet would.
    """

    separator: str
    quotes: bool
    skip: int
    unwrap: bool = False
    padded: bool = False

    def rows(self, file: str, lines: Iterable[str]) -> Iterator[NumberedRow]:
        """Each row with the number of its first line. A blank line has no cells."""
        lines = islice(lines, self.skip, None)
        if not self.quotes:
            for number, line in enumerate(lines, self.skip + 1):
                row = line.rstrip("\r\n").split(self.separator)
                if self.unwrap and '"' in line:
                    row = [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in row]
                yield number, [] if len(row) == 1 and line.isspace() else row
            return
        csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
        reader = csv.reader(lines, delimiter=self.separator, strict=True, skipinitialspace=self.padded)
        number = self.skip + 1
        try:
            for row in reader:
                blank = len(row) == 1 and (row[0].isspace() or (self.padded and not row[0]))
                yield number, [] if blank else row
                number = self.skip + reader.line_num + 1
        except csv.Error as error:
            problem = (
                f"a quoted cell is not closed properly ({error}). If quotes are plain text, pass --no-quotes."
            )
            raise FileError(file, problem, number) from None

    def sample(self, source: Source) -> list[NumberedRow]:
        """The first rows that are not blank, as far as they can be read."""
        rows = []
        with suppress(FileError):  # the sample may end inside a cell; a real fault is met again later
            for number, row in self.rows(source.name, source.head):
                if row:
                    rows.append((number, row))
        return rows

    def names_a_column(self, source: Source, names: Collection[str]) -> bool:
        """Whether a row near the top could be a header that holds one of `names`."""
        return row_naming([row for _, row in self.sample(source)], names) is not None

    def remedy(self, row: Row) -> str:
        """Advice for a row with the wrong number of cells."""
        if not self.quotes and any(cell.startswith('"') for cell in row):
            return "If a spreadsheet quoted this file's cells, pass --quotes."
        name = "tab" if self.separator == "\t" else f'"{self.separator}"'
        how = "be in quotes" if self.quotes else "be in quotes, and needs --quotes"
        return f"A cell that holds a {name} must {how}. For another separator, pass --separator."


def find_dialect(source: Source, names: Collection[str]) -> tuple[Dialect, float]:
    """The dialect that suits the first lines best, and the share of them that it cuts into equal rows."""
    options, habits = source.options, source.habits
    skip, separators = options.skip or 0, "".join(dict.fromkeys(_SEPARATORS + (habits.separator or "")))
    if hint := _EXCEL_HINT.fullmatch(source.head[0] if source.head else ""):
        skip, separators = max(skip, 1), hint[1].replace('"', ",")
    usual = "\t" if options.format == "tsv" else ","

    def trial(separator: str) -> tuple[tuple[int, float, bool], Dialect]:
        quotes = habits.quotes if options.quotes is None and separator == habits.separator else options.quotes
        dialect = Dialect(separator, separator != "\t" if quotes is None else quotes, skip, quotes is None)
        rows = [row for _, row in dialect.sample(source)]
        if rows and len(rows[0]) > 1 and all(cell[:1] == " " for cell in rows[0][1:] if cell):
            padded = replace(dialect, padded=separator != " " and any(rows[0][1:]))
            dialect, rows = padded, [row for _, row in padded.sample(source)]
        width, count = usual_width(rows)
        top = row_naming(rows, names)
        # A line that is just a known name is the header of one column, whatever the rows below it hold.
        lone = top == 0 and (separator == usual or (separator == habits.separator and width == 1))
        named = 0 if top is None else 3 if len(rows[top]) > 1 else lone * (1 + (count == len(rows)))
        share = count / len(rows) if width > 1 else 0.0
        return (named, share, separator == usual and not share), dialect

    (_, share, _), dialect = max(map(trial, options.separator or separators), key=lambda t: t[0])
    if not dialect.quotes and dialect.unwrap:
        cells = (cell for _, row in replace(dialect, unwrap=False).sample(source) for cell in row)
        dialect = replace(dialect, unwrap=all(_QUOTED.fullmatch(cell) for cell in cells if '"' in cell))
    return dialect, share


def read_delimited(source: Source, names: Collection[str]) -> Iterator[Table]:
    dialect, _ = find_dialect(source, names)
    sample = dialect.sample(source)

    def rows() -> Iterator[NumberedRow | None]:
        for item in dialect.rows(source.name, source.lines()):
            if item[1]:
                yield item
            if source.spent:
                yield None

    every_row = rows()
    if not sample:  # the first row is broken, or lies past the first lines
        sample = list(islice(filter(None, every_row), 100))
        every_row = (item for part in (sample, every_row) for item in part)
    heading = find_heading(source.name, sample, source.options, names)

    def spell(width: int) -> Spelling:
        return Spelling.of(source.options, source.habits, dialect.separator if width > 1 else None)

    origin = Origin(source.name, unit="line")
    for table in grid_tables(origin, sample, every_row, heading, spell, dialect.remedy):
        yield replace(table, separator=dialect.separator)
