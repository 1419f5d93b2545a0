"""A fold's held-out rows with their scores, and the sums by which fits are compared."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.batch import Batch
from maxent.classify.linear import Linear, Tempering
from maxent.runtime.blocks import Blocks
from maxent.runtime.threads import parallel_map

_DAMPINGS = (1.0, 4.0)
_WORTHWHILE = 0.03
"""The share of the held-out loss that tempering must save."""


class Scored(NamedTuple):
    """Scores are log-odds for multi-label, and otherwise what a softmax makes probabilities of."""

    evidence: Floats
    """Rows × classes: the scores less the intercepts."""
    intercept: Floats
    """Infinite for a class that the fold could not learn, which says nothing about the prior."""
    labels: Array
    counts: Floats


class Loss(NamedTuple):
    """Means over the held-out rows. They are NaN if there are too few rows to hold any out."""

    log_loss: float
    accuracy: float
    factor: float
    """About the best factor by which to multiply all the evidence."""
    attainable: float
    """The log loss with that factor: about what the best prior variance would give."""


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


def _sums(block: Scored, tempering: Tempering | None) -> Floats:
    """The weight scored; the loss, with its two derivatives by a factor on the evidence; all weight; hits."""
    evidence, intercept, labels, counts = block
    evidence = evidence * tempering.factors(evidence) if tempering else evidence
    scores, known = evidence + intercept, np.isfinite(intercept)
    if labels.ndim == 2:
        signs = np.where(labels[:, known], 1.0, -1.0)
        margins, rates = signs * scores[:, known], signs * evidence[:, known]
        losses = np.logaddexp(0.0, -margins)
        right = np.exp(-losses)
        parts = np.sum([losses, (right - 1) * rates, right * (1 - right) * rates**2], axis=2)
        weights, hits = counts * known.any(), (margins > 0).all(axis=1)
    else:
        weights, hits = counts * known[labels] * (known.sum() > 1), scores.argmax(axis=1) == labels
        own = np.arange(len(labels)), labels
        scores -= scores.max(axis=1, keepdims=True)
        p = np.exp(scores)
        totals, weighted = p.sum(axis=1), p * evidence
        mean, square = weighted.sum(axis=1) / totals, np.einsum("ik,ik->i", weighted, evidence) / totals
        losses = np.where(weights > 0, np.log(totals) - scores[own], 0.0)
        parts = np.array([losses, mean - evidence[own], square - mean**2])
    return np.array([weights.sum(), *(parts @ weights), counts.sum(), counts @ hits])


def loss_of(folds: Sequence[Blocks[Scored]], tempering: Tempering | None = None) -> Loss:
    sums = parallel_map(lambda fold: fold.sum(_sums, tempering), folds)
    weight, loss, slope, curvature, total, hits = np.sum(sums, axis=0).tolist()
    step = min(max(-slope / curvature, -0.5), 1.0) if curvature > 0 else 0.0  # Newton's, trusted only so far
    attainable = loss + step * slope + step**2 * curvature / 2
    weight, total = weight or math.nan, total or math.nan
    return Loss(loss / weight, hits / total, 1 + step, attainable / weight)


def _spread(block: Scored) -> Floats:
    return np.array([block.counts @ block.evidence.std(axis=1), block.counts.sum()])


def best_tempering(folds: Sequence[Blocks[Scored]], plain: Loss) -> tuple[Tempering, Loss] | None:
    """The tempering with the least held-out loss, unless it saves too little to leave the linear model."""
    total, weight = np.sum([fold.sum(_spread) for fold in folds], axis=0).tolist()
    if not total:
        return None
    # Each trial leaves a row of the mean spread as it is.
    trials = [Tempering(1 + damping, float(f"{damping * weight / total:.3g}")) for damping in _DAMPINGS]
    losses = {trial: loss_of(folds, trial) for trial in trials}
    best = min(trials, key=lambda trial: losses[trial].attainable)
    if not losses[best].attainable < (1 - _WORTHWHILE) * plain.attainable:
        return None
    best = best._replace(gain=float(f"{best.gain * losses[best].factor:.3g}"))
    return best, loss_of(folds, best)
