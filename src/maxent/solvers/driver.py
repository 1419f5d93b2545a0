"""The one loop that drives every solver."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from maxent.arrays import Array
from maxent.core.problem import Point, Problem
from maxent.core.report import Report, Status, Step
from maxent.runtime.threads import checkpoint, serial_blas
from maxent.solvers.base import Iterate, Start
from maxent.solvers.plan import SCALING, SOLVERS, is_tiny, plan
from maxent.solvers.stopping import StoppingRule, Verdict

_NAMED = 5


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
) -> Fit:
    """Minimise the objective until the stopping rule passes.

    `watch` sees each step as it is made, with a rough distance. Warning of a failure is the caller's job.
    """
    with serial_blas, np.errstate(over="ignore", invalid="ignore"):
        run = _Run(problem, solver, tol, max_iter, watch, verify=True)
        iterate = run.through(Start(tol, seed))
        verdict, status = run.conclude(iterate)
        return Fit(verdict.point, run.report(verdict, status))


def approach(problem: Problem, previous: Iterate | None = None, *, tol: float, seed: int = 0) -> Iterate:
    """Get about `tol` from the optimum with the fastest solver, unverified: enough to compare two priors.

    `previous` is the result for the same design under another prior.
    """
    with serial_blas, np.errstate(over="ignore", invalid="ignore"):
        return _Run(problem, "auto", tol, None, None, verify=False).through(Start(tol, seed, previous))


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
        self.rule = StoppingRule(problem, tol)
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
            self.rule.learn_from(probe.conclude(probe.through(Start(tol)))[0])
        self.started = time.perf_counter()

    def through(self, start: Start) -> Iterate:
        """Run the planned solvers until one finishes, and return the last iterate."""
        for name in self.solvers:
            iterate, finished = self._follow(name, start)
            if finished:
                break
            start = replace(start, previous=iterate)
        return iterate

    def _follow(self, name: str, start: Start) -> tuple[Iterate, bool]:
        rule, hints = self.rule, []
        cap = len(self.history) + SOLVERS[name].cap if self.max_iter is None else self.max_iter
        # Stopping after n iterations is how iterative scaling is classically used, optimum or no optimum.
        persists = name in SCALING and self.max_iter is not None
        for iterate in SOLVERS[name].run(self.problem, start):
            checkpoint()
            hints.append(hint := rule.hint(iterate))
            if len(hints) > 1 or not self.history:
                self._record(name, iterate, hint)
            self.verdict = None
            if not self.verify:
                if hint <= rule.allowance(iterate.objective):
                    return iterate, True
            elif self._worth_checking(iterate, hint) and not (persists and len(rule.runaways)):
                self.verdict = rule.check(iterate, hint)
                if self.verdict.status == "converged" or (self.verdict.status and not persists):
                    return iterate, True
            last = name == self.solvers[-1]
            if len(self.history) > cap and (last or self.max_iter is not None):
                self.capped = True
                return iterate, True
            if not last and (len(self.history) > cap or _stalled(name, hints)):
                break
        return iterate, False

    def _worth_checking(self, iterate: Iterate, hint: float) -> bool:
        if not self.polish:
            return self.rule.due(iterate, hint)
        assert isinstance(iterate, Point)
        problem, history = self.problem, self.history
        fall = history[-2].objective - iterate.objective if len(history) > 1 else math.inf
        if not problem.prior.proper and problem.spread is None and fall <= 1e-11 * history[0].objective:
            return True  # under separation, precision never becomes full
        if problem.small:
            return -float(iterate.residual @ iterate.newton_step) <= 1e-3 * iterate.rounding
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
        return verdict, verdict.status or ("max_iter" if self.capped else "stalled")

    def report(self, verdict: Verdict, status: Status) -> Report:
        point, seconds = verdict.point, time.perf_counter() - self.started
        last, sums = self.history[-1], (point.objective, point.log_likelihood, point.entropy)
        self.history[-1] = Step(*last[:2], *sums, *last[5:])
        gap = max(verdict.gap, point.rounding)
        scale, floor = max(abs(point.objective), 1e-300), point.objective - gap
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


def _stalled(solver: str, hints: list[float]) -> bool:
    """Whether the gap has failed to halve for so long that the next solver is the better bet."""
    window = 12 if solver == "dual" else 60
    return len(hints) > window + 2 and min(hints[-window:]) > min(hints[:-window]) / 2


def _foremost(features: Array, problem: Problem) -> list[int]:
    """A few of the diverging features: those with the most evidence, where there are many."""
    if len(features) > _NAMED:
        features = features[np.argpartition(-problem.observed[features], _NAMED)[:_NAMED]]
        features = features[np.argsort(-problem.observed[features], kind="stable")]
    return [int(feature) for feature in features]
