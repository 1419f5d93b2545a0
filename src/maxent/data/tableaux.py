"""Tableaux of constraint violations, in OTSoft's layout or as CSV, and the files that hold their priors."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np

from maxent.batch import Origin
from maxent.data.cells import Kind, read_cell
from maxent.data.column import Column
from maxent.data.delimited import find_dialect
from maxent.data.formats import format_by_name
from maxent.data.grid import NumberedRow, Row, is_blank
from maxent.data.levels import text_of, trimmed
from maxent.data.options import DELIMITED, UNSTATED, ReadOptions
from maxent.data.reader import read_table, settle, whole_table
from maxent.data.source import FileName, Source
from maxent.data.spelling import Spelling
from maxent.data.table import Table, name_key
from maxent.errors import FileError, warn
from maxent.wording import listed, quoted

KEYS = INPUT, OUTPUT, FREQUENCY = "Input", "Output", "Frequency"
_TOP = 20
_DEVIATIONS, _VARIANCES = ("sigma", "sd", "std"), ("variance", "sigma2", "sigma^2", "sigma²", "σ²")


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
    path: FileName,
    options: ReadOptions,
    names: Collection[str],
    tableaux: bool | None,
    habits: ReadOptions = UNSTATED,
) -> Table | Tableaux:
    """Tableaux if the header shows them, or else a plain table. `tableaux` settles which is wanted."""
    if tableaux is False:
        return read_table(path, options, names, habits)
    with Source(path, options, habits=habits) as source:
        format, table, separator = options.format or format_by_name(source), None, None
        rows: Iterable[NumberedRow]
        if format is None or format in DELIMITED:
            dialect, _ = find_dialect(source, KEYS)
            top, origin, separator = (
                dialect.sample(source),
                Origin(source.name, unit="line"),
                dialect.separator,
            )
            rows = dialect.rows(source.name, source.lines())
        else:
            grid = read_table(
                path, replace(options, header=False) if format == "xlsx" else options, (), habits
            )
            top, origin, table = _rows_of(grid, _TOP), grid.origin, grid if grid.has_header else None
            rows = (row for whole in [grid] for row in _rows_of(whole, len(whole)))
        if _header_at(top, bool(tableaux)) is not None:
            settle(source, KEYS, "tsv")
            if options.header is False:
                raise FileError(
                    source.name, "these are tableaux, which have a header. Leave out --no-header."
                )
            return _parse(rows, origin, separator, Spelling.of(source.options, habits, separator))
        if tableaux:
            problem = f"tableaux start with three empty cells and the constraints, or with {', '.join(KEYS)}."
            raise FileError(source.name, problem)
        return table or whole_table(source, names)


def _rows_of(table: Table, count: int) -> list[NumberedRow]:
    """A table's first rows as the grid that they came from, in which unnamed columns keep their places."""
    first = np.arange(min(count, len(table)))
    columns = {name: column.take(first).mapped(lambda value: value) for name, column in table.columns.items()}
    if not table.has_header:
        names = (f"column{place + 1}" for place in range(int(list(columns)[-1].removeprefix("column"))))
        columns = {name: columns.get(name, np.full(len(first), "")) for name in names}
    rows = zip(map(int, table.origin.lines), map(list, zip(*columns.values(), strict=True)), strict=False)
    return [(0, list(columns))] * table.has_header + list(rows)


def _filled(row: Row) -> int:
    return sum(not is_blank([cell]) for cell in row)


def _names_constraints(row: Row) -> bool:
    """Whether the cells past the third are names, where a candidate's would be numbers or nothing."""
    kinds = [read_cell(cell).kind for cell in row[len(KEYS) - 1 :] if not is_blank([cell])]
    return (
        bool(_filled(row[len(KEYS) :])) and Kind.WORD in kinds and 2 * kinds.count(Kind.NUMBER) < len(kinds)
    )


def _header_at(rows: Iterable[NumberedRow], wanted: bool) -> int | None:
    """The place of the tableaux's first header row, under nothing but a title.

    OTSoft ignores the first three cells of its two header rows, so with words there it takes both to tell.
    """
    top = [row for _, row in islice(rows, _TOP)]
    for place, row in enumerate(top):
        if {name_key(INPUT), name_key(OUTPUT)} <= {name_key(text_of(cell)) for cell in row}:
            return place
        below = top[place + 1 :]
        twice = (
            len(below) > 1 and _names_constraints(below[0]) and not any(map(_names_constraints, below[1:]))
        )
        if _names_constraints(row) and (is_blank(row[: len(KEYS)]) or twice or wanted):
            return place
        if _filled(row) > 2:
            break
    return None


