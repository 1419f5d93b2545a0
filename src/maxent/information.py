"""Entropy, divergence and mutual information of discrete distributions, in nats or with `base=2` in bits.

Each function takes probabilities, as an array or as a dict from outcome to probability. Counts need
`normalize=True`: nothing is renormalised in silence. A joint table has X on its rows and Y on its columns.
"""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Literal

import numpy as np

from maxent.arrays import Array, Floats
from maxent.runtime.memory import require_memory

__all__ = [
    "conditional_entropy",
    "contingency",
    "cross_entropy",
    "entropy",
    "joint_entropy",
    "js_divergence",
    "kl_divergence",
    "mutual_information",
]


def entropy(p: Any, *, base: float | None = None, normalize: bool = False) -> float:
    """H(p) = -Σ p log p."""
    p = _distribution(p, "p", normalize)
    return _in_base(_expected_surprise(p, p), base)


def joint_entropy(table: Any, *, base: float | None = None, normalize: bool = False) -> float:
    """H(X, Y) = -Σ p(x, y) log p(x, y)."""
    p = _joint(table, normalize)
    return _in_base(_expected_surprise(p, p), base)


def conditional_entropy(
    table: Any, *, given: Literal["x", "y"] = "x", base: float | None = None, normalize: bool = False
) -> float:
    """H(Y | X) = -Σ p(x, y) log p(y | x), or H(X | Y) with `given="y"`."""
    if given not in ("x", "y"):
        raise ValueError(f'given must be "x", the rows, or "y", the columns, not {given!r}.')
    p = _joint(table, normalize)
    margin = p.sum(axis=1 if given == "x" else 0, keepdims=True)
    return _in_base(_expected_surprise(p, p / np.where(margin > 0, margin, 1.0)), base)


def cross_entropy(p: Any, q: Any, *, base: float | None = None, normalize: bool = False) -> float:
    """H(p, q) = -Σ p log q. It is infinite if q rules out something that p allows."""
    return _in_base(_expected_surprise(*_two(p, q, normalize)), base)


def kl_divergence(p: Any, q: Any, *, base: float | None = None, normalize: bool = False) -> float:
    """KL(p ‖ q) = Σ p log(p / q). It is never negative, and is accurate also where p is nearly q."""
    return _in_base(divergence_terms(*_two(p, q, normalize)).sum(), base)


def js_divergence(p: Any, q: Any, *, base: float | None = None, normalize: bool = False) -> float:
    """The Jensen–Shannon divergence, (KL(p ‖ m) + KL(q ‖ m)) / 2 with m = (p + q) / 2."""
    p, q = _two(p, q, normalize)
    return _in_base((divergence_terms(2 * p, p + q) + divergence_terms(2 * q, p + q)).sum() / 4, base)


def mutual_information(table: Any, *, base: float | None = None, normalize: bool = False) -> float:
    """I(X; Y) = KL(p(x, y) ‖ p(x) p(y))."""
    return _in_base(float(mutual_informations(_joint(table, normalize))), base)


def contingency(x: Iterable[Any], y: Iterable[Any], weights: Any = None, *, counts: bool = False) -> Floats:
    """The joint table of paired samples: their probabilities, or their `counts`.

    The rows are the distinct values of x in sorted order, and the columns those of y.
    """
    rows, columns = _ranks(x, "x"), _ranks(y, "y")
    weights = np.ones(len(rows)) if weights is None else _masses(weights, "weights")
    if not (len(rows) == len(columns) and weights.shape == rows.shape):
        raise ValueError(
            f"x, y and weights must be equally long, not {len(rows)}, {len(columns)} and {weights.size}."
        )
    shape = int(rows.max()) + 1, int(columns.max()) + 1
    what = f"A table of {shape[0]:,} × {shape[1]:,} distinct values"
    require_memory(16 * math.prod(shape), what, "Put continuous values into bins first.")
    table = np.bincount(rows * shape[1] + columns, weights, math.prod(shape)).reshape(shape)
    return np.asarray(table if counts else table / table.sum(), np.float64)


def mutual_informations(tables: Floats) -> Floats:
    """I(X; Y) in nats for each of a stack of tables of counts, which are not checked."""
    total = tables.sum(axis=(-2, -1), keepdims=True)
    independent = tables.sum(axis=-1, keepdims=True) / total * tables.sum(axis=-2, keepdims=True)
    independent = np.where(independent > 0, independent, tables)  # the product can underflow
    return np.asarray((divergence_terms(tables, independent) / total).sum(axis=(-2, -1)))


