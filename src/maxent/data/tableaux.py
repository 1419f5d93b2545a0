"""Tableaux of constraint violations, in OTSoft's layout or as CSV, and the files that hold their priors."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import accumulate, islice

from maxent.data.delimited import find_dialect
from maxent.data.formats import format_by_name
from maxent.data.header import NumberedRow, Row
from maxent.data.numbers import holds_numbers
from maxent.data.options import DELIMITED, ReadOptions
from maxent.data.reader import read_table, whole_table, with_format
from maxent.data.rows import Origin, Table, name_key
from maxent.data.source import FileName, Source
from maxent.errors import FileError, warn
from maxent.wording import listed, quoted

KEYS = INPUT, OUTPUT, FREQUENCY = "Input", "Output", "Frequency"
_TOP = 20


@dataclass(frozen=True)
class Tableaux:
    """The table has the columns in `KEYS` and then one for each constraint, with no cell left empty."""

    table: Table
    trials: list[int]
    """A new trial starts wherever the input changes."""
    aliases: dict[str, str]
    """The constraint that each short name stands for."""

    @property
    def constraints(self) -> list[str]:
        return list(self.table.columns)[len(KEYS) :]


def read_candidates(
    path: FileName, options: ReadOptions, names: Collection[str], tableaux: bool | None
) -> Table | Tableaux:
    """Tableaux if the header shows them, or else a plain table. `tableaux` settles which is wanted."""
    if tableaux is False:
        return read_table(path, options, names)
    with Source(path, options.encoding) as source:
        format, file = options.format or format_by_name(source), source.name
        found = table = None
        if format is None or format in DELIMITED:
            dialect, _ = find_dialect(source, options, KEYS)
            if _header_at(dialect.sample(source)) is not None:
                _check_options(source, options)
                found = _parse(dialect.rows(file, source.lines()), Origin(file, ()), dialect.separator)
        else:
            grid = read_table(path, replace(options, header=False) if format == "xlsx" else options)
            if _header_at(rows := _rows_of(grid)) is not None:
                _check_options(source, options)
                found = _parse(rows, grid.origin, None)
            table = grid if grid.has_header else None
        if found is None and tableaux:
            problem = f"tableaux start with three empty cells and the constraints, or with {', '.join(KEYS)}."
            raise FileError(file, problem)
        return found or table or whole_table(source, options, names)


def _check_options(source: Source, options: ReadOptions) -> None:
    with_format(source, options, options.format or format_by_name(source) or "tsv")
    if options.header is False:
        raise FileError(source.name, "these are tableaux, which have a header. Leave out --no-header.")


def _rows_of(table: Table) -> list[NumberedRow]:
    """A table as the grid that it came from, in which unnamed columns keep their places."""
    columns = list(table.columns.values())
    if not table.has_header:
        width = int(list(table.columns)[-1].removeprefix("column"))
        columns = [table.columns.get(f"column{place + 1}", [""] * len(table)) for place in range(width)]
    rows = zip(map(int, table.origin.lines), map(list, zip(*columns, strict=True)), strict=True)
    return [(0, list(table.columns))] * table.has_header + list(rows)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_otsoft_header(row: Row) -> bool:
    return not _filled(row[: len(KEYS)]) and bool(_filled(row)) and not holds_numbers(row)


def _header_at(rows: Iterable[NumberedRow]) -> int | None:
    """The place of the tableaux's first header row, under nothing but a title."""
    for place, (_, row) in enumerate(islice(rows, _TOP)):
        if _is_otsoft_header(row) or {name_key(INPUT), name_key(OUTPUT)} <= set(map(name_key, row)):
            return place
        if _filled(row) > 2:
            break
    return None


def _or_above(above: str, cell: str) -> str:
    return cell or above


def _parse(grid: Iterable[NumberedRow], origin: Origin, separator: str | None) -> Tableaux:
    rows = [(line, [cell.strip() for cell in row]) for line, row in grid if _filled(row)]
    top = _header_at(rows) or 0
    (line, header), rows = rows[top], rows[top + 1 :]
    short: Row = []
    if top:
        warn(origin.file, f"the header is on {origin.unit} {line}, so what is above it was left out.")
    if _is_otsoft_header(header):
        header = [*KEYS, *header[len(KEYS) :]]
        if rows and _is_otsoft_header(rows[0][1]):
            (_, short), rows = rows[0], rows[1:]
    spellings = {name_key(key): key for key in KEYS}
    header = [spellings.get(name_key(name), name) for name in header]
    places = {name: place for place, name in enumerate(header) if name}
    if repeated := [name for name in places if header.count(name) > 1]:
        raise FileError(origin.file, f"more than one column is named {listed(repeated)}. Rename them.", line)
    constraints = [name for name in places if name not in KEYS]
    if not rows or not constraints:
        raise FileError(origin.file, f"the tableaux have no {'constraints' if rows else 'candidates'}.")

    origin = replace(origin, lines=[line for line, _ in rows])
    for number, (_, row) in enumerate(rows):
        row += [""] * (len(header) - len(row))
        if _filled(row) > sum(bool(row[place]) for place in places.values()):
            raise FileError(origin.place(number), "a value stands in a column that has no constraint's name.")
        if not row[places[OUTPUT]] or not (number or row[places[INPUT]]):
            raise FileError(
                origin.place(number), f"there is no {'input' if row[places[OUTPUT]] else 'candidate'}."
            )
    typed = [row[places[INPUT]] for _, row in rows]
    inputs = list(accumulate(typed, _or_above))
    columns = {INPUT: inputs, OUTPUT: [row[places[OUTPUT]] for _, row in rows]}
    for name in (FREQUENCY, *constraints):
        columns[name] = [(row[places[name]] if name in places else "") or "0" for _, row in rows]
    trials = list(accumulate(map(str.__ne__, inputs, inputs[1:]), initial=0))
    aliases = {alias: name for alias, name in zip(short, header, strict=False) if alias and name}
    return Tableaux(Table(columns, origin, separator=separator), trials, aliases)


def read_priors(path: FileName, options: ReadOptions) -> Table:
    """The columns "name", "mean" and "sigma", from a file that may have a header."""
    table = read_table(path, replace(options, header=False))
    if len(table.columns) != 3:
        raise FileError(table.origin.file, "each line of a prior file has a name, a mean and a sigma.")
    names, means, sigmas = table.columns.values()
    start = int(not holds_numbers([means[0], sigmas[0]]))
    if start and name_key(sigmas[0]) not in ("sigma", "sd", "std"):
        problem = f"the third column must be sigma, a standard deviation, but it is {quoted(sigmas[0])}."
        raise FileError(table.origin.place(0), problem)
    columns = {"name": names[start:], "mean": means[start:], "sigma": sigmas[start:]}
    return replace(table, columns=columns, origin=table.origin.take(range(start, len(table))))
