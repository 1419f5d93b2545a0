"""A fold's held-out rows with their scores, and the sums by which a classifier's fits are compared."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from maxent.arrays import Array, Floats
from maxent.batch import Batch
from maxent.designs.linear import Linear
from maxent.runtime.blocks import Blocks, add
from maxent.validation.scores import Loss, mean, pooled

T = TypeVar("T")

_LONGEST_LEAD = 30.0
"""Doubt costs a row no more past this, or a few outlying rows would hold back every weight."""


class Scored(NamedTuple):
    """Scores are log-odds for multi-label, and otherwise what a softmax makes probabilities of."""

    evidence: Floats
    """Rows × classes: the scores less the intercepts."""
    intercept: Floats
    """Infinite for a class that the fold could not learn, which says nothing about the prior."""
    labels: Array
    counts: Floats


class Trial(NamedTuple):
    """Held-out rows, and the fit that is to score them."""

    examples: Batch
    linear: Linear

    def sum(self, sums: Callable[..., T], *arguments: Any) -> T:
        """The total of `sums(scored, *arguments)`, over a few rows at a time."""
        runs = self.examples.runs(len(self.linear.intercept))
        total: T = reduce(add, (sums(_scored(run, self.linear), *arguments) for run in runs))
        return total


def _scored(examples: Batch, linear: Linear) -> Scored:
    evidence, intercept = linear.evidence(examples.rows), linear.intercept
    if linear.link == "ovr":
        known = intercept > -np.inf
        evidence = -np.logaddexp(0.0, -(evidence + np.where(known, intercept, 0.0)))
        intercept = np.where(known, 0.0, -np.inf)
    return Scored(evidence, intercept, examples.targets, examples.weights)


class Criterion(NamedTuple):
    """How the loss that chooses a prior differs from the one that is reported."""

    class_factors: Floats
    doubt: float
    """The share of each row's label that is spread over all the labels.

    A sample with no surprising label would otherwise ask for certainty, which the first one to come punishes.
    """


def _bounded(leads: Floats, rates: Floats) -> tuple[Floats, Floats]:
    return leads.clip(-_LONGEST_LEAD, _LONGEST_LEAD), rates * (np.abs(leads) < _LONGEST_LEAD)


def _sums(block: Scored, criterion: Criterion) -> Floats:
    """By the criterion: the weight scored, and the loss with two derivatives by a factor on the evidence.

    Then plainly: the weight scored, the loss, all the weight, and that of the misses.
    """
    evidence, intercept, labels, counts = block
    scores, known = evidence + intercept, np.isfinite(intercept)
    if labels.ndim == 2:
        signs = np.where(labels[:, known], 1.0, -1.0)
        margins, rates = signs * scores[:, known], signs * evidence[:, known]
        each = np.logaddexp(0.0, -margins)
        right = np.exp(-each)
        losses, slopes, curvatures = np.sum(
            [each, (right - 1) * rates, right * (1 - right) * rates**2], axis=2
        )
        lead, rate = (part.sum(axis=1) / 2 for part in _bounded(margins, rates))
        weights, hits = counts * known.any(), (margins > 0).all(axis=1)
        trained = weights
    else:
        weights, hits = counts * known[labels] * (known.sum() > 1), scores.argmax(axis=1) == labels
        own, trained = (np.arange(len(labels)), labels), weights * criterion.class_factors[labels]
        scores -= scores.max(axis=1, keepdims=True)
        p = np.exp(scores)
        totals, weighted = p.sum(axis=1), p * evidence
        first, second = weighted.sum(axis=1) / totals, np.einsum("ik,ik->i", weighted, evidence) / totals
        losses = np.where(weights > 0, np.log(totals) - scores[own], 0.0)
        slopes, curvatures = first - evidence[own], second - first**2
        rate = evidence[own] - evidence @ (known / known.sum())
        offsets = np.where(known, intercept - intercept[known].mean(), 0.0)
        lead, rate = _bounded(rate + offsets[labels], rate)
    # The lead is that of the true label's score over the mean score.
    judged = np.array([losses + criterion.doubt * lead, slopes + criterion.doubt * rate, curvatures])
    plain = weights.sum(), losses @ weights, counts.sum(), counts @ ~hits
    return np.array([trained.sum(), *(judged @ trained), *plain])


def loss_of(folds: Sequence[Blocks[Trial]], criterion: Criterion) -> Loss:
    totals = pooled(folds, Trial.sum, _sums, criterion)
    weight, loss, slope, curvature, n_scored, plain, n_rows, misses = totals.tolist()
    step = min(max(-slope / curvature, -0.5), 1.0) if curvature > 0 else 0.0  # Newton's, trusted only so far
    attainable = loss + step * slope + step**2 * curvature / 2
    scores = {"log_loss": plain / n_scored, "accuracy": 1 - misses / n_rows} if n_scored else {}
    return Loss(mean(loss, weight), mean(attainable, weight), scores)
