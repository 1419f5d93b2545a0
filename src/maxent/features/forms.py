"""Telling which form a user's rows have: an array, named features, text or a table."""

import datetime
from collections.abc import Iterable, Mapping, Set
from itertools import chain
from operator import itemgetter, ne
from typing import Any

import numpy as np
import scipy.sparse

from maxent.arrays import NamedMatrix
from maxent.data.cells import Kind, is_missing, read_cell
from maxent.data.frames import as_table, is_table
from maxent.data.table import Table
from maxent.features.roles import count_words, is_id_name

DESCRIPTIONS = {
    "array": "an array of numbers",
    "named": "dicts or token lists",
    "text": "a list of strings",
    "table": "a table",
}
_TABLES_ONLY = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.ndarray, Mapping)


def settled(rows: Any) -> Any:
    """Rows in a container that can be measured and read twice. Any kind of table becomes a `Table`."""
    if type(rows) is list or isinstance(rows, NamedMatrix):
        return rows
    if isinstance(rows, np.ndarray):
        if rows.dtype.names:
            return as_table({name: rows[name] for name in rows.dtype.names})
        return rows.tolist() if rows.ndim == 1 and rows.dtype.kind in "OUT" else rows
    if hasattr(type(rows), "to_delayed"):
        raise ValueError("This needs rows in memory, not a Dask collection. Pass a sample, after .compute().")
    if isinstance(rows, str | bytes):
        raise ValueError("Expected a list of rows, but got one string. Put it in a list.")
    if scipy.sparse.issparse(rows):
        return rows.tocsr() if rows.ndim == 2 else rows  # a DOK matrix would pass for a dict
    if is_table(rows):
        return as_table(rows)
    if hasattr(rows, "to_list"):
        return rows.to_list()
    if hasattr(rows, "__array__"):
        return settled(np.asarray(rows))
    if not isinstance(rows, Iterable) or isinstance(rows, Set):
        raise TypeError(f"Expected an array, a table or a list of rows, but got {type(rows).__name__}.")
    return list(rows)


def count_rows(rows: Any) -> int:
    """The number of settled rows."""
    return int(rows.shape[0]) if scipy.sparse.issparse(rows) else len(rows)


def form_of(rows: Any) -> str | None:
    """The form of settled rows, or None if they are too empty to tell."""
    if not isinstance(rows, list):
        return "named" if isinstance(rows, NamedMatrix) else "table" if isinstance(rows, Table) else "array"
    for row in rows:
        if isinstance(row, str | bytes):
            return "text"
        if isinstance(row, Mapping):
            return "named"
        if isinstance(row, Iterable):
            for first in row:
                return "named" if isinstance(first, str) else "array"
        elif not is_missing(row):  # a missing first text should be reported as one
            return "array"
    return None


def are_dicts(rows: Any) -> bool:
    return isinstance(rows, list) and all(issubclass(kind, Mapping) for kind in set(map(type, rows)))


def are_records(rows: list[Mapping[Any, Any]]) -> bool:
    """Whether dicts are the rows of a table, because they hold something that a named feature cannot."""
    kinds = set(map(type, chain.from_iterable(row.values() for row in rows)))
    if any(issubclass(kind, _TABLES_ONLY) for kind in kinds):
        return True
    if kinds & {list, tuple}:
        lists = (value for row in rows for value in row.values() if isinstance(value, list | tuple))
        if any(read_cell(tuple(value[:1])).kind == Kind.VECTOR for value in lists):
            return True
    keys = rows[0].keys() if rows else ()
    if kinds & {list, tuple, set} or not all(row.keys() == keys for row in rows):
        return False
    return any(_is_a_column(str(key), list(map(itemgetter(key), rows))) for key in keys)


def _is_a_column(key: str, values: list[Any]) -> bool:
    """An ID; numbers with gaps; or sentences, amounts or dates, too various for each to be an indicator."""
    if (kinds := set(map(type, values))) & {bool, np.bool_}:
        return False
    if is_id_name(key) and len(set(values)) == len(values) >= 10:
        return True
    if kinds <= {int, float} and not any(map(ne, values, values)):
        return False
    filled = [value for value in set(values) if not is_missing(value)]
    if str not in kinds:
        return bool(filled) and any(map(is_missing, values))
    if not 2 * len(filled) > len(values) >= 10:
        return False
    sample = sorted(map(str, filled))[:: len(filled) // 200 + 1]
    fit = (read_cell(text).kind != Kind.WORD or count_words(text) >= 4 for text in sample)
    return 2 * sum(fit) > len(sample)


def wrong_form(trained_on: str, rows: Any) -> ValueError:
    found = DESCRIPTIONS[form_of(rows) or "named"]
    return ValueError(f"The model was trained on {trained_on}, but these rows are {found}.")
