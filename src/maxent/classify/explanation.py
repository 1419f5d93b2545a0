"""Why a classifier answers as it does: each label's strongest features, and the parts of one answer."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import scipy.sparse

from maxent.arrays import Matrix
from maxent.classify.classifier import Classifier
from maxent.data.frames import is_table
from maxent.features import count_rows
from maxent.features.forms import settled
from maxent.inspection.explanation import Explanation, Weight, dense, largest_first, position_of, strongest
from maxent.inspection.explanation import explanation_text as explanation_text
from maxent.inspection.explanation import strongest_text as strongest_text


def strongest_features(model: Classifier, top: int = 10, label: Any = None) -> dict[Any, list[Weight]]:
    """For each label, or just for `label`, the features with the largest weights in its favour.

    A measurement speaks for a label by being high or by being low, so its weight counts with either sign.
    """
    encoder = model.encoder
    return strongest(
        model.linear.coef, model.classes, encoder.names().__getitem__, top, label, encoder.numeric
    )


def explain_rows(model: Classifier, matrix: Matrix, label: Any = None) -> Iterator[Explanation]:
    """For each encoded row, the odds of its top label, or of `label`, against the best of the others."""
    linear, names, labels = model.linear, model.encoder.names(), model.classes.tolist()
    wanted = None if label is None else position_of(model.classes, label)
    matrix = scipy.sparse.csr_array(matrix)
    for row in range(matrix.shape[0]):
        inputs = matrix[[row]]
        scores, p = linear.scores(inputs)[0], linear.probabilities(inputs)[0]
        ranking = np.argsort(-scores, kind="stable").tolist()
        first = ranking[0] if wanted is None else wanted
        weights = dense(linear.coef[inputs.indices])
        if linear.link == "independent":
            rival, differences, intercept = (None, 1 - p[first]), weights[:, first], linear.intercept[first]
        else:
            second = ranking[ranking[0] == first]
            rival, differences = (labels[second], p[second]), weights[:, first] - weights[:, second]
            intercept = linear.intercept[first] - linear.intercept[second]
        shares = linear.factors(inputs) * inputs.data * differences
        log_odds = math.fsum([intercept, *shares])
        yield Explanation(
            labels[first],
            float(p[first]),
            rival[0],
            float(rival[1]),
            log_odds,
            float(intercept),
            largest_first([names[j] for j in inputs.indices], inputs.data, shares),
        )


def explain(model: Classifier, row: Any, label: Any = None) -> Explanation:
    """Explain one input: a text, a dict, a list of tokens or numbers, or a table or matrix of one row."""
    if getattr(row, "ndim", 1) == 2 or (is_table(row) and not isinstance(row, Mapping)):
        rows = row
    elif scipy.sparse.issparse(row):
        rows = row.reshape(1, -1)
    else:
        rows = [row.to_dict() if model.encoder.kind != "array" and hasattr(row, "to_dict") else row]
    if count_rows(rows := settled(rows)) != 1:
        raise ValueError(f"explain takes one row, but got {count_rows(rows):,}.")
    return next(explain_rows(model, model.encode(rows), label))
