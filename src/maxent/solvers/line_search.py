"""The line search that the descent solvers share."""

import numpy as np

from maxent.arrays import Floats
from maxent.core.problem import Point

_EASED = 0.005
"""A step that takes less than this off the slope has learnt nothing about what stopped it."""


def line_search(point: Point, direction: Floats, promised: float | None = None) -> Point | None:
    """Shorten a full step until the objective falls enough and its slope has eased (Wolfe), or give up.

    `promised` is the change that a linear model predicts for the full step. Without it, an L1 term is linear
    only within an orthant, so a weight that would leave the orthant stops at 0.
    """
    problem = point.problem
    slope = float(point.residual @ direction) if promised is None else promised
    if not slope < 0:
        return None
    length, short, long, best, orthant = 1.0, 0.0, 1.0, None, None
    if problem.prior.sparse and promised is None:
        orthant = np.sign(np.where(point.weights == 0, -point.residual, point.weights))
    for _ in range(80):
        weights = point.weights + (direction if length == 1 else length * direction)
        if orthant is not None:
            weights *= weights * orthant > 0
        trial = problem.evaluate(problem.prior.clip(weights))
        change, rounding = trial.objective - point.objective, max(point.rounding, trial.rounding)
        expected = length * slope
        if clipped := problem.prior.kinked and promised is None:
            expected = -point.decrement(trial.weights - point.weights)
        fell = change < -rounding and change <= 1e-4 * expected
        if fell and (length == 1 or clipped):
            return trial
        eased = float((trial.gradient - point.gradient) @ direction) / -slope
        # Where the objective is down to rounding, the gradient still tells which point is nearer.
        level = abs(change) <= rounding <= 1e3 * point.rounding and -length * slope <= 10 * rounding
        if level and length == 1:
            nearer = np.abs(trial.residual * direction).sum() < 0.9 * np.abs(point.residual * direction).sum()
            if nearer or eased < 1.5 or abs(slope) < 1e-3 * rounding:
                return trial if nearer or 0 < eased < 1.5 else None
        if fell or (level and eased < 1.5):
            if eased > _EASED:
                return trial
            # A row that was certain comes into doubt somewhere ahead, and Newton's method must get to see it.
            short, best = length, trial if fell else best
        else:
            long = length
        if short:
            length = (short + long) / 2
            if long - short < 1e-13 * long:
                break
        else:
            parabola = -length * slope / (2 * (change - length * slope)) if change > length * slope else 0.0
            wild = not change < 100 * abs(point.objective)
            length *= 0.01 if wild else min(max(parabola, 0.1), 0.5)
    return best
