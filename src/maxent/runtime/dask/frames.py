"""Dask's arrays, data frames, series and bags, as blocks of rows with their labels and weights."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import scipy.sparse

from maxent.arrays import Array
from maxent.batch import Origin
from maxent.features.forms import count_rows, settled
from maxent.features.label_sets import as_targets
from maxent.features.labels import as_row_weights, refuse_fractions
from maxent.runtime.dask import dask_module, is_dask, worker
from maxent.runtime.dask.blocks import DaskBlocks, shares
from maxent.runtime.dask.crew import Crew, Graph


def origin_of(number: int) -> Origin:
    return Origin(f"Partition {number}")


def partitions_of(collection: Any) -> list[Any]:
    """A delayed value for each partition, which holds whole rows."""
    if not hasattr(collection, "to_delayed"):
        raise TypeError(f"Expected a Dask array, data frame, series or bag, not {type(collection).__name__}.")
    if not hasattr(collection, "chunks"):
        return list(collection.to_delayed())
    if collection.ndim not in (1, 2):
        raise ValueError(f"Expected an array of rows and columns, but got shape {collection.shape}.")
    if collection.ndim == 2 and collection.numblocks[1] > 1:
        collection = collection.rechunk({1: -1})
    return list(collection.to_delayed().ravel())


def known_lengths(collection: Any) -> tuple[int, ...] | None:
    """Each partition's number of rows, if that takes no computing."""
    lengths: Any = getattr(collection, "chunks", [(math.nan,)])[0] if is_dask(collection) else (math.nan,)
    return None if math.isnan(sum(lengths)) else tuple(lengths)


def as_rows(partition: Any) -> Any:
    """A partition in a form that the encoders take."""
    if hasattr(partition, "to_scipy_sparse"):  # from the `sparse` package
        return scipy.sparse.csr_array(partition.to_scipy_sparse())
    return settled(partition)


def _length(partition: Any) -> int:
    return count_rows(as_rows(partition))


def aligned(rows: Any, others: dict[str, Any], compute: Callable[[Any], Any]) -> list[list[Any]]:
    """For each partition of `rows`, itself and the same rows of the `others`, which may be in memory."""
    delayed = dask_module("dask").delayed
    parts, lengths = partitions_of(rows), known_lengths(rows)
    columns = [parts]
    for name, other in others.items():
        if other is None or np.isscalar(other):
            columns.append([other] * len(parts))
            continue
        if is_dask(other) and not (lengths and known_lengths(other)):
            if len(theirs := partitions_of(other)) != len(parts):
                problem = f"X has {len(parts)} partitions, but {name} has {len(theirs)}."
                raise ValueError(f"{problem} Take both from one collection, so that their rows match.")
            columns.append(theirs)
            continue
        lengths = lengths or tuple(compute([delayed(_length)(part) for part in parts]))
        if not is_dask(other):
            other = as_targets(other) if name == "y" else np.asarray(other)
        if sum(lengths) != len(other):
            raise ValueError(f"X has {sum(lengths):,} rows, but {name} has {len(other):,}.")
        if is_dask(other):
            columns.append(partitions_of(other.rechunk({0: lengths})))
        else:
            columns.append([other[start:stop] for start, stop in pairwise([0, *accumulate(lengths)])])
    return [list(partition) for partition in zip(*columns, strict=True)]


def labelled(number: int, rows: Any, labels: Any, weights: Any) -> tuple[Any, Array, Array]:
    """One partition's rows, labels and row weights, checked."""
    with origin_of(number).naming_rows():
        rows = as_rows(rows)
        labels = np.asarray(labels)[:, 0] if getattr(labels, "shape", ())[1:] == (1,) else labels
        labels, n_rows = as_targets(labels), count_rows(rows)
        if weights is not None and not np.isscalar(weights) and not hasattr(weights, "__len__"):
            weights = list(weights)
        for name, other in {"y": labels, "sample_weight": weights}.items():
            if np.ndim(other) and len(other) != n_rows:
                problem = f"In partition {number}, X has {n_rows:,} rows, but {name} has {len(other):,}."
                raise ValueError(f"{problem} Take both from one collection, so that their rows match.")
        refuse_fractions(labels)
        return rows, labels, as_row_weights(weights, n_rows)


def _read(number: int, partition: tuple[Any, ...]) -> Iterator[tuple[dict[str, Any], Origin]]:
    rows, labels, weights = labelled(number, *partition)
    if len(labels):
        yield (
            {"rows": rows, "labels": labels, "weights": weights, "origin": origin_of(number)},
            origin_of(number),
        )


def _load(order: worker.Order, number: int, *partition: Any) -> worker.Shard:
    return worker.load(order, (number, partition))


def load(client: Any, X: Any, y: Any, sample_weight: Any, n_jobs: int | None) -> DaskBlocks[dict[str, Any]]:
    """Blocks with the entries "rows", "labels" and "weights". Empty partitions are left out."""
    crew, spec = Crew(client, n_jobs), dask_module("dask.task_spec")
    others = {"y": y, "sample_weight": sample_weight}
    partitions = aligned(X, others, partial(client.compute, sync=True))
    # The partitions of one collection share a graph.
    upstream = {key: task for part in filter(is_dask, partitions[0]) for key, task in part.dask.items()}
    places = {address: place for place, address in enumerate(crew.homes)}
    held = client.who_has(client.futures_of(X)) if client.futures_of(X) else {}
    holders = [[places[a] for a in held.get(rows.key, ()) if a in places] for rows, *_ in partitions]
    given = shares(known_lengths(X) or [1] * len(partitions), holders, len(crew.homes))
    crew.homes = [home for home, numbers in zip(crew.homes, given, strict=True) if numbers]

    graph, order = Graph(), worker.Order([(_read, ())], n_jobs)

    def shard(home: str, numbers: list[int]) -> Any:
        loaded = []
        for number in numbers:
            inputs = [spec.TaskRef(part.key) if is_dask(part) else part for part in partitions[number]]
            loaded.append(graph.add(home, _load, order, number, *inputs))
        return graph.add(home, worker.join, *loaded)

    shards = list(map(shard, crew.homes, filter(None, given)))
    blocks = DaskBlocks[dict[str, Any]](crew, [crew.keep(graph, shards, upstream)])
    if not len(blocks):
        raise ValueError("There are no rows to train on.")
    return blocks
