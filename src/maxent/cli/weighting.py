"""The work behind `maxent reweight`: from files and options to weights."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from maxent.arrays import Array, Floats
from maxent.cli.reweight import Targets
from maxent.cli.tables import cells_of, numbers_of, rows_of, without_blank_rows
from maxent.cli.typed import pair, pairs
from maxent.constrain.reweighting import OtherTableError, ReweightingReport, reweight
from maxent.constrain.system import checked_base
from maxent.data.options import ReadOptions
from maxent.data.reader import read_table
from maxent.data.rows import Table
from maxent.errors import FileError
from maxent.wording import listed, quoted

Totals = dict[Any, Any]
_TOTALS = '"COLUMN: CATEGORY=TOTAL, ..." or COLUMN=TOTAL'


def weigh(
    data: Path, targets: Targets, base: str | None, reading: ReadOptions, fitting: dict[str, Any]
) -> tuple[Table, Floats, ReweightingReport, Array]:
    """The table, a weight for each of its rows, the report, and the rows that the report is about."""
    typed = [*targets.mean, *targets.total, *targets.on, base or ""]
    hints = [word for text in typed for word in re.split("[=:,*]", text) if word.strip()]
    table = without_blank_rows(read_table(data, reading, hints))

    def read_other(path: Path, names: Iterable[str]) -> Table:
        habits = ReadOptions(encoding=reading.encoding, decimal=reading.decimal)
        options = habits if path.suffix == data.suffix else None
        return without_blank_rows(read_table(path, options, list(names)))

    means = {
        table.require(name, "--mean"): value
        for name, value in pairs("--mean", targets.mean, "COLUMN=V").items()
    }
    totals: Totals = {}
    for text in targets.total:
        _add_typed(totals, table, text)
    for path in targets.totals:
        _add_table(totals, table, read_other(path, table.columns), reading.decimal)
    on = _matched_columns(table, targets)
    base = base and table.require(base, "--base")
    roles = {name: "category" for key in (*on, *totals) if isinstance(key, tuple) for name in key}
    roles |= {name: "number" for name in (*means, *totals, base) if isinstance(name, str)}
    matched = list(dict.fromkeys(name for key in on for name in (key if isinstance(key, tuple) else [key])))

    sample, other, rows, like_weights = table, None, np.arange(len(table)), None
    weights = np.ones(len(table)) if base is None else numbers_of(table, base, reading.decimal)
    with table.origin.naming_rows():
        checked_base(weights, len(table), "base weight")
    if targets.like_rows:
        marked = _marked(table, targets.like_rows)
        rows, like_weights = np.flatnonzero(~marked), weights[marked]
        sample, other = rows_of(table, rows), rows_of(table, np.flatnonzero(marked))
    elif targets.like:
        other = read_other(targets.like, matched)
        if targets.like_weights:
            like_weights = numbers_of(
                other, other.require(targets.like_weights, "--like-weights"), reading.decimal
            )
        other = replace(other, columns={name: other.columns[other.require(name, "--on")] for name in matched})
    options = {"means": means, "totals": totals, "base": weights[rows], **fitting}
    if other is not None:
        options |= {
            "like": cells_of(other, matched, roles, reading.decimal),
            "on": on,
            "like_weights": like_weights,
        }
    with sample.origin.naming_rows():
        try:
            result = reweight(cells_of(sample, [*roles, *matched], roles, reading.decimal), **options)
        except OtherTableError as error:
            assert other is not None
            raise FileError(other.origin.place(error.row), error.problem) from None
    factor = float(weights.sum() - weights[rows].sum()) if targets.like_rows else 1.0
    weights[rows] = result.row_weights * factor
    return table, weights, result.report.with_weights_times(factor), rows


def _crossing(table: Table, text: str, flag: str) -> tuple[str, ...]:
    names = [text] if table.find(text.strip()) else text.split("*")
    return tuple(table.require(name.strip(), flag) for name in names)


def _add(totals: Totals, columns: tuple[str, ...], cell: tuple[str, ...], total: float) -> None:
    if cell in totals.setdefault(columns, {}):
        raise ValueError(f"The total for {quoted('*'.join(cell))} in {'*'.join(columns)} is given twice.")
    totals[columns][cell] = total


def _add_typed(totals: Totals, table: Table, text: str) -> None:
    head, colon, cells = text.partition(":")
    if not colon or table.find(text.rpartition("=")[0].strip()):
        name, total = pair("--total", text, _TOTALS)
        if totals.setdefault(table.require(name, "--total"), total) != total:
            raise ValueError(f"--total gives {quoted(name)} twice.")
        return
    columns = _crossing(table, head, "--total")
    for cell, total in (pair("--total", item, _TOTALS) for item in cells.split(",")):
        _add(totals, columns, tuple(map(str.strip, cell.split("*", len(columns) - 1))), total)


def _add_table(totals: Totals, table: Table, stated: Table, decimal: str | None) -> None:
    """Each row gives the total of the categories that it names, so one file can hold several margins."""
    others = [name for name in stated.columns if not table.find(name)] or list(stated.columns)[-1:]
    if len(others) > 1 or len(stated.columns) < 2:
        problem = f"one column holds the totals, and the rest must be among {listed(table.columns)}."
        raise FileError(stated.origin.file, f"{problem} This has {listed(stated.columns)}.")
    columns = {
        table.require(name, "--totals"): cells for name, cells in stated.columns.items() if name != others[0]
    }
    for row, total in enumerate(numbers_of(stated, others[0], decimal).tolist()):
        named = {name: cells[row].strip() for name, cells in columns.items() if cells[row].strip()}
        if not named:
            raise FileError(stated.origin.place(row), "this total names no category.")
        _add(totals, tuple(named), tuple(named.values()), total)


def _matched_columns(table: Table, targets: Targets) -> list[str | tuple[str, ...]]:
    """The columns of --on. A tuple is matched as categories."""
    categories = {(table.require(name, "--category"),) for name in targets.category}
    items = [item for text in targets.on for item in ([text] if table.find(text) else text.split(","))]
    keys = list(dict.fromkeys(_crossing(table, item, "--on") for item in items))
    for (name,) in categories - {(name,) for key in keys for name in key}:
        raise ValueError(f"--category names {quoted(name)}, which is not in --on.")
    return [key if len(key) > 1 or key in categories else key[0] for key in keys]


def _marked(table: Table, condition: str) -> Array:
    name, equals, value = condition.partition("=")
    if not equals:
        raise ValueError(f"--like-rows takes COLUMN=TEXT, such as treated=1, but got {quoted(condition)}.")
    name = table.require(name.strip(), "--like-rows")
    cells = list(map(str.strip, table.columns[name]))
    if "" in cells and value.strip():
        raise FileError(table.origin.place(cells.index("")), f"column {quoted(name)} is empty. Fill it in.")
    marked = np.array(list(map(value.strip().__eq__, cells)))
    if marked.all() or not marked.any():
        problem = f"{'every' if marked.any() else 'no'} row has {condition}."
        raise FileError(table.origin.file, f"{problem} The values are {listed(sorted(set(cells)))}.")
    return marked
