"""The one stopping rule. A small step is never part of it.

1. The objective is within `tol`, relatively, of its optimum. A duality gap proves that under a prior.
   Without one, the Newton decrement estimates it.
2. Each feature's residual is under 10 √tol times the root of its diagonal entry in the Hessian, since the
   objective alone cannot see a rare feature in a large table.

Constraints have no use for a relative objective: each must hold to `tol` times its feature's spread.
"""

import math
from typing import NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.core.duality import MOST_INTERCEPTS, lower_bound, unbalanced_bound
from maxent.core.problem import Point, Problem
from maxent.core.report import Status
from maxent.runtime.cached import cached_property
from maxent.solvers.base import Iterate

_NONE = np.zeros(0, np.intp)


class Verdict(NamedTuple):
    point: Point
    gap: float
    """From the objective to its optimum."""
    proven: bool
    status: Status | None = None
    """None if the fit should go on."""
    diverging: Array = _NONE


class StoppingRule:
    """Checking costs a few passes, so the rule also judges when a check is worth making."""

    def __init__(self, problem: Problem, tol: float) -> None:
        self.problem, self.tol = problem, tol
        self.provable = problem.prior.proper and problem.design.n_intercepts <= MOST_INTERCEPTS
        self._first = self._previous = math.inf
        self._threshold = math.inf
        self._reference: Verdict | None = None

    def learn_from(self, reference: Verdict) -> None:
        """Judge by the verdict on a better solver's fit to the same problem."""
        if reference.status is not None:
            self._reference, self.runaways = reference, reference.diverging

    @cached_property
    def runaways(self) -> Array:
        problem = self.problem
        plain = problem.prior.flat and problem.prior.bounds is None and problem.spread is None
        return problem.design.runaways(problem.observed) if plain else _NONE

    def hint(self, iterate: Iterate) -> float:
        """A free guess at the gap. Call it once for each iterate."""
        fall, self._previous = abs(self._previous - iterate.objective), iterate.objective
        if math.isinf(self._first):
            self._first = abs(iterate.objective)
        if self._reference is not None:
            return max(iterate.objective - self._reference.point.objective, 0.0)
        if not isinstance(iterate, Point):
            return iterate.gap
        if self.problem.spread is not None or not iterate.residual.any():
            return 0.0
        if self.provable and fall <= 30 * self.tol * abs(iterate.objective):
            return max(iterate.objective - unbalanced_bound(iterate), 0.0)
        return fall

    def allowance(self, objective: float) -> float:
        """The largest gap that passes. With separable data the objective itself tends to zero."""
        floor = 0.0 if self.problem.prior.proper else 1e-3 * self._first
        return self.tol * max(abs(objective), floor)

    def due(self, iterate: Iterate, hint: float) -> bool:
        # An estimate's gap is accurate, and the worst squared residual is a few times that gap.
        for_residuals = math.inf if isinstance(iterate, Point) else 2000 * self.tol
        return hint <= min(self.allowance(iterate.objective), self._threshold, for_residuals)

    def check(self, iterate: Iterate, hint: float, *, last: bool = False) -> Verdict:
        point = iterate if isinstance(iterate, Point) else self.problem.evaluate(iterate.weights)
        if self.problem.spread is not None:
            met = (np.abs(point.residual) <= self.tol * self.problem.spread).all()
            gap = self._decrement(point, 10)[0] if met or last else math.inf
            return Verdict(point, gap, False, "converged" if met else None)
        if self._reference is not None:
            verdict = self._compare(point, self._reference, last)
        else:
            verdict = self._prove(iterate, point, last) if self.provable else self._estimate(point, last)
        if verdict.status is None:  # wait until the hint has fallen about as far as the gap must
            self._threshold = hint * min(
                0.7, max(0.1, self.allowance(point.objective) / max(verdict.gap, 1e-300))
            )
        return verdict

    def _compare(self, point: Point, reference: Verdict, last: bool) -> Verdict:
        gap = max(point.objective - reference.point.objective + reference.gap, 0.0)
        unbounded = reference.status == "unbounded"
        allowed = self.allowance(point.objective) if unbounded else self.tol * abs(point.objective)
        done = (unbounded and last) or (gap <= allowed + point.rounding and self._settled(point))
        return reference._replace(point=point, gap=gap, status=reference.status if done else None)

    def _prove(self, iterate: Iterate, point: Point, last: bool) -> Verdict:
        allowed = self.tol * abs(point.objective) + point.rounding
        settled = self._settled(point)
        if not (settled or last):
            return Verdict(point, 2 * allowed, False)
        bound = lower_bound(point, None if isinstance(iterate, Point) else iterate.distributions())
        gap = max(point.objective - max(bound, 0.0), 0.0)  # no objective is negative
        if gap > allowed and last and settled and not self.problem.prior.sparse:
            # The bound multiplies the gradient's rounding error by the variance, so with huge inputs or a
            # very weak prior it can stay wide at the optimum itself.
            estimate = self._estimate(point, last)
            if estimate.gap <= 1e-3 * allowed + point.rounding:
                return estimate
        return Verdict(point, gap, True, "converged" if settled and gap <= allowed else None)

    def _estimate(self, point: Point, last: bool) -> Verdict:
        prior = self.problem.prior
        allowed = self.allowance(point.objective) + point.rounding
        plain = len(self.runaways) > 0
        if plain and last and not self.problem.small:
            return Verdict(point, point.objective, True, "unbounded", self.runaways)  # the optimum is >= 0
        gap, step = self._decrement(point, 1 if plain else 200)
        near = gap <= allowed and self._settled(point)
        if plain and (near or last):
            return Verdict(point, gap, False, "unbounded", self.runaways)
        if not near:
            return Verdict(point, gap, False)
        # If a linear Newton step leaves every probability positive, some positive distribution meets the
        # constraints, and the optimum is finite. Under separation the step never stops emptying some.
        if prior.proper or self.problem.design.steepest_fall(point.fitted, step) < 0.5:
            done = gap <= self.tol * abs(point.objective) + point.rounding
            return Verdict(point, gap, False, "converged" if done else None)
        if last or gap <= min(allowed, (1e-10 if self.problem.small else 1e-7) * self._first):
            return Verdict(point, gap, False, "unbounded", self._leading(step))
        return Verdict(point, gap, False)

    def _decrement(self, point: Point, max_steps: int) -> tuple[float, Floats]:
        """What the local quadratic says is left to gain, and the step that would gain it."""
        exact = self.problem.small and not self.problem.prior.sparse
        if not exact:
            step = point.approximate_newton_step(0.01, max_steps)
        elif self.problem.spread is None:  # telling separation from convergence takes the point's own Hessian
            step = point.restricted(point.inverse)(-point.residual)
        else:
            step = point.newton_step
        return max(-float(point.residual @ step), 0.0) * (0.5 if exact else 1.0), step

    def _settled(self, point: Point) -> bool:
        limit, squares = 100 * self.tol, np.square(point.residual)
        prior = self.problem.prior
        if not self.problem.design.n_intercepts and (squares <= limit * prior.precision).all():
            return True  # the diagonal is at least the prior's precision
        over = np.flatnonzero(squares > limit * point.diagonal)
        return bool((squares[over] <= (1e-13 * self.problem.observed[over]) ** 2).all())  # mere rounding

    def _leading(self, step: Floats) -> Array:
        """The weights that carry a step, judged by how much they move the scores."""
        problem = self.problem
        moves = np.abs(step) * np.sqrt(problem.evaluate(np.zeros(len(step))).diagonal)
        moves = moves[: problem.prior.size] if moves[: problem.prior.size].any() else moves
        found = np.flatnonzero(moves > 0.05 * moves.max())
        return found[np.argsort(-moves[found], kind="stable")]
