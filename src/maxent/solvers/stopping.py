"""The one stopping rule. A small step is never part of it.

1. The objective is within `tol`, relatively, of its optimum. A duality gap proves that. Only where there is
   no prior, and the Hessian is too large to factorise, does the Newton decrement estimate it.
2. Each feature's residual is under 10 √tol times the root of its diagonal entry in the Hessian, since the
   objective alone cannot see a rare feature in a large table.

Constraints have no use for a relative objective: each must hold to `tol` times its feature's spread.
"""

import math
from typing import NamedTuple, cast

import numpy as np

from maxent.arrays import Array, Floats
from maxent.core.duality import iterated_gap, lower_bound, newton_gap, unbalanced_bound
from maxent.core.problem import Point, Problem
from maxent.core.report import Status
from maxent.runtime.cached import cached_property
from maxent.solvers import separation
from maxent.solvers.base import GAP_FOR_RESIDUALS, Estimate, Iterate
from maxent.solvers.conditioning import Conditioning


def slack(point: Point) -> float:
    """The gap that rounding excuses."""
    return min(point.rounding, 1e-9 * abs(point.objective))


def tilt(point: Point, move: Floats) -> float:
    """The most error in what a move of the weights gains, because a change of basis rounded the rows."""
    return math.sqrt(point.problem.design.resolution(move) * abs(point.objective))


class Verdict(NamedTuple):
    point: Point
    gap: float
    """From the objective to its optimum."""
    proven: bool
    status: Status | None = None
    """None if the fit should go on."""
    diverging: Array = separation.NONE


