"""The one loop that drives every solver."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from maxent.arrays import Array
from maxent.core.canonical import canonical
from maxent.core.duality import newton_gap
from maxent.core.problem import Point, Problem
from maxent.core.report import Report, Status, Step
from maxent.runtime.threads import checkpoint, serial_blas
from maxent.solvers.base import Iterate, Start
from maxent.solvers.newton import factorises
from maxent.solvers.plan import SCALING, SOLVERS, is_tiny, patience, plan
from maxent.solvers.room import require_room
from maxent.solvers.stopping import StoppingRule, Verdict, slack, tilt

_NAMED = 5
_PATIENCE_WITH_COLUMNS, _PATIENCE_WITH_WEIGHTS = 10, 30


class Fit(NamedTuple):
    point: Point
    report: Report


def solve(
    problem: Problem,
    solver: str = "auto",
    *,
    tol: float = 1e-4,
    max_iter: int | None = None,
    seed: int = 0,
    watch: Callable[[Step], None] | None = None,
    previous: Iterate | None = None,
) -> Fit:
    """Minimise the objective until the stopping rule passes.

    `watch` sees each step as it is made, with a rough distance. Warning of a failure is the caller's job.
    """
    with serial_blas, np.errstate(over="ignore", invalid="ignore"):
        run = _Run(problem, solver, tol, max_iter, watch, verify=True)
        iterate = run.through(Start(tol, seed, previous))
        verdict, status = run.conclude(iterate)
        verdict = run.canonical(verdict)
        return Fit(verdict.point, run.report(verdict, status))


def approach(problem: Problem, previous: Iterate | None = None, *, tol: float, seed: int = 0) -> Iterate:
    """Get about `tol` from the optimum with the fastest solver, unverified: enough to compare two priors.

    `previous` is the result for the same design under another variance or another L1 term.
    """
    with serial_blas, np.errstate(over="ignore", invalid="ignore"):
        run = _Run(problem, "auto", tol, None, None, verify=False)
        if isinstance(previous, Point) and previous.problem.given is not None:
            run.rule.conditioning.examine()  # the last fit needed a basis
        return run.through(Start(tol, seed, previous))


class _Run:
    def __init__(
        self,
        problem: Problem,
        solver: str,
        tol: float,
        max_iter: int | None,
        watch: Callable[[Step], None] | None,
        *,
        verify: bool,
    ) -> None:
        self.problem, self.max_iter, self.watch, self.verify = problem, max_iter, watch, verify
        self.solvers = plan(problem, solver)
        require_room(problem, self.solvers[0])
        self.rule = StoppingRule(problem, tol)
        if self.solvers == ["newton"] and problem.prior.sparse and not factorises(problem):
            self.rule.conditioning.examine()  # its proof trusts a small residual, which hides nothing then
        self.polish = verify and self.solvers == ["newton"] and is_tiny(problem)
        self.polish &= problem.spread is None or problem.design.work < 1e6  # its rule is already strict
        self.history: list[Step] = []
        self.verdict: Verdict | None = None
        self.capped = False
        if (
            verify
            and is_tiny(problem)
            and not (self.polish or problem.prior.sparse or problem.spread is not None)
        ):
            # A slow solver cannot tell how near it is, or separation from its own slowness. Newton can.
            probe = _Run(problem, "newton", tol, None, None, verify=True)
            self.rule.learn_from(probe.rule, probe.conclude(probe.through(Start(tol)))[0])
        self.started = time.perf_counter()

    def through(self, start: Start) -> Iterate:
        """Run the planned solvers until one finishes, and return the last iterate."""
        conditioning, waiting = self.rule.conditioning, list(self.solvers)
        while True:
            name = waiting.pop(0)
            problem = conditioning.problem if SOLVERS[name].any_basis else self.problem
            iterate, finished = self._follow(name, problem, start, last=not waiting)
            if finished:
                return iterate
            adapts = SOLVERS[name].any_basis
            if adapts and not waiting and problem is conditioning.problem and self._passes(iterate):
                return iterate
            changed = (adapts and problem is not conditioning.problem) or conditioning.improve(
                iterate.weights, stuck=adapts and not waiting
            )
            if changed and adapts and not (waiting and conditioning.problem.small):
                waiting.insert(0, name)
            if not waiting:
                return iterate
            diverged = not iterate.objective <= self.history[0].objective + 1e-9 * abs(iterate.objective)
            start = replace(start, previous=None if diverged else iterate)
            self.rule.restart()

    def _passes(self, iterate: Iterate) -> bool:
        """For a solver that can get no further: whether it has arrived."""
        if self.verify:
            self.verdict = self.rule.check(iterate, 0.0, last=True)
        return self.verdict is not None and self.verdict.status is not None

    def _follow(self, name: str, problem: Problem, start: Start, *, last: bool) -> tuple[Iterate, bool]:
        """Run one solver, until the fit is finished, the solver is spent, or the basis changes."""
        rule, conditioning, tried = self.rule, self.rule.conditioning, False
        cap = len(self.history) + SOLVERS[name].cap if self.max_iter is None else self.max_iter
        # Stopping after n iterations is how iterative scaling is classically used, optimum or no optimum.
        persists = name in SCALING and self.max_iter is not None
        exact = name == "newton" and factorises(problem) and problem.spread is None
        for number, iterate in enumerate(SOLVERS[name].run(problem, start)):
            checkpoint()
            hint = rule.hint(iterate)
            if number or not self.history:
                self._record(name, iterate, hint)
            self.verdict = None
            if exact and (self.polish or not self.verify or hint > rule.allowance(iterate.objective)):
                assert isinstance(iterate, Point)
                if iterate.borrowed is None and conditioning.with_sound_curvature(iterate) is not iterate:
                    break
                if not self.polish:
                    hint = iterate.decrement(iterate.newton_step)
                    if hint <= rule.allowance(iterate.objective) and problem.prior.proper:
                        hint = newton_gap(iterate)
            if not self.verify:
                if hint <= rule.allowance(iterate.objective):
                    return iterate, True
            elif self._worth_checking(iterate, hint) and not (persists and len(rule.runaways)):
                self.verdict = rule.check(iterate, hint)
                if self.verdict.status == "converged" or (self.verdict.status and not persists):
                    return iterate, True
            if len(self.history) > cap and (last or self.max_iter is not None):
                self.capped = True
                return iterate, True
            if not last and (len(self.history) > cap or rule.stalled(patience(problem, name))):
                break
            if SOLVERS[name].any_basis:
                if not (exact or tried) and rule.stalled(_PATIENCE_WITH_COLUMNS):
                    tried = True
                    if name == "newton":
                        conditioning.improve(iterate.weights)
                    conditioning.examine()
                elif name == "newton" and number % 10 == 0 and rule.stalled(_PATIENCE_WITH_WEIGHTS):
                    conditioning.improve(iterate.weights, stuck=True)
                if problem is not conditioning.problem:
                    break
        return iterate, False

    def _worth_checking(self, iterate: Iterate, hint: float) -> bool:
        if not self.polish:
            return self.rule.due(iterate, hint)
        assert isinstance(iterate, Point)
        problem, history = self.problem, self.history
        fall = history[-2].objective - iterate.objective if len(history) > 1 else math.inf
        if not problem.prior.proper and problem.spread is None and fall <= 1e-12 * history[0].objective:
            return True  # under separation, precision never becomes full
        if problem.small:
            return iterate.decrement(iterate.newton_step) <= 1e-3 * iterate.rounding
        return fall <= iterate.rounding

    def _record(self, solver: str, iterate: Iterate, hint: float) -> None:
        sums = iterate.objective, iterate.log_likelihood, iterate.entropy
        distance = hint / max(abs(iterate.objective), 1e-300)
        self.history.append(
            Step(len(self.history), solver, *sums, distance, time.perf_counter() - self.started)
        )
        if self.watch:
            self.watch(self.history[-1])

    def conclude(self, iterate: Iterate) -> tuple[Verdict, Status]:
        verdict = self.verdict
        if verdict is None or verdict.status is None:
            verdict = self.rule.check(iterate, 0.0, last=True)
        point = verdict.point
        allowed = max(self.rule.tol, 1e-10) * abs(point.objective)
        if verdict.status == "converged" and self.rule.conditioning.blur(point) > allowed:
            return verdict, "stalled"  # float64 cannot hold weights that are near enough
        return verdict, verdict.status or ("max_iter" if self.capped else "stalled")

    def canonical(self, verdict: Verdict) -> Verdict:
        """The verdict, moved to the canonical point. Iterative scaling keeps the textbook's."""
        problem, conditioning, solver = self.problem, self.rule.conditioning, self.solvers[0]
        if (
            problem.spread is not None
            or solver in SCALING
            or (problem.prior.gaussian and "cd" not in self.solvers)
        ):
            return verdict
        if not (problem.prior.proper or conditioning.problem.small):
            conditioning.examine()
        point = conditioning.point(verdict.point)
        weights = canonical(problem, conditioning.of_columns, point.weights)
        if np.abs(weights - point.weights).max() <= 1e-13 * np.abs(weights).max():
            return verdict
        moved = conditioning.problem.evaluate(weights)
        rise = moved.objective - point.objective
        if not (rise <= 2 * point.rounding and moved.rounding <= 10 * point.rounding):
            return verdict
        return verdict._replace(point=moved, gap=verdict.gap + max(rise, 0.0))

    def report(self, verdict: Verdict, status: Status) -> Report:
        point, seconds = verdict.point, time.perf_counter() - self.started
        last, sums = self.history[-1], (point.objective, point.log_likelihood, point.entropy)
        self.history[-1] = Step(*last[:2], *sums, *last[5:])
        scale, blur = max(abs(point.objective), 1e-300), self.rule.conditioning.blur(point)
        gap = max(verdict.gap, slack(point), blur, min(tilt(point, point.weights), self.rule.tol * scale))
        if self.problem.spread is None:
            gap = min(gap, scale)  # no objective is negative
        floor = point.objective - gap
        history = tuple(
            Step(*step[:5], max(step.objective - floor, 0.0) / scale, step.seconds) for step in self.history
        )
        return Report(
            status=status,
            solver=history[-1].solver,
            n_iter=len(history) - 1,
            objective=point.objective,
            log_likelihood=point.log_likelihood,
            entropy=point.entropy,
            gap=gap / scale,
            proven=verdict.proven,
            seconds=seconds,
            history=history,
            diverging=tuple(map(self.problem.name_feature, _foremost(verdict.diverging, self.problem))),
            n_diverging=len(verdict.diverging),
        )


def _foremost(features: Array, problem: Problem) -> list[int]:
    """A few of the diverging features: those with the most evidence, where there are many."""
    if len(features) > _NAMED:
        features = features[np.argpartition(-problem.observed[features], _NAMED)[:_NAMED]]
        features = features[np.argsort(-problem.observed[features], kind="stable")]
    return [int(feature) for feature in features]
