"""Limited-memory BFGS (Liu and Nocedal 1989), an orthant at a time under an L1 term (Andrew and Gao 2007)."""

from collections import deque
from collections.abc import Iterator
from itertools import count

from maxent.arrays import Floats
from maxent.core.linalg import Operator, add_multiple
from maxent.core.problem import Point, Problem
from maxent.solvers.base import Start
from maxent.solvers.line_search import line_search

_NEARLY_FREE = 4
"""A Hessian that costs no more passes than this is the preconditioner from the start."""


def memory(size: int) -> int:
    """How many past steps to keep. With many weights, each one costs a good part of a pass."""
    return 25 if size < 50_000 else 6


def lbfgs(problem: Problem, start: Start) -> Iterator[Point]:
    """The curvature of recent steps corrects a preconditioner, which is renewed now and then."""
    point = start.point(problem)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=memory(problem.design.size))
    cost = problem.passes_per_hessian
    renewal, rent = 0, max(cost, 10) if cost > _NEARLY_FREE else 0
    for iteration in count():
        yield point
        # By then the passes would have paid for the Hessian itself, which is 0 if every row is certain.
        if iteration >= rent and (exact := point.preconditioner(exact=True))(point.residual).any():
            precondition, rent, renewal = exact, 2 * iteration + 2, -1
            history.clear()
        elif iteration == renewal:
            precondition = point.preconditioner()
            renewal += 1 + min(iteration // 2, 20)
        while True:
            inverse = point.restricted(lambda vector, guess=precondition: _two_loops(vector, history, guess))  # type: ignore[misc]
            if following := line_search(point, inverse(-point.residual)):
                break
            if not history:
                return
            history.clear()
            precondition = point.preconditioner()
        step, change = following.weights - point.weights, following.gradient - point.gradient
        if following.held is not None:
            change[following.held] = 0.0
        if (curvature := float(step @ change)) > 0:
            history.append((step, change, curvature))
        point = following


def _two_loops(
    vector: Floats, history: deque[tuple[Floats, Floats, float]], precondition: Operator
) -> Floats:
    """The approximate inverse Hessian times `vector`, which is overwritten."""
    shares = []
    for step, change, curvature in reversed(history):
        shares.append(float(step @ vector) / curvature)
        add_multiple(vector, -shares[-1], change)
    vector = precondition(vector)
    if history:
        _, change, curvature = history[-1]
        vector *= curvature / max(float(change @ precondition(change)), 1e-300)
    for (step, change, curvature), share in zip(history, reversed(shares), strict=True):
        add_multiple(vector, share - float(change @ vector) / curvature, step)
    return vector
