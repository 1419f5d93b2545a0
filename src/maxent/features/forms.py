"""Telling which form a user's rows have: an array, named features, text or a table."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
import scipy.sparse

from maxent.arrays import NamedMatrix

DESCRIPTIONS = {
    "array": "an array of numbers",
    "named": "dicts or token lists",
    "text": "a list of strings",
    "table": "a table",
}


def is_table(rows: Any) -> bool:
    return isinstance(rows, Mapping) or hasattr(rows, "columns")


def settled(rows: Any) -> Any:
    """Rows in a container that can be measured and read twice."""
    if type(rows) is list or isinstance(rows, NamedMatrix):
        return rows
    if isinstance(rows, np.ndarray):
        return rows.tolist() if rows.ndim == 1 and rows.dtype.kind in "OUT" else rows
    if hasattr(rows, "to_delayed"):
        raise ValueError("This needs rows in memory, not a Dask collection. Pass a sample, after .compute().")
    if isinstance(rows, str | bytes):
        raise ValueError("Expected a list of rows, but got one string. Put it in a list.")
    if scipy.sparse.issparse(rows):
        return rows.tocsr() if rows.ndim == 2 else rows  # a DOK matrix would pass for a dict
    if is_table(rows):
        return rows
    if hasattr(rows, "to_list"):
        return rows.to_list()
    if hasattr(rows, "__array__"):
        return settled(np.asarray(rows))
    if not isinstance(rows, Iterable) or isinstance(rows, Set):
        raise TypeError(f"Expected an array, a table or a list of rows, but got {type(rows).__name__}.")
    return list(rows)


def count_rows(rows: Any) -> int:
    """The number of rows, in any form that has a length."""
    if isinstance(rows, Mapping):
        return len(next(iter(rows.values()), ()))
    return int(rows.shape[0]) if scipy.sparse.issparse(rows) else len(rows)


def form_of(rows: Any) -> str | None:
    """The form of settled rows, or None if they are too empty to tell."""
    if isinstance(rows, NamedMatrix):
        return "named"
    if not isinstance(rows, list):
        return "table" if is_table(rows) else "array"
    for row in rows:
        if isinstance(row, str | bytes):
            return "text"
        if isinstance(row, Mapping):
            return "named"
        if isinstance(row, Iterable):
            for first in row:
                return "named" if isinstance(first, str) else "array"
        elif row is not None and row == row:  # a missing first text should be reported as one
            return "array"
    return None


def wrong_form(trained_on: str, rows: Any) -> ValueError:
    found = DESCRIPTIONS[form_of(rows) or "named"]
    return ValueError(f"The model was trained on {trained_on}, but these rows are {found}.")
