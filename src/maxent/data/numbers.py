"""Decimal commas, thousands separators and accounting signs, rewritten to one spelling."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import islice

from maxent.data.rows import Table
from maxent.errors import FileError
from maxent.wording import quoted

_DECIMAL_COMMA = re.compile(r"\s*[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][-+]?\d+)?\s*")
_GROUPED = {mark: re.compile(rf"\s*[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+(\.\d+)?\s*") for mark in ".,"}
_DRESSED = re.compile(
    r"(?:(?P<sign>[-+])|(?P<opened>\())?(?P<digits>\d{1,3}(?: \d{3})+(?:[.,]\d+)?|[\d.,]*\d)"
    r"(?(opened)\)|(?(sign)|(?P<after>-)?))"
)
_ANY_NUMBER = re.compile(r"\s*[-+−(]?[\d.,．\s]{0,40}\d([eE][-+]?\d+|[-)])?\s*")
_TO_ASCII = str.maketrans("０１２３４５６７８９．，－−\xa0\u202f", "0123456789.,--  ")
_TO_POINT = str.maketrans({",": ".", ".": None})


def holds_numbers(cells: list[str]) -> bool:
    """Whether at least half of the first distinct cells are numbers, in any spelling."""
    sample = list(dict.fromkeys(islice(filter(str.strip, cells), 5000)))[:200]
    return 2 * sum(bool(_ANY_NUMBER.fullmatch(cell)) for cell in sample) >= len(sample)


def with_decimal_points(table: Table, names: Collection[str], decimal: str | None) -> dict[str, list[str]]:
    """The table's columns, with `1,5` as `1.5` in the columns of numbers that `names` lists.

    `decimal` is the mark that the user named. Otherwise a comma is the decimal mark in a file of
    semicolons, and in any other file a number with a comma is ambiguous and is refused.
    """
    table = replace(
        table, columns={**table.columns, **{name: _in_ascii(table.columns[name]) for name in names}}
    )
    columns = dict(table.columns)
    if decimal == ".":
        for name in names:
            columns[name] = _rewritten(columns[name], [_GROUPED[","]], {ord(","): None})
    elif decimal == ",":
        for name in names:
            columns[name] = _rewritten(columns[name], [_DECIMAL_COMMA, _GROUPED["."]], _TO_POINT)
    elif table.separator == ";":
        for name in names:
            columns[name] = _rewritten(columns[name], [_DECIMAL_COMMA], _TO_POINT)
        if columns != table.columns:
            _refuse_doubtful(table, names, _GROUPED["."])
    else:
        _refuse_doubtful(table, names, _DECIMAL_COMMA, _GROUPED[","])
    return columns


def _in_ascii(cells: list[str]) -> list[str]:
    """Numbers with ordinary digits, a minus sign in front, and no spaces between their thousands."""
    text = "".join(cells)
    if text.isascii() and not re.search(r"\d[ )]", text) and "-\n" not in "\n".join([*cells, ""]):
        return cells
    changes = {}
    for cell in set(cells):
        if len(cell) < 40 and (match := _DRESSED.fullmatch(cell.translate(_TO_ASCII).strip())):
            sign = match["sign"] or ("-" if match["opened"] or match["after"] else "")
            changes[cell] = sign + match["digits"].replace(" ", "")
    return [changes.get(cell, cell) for cell in cells]


def _rewritten(cells: list[str], patterns: list[re.Pattern[str]], marks: dict[int, str | None]) -> list[str]:
    changes = {
        cell: cell.translate(marks)
        for cell in set(cells)
        if len(cell) < 40 and any(pattern.fullmatch(cell) for pattern in patterns)
    }
    return [changes.get(cell, cell) for cell in cells] if changes else cells


def _refuse_doubtful(table: Table, names: Collection[str], *patterns: re.Pattern[str]) -> None:
    for name in names:
        cells = table.columns[name]
        if table.separator != ";" and "," not in "".join(cells):
            continue
        for row, cell in enumerate(cells):
            if any(pattern.fullmatch(cell) for pattern in patterns):
                problem = (
                    f"{quoted(cell)} in column {quoted(name)} can be read in two ways. "
                    'Name the decimal mark with --decimal "," or --decimal "."'
                )
                raise FileError(table.origin.place(row), problem)
