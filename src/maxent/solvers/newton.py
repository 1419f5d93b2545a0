"""Newton's method."""

import math
from collections.abc import Iterator

from maxent.core.active_set import MOST_KINKED
from maxent.core.problem import Point, Problem
from maxent.solvers.base import Start
from maxent.solvers.line_search import line_search
from maxent.solvers.smoothed import smoothed


def factorises(problem: Problem) -> bool:
    return problem.small or (problem.prior.sparse and problem.design.size <= MOST_KINKED)


def newton(problem: Problem, start: Start) -> Iterator[Point]:
    """Factorise the Hessian when the problem is small, and otherwise use conjugate gradients."""
    if problem.prior.sparse and not factorises(problem):
        yield from smoothed(problem, start)
        return
    point: Point | None = start.point(problem)
    forcing, exact = 0.5, factorises(problem)
    while point is not None:
        yield point
        step = point.newton_step if exact else point.approximate_newton_step(forcing, 250)
        previous, point = point, line_search(point, step, -point.decrement(step) if exact else None)
        if point is not None:  # solve more exactly as the quadratic model becomes true
            progress = (previous.objective - point.objective) / max(abs(point.objective), 1e-300)
            forcing = min(0.5, max(0.01, math.sqrt(abs(progress))))
            if exact and _hessian_keeps(previous, point):
                point.borrowed = previous.borrowed or previous.curvature
        del previous, step


def _hessian_keeps(previous: Point, point: Point) -> bool:
    """Whether the Hessian is still as good as new, because its last step left so little to gain."""
    problem, fall = point.problem, previous.objective - point.objective
    if problem.prior.kinked or (problem.design.work <= 1e6 and fall > 1e-4 * abs(point.objective)):
        return False
    left = point.gradient @ (previous.borrowed or previous.curvature)(point.gradient)
    share = 2e-3 if problem.design.work > 1e6 else 1e-7  # a cheap one is kept only for the very last step
    return bool(left < -share * (previous.gradient @ previous.newton_step))
