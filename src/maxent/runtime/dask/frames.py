"""Dask's arrays, data frames, series and bags, as partitions of rows beside their labels and weights.

Rows are paired by position, as in memory. Dask optimises each collection alone, which may join its
partitions, or give it a shuffle of its own with another order. So here they share one unoptimised graph.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from maxent.batch import Origin
from maxent.runtime.dask import dask_module, is_dask

_SHUFFLE = re.compile(r"(disk|simple|task|p2p)shuffle-|hashjoinp2p-|groupby-collect-|shuffle-join-")
"""The tasks whose rows may come in another order each time."""
_SHUFFLED = "has been shuffled, as by set_index, sort_values, merge or groupby"
_ONE_SOURCE = "Take both from one collection, so that their rows match"


def origin_of(number: int) -> Origin:
    return Origin(f"Partition {number}")


def _tasks(collection: Any, kinds: Any = object) -> set[str]:
    graph = collection.__dask_graph__() if is_dask(collection) else {}
    keys = (key for key, task in graph.items() if isinstance(task, kinds))
    return {str(key[0] if isinstance(key, tuple) else key) for key in keys}


def _shuffles(collection: Any, persisted: bool = False) -> set[str]:
    """Those that are still to run; and with `persisted`, those whose results a cluster holds."""
    kinds = [dask_module("dask.task_spec").Task, tuple, *[dask_module("distributed").Future] * persisted]
    return set(filter(_SHUFFLE.search, _tasks(collection, tuple(kinds))))


def _sorted_on_entry(collection: Any) -> bool | None:
    """Whether `from_pandas` changed the order of the rows; or None, for an array that may hide that."""
    if not is_dask(collection) or not hasattr(collection, "expr"):
        return None if any("frompandas" in task for task in _tasks(collection)) else False
    entries = (node for node in collection.expr.walk() if type(node).__name__ == "FromPandas")
    return any(node.sort and not node.operand("frame").index.is_monotonic_increasing for node in entries)


def _require_same_order(X: Any, name: str, other: Any) -> None:
    if (ours := _shuffles(X, is_dask(other))) != (theirs := _shuffles(other, True)):
        moved, still = ("X", name) if ours - theirs else (name, "X")
        raise ValueError(
            f"{moved} {_SHUFFLED}, and {still} is not from that same shuffle. "
            f"{_ONE_SOURCE}. Before making arrays of a shuffled frame, call persist() on it."
        )
    if {_sorted_on_entry(X), _sorted_on_entry(other)} == {True, False}:
        moved, still = ("X", name) if _sorted_on_entry(X) else (name, "X")
        raise ValueError(
            f"from_pandas sorted the rows of {moved} by their index, but not those of {still}. "
            f"{_ONE_SOURCE}, or give from_pandas sort=False."
        )


def _parts(collection: Any) -> list[Any]:
    """A delayed value for each partition, which holds whole rows."""
    if not hasattr(collection, "to_delayed"):
        raise TypeError(f"Expected a Dask array, data frame, series or bag, not {type(collection).__name__}.")
    if hasattr(collection, "chunks"):
        if collection.ndim not in (1, 2):
            raise ValueError(f"Expected an array of rows and columns, but got shape {collection.shape}.")
        if collection.ndim == 2 and collection.numblocks[1] > 1:
            collection = collection.rechunk({1: -1})
    elif hasattr(collection, "simplify") and not _shuffles(collection):
        collection = collection.simplify()  # reads only the columns in use, and keeps the partitions
    parts = collection.to_delayed(optimize_graph=False)
    return list(parts.ravel() if isinstance(parts, np.ndarray) else parts)


def known_lengths(collection: Any) -> tuple[int, ...] | None:
    """Each partition's number of rows, if that takes no computing."""
    lengths: Any = getattr(collection, "chunks", [(math.nan,)])[0]
    return None if math.isnan(sum(lengths)) else tuple(lengths)


def length(part: Any) -> int:
    return int(part.shape[0]) if hasattr(part, "shape") else len(list(part))


def _lengths(collection: Any, parts: list[Any]) -> Sequence[int]:
    dask = dask_module("dask")
    return known_lengths(collection) or dask.compute(*map(dask.delayed(length), parts), optimize_graph=False)