def _parse(
    grid: Iterable[NumberedRow], origin: Origin, separator: str | None, spelling: Spelling
) -> Tableaux:
    rows = [(line, row) for line, row in grid if _filled(row)]
    top = _header_at(rows, True) or 0
    (line, first), rows = rows[top], rows[top + 1 :]
    spellings = {name_key(key): key for key in KEYS}
    header, short = [spellings.get(name_key(name), name) for name in map(trimmed, first)], []
    if top:
        warn(origin.name, f"the header is on {origin.unit} {line}, so what is above it was left out.")
    if not {INPUT, OUTPUT} <= set(header):
        header = [*KEYS, *header[len(KEYS) :]]
    if rows and _names_constraints(rows[0][1]) and header[:2] == [INPUT, OUTPUT]:
        header[: len(KEYS)], short, rows = KEYS, list(map(trimmed, rows[0][1][len(KEYS) :])), rows[1:]
    places = {name: place for place, name in enumerate(header) if name}
    if repeated := [name for name in places if header.count(name) > 1]:
        raise FileError(origin.name, f"more than one column is named {listed(repeated)}. Rename them.", line)
    constraints = [name for name in places if name not in KEYS]
    if not rows or not constraints:
        raise FileError(origin.name, f"the tableaux have no {'constraints' if rows else 'candidates'}.")

    origin = replace(origin, lines=[line for line, _ in rows])
    cells = [row + [""] * (len(header) - len(row)) for _, row in rows]
    typed, outputs = ([trimmed(row[places[key]]) for row in cells] for key in (INPUT, OUTPUT))
    for number, row in enumerate(cells):
        if _filled(row) > _filled([row[place] for place in places.values()]):
            raise origin.error(number, "a value stands in a column that has no constraint's name.")
        if not outputs[number] or not typed[0]:
            raise origin.error(number, f"there is no {'input' if outputs[number] else 'candidate'}.")
    inputs: list[str] = []
    for cell in typed:
        inputs.append(cell or inputs[-1])
    columns = {INPUT: Column(inputs), OUTPUT: Column(outputs)}
    for name in (FREQUENCY, *constraints):
        values = (row[places[name]] if name in places else "" for row in cells)
        columns[name] = Column(["0" if is_blank([value]) else value for value in values])
    trials = list(accumulate(map(str.__ne__, inputs, inputs[1:]), initial=0))
    aliases = {alias: name for alias, name in zip(short, header[len(KEYS) :], strict=False) if alias and name}
    return Tableaux(Table(columns, len(cells), origin, spelling, separator=separator), trials, aliases)


class WeightPrior(NamedTuple):
    name: str
    mean: float
    variance: float


def read_priors(path: FileName, habits: ReadOptions, variances: bool) -> list[WeightPrior]:
    """Lines of a name, a mean and a standard deviation; or a variance, if the header or caller says so."""
    table = read_table(path, ReadOptions(header=False), habits=habits)
    if len(table.columns) != 3:
        raise table.origin.refusal("each line of a prior file has a name, a mean and a sigma.")
    table = table.select(dict(zip(("name", "mean", "sigma"), table.columns, strict=True)))
    if read_cell(third := table.columns["sigma"].value(0)).kind == Kind.WORD:
        if name_key(third) not in (_VARIANCES if variances else _DEVIATIONS + _VARIANCES):
            wanted = "variance" if variances else "sigma, a standard deviation, or variance"
            raise table.origin.error(0, f"the third column must be {wanted}, but it is {quoted(third)}.")
        table, variances = table.take(np.arange(1, len(table))), name_key(third) in _VARIANCES
    names, spreads = table.columns["name"].mapped(trimmed).tolist(), table.complete_numbers("sigma")
    for row, name in enumerate(names):
        if name in names[:row] or spreads[row] <= 0:
            problem = "already has a prior" if spreads[row] > 0 else "needs a sigma above 0"
            raise table.origin.error(row, f"{quoted(name)} {problem}.")
    means = table.complete_numbers("mean").tolist()
    return list(map(WeightPrior, names, means, (spreads if variances else spreads**2).tolist()))
