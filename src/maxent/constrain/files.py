"""Reweighting and files: from a sample's file, and targets as they are typed or saved, to weights."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from maxent.arrays import Array, Floats
from maxent.constrain.reweighting import ReweightingReport, reweight, scale_of
from maxent.constrain.system import checked_base
from maxent.data.cells import Kind, read_cell
from maxent.data.levels import Levels, trimmed
from maxent.data.options import ReadOptions
from maxent.data.reader import read_table
from maxent.data.table import Table
from maxent.typed import pair
from maxent.wording import listed, quoted

_TOTALS = '"COLUMN: CATEGORY=TOTAL, ..." or COLUMN=TOTAL'


@dataclass(frozen=True)
class TypedTargets:
    """The options of `maxent reweight`, as they were typed."""

    mean: Sequence[str] = ()
    total: Sequence[str] = ()
    totals: Sequence[Path] = ()
    like: Path | None = None
    like_rows: str | None = None
    like_weights: str | None = None
    on: Sequence[str] = ()
    category: Sequence[str] = ()


def weigh(
    data: Path, targets: TypedTargets, base: str | None, reading: ReadOptions, fitting: dict[str, Any]
) -> tuple[Table, Floats, ReweightingReport, Array]:
    """The table, a weight for each of its rows, the report, and the rows that the report is about."""
    table = read_table(data, reading, _named_columns(targets, base))

    def read_other(path: Path, names: Iterable[str]) -> Table:
        """The options for the sample settle whatever this file leaves open."""
        other = read_table(path, names=list(names), habits=replace(reading, separator=table.separator))
        other.spelling.usual = dict(table.spelling.stated)
        if reading.decimal == other.separator == "," != table.separator:  # that file has decimal points
            del other.spelling.usual[Kind.NUMBER]
        return other

    means = _means(table, targets.mean)
    totals: dict[Any, Any] = {}
    for text in targets.total:
        _add_typed(totals, table, text)
    for path in targets.totals:
        _add_table(totals, table, read_other(path, table.columns))
    on = _matched_columns(table, targets)
    weights = (
        np.ones(len(table)) if base is None else table.complete_numbers(table.require(base, "--base")).copy()
    )
    with table.origin.naming_rows():
        checked_base(weights, len(table), "base weight")

    sample, rows, like = table, np.arange(len(table)), dict[str, Any]()
    if targets.like_rows:
        marked = _marked(table, targets.like_rows)
        for key in on:  # a cell that can be read in two ways is settled by all the rows
            if isinstance(key, str) and scale_of(table, key):
                table.complete_numbers(key)
        sample = table.take(rows := np.flatnonzero(~marked))
        like = {"like": table.take(np.flatnonzero(marked)), "on": on, "like_weights": weights[marked]}
    elif targets.like:
        other = read_other(
            targets.like, (name for key in on for name in (key if isinstance(key, tuple) else [key]))
        )
        column = targets.like_weights and other.require(targets.like_weights, "--like-weights")
        like = {"like": other, "on": on, "like_weights": column}
    result = reweight(sample, means=means, totals=totals, base=weights[rows], **like, **fitting)
    factor = float(weights.sum() - weights[rows].sum()) if targets.like_rows else 1.0
    weights[rows] = result.row_weights * factor
    return table, weights, result.report.with_weights_times(factor), rows


def _named_columns(targets: TypedTargets, base: str | None) -> list[str]:
    """What the header is likely to hold. Categories and numbers would mark some other row as the header."""
    heads = [text.rpartition("=")[0] for text in [*targets.mean, *targets.total, targets.like_rows or ""]]
    heads = [head.partition(":")[0] for head in heads] + [*targets.on, base or ""]
    return [name for head in heads for name in re.split("[,*]", head) if name.strip()]


def _means(table: Table, texts: Sequence[str]) -> dict[str, float | str]:
    means: dict[str, float | str] = {}
    for text in texts:
        name, _, value = text.rpartition("=")
        dated = name.strip() and read_cell(value).kind == Kind.DATE
        name, mean = (name.strip(), value) if dated else pair("--mean", text, "COLUMN=V")
        if (name := table.require(name, "--mean")) in means:
            raise ValueError(f"--mean gives {quoted(name)} twice.")
        means[name] = mean
    return means


def _crossing(table: Table, text: str, flag: str) -> tuple[str, ...]:
    names = [text] if table.find(text.strip()) else text.split("*")
    return tuple(table.require(name.strip(), flag) for name in names)


def _add(totals: dict[Any, Any], columns: tuple[str, ...], cell: tuple[str, ...], total: float) -> None:
    if cell in totals.setdefault(columns, {}):
        raise ValueError(f"The total for {quoted('*'.join(cell))} in {'*'.join(columns)} is given twice.")
    totals[columns][cell] = total


def _add_typed(totals: dict[Any, Any], table: Table, text: str) -> None:
    head, colon, cells = text.partition(":")
    pointed = re.findall(r"=\s*([0-9]*\.[0-9.]+)", text) if table.spelling.has_decimal_commas else []
    if pointed and all(read_cell(each).first < read_cell(each).second for each in pointed):
        whole = pointed[0].replace(".", "")
        raise ValueError(f"In --total, {pointed[0]} can be read in two ways. Type {whole} or {pointed[0]}0.")
    if not colon or table.find(text.rpartition("=")[0].strip()):
        name, total = pair("--total", text, _TOTALS)
        if totals.setdefault(table.require(name, "--total"), total) != total:
            raise ValueError(f"--total gives {quoted(name)} twice.")
        return
    columns = _crossing(table, head, "--total")
    for cell, total in (pair("--total", item, _TOTALS) for item in cells.split(",")):
        _add(totals, columns, tuple(map(str.strip, cell.split("*", len(columns) - 1))), total)


def _add_table(totals: dict[Any, Any], table: Table, stated: Table) -> None:
    """Each row gives the total of the categories that it names, so one file can hold several margins."""
    others = [name for name in stated.columns if not table.find(name)] or list(stated.columns)[-1:]
    if len(others) > 1 or len(stated.columns) < 2:
        problem = f"one column holds the totals, and the rest must be among {listed(table.columns)}."
        raise stated.origin.refusal(f"{problem} This has {listed(stated.columns)}.")
    columns = {
        table.require(n, "--totals"): c.mapped(trimmed) for n, c in stated.columns.items() if n != others[0]
    }
    for row, total in enumerate(stated.complete_numbers(others[0]).tolist()):
        if not (named := {name: cells[row] for name, cells in columns.items() if cells[row]}):
            raise stated.origin.error(row, "this total names no category.")
        _add(totals, tuple(named), tuple(named.values()), total)


def _matched_columns(table: Table, targets: TypedTargets) -> list[str | tuple[str, ...]]:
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
    column = table.columns[name := table.require(name.strip(), "--like-rows")]
    cells, kinds = column.mapped(table.level_of), column.cells.kinds
    levels = sorted(set(cells))
    missing = cells == "" if (kinds == Kind.WORD).any() else kinds == Kind.MISSING
    if missing.any() and read_cell(value).kind != Kind.MISSING:
        raise table.fault(name, int(missing.argmax()), "is empty. Fill it in.")
    marked: Array = cells == Levels(levels).matched(value)
    if marked.all() or not marked.any():
        raise table.origin.refusal(
            f"{'every' if marked.any() else 'no'} row has {condition}. The values are {listed(levels)}."
        )
    return marked
