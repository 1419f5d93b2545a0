"""A classifier's training and answers on Dask collections."""

import math
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np

from maxent.arrays import Array, Floats
from maxent.batch import IN_MEMORY, Batch
from maxent.classify import training
from maxent.classify.classifier import Classifier
from maxent.features.forms import count_rows
from maxent.features.label_sets import memberships
from maxent.options import spelled
from maxent.runtime.blocks import Blocks
from maxent.runtime.dask import cluster, dask_module, frames
from maxent.runtime.threads import threads
from maxent.settings import Settings


def train(rows: Any, labels: Any, sample_weight: Any, settings: Settings, **options: Any) -> Classifier:
    """As `maxent.classify.training.train`, on the client in use."""
    refuse_local_solvers(settings)
    with cluster.active() as client:
        return train_on(
            frames.load(client, rows, labels, sample_weight, settings.n_jobs), settings, **options
        )


def train_on(blocks: Blocks[Any], settings: Settings, **options: Any) -> Classifier:
    """Train on blocks with the entries "rows", "labels" and "weights"."""
    return training.train(blocks.map(_as_batch, light=True), settings, **options)


def _as_batch(block: Any) -> Batch:
    return Batch(block["rows"], block["labels"], block["weights"], block.get("origin", IN_MEMORY))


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
    rows = frames.as_rows(partition)
    if not count_rows(rows):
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
    parts, shared = frames.partitions_of(rows), _once(model)
    lengths = frames.known_lengths(rows) or (math.nan,) * len(parts)
    array = dask_module("dask.array")
    chunks = [
        array.from_delayed(answer(shared, method, number, part, empty), (size, *empty.shape[1:]), meta=empty)
        for number, (part, size) in enumerate(zip(parts, lengths, strict=True))
    ]
    return array.concatenate(chunks)


def _hits(model: Classifier, number: int, *partition: Any) -> Floats:
    rows, labels, weights = frames.labelled(number, *partition)
    if not len(labels):
        return np.zeros(2)
    with threads(1), frames.origin_of(number).naming_rows():
        if model.decision is None:
            right = model.predict(rows) == labels
        else:
            truth = memberships(labels, model.classes)
            right = (model.decide(model.scores(rows)) == truth[:, :-1]).all(axis=1) & ~truth[:, -1]
    return np.array([weights @ right, weights.sum()])


def accuracy(model: Classifier, rows: Any, labels: Any, sample_weight: Any) -> float:
    dask, shared = dask_module("dask"), _once(model)
    others = {"y": labels, "sample_weight": sample_weight}
    partitions = frames.aligned(rows, others, lambda parts: dask.compute(*parts))
    sums = [dask.delayed(_hits)(shared, number, *parts) for number, parts in enumerate(partitions)]
    right, total = np.sum(dask.compute(*sums), axis=0)
    if not total:
        raise ValueError("There are no rows to score.")
    return float(right / total)
