"""A classifier's training and answers on Dask collections."""

import math
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats
from maxent.batch import Batch
from maxent.classify import training
from maxent.classify.accuracy import hits, share_right
from maxent.classify.classifier import Classifier
from maxent.features.label_sets import as_targets
from maxent.features.labels import refuse_fractions
from maxent.options import spelled
from maxent.runtime.blocks import Blocks
from maxent.runtime.dask import cluster, dask_module, frames, is_dask
from maxent.runtime.dask.workers import Workers
from maxent.runtime.threads import threads
from maxent.settings import Settings


def train(rows: Any, labels: Any, sample_weight: Any, settings: Settings, **options: Any) -> Classifier:
    """As `maxent.classify.training.train`, on the client in use."""
    refuse_local_solvers(settings)
    partitions = _aligned(rows, labels, sample_weight)
    with cluster.active() as client:
        batches = load(Workers(client, settings.n_jobs), partitions, frames.known_lengths(rows))
        return training.train(batches, settings, **options)


def _aligned(rows: Any, labels: Any, weights: Any) -> list[tuple[Any, ...]]:
    labels = labels if is_dask(labels) else as_targets(_flat(labels))
    weights = weights if weights is None or is_dask(weights) or np.isscalar(weights) else np.asarray(weights)
    return frames.aligned(rows, {"y": labels, "sample_weight": weights})


def load(workers: Workers, partitions: list[tuple[Any, ...]], sizes: Any = None) -> Blocks[Batch]:
    """A batch for each of the `frames.aligned` partitions that has rows."""
    batches = workers.load(_batches, range(len(partitions)), sizes=sizes, inputs=partitions)
    if not len(batches):
        raise ValueError("There are no rows to train on.")
    return batches


def _flat(labels: Any) -> Any:
    return np.asarray(labels)[:, 0] if getattr(labels, "shape", ())[1:] == (1,) else labels


def _in_memory(part: Any) -> Any:
    """A bag's partition may be an iterator, and an array's may be from the `sparse` package."""
    if hasattr(part, "to_scipy_sparse"):
        return scipy.sparse.csr_array(part.to_scipy_sparse())
    return part if part is None or np.isscalar(part) or hasattr(part, "shape") else list(part)


def _batches(number: int, *partition: Any) -> Iterator[Batch]:
    """The partition as one batch, unless it is empty."""
    rows, labels, weights = map(_in_memory, partition)
    frames.require_same_rows(number, rows, {"y": labels, "sample_weight": weights})
    if frames.length(rows):
        batch = training.labelled(rows, _flat(labels), weights, frames.origin_of(number))
        with batch.origin.naming_rows():
            refuse_fractions(batch.targets)
        yield batch


def refuse_local_solvers(settings: Settings) -> None:
    """Say so before the rows are read, which may take an hour."""
    reason = "needs all the rows in memory, and these are in partitions."
    if settings.l1:
        raise ValueError(f"An L1 term {reason} Set {spelled('l1', 0)}.")
    if settings.solver in ("cd", "dual"):
        raise ValueError(f"{spelled('solver', settings.solver)} {reason} Use {spelled('solver', 'auto')}.")


def _once(model: Classifier) -> Any:
    """The model as one task, so that a worker gets it once and not with each partition."""
    return dask_module("dask").delayed(model, name=f"maxent_model-{uuid.uuid4().hex}", traverse=False)


def _answer(model: Classifier, method: str, number: int, partition: Any, empty: Array) -> Array:
    if not frames.length(rows := _in_memory(partition)):
        return empty
    with threads(1), frames.origin_of(number).naming_rows():  # Dask runs a task on each core
        answers = getattr(model, method)(rows)
    return np.fromiter(answers, object, len(answers)) if isinstance(answers, list) else np.asarray(answers)


def answers(model: Classifier, method: str, rows: Any) -> Any:
    """What one of the model's methods gives for the rows, as a lazy Dask array with their partitions."""
    empty: Array = np.zeros((0, len(model.classes)))
    if method == "predict":
        empty = model.classes[:0]
        if model.decision:
            empty = (
                np.zeros((0, len(model.classes)), int) if model.decision.indicator else np.zeros(0, object)
            )
    answer: Callable[..., Any] = dask_module("dask").delayed(_answer)
    parts, shared = frames.in_fixed_order(rows), _once(model)
    lengths = frames.known_lengths(rows) or (math.nan,) * len(parts)
    array = dask_module("dask.array")
    chunks = [
        array.from_delayed(answer(shared, method, number, part, empty), (size, *empty.shape[1:]), meta=empty)
        for number, (part, size) in enumerate(zip(parts, lengths, strict=True))
    ]
    return array.concatenate(chunks)


def _hits(model: Classifier, number: int, *partition: Any) -> Floats:
    with threads(1):
        return sum((hits(batch, model) for batch in _batches(number, *partition)), np.zeros(2))


def accuracy(model: Classifier, rows: Any, labels: Any, sample_weight: Any) -> float:
    dask, shared, partitions = dask_module("dask"), _once(model), _aligned(rows, labels, sample_weight)
    tasks = [dask.delayed(_hits)(shared, number, *parts) for number, parts in enumerate(partitions)]
    return share_right(dask.compute(*tasks, optimize_graph=False))
