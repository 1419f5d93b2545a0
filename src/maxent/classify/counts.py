"""Each feature's observed count beside the count that a classifier expects."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats
from maxent.batch import Batch
from maxent.classify.classifier import Classifier
from maxent.errors import RowError
from maxent.features.labels import as_labels, as_row_weights, class_numbers
from maxent.runtime.blocks import Blocks


def feature_counts(model: Classifier, rows: Any, labels: Any, sample_weight: Any = None) -> dict[str, Array]:
    """The columns "input", "label", "observed", "expected" and "weight", with a row for each feature.

    On the training data, at the optimum, `observed - expected` is the prior's pull: weight / variance.
    """
    matrix, labels, linear = model.encode(rows), as_labels(labels), model.linear
    n_rows, n_classes = matrix.shape[0], len(model.classes)
    if len(labels) != n_rows:
        raise ValueError(f"There are {n_rows:,} rows but {len(labels):,} labels.")
    counts, numbers = as_row_weights(sample_weight, n_rows), class_numbers(labels, model.classes)
    for row in np.flatnonzero(numbers < 0)[:1]:
        raise RowError(int(row), f"the model has never seen its label, {labels.tolist()[row]!r}.")
    p = (
        replace(linear, tempering=None).probabilities(matrix)
        if linear.link == "softmax"
        else np.exp(-np.logaddexp(0, -linear.scores(matrix)))
    )
    members = scipy.sparse.csr_array((counts, numbers, np.arange(n_rows + 1)), shape=(n_rows, n_classes))
    if isinstance(linear.coef, np.ndarray):
        (inputs, classes), weights = np.divmod(np.arange(linear.coef.size), n_classes), linear.coef.ravel()
    else:
        (inputs, classes), weights = linear.coef.tocoo().coords, linear.coef.data
    return {
        "input": np.array(model.encoder.names(), object)[inputs],
        "label": model.classes[classes],
        "observed": (members.T @ matrix)[classes, inputs],
        "expected": (matrix.T @ (p * counts[:, None]))[inputs, classes],
        "weight": weights,
    }


def _counts(batch: Batch, model: Classifier, factors: Floats) -> tuple[Array, Array]:
    labels = batch.targets
    table = feature_counts(model, batch.rows, labels, factors[class_numbers(labels, model.classes)])
    return table["observed"].astype(np.float64), table["expected"]


def total_counts(batches: Blocks[Batch], model: Classifier, factors: Floats) -> dict[str, Array]:
    """The columns "observed" and "expected" of `feature_counts`, with each class's rows times its factor."""
    return dict(zip(("observed", "expected"), batches.sum(_counts, model, factors), strict=True))
