"""BFGS, with the whole approximate inverse Hessian."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse
from scipy.linalg import blas

from maxent.arrays import Floats, Sparse
from maxent.core.problem import Point, Problem
from maxent.solvers.base import Start
from maxent.solvers.line_search import line_search

MOST_WEIGHTS = 20_000


def bfgs(problem: Problem, start: Start) -> Iterator[Point]:
    """The matrix is kept in the design's own coordinates, where its entries do not cancel."""
    point, design = start.point(problem), problem.design
    yield point
    same = scipy.sparse.eye_array(design.size, format="csr")
    axes, into = (same if each is None else each for each in (design.axes, design.into_axes))
    inverse, fresh = _first_guess(point, into), True

    def times_inverse(slopes: Floats) -> Floats:
        return np.asarray(axes @ blas.dsymv(1.0, inverse, axes.T @ slopes))

    while True:
        following = line_search(point, point.restricted(times_inverse)(-point.residual))
        if following is None:
            if fresh:
                return
            inverse, fresh = _first_guess(point, into), True
            continue
        step, change = following.weights - point.weights, following.gradient - point.gradient
        if following.held is not None:
            change[following.held] = 0.0
        step, change = into @ step, axes.T @ change
        if (curvature := float(step @ change)) > 0:
            # H ← (I - s yᵀ/sᵀy) H (I - y sᵀ/sᵀy) + s sᵀ/sᵀy, as one symmetric update of rank two.
            image = blas.dsymv(1.0, inverse, change)
            partner = (1 + change @ image / curvature) / 2 * step - image
            blas.dsyr2(1 / curvature, step, partner, a=inverse, overwrite_a=True)
        point, fresh = following, False
        yield point


def _first_guess(point: Point, into: Sparse) -> Floats:
    size, precondition, back = len(point.weights), point.preconditioner(), into.T
    inverse = np.eye(size, order="F")
    for column in inverse.T:
        column[:] = into @ precondition(back @ column)
    return inverse
