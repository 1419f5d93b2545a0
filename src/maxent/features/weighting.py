"""From counts of terms to the values of inputs.

    tfidf     (1 + log count) · idf, with idf = 1 + log((1 + rows) / (1 + rows that hold the term))
    entropy   (1 + log count) · sqrt(idf · (1 − H(class | term) / log classes))
    binary    1
    count     count

Under the first two, each family's part of a row is then scaled to a fixed length.
"""

import math
from typing import Any

import numpy as np
import scipy.sparse
from scipy.special import entr

from maxent.arrays import Array, Floats, Sparse
from maxent.features.sparse import csr
from maxent.kernels.jit import kernel

SMOOTHING = 0.5
"""The rows' worth of even evidence that each term starts with, so that a rare term does not look decisive."""

_DAMPED = 1 + np.log(np.maximum(np.arange(64.0), 1))


@kernel
def _weigh(counts: Floats, terms: Array, ends: Array, scales: Floats, length: float, values: Floats) -> None:
    for row in range(len(ends) - 1):
        first, stop = np.uint64(ends[row]), np.uint64(ends[row + 1])
        squares = 0.0
        for entry in range(first, stop):
            count = counts[entry]
            damped = _DAMPED[np.uint32(count)] if count < len(_DAMPED) else 1 + math.log(count)
            values[entry] = damped * scales[np.uint32(terms[entry])]
            squares += values[entry] ** 2
        factor = length / math.sqrt(squares) if squares else 0.0
        for entry in range(first, stop):
            values[entry] *= factor


def weigh(counts: Sparse, weighting: str, scales: Floats, length: float) -> Sparse:
    """The values of the counted terms."""
    if weighting == "count":
        return counts
    values = np.empty(len(counts.data))
    if weighting == "binary":
        values.fill(1.0)
    else:
        _weigh(counts.data, counts.indices, counts.indptr, scales, length, values)
    return csr(values, counts.indices, counts.indptr, len(scales))


def inverse_frequency(holders: Floats, n_rows: float) -> Floats:
    return 1 + np.log((1 + n_rows) / (1 + holders))


def class_holders(counts: Sparse, row_weights: Floats, labels: Any, n_classes: int) -> tuple[Sparse, Floats]:
    """The weight of each class's rows that hold each term (classes × terms), and of all its rows."""
    if labels.ndim == 1:
        labels = csr(np.ones(len(labels)), labels.astype(np.int32), np.arange(len(labels) + 1), n_classes)
    members = scipy.sparse.csr_array(scipy.sparse.csr_array(labels).T * row_weights)
    held = csr(np.ones(len(counts.data)), counts.indices, counts.indptr, counts.shape[1])
    return members @ held, members.sum(axis=1)


def information(by_class: Sparse, class_sizes: Floats) -> Floats:
    """`1 − H(class | term) / log classes` for each term, as if the classes were of one size."""
    n_terms, n_classes = by_class.shape[1], int(np.count_nonzero(class_sizes))
    if n_classes < 2:
        return np.ones(n_terms)
    by_class.eliminate_zeros()
    terms, even = by_class.indices, SMOOTHING / n_classes
    sizes = np.repeat(class_sizes, np.diff(by_class.indptr))
    balanced = by_class.data / sizes * (class_sizes.sum() / n_classes)
    totals = np.bincount(terms, balanced, n_terms) + SMOOTHING
    absent = n_classes - np.bincount(terms, minlength=n_terms)
    entropy = np.bincount(terms, entr((balanced + even) / totals[terms]), n_terms) + absent * entr(
        even / totals
    )
    share: Floats = np.maximum(1 - entropy / math.log(n_classes), 0)
    return share
