"""Newton's method."""

import math
from collections.abc import Iterator

from maxent.core.problem import Point, Problem
from maxent.solvers.base import Start
from maxent.solvers.line_search import line_search


def newton(problem: Problem, start: Start) -> Iterator[Point]:
    """Factorise the Hessian when the problem is small, and otherwise use conjugate gradients."""
    point: Point | None = start.point(problem)
    forcing = 0.5
    while point is not None:
        yield point
        step = point.newton_step if problem.small else point.approximate_newton_step(forcing, 250)
        previous, point = point, line_search(point, step)
        if point is not None:  # solve more exactly as the quadratic model becomes true
            progress = (previous.objective - point.objective) / max(abs(point.objective), 1e-300)
            forcing = min(0.5, max(0.01, math.sqrt(abs(progress))))
            if _hessian_keeps(previous, point):
                point.borrowed = previous.borrowed or previous.inverse
        del previous, step


def _hessian_keeps(previous: Point, point: Point) -> bool:
    """Whether the Hessian is still as good as new, because its last step left so little to gain."""
    problem = point.problem
    if not problem.small or point.held is not None:
        return False
    left = point.residual @ (previous.borrowed or previous.inverse)(point.residual)
    share = 2e-3 if problem.design.work > 1e6 else 1e-7  # a cheap one is kept only for the very last step
    return bool(left < -share * (previous.residual @ previous.newton_step))
