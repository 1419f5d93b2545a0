"""Where the objective is flat, the one point that a fit reports."""

import numpy as np

from maxent.arrays import Floats
from maxent.core.basis import ColumnBasis
from maxent.core.curvature import centred
from maxent.core.problem import Problem


def canonical(problem: Problem, basis: ColumnBasis | None, weights: Floats) -> Floats:
    """Weights with the same probabilities, and a penalty that is no greater.

    Without L1 they are the shortest, so an input's weights sum to zero over the classes, and a category's
    over its levels. Under L1 two classes mirror each other, and more keep as many zeros as they can.
    """
    prior, shifts = problem.prior, problem.design.shifts()
    if not prior.sparse:
        if basis is not None and not basis.lengths.all():
            weights = _within_bounds(problem, weights, basis.shortest(weights, prior.size))
        return centred(weights, shifts)
    if shifts is None or (shifts.shape[1] > 2 and prior.gaussian):
        return weights
    if shifts.shape[1] == 2:
        return centred(weights, shifts)
    rows, weights = weights[shifts], weights.copy()
    ordered, mean = np.sort(rows, axis=1), rows.mean(axis=1)
    lower, upper = ordered[:, (rows.shape[1] - 1) // 2], ordered[:, rows.shape[1] // 2]
    weights[shifts] = rows - np.where(mean - lower <= upper - mean, lower, upper)[:, None]  # a median
    return weights


def _within_bounds(problem: Problem, weights: Floats, wanted: Floats) -> Floats:
    """As far towards the wanted weights as the bounds allow."""
    blocked = problem.prior.clip(wanted.copy())
    over = np.abs(blocked - wanted) > 1e-12 * np.abs(wanted - weights).max()
    if not over.any():
        return blocked
    share = np.min((blocked - weights)[over] / (wanted - weights)[over])
    return problem.prior.clip(weights + share * (wanted - weights))
