"""A fold's held-out rows with their scores, and the sums by which a classifier's fits are compared."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.batch import Batch
from maxent.classify.linear import Linear
from maxent.runtime.blocks import Blocks
from maxent.validation.scores import Loss, mean, pooled


class Scored(NamedTuple):
    """Scores are log-odds for multi-label, and otherwise what a softmax makes probabilities of."""

    evidence: Floats
    """Rows × classes: the scores less the intercepts."""
    intercept: Floats
    """Infinite for a class that the fold could not learn, which says nothing about the prior."""
    labels: Array
    counts: Floats


def scored(examples: Batch, linear: Linear) -> Scored:
    evidence = examples.rows @ linear.coef  # `linear.scores` would first copy every weight into a table
    evidence, intercept = (
        evidence if isinstance(evidence, np.ndarray) else evidence.toarray(),
        linear.intercept,
    )
    if linear.link == "ovr":
        known = intercept > -np.inf
        evidence = -np.logaddexp(0.0, -(evidence + np.where(known, intercept, 0.0)))
        intercept = np.where(known, 0.0, -np.inf)
    return Scored(evidence, intercept, examples.targets, examples.weights)


def _sums(block: Scored, class_factors: Floats) -> Floats:
    """With class weights: the weight scored, and the loss with two derivatives by a factor on the evidence.

    Then without them: the weight scored, the loss, all the weight, and that of the hits.
    """
    evidence, intercept, labels, counts = block
    scores, known = evidence + intercept, np.isfinite(intercept)
    if labels.ndim == 2:
        signs = np.where(labels[:, known], 1.0, -1.0)
        margins, rates = signs * scores[:, known], signs * evidence[:, known]
        losses = np.logaddexp(0.0, -margins)
        right = np.exp(-losses)
        parts = np.sum([losses, (right - 1) * rates, right * (1 - right) * rates**2], axis=2)
        weights, hits = counts * known.any(), (margins > 0).all(axis=1)
        trained = weights
    else:
        weights, hits = counts * known[labels] * (known.sum() > 1), scores.argmax(axis=1) == labels
        own, trained = (np.arange(len(labels)), labels), weights * class_factors[labels]
        scores -= scores.max(axis=1, keepdims=True)
        p = np.exp(scores)
        totals, weighted = p.sum(axis=1), p * evidence
        first, second = weighted.sum(axis=1) / totals, np.einsum("ik,ik->i", weighted, evidence) / totals
        losses = np.where(weights > 0, np.log(totals) - scores[own], 0.0)
        parts = np.array([losses, first - evidence[own], second - first**2])
    plain = weights.sum(), parts[0] @ weights, counts.sum(), counts @ hits
    return np.array([trained.sum(), *(parts @ trained), *plain])


def loss_of(folds: Sequence[Blocks[Scored]], class_factors: Floats) -> Loss:
    """Class weights bear on the choice of a prior, but not on the scores, which are those of new rows."""
    weight, loss, slope, curvature, n_scored, plain, n_rows, hits = pooled(
        folds, _sums, class_factors
    ).tolist()
    step = min(max(-slope / curvature, -0.5), 1.0) if curvature > 0 else 0.0  # Newton's, trusted only so far
    attainable = loss + step * slope + step**2 * curvature / 2
    scores = {"log_loss": plain / n_scored, "accuracy": hits / n_rows} if n_scored else {}
    return Loss(mean(loss, weight), mean(attainable, weight), scores)