class StoppingRule:
    """Checking costs a few passes, so the rule also judges when a check is worth making."""

    def __init__(self, problem: Problem, tol: float) -> None:
        self.problem, self.tol, self.conditioning = problem, tol, Conditioning(problem, tol)
        self._first = math.inf
        self._passes = 0
        self._reference: Verdict | None = None
        self.restart()

    def restart(self) -> None:
        """Forget how the last solver was doing."""
        self._previous = self._threshold = math.inf
        self._hints: list[float] = []
        self._by_bound = False

    def learn_from(self, other: "StoppingRule", reference: Verdict) -> None:
        """Judge by the verdict on a better solver's fit to the same problem."""
        self.conditioning = other.conditioning
        if reference.status is not None:
            self._reference, self.runaways = reference, reference.diverging

    @cached_property
    def runaways(self) -> Array:
        return separation.runaways(self.problem)

    def hint(self, iterate: Iterate) -> float:
        """A free guess at the gap. Call it once for each iterate."""
        hint = self._guess(iterate)
        self._hints.append(hint)
        return hint

    def stalled(self, window: int) -> bool:
        """Whether the gap has failed to halve in so many iterations."""
        hints = self._hints
        return len(hints) > window + 2 and min(hints[-window:]) > min(hints[:-window]) / 2

    def _guess(self, iterate: Iterate) -> float:
        fall, self._previous = abs(self._previous - iterate.objective), iterate.objective
        self._passes += 1
        if math.isinf(self._first):
            self._first = abs(iterate.objective)
        if self._reference is not None:
            return max(iterate.objective - self._reference.point.objective, 0.0)
        if not isinstance(iterate, Point):
            return iterate.gap
        if self.problem.spread is not None or not iterate.residual.any():
            return 0.0
        if (
            not self._by_bound
            and self.problem.prior.proper
            and fall <= 30 * self.tol * abs(iterate.objective)
        ):
            self._by_bound, self._hints = True, []  # a bound is far wider than a fall, and that is no stall
        if self._by_bound:
            return max(iterate.objective - max(unbalanced_bound(iterate), iterate.floor), 0.0)
        return fall

    def allowance(self, objective: float) -> float:
        """The largest gap that passes. With separable data the objective itself tends to zero."""
        floor = 0.0 if self.problem.prior.proper else 1e-3 * self._first
        return self.tol * max(abs(objective), floor)

    def due(self, iterate: Iterate, hint: float) -> bool:
        for_residuals = math.inf if isinstance(iterate, Point) else GAP_FOR_RESIDUALS * self.tol
        return hint <= min(self.allowance(iterate.objective), self._threshold, for_residuals)

    def check(self, iterate: Iterate, hint: float, *, last: bool = False) -> Verdict:
        point = self.conditioning.point(iterate)
        if self.problem.spread is not None:
            met = (np.abs(point.residual) <= self.tol * self.problem.spread).all()
            gap = self._rough_gap(point) if met or last else math.inf
            return Verdict(point, gap, False, "converged" if met else None)
        if self._reference is not None:
            verdict = self._compare(point, self._reference, last)
        elif self.problem.prior.proper:
            verdict = self._prove(iterate, point, last)
        else:
            verdict = self._judge_without_prior(point, last)
        if verdict.status is None:  # wait until the hint has fallen about as far as the gap must
            self._threshold = hint * min(
                0.7, max(0.1, self.allowance(point.objective) / max(verdict.gap, 1e-300))
            )
        return verdict

    def _allowed(self, point: Point) -> float:
        return self.tol * abs(point.objective) + slack(point)

    def _compare(self, point: Point, reference: Verdict, last: bool) -> Verdict:
        gap = max(point.objective - reference.point.objective + reference.gap, 0.0)
        unbounded = reference.status == "unbounded"
        allowed = self.allowance(point.objective) + point.rounding if unbounded else self._allowed(point)
        done = (unbounded and last) or (gap <= allowed and self._settled(point))
        return reference._replace(point=point, gap=gap, status=reference.status if done else None)

    def _prove(self, iterate: Iterate, point: Point, last: bool) -> Verdict:
        allowed, settled = self._allowed(point), self._settled(point)
        if not (settled or last):
            return Verdict(point, 2 * allowed, False)
        rough = not isinstance(iterate, Point) and point.problem.given is None
        distributions = cast(Estimate, iterate).distributions() if rough else None
        bound = lower_bound(point, self._passes + 8 * settled, distributions)
        gap = max(point.objective - max(bound, point.floor, 0.0), 0.0)  # no objective is negative
        gap += point.rounding - slack(point)
        if gap > allowed and settled:
            # That bound multiplies the gradient by the variance, so with huge inputs or a very weak prior it
            # stays wide even at the nearest weights that float64 has.
            if point.problem.small or point.has_curvature:
                point = self.conditioning.with_sound_curvature(point)
                gap = min(gap, newton_gap(point))
            elif last:
                gap = min(gap, iterated_gap(point))
        if point.rounding > abs(point.objective):  # then the gradient is noise too, and proves nothing
            gap = max(gap, abs(point.objective))
        return Verdict(point, gap, True, "converged" if settled and gap <= allowed else None)

    def _judge_without_prior(self, point: Point, last: bool) -> Verdict:
        conditioning, plain = self.conditioning, len(self.runaways) > 0
        if plain and last and not point.problem.small:
            return Verdict(point, point.objective, True, "unbounded", self.runaways)  # the optimum is >= 0
        vanishing = not (plain or point.problem.small) and point.objective <= self.allowance(point.objective)
        if vanishing and separation.complete(point, self._first):
            diverging = separation.leading(self.problem, point.weights)
            return Verdict(point, point.objective, False, "unbounded", diverging)
        if last and not (point.problem.small or self._settled(point)):  # it cannot pass, so spend little
            return Verdict(point, point.decrement(point.approximate_newton_step(0.01, self._passes)), False)
        if not (plain or point.problem.small):
            if not conditioning.factorise():
                conditioning.examine()
            if conditioning.point(point).rounding > 1e-10 * self._first:  # large terms cancel in the scores
                conditioning.improve(point.weights, stuck=True)
            point = conditioning.point(point)
        if small := point.problem.small:
            point = conditioning.with_sound_curvature(point)
            step, _ = point.own_step
        else:
            # An outlying row hides what is left to gain from all but a very exact step.
            step = point.approximate_newton_step(1e-14, 1 if plain else 300)
        gap, allowed = point.decrement(step), self.allowance(point.objective) + point.rounding
        near = gap <= allowed and self._settled(point)
        if plain and (near or last):
            return Verdict(point, gap, False, "unbounded", self.runaways)
        if not near:
            return Verdict(point, gap, False)
        # If a linear Newton step leaves every probability positive, some positive distribution meets the
        # constraints, and the optimum is finite. Under separation the step never stops emptying some.
        if small:
            fall = point.own_fall + separation.hidden_fall(point, conditioning.basis)
        else:
            fall = point.problem.design.steepest_fall(point.fitted, step)
        noise = max(point.problem.design.resolution(point.weights), tilt(point, step))
        if fall < (0.9 if gap > noise else 0.1):
            found = point.own_step[1] if small else gap > 0 or not point.residual.any()
            gap = point.own_decrement if small else gap
            done = found and gap <= self._allowed(point)
            if done and len(escaped := separation.escaped(self.problem, point, self._first)):
                return Verdict(point, gap, False, "unbounded", escaped)
            return Verdict(point, gap, small and done, "converged" if done else None)
        spent = last or gap <= min(allowed, (1e-11 if small else 1e-9) * self._first)
        finding = (
            separation.examine(conditioning, point, step, self._first, allowed) if spent else "unfinished"
        )
        if finding == "unfinished":
            return Verdict(point, gap, False)
        if finding == "look again":
            return self._judge_without_prior(conditioning.point(point), last)
        return Verdict(point, gap, False, "unbounded", separation.leading(self.problem, step))

    def _rough_gap(self, point: Point) -> float:
        if self.problem.small:
            return point.decrement(point.newton_step) / 2
        return point.decrement(point.approximate_newton_step(0.01, 10))

    def _settled(self, point: Point) -> bool:
        limit = 100 * (self.tol + point.problem.design.resolution(point.weights))
        squares = np.square(point.residual)
        if not self.problem.design.n_intercepts and (squares <= limit * self.problem.prior.precision).all():
            return True  # the diagonal is at least the prior's precision
        over = np.flatnonzero(squares > limit * point.diagonal)
        return bool((squares[over] <= (1e-13 * self.problem.observed[over]) ** 2).all())  # mere rounding