def _run_of(start: int, stop: int, *parts: Any) -> Any:
    """Some rows of consecutive partitions."""
    if hasattr(parts[0], "iloc"):
        return dask_module("pandas").concat(parts).iloc[start:stop]
    if hasattr(parts[0], "shape"):
        return dask_module("dask.array.dispatch").concatenate_lookup.dispatch(type(parts[0]))(parts)[
            start:stop
        ]
    return list(chain(*parts))[start:stop]


def _cut_like(X: Any, parts: list[Any], lengths: Callable[[], Sequence[int]], name: str, other: Any) -> Any:
    if other is None or np.isscalar(other):
        return [other] * len(parts)
    _require_same_order(X, name, other)
    theirs = _parts(other) if is_dask(other) else []
    akin = len(theirs) == len(parts) and _tasks(X) & _tasks(other)
    if akin and not (known_lengths(X) and known_lengths(other)):  # counting would read the rows twice
        return theirs
    ends = [0, *accumulate(lengths())]
    their_ends = [0, *accumulate(_lengths(other, theirs) if theirs else [len(other)])]
    if ends[-1] != their_ends[-1]:
        raise ValueError(f"X has {ends[-1]:,} rows, but {name} has {their_ends[-1]:,}.")

    def run(start: int, stop: int) -> Any:
        if not theirs:
            return other[start:stop]
        first = min(bisect_right(their_ends, start), len(theirs)) - 1
        needed, before = theirs[first : max(bisect_left(their_ends, stop), first + 1)], their_ends[first]
        return dask_module("dask").delayed(_run_of)(start - before, stop - before, *needed)

    return theirs if their_ends == ends and theirs else [run(*pair) for pair in pairwise(ends)]


def aligned(X: Any, others: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """For each partition of X, itself and the same rows of the `others`, which may be arrays in memory.

    Compute them together, unoptimised, and give the values to `require_same_rows`.
    """
    parts = _parts(X)
    lengths = cache(partial(_lengths, X, parts))
    return list(zip(parts, *(_cut_like(X, parts, lengths, *named) for named in others.items()), strict=True))


def require_same_rows(number: int, rows: Any, others: Mapping[str, Any]) -> None:
    for name, other in others.items():
        if other is None or np.isscalar(other):
            continue
        if (ours := length(rows)) != (theirs := length(other)):
            raise ValueError(
                f"In partition {number}, X has {ours:,} rows, but {name} has {theirs:,}. {_ONE_SOURCE}."
            )
        indexed = hasattr(rows, "iloc") and hasattr(other, "iloc")
        if indexed and not rows.index.equals(other.index) and set(rows.index) == set(other.index):
            raise ValueError(
                f"In partition {number}, X and {name} have one index in two orders. {_ONE_SOURCE}."
            )


def _refuse_unsettled() -> None:
    raise ValueError(
        f"X {_SHUFFLED}, so its rows come in another order each time, and the answers would not line up with "
        "them. Call persist() on the shuffled collection first, or predict inside map_partitions."
    )


def _settled_by_index(part: Any) -> Any:
    if not (part.index.is_unique and part.index.is_monotonic_increasing):
        _refuse_unsettled()
    return part


def _with_keyed_aliases(parts: list[Any]) -> list[Any]:
    """Frames leave aliases that do not know their own key, as after `loc`. Arrays cannot optimise those."""
    Alias, Delayed = dask_module("dask.task_spec").Alias, dask_module("dask.delayed").Delayed
    tasks = {
        key: Alias(key, task) if isinstance(task, Alias) else task for key, task in parts[0].dask.items()
    }
    [layer] = parts[0].__dask_layers__()
    graph = dask_module("dask.highlevelgraph").HighLevelGraph.from_collections(layer, tasks)
    return [Delayed(part.key, graph, layer=layer) for part in parts]


def in_fixed_order(X: Any) -> list[Any]:
    """The partitions of X, whose rows must come in the same order whenever X is computed."""
    parts = _with_keyed_aliases(_parts(X)) if hasattr(X, "expr") else _parts(X)
    if not _shuffles(X):
        return parts
    if not getattr(X, "known_divisions", False):
        _refuse_unsettled()
    return list(map(dask_module("dask").delayed(_settled_by_index), parts))
