"""The line search that the descent solvers share."""

import numpy as np

from maxent.arrays import Floats
from maxent.core.problem import Point


def line_search(point: Point, direction: Floats, promised: float | None = None) -> Point | None:
    """Backtrack from a full step until the objective falls enough (Armijo), or give up.

    `promised` is the change that a linear model predicts for the full step.
    """
    problem = point.problem
    slope = float(point.residual @ direction) if promised is None else promised
    if not slope < 0:
        return None
    length = 1.0
    for _ in range(60):
        weights = point.weights + (direction if length == 1 else length * direction)
        trial = problem.evaluate(problem.prior.clip(weights))
        change = trial.objective - point.objective
        expected = length * slope
        if problem.prior.bounds is not None and promised is None:
            expected = min(0.0, float(point.gradient @ (trial.weights - point.weights)))
        if change < -point.rounding and change <= 1e-4 * expected:
            return trial
        if abs(change) <= point.rounding and -length * slope <= 10 * point.rounding:
            # The objective is down to rounding, but the gradient still tells which point is nearer.
            nearer = np.abs(trial.residual * direction).sum() < 0.9 * np.abs(point.residual * direction).sum()
            return trial if nearer else None
        parabola = -length * slope / (2 * (change - length * slope)) if change > length * slope else 0.0
        wild = not change < 100 * abs(point.objective)
        length *= 0.01 if wild else min(max(parabola, 0.1), 0.5)
    return None
