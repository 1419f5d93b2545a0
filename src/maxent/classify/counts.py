"""Each feature's observed count beside the count that a classifier expects."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats
from maxent.batch import Batch
from maxent.classify.classifier import Classifier
from maxent.features.label_sets import memberships
from maxent.features.labels import class_factors, known_numbers
from maxent.runtime.blocks import Blocks, add


def feature_counts(model: Classifier, batches: Blocks[Batch], as_trained: bool = False) -> dict[str, Array]:
    """The columns "input", "label", "observed", "expected" and "weight", with a row for each feature.

    On the training data, at the optimum, `observed - expected` is the prior's pull: weight / variance.
    `as_trained` applies the model's class weights to the rows.
    """
    coef, class_weight = model.linear.coef, model.settings.class_weight if as_trained else None
    if isinstance(coef, np.ndarray):
        (inputs, classes), weights = np.divmod(np.arange(coef.size), coef.shape[1]), coef.flatten()
    else:
        (inputs, classes), weights = coef.tocoo().coords, coef.data.copy()
    factors = class_factors(class_weight, model.classes, model.class_totals)
    observed, expected = batches.sum(_counts, model, factors, inputs, classes)
    return {
        "input": np.array(model.encoder.names(), object)[inputs],
        "label": model.classes[classes],
        "observed": observed,
        "expected": expected,
        "weight": weights,
    }


def _counts(batch: Batch, model: Classifier, *arguments: Array) -> Any:
    runs = replace(batch, rows=model.encode_batch(batch)).runs(len(model.classes))
    return reduce(add, (_run_counts(run, model, *arguments) for run in runs))


def _run_counts(
    batch: Batch, model: Classifier, factors: Floats, inputs: Array, classes: Array
) -> tuple[Floats, Floats]:
    matrix, linear, weights, shape = batch.rows, model.linear, batch.weights, (len(batch), len(factors))
    if model.decision is None:
        unseen = (numbers := known_numbers(batch.targets, model.classes)) < 0
        weights = weights * factors[numbers]
        members = scipy.sparse.csr_array((weights, numbers.clip(0), np.arange(len(batch) + 1)), shape=shape)
    else:
        marks = memberships(batch.targets, model.classes)
        unseen, members = marks[:, -1], scipy.sparse.csr_array(marks[:, :-1] * weights[:, None])
    for row in np.flatnonzero(unseen)[:1]:
        raise batch.origin.error(row, f"the model has never seen its label, {batch.targets.tolist()[row]!r}.")
    if linear.link == "softmax":
        p = replace(linear, tempering=None).probabilities(matrix)
    else:
        p = np.exp(-np.logaddexp(0, -linear.scores(matrix)))
    observed = np.asarray((members.T @ matrix)[classes, inputs], np.float64)
    return observed, (matrix.T @ (p * weights[:, None]))[inputs, classes]
