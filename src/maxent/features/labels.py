"""Check a classifier's labels and row weights, and number the classes."""

from collections.abc import Mapping
from itertools import repeat
from typing import Any

import numpy as np

from maxent.arrays import Array, Floats
from maxent.data.cells import is_missing
from maxent.data.column import numbered
from maxent.data.levels import Levels
from maxent.errors import RowError


def as_labels(labels: Any) -> Array:
    """A flat array in which each label keeps its type."""
    if (
        isinstance(labels, list | tuple)
        and len(kinds := set(map(type, labels)))
        and (len(kinds) > 1 or not issubclass(kinds.pop(), int | float | str | np.generic))
    ):
        array = np.fromiter(labels, object, len(labels))
    elif hasattr(getattr(labels, "dtype", None), "storage") and hasattr(labels, "factorize"):
        codes, values = labels.factorize(use_na_sentinel=False)  # so that each string is hashed once
        array = np.asarray(values).take(codes)
    else:
        array = np.asarray(labels)
    if array.ndim != 1:
        raise ValueError(f"y must hold one label for each row, but its shape is {array.shape}.")
    return array


def refuse_fractions(labels: Array) -> None:
    """Labels that are measurements, in the words that scikit-learn's callers expect."""
    if labels.dtype.kind == "c":
        raise ValueError("Complex data not supported in y.")
    if labels.dtype.kind == "f":
        for row in np.flatnonzero(np.isfinite(labels) & (labels != np.floor(labels)))[:1]:
            raise RowError(int(row), f"its label {labels[row]} is no class. Unknown label type: continuous.")


def as_row_weights(weights: Any, n_rows: int) -> Floats:
    if weights is None:
        return np.ones(n_rows)
    counts = np.array(weights, np.float64)
    if counts.ndim == 0:
        counts = np.full(n_rows, counts)
    if counts.shape != (n_rows,):
        raise ValueError(f"There are {n_rows:,} rows, but sample_weight has the shape {counts.shape}.")
    for row in np.flatnonzero(~((counts >= 0) & (counts < np.inf)))[:1]:
        raise RowError(
            int(row), f"its weight is {counts[row]:g}, but weights must be finite and not negative."
        )
    return counts


def distinct_labels(labels: Array) -> Array:
    """The labels that occur, in no particular order."""
    if labels.dtype.kind in "OUT":
        found = list(dict.fromkeys(labels.tolist()))
        if any(map(is_missing, found)):
            row = next(row for row, label in enumerate(labels) if is_missing(label))
            raise RowError(row, f"its label is missing ({labels[row]}).")
        return np.fromiter(found, object, len(found)).astype(labels.dtype)
    if labels.dtype.kind in "fM":
        for row in np.flatnonzero(~np.isfinite(labels))[:1]:
            raise RowError(int(row), f"its label is {'NaN' if np.isnan(labels[row]) else 'infinite'}.")
    return np.unique(labels)


def sorted_classes(found: list[Array]) -> Array:
    try:
        return np.unique(np.concatenate([labels for labels in found if len(labels)] or found))
    except TypeError:
        kinds = sorted({type(label).__name__ for labels in found for label in labels})
        raise ValueError(
            f"The labels cannot be sorted, because they are of the types {', '.join(kinds)}."
        ) from None


def class_numbers(labels: Array, classes: Array) -> Array:
    """Each label's position in `classes`, or -1."""
    if labels.dtype.kind in "biuf" and classes.dtype.kind in "biuf":
        numbers = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
        return np.where(classes[numbers] == labels, numbers, -1)
    positions = {label: number for number, label in enumerate(classes.tolist())}
    return np.fromiter(map(positions.get, labels.tolist(), repeat(-1)), np.intp, len(labels))


def known_numbers(labels: Array, classes: Array) -> Array:
    """As `class_numbers`, for labels to score on, which may be spelled otherwise, as 1 is for "1"."""
    numbers = class_numbers(labels, classes)
    if len(strange := np.flatnonzero(numbers < 0)):
        codes, values = numbered(labels[strange].tolist(), len(strange))
        numbers[strange] = np.take(list(map(Levels(classes.tolist()).find, values)), codes)
    return numbers


def class_factors(class_weight: Mapping[Any, float] | str | None, classes: Array, totals: Floats) -> Floats:
    """What each class's row weights are multiplied by."""
    if class_weight is None or not totals.any():
        return np.ones(len(classes))
    if isinstance(class_weight, str):
        return np.asarray(totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf))
    labels = classes.tolist()
    unknown, unweighted = set(class_weight) - set(labels), set(labels) - set(class_weight)
    if unknown and unweighted:  # a fold may lack a class, but then the others are still named
        raise ValueError(
            f"class_weight names {unknown.pop()!r}, which is not a label, and not {unweighted.pop()!r}."
        )
    return np.array([class_weight.get(label, 1.0) for label in labels], np.float64)


def require_two_classes(classes: Array, totals: Floats) -> None:
    present = classes[totals > 0].tolist()
    if not present:
        raise ValueError("All sample weights are zero: at least one row needs a positive weight.")
    if len(present) == 1:
        weighted = "" if len(classes) == 1 else " with a positive weight"
        raise ValueError(
            f"There is only one class{weighted}, {present[0]!r}. A classifier needs at least two."
        )