def divergence_terms(p: Floats, q: Floats) -> Floats:
    """p log(p / q) - p + q. For two distributions these sum to the divergence, and none is negative."""
    with np.errstate(all="ignore"):
        # With v = (p - q) / (p + q), log(p / q) = 2 (v + v³/3 + ...), whose first term cancels exactly.
        v = (p - q) / (p + q)
        series = (p - q) * v + 2 * p * v**3 * np.polyval(1 / np.arange(17, 1, -2), v * v)
        direct = np.where(p > 0, p * (np.log(p) - np.log(q)) - p + q, q)
    # A difference of a few units in the last place is only rounding.
    return np.where(np.abs(v) < 0.1, np.where(np.abs(v) < 1e-15, 0.0, series), direct)


def _expected_surprise(p: Floats, q: Floats) -> float:
    with np.errstate(divide="ignore"):
        return max(0.0, -float((p * np.log(np.where(p > 0, q, 1.0))).sum()))


def _in_base(nats: float, base: float | None) -> float:
    if base is not None and not (isinstance(base, Real) and 1 < base < math.inf):
        raise ValueError(f"base must be a number above 1, such as 2 for bits, not {base!r}.")
    return float(nats if base is None else nats / math.log(base))


def _is_keyed(values: Any) -> bool:
    """Whether the values are known by outcome, as in a dict or a pandas Series."""
    return isinstance(values, Mapping) or (hasattr(values, "items") and getattr(values, "ndim", 0) == 1)


def _masses(values: Any, name: str) -> Array:
    """Finite, non-negative numbers that are not all zero, in their own precision."""
    if isinstance(values, Mapping):
        values = list(values.values())
    try:
        array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        if array.dtype.kind not in "biufO" or not array.ndim:
            raise TypeError
        array = array if array.dtype.kind == "f" else array.astype(np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be an array of numbers. To count samples, use contingency.") from None
    for place in np.argwhere(~((array >= 0) & (array < np.inf)))[:1]:
        value = array[tuple(place)]
        raise ValueError(
            f"{name}{place.tolist()} is {value:g}, but each entry must be finite and not negative."
        )
    if not array.any():
        raise ValueError(f"{name} sums to 0, so it is no distribution.")
    return array


def _distribution(values: Any, name: str, normalize: bool) -> Floats:
    array = _masses(values, name)
    p: Floats = array.astype(np.float64, copy=False)
    if normalize:
        p = np.ldexp(p, -np.frexp(p.max())[1])  # exact, and the sum cannot overflow
        return np.asarray(p / p.sum())
    if abs((total := p.sum()) - 1) > max(1e-8, 8 * float(np.finfo(array.dtype).eps)):
        raise ValueError(f"{name} sums to {total:.10g}, not 1. If it holds counts, pass normalize=True.")
    return p


def _joint(table: Any, normalize: bool) -> Floats:
    p = _distribution(table, "table", normalize)
    if p.ndim != 2:
        raise ValueError(f"A joint table has two dimensions, X by Y, but this has the shape {p.shape}.")
    return p


def _two(p: Any, q: Any, normalize: bool) -> tuple[Floats, Floats]:
    if _is_keyed(p) and _is_keyed(q):
        outcomes = dict.fromkeys([*p.keys(), *q.keys()])
        p, q = ([values.get(outcome, 0) for outcome in outcomes] for values in (p, q))
    elif isinstance(p, Mapping) or isinstance(q, Mapping):
        raise ValueError("p and q must both be dicts, or both arrays, so that their outcomes can be matched.")
    p, q = _distribution(p, "p", normalize), _distribution(q, "q", normalize)
    if p.shape != q.shape:
        raise ValueError(f"p has the shape {p.shape}, but q has {q.shape}.")
    return p, q


def _ranks(samples: Iterable[Any], name: str) -> Array:
    """Each sample's place among the distinct values, which are sorted if they can be."""
    array = np.asarray(samples) if hasattr(samples, "__array__") else np.fromiter(samples, object)
    if array.ndim != 1 or not len(array):
        raise ValueError(f"{name} must list one or more samples, but its shape is {array.shape}.")
    if array.dtype.kind != "O":
        for row in np.flatnonzero(array != array)[:1]:
            raise ValueError(f"{name}[{row}] is missing. Drop it, or give it a value of its own.")
        return np.unique(array, return_inverse=True)[1]
    values = list(dict.fromkeys(array))
    if any(type(value).__name__ == "NAType" or value != value for value in values):
        raise ValueError(f"{name} has a missing value. Drop it, or give it a value of its own.")
    try:
        values = sorted(values)
    except TypeError:
        values.sort(key=repr)
    places = {value: place for place, value in enumerate(values)}
    return np.fromiter(map(places.__getitem__, array), np.intp, len(array))
