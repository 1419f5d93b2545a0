"""Multi-label targets: a collection of labels for each row, or an indicator matrix."""

from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse

from maxent.arrays import Array
from maxent.errors import RowError
from maxent.features.labels import as_labels, distinct_labels, known_numbers

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def as_targets(y: Any) -> Array:
    """A flat array of labels, a flat array of collections of them, or rows × labels of booleans."""
    if scipy.sparse.issparse(y):
        y = y.toarray()
    elif not hasattr(y, "shape") and not hasattr(y, "__array__") and hasattr(y, "__iter__"):
        y = y if isinstance(y, list | str) else list(y)
        y = np.array(y) if _spells_indicators(y) else y
    elif hasattr(y, "to_list") and len(y) and isinstance(np.asarray(y[:1])[0], _COLLECTIONS):
        y = y.to_list()
    if len(getattr(y, "shape", ())) != 2 or y.shape[1] == 1:
        return as_labels(y)
    y = np.asarray(y)
    for row, column in np.argwhere((y != 0) & (y != 1))[:1]:
        expected = "A matrix of labels holds only 0 and 1; otherwise give each row's labels as a list."
        raise RowError(int(row), f"column {column} of y is {y[row].tolist()[column]!r}. {expected}")
    return np.asarray(y, bool)


def _spells_indicators(rows: Any) -> bool:
    """Whether nested lists are a matrix of 0 and 1, rather than lists of the labels 0 and 1."""
    if not len(rows) or not isinstance(rows[0], list | tuple | np.ndarray) or len(rows[0]) < 2:
        return False
    width = len(rows[0])
    regular = all(isinstance(row, list | tuple | np.ndarray) and len(row) == width for row in rows)
    return regular and all(
        isinstance(cell, int | float | np.generic) and cell in (0, 1) for cell in chain(*rows)
    )


def form_of_targets(targets: Array) -> str | None:
    """ "single", "lists" or "indicator", or None with no rows."""
    if targets.ndim == 2:
        return "indicator"
    if not len(targets):
        return None
    kinds = set(map(type, targets.tolist())) if targets.dtype == object else ()
    return "lists" if any(issubclass(kind, _COLLECTIONS) for kind in kinds) else "single"


def _flattened(targets: Array) -> tuple[Array, Array]:
    """Every label, and the row that has it."""
    for row, labels in enumerate(targets):
        if not isinstance(labels, _COLLECTIONS):
            raise RowError(
                row, f"other rows have a list of labels, but this has {labels!r}. Put it in a list."
            )
    rows = np.repeat(np.arange(len(targets)), list(map(len, targets)))
    return as_labels(list(chain.from_iterable(targets))), rows


def labels_in(targets: Array) -> Array:
    """The distinct labels of multi-label targets. Those of an indicator matrix are its column numbers."""
    if targets.ndim == 2:
        return np.arange(targets.shape[1])
    labels, rows = _flattened(targets)
    try:
        return distinct_labels(labels)
    except RowError as error:
        raise RowError(int(rows[error.row]), error.problem) from None


def memberships(targets: Array, classes: Array) -> Array:
    """Rows × classes of booleans. A last column marks the rows with a label that is not among the classes."""
    members = np.zeros((len(targets), len(classes) + 1), bool)
    if targets.ndim == 2:
        if targets.shape[1] != len(classes):
            raise ValueError(f"The model has {len(classes)} labels, but y has {targets.shape[1]} columns.")
        members[:, :-1] = targets
    elif len(targets):
        labels, rows = _flattened(targets)
        members[rows, known_numbers(labels, classes)] = True
    return members
