"""The share of rows that get exactly the right label, or labels."""

from collections.abc import Iterable

import numpy as np

from maxent.arrays import Array, Floats
from maxent.batch import Batch
from maxent.classify.classifier import Classifier
from maxent.features.label_sets import form_of_targets, memberships
from maxent.features.labels import distinct_labels, known_numbers


def _class_numbers(labels: Array, classes: Array) -> Array:
    if form_of_targets(labels) in ("lists", "indicator"):
        raise ValueError("The model gives one label a row, but y has several.")
    numbers, found = known_numbers(labels, classes), distinct_labels(labels)
    if (numbers < 0).all() and any(isinstance(label, str) != isinstance(classes[0], str) for label in found):
        raise ValueError(f"y must have labels of the model's type, such as {classes.tolist()[0]!r}.")
    return numbers


def hits(batch: Batch, model: Classifier) -> Floats:
    """The weight of the rows that the model gets right, and that of all."""
    with batch.origin.naming_rows():
        if model.decision is None:
            right = model.scores(batch.rows).argmax(axis=1) == _class_numbers(batch.targets, model.classes)
        else:
            truth = memberships(batch.targets, model.classes)
            right = (model.decide(model.scores(batch.rows)) == truth[:, :-1]).all(axis=1) & ~truth[:, -1]
    return np.array([batch.weights @ right, batch.weights.sum()])


def share_right(parts: Iterable[Floats]) -> float:
    """From the `hits` of each batch."""
    right, total = sum(parts, np.zeros(2))
    if not total:
        raise ValueError("There are no rows to score.")
    return float(right / total)
