"""BFGS, with the whole approximate inverse Hessian."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.linalg import blas

from maxent.arrays import Floats
from maxent.core.problem import Point, Problem
from maxent.solvers.base import Start
from maxent.solvers.line_search import line_search

MOST_WEIGHTS = 20_000


def bfgs(problem: Problem, start: Start) -> Iterator[Point]:
    point = start.point(problem)
    yield point
    inverse, fresh = _first_guess(point), True
    while True:
        times_inverse = partial(blas.dsymv, 1.0, inverse)
        following = line_search(point, point.restricted(times_inverse)(-point.residual))
        if following is None:
            if fresh:
                return
            inverse, fresh = _first_guess(point), True
            continue
        step, change = following.weights - point.weights, following.gradient - point.gradient
        if following.held is not None:
            change[following.held] = 0.0
        if (curvature := float(step @ change)) > 0:
            # H ← (I - s yᵀ/sᵀy) H (I - y sᵀ/sᵀy) + s sᵀ/sᵀy, as one symmetric update of rank two.
            image = times_inverse(change)
            partner = (1 + change @ image / curvature) / 2 * step - image
            blas.dsyr2(1 / curvature, step, partner, a=inverse, overwrite_a=True)
        point, fresh = following, False
        yield point


def _first_guess(point: Point) -> Floats:
    size, precondition = len(point.weights), point.preconditioner()
    inverse = np.eye(size, order="F")
    for column in inverse.T:
        column[:] = precondition(column)
    return inverse
