"""A fit by the solver that the user names. Newton's method has already found the face and the answer."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from maxent.arrays import Floats
from maxent.constrain.basis import Basis
from maxent.constrain.descent import FLOOR, Descent
from maxent.core.prior import Prior
from maxent.core.problem import Problem
from maxent.core.report import Status, Step
from maxent.designs.sample import SampleDesign
from maxent.settings import Settings
from maxent.solvers import solve
from maxent.solvers.plan import SCALING, SOLVERS

_RUN = 40
"""The iterations between renewals of the basis. Iterative scaling keeps the one that it starts with."""
_LIFT = 100.0
"""Added to every score, since a line search takes the objective's rounding to be relative to its size."""


def refit(basis: Basis, answer: Descent, settings: Settings) -> Descent:
    """Start afresh, and go on until the solver agrees with the `answer`."""
    face, solver = basis.face, settings.solver
    if not basis.independent.any():
        return answer._replace(report=replace(answer.report, solver=solver))
    basis = basis.orthonormal()
    logs, weights = face.log_base - face.log_base.min() + 1, np.zeros(len(basis.independent))
    tol, wanted, history = settings.tol, 10 * max(settings.tol, FLOOR), list[Step]()
    status: Status = "stalled"
    for _ in range(50):  # each run starts where the last one ended
        problem, design = _problem(basis, logs + _LIFT, non_negative=solver in SCALING)
        left = (settings.max_iter or SOLVERS[solver].cap) - len(history[1:])
        point, report = solve(
            problem, solver, tol=tol, max_iter=left if solver in SCALING else min(left, _RUN)
        )
        logs = logs + design.piece.scores(point.weights) - point.weights @ problem.observed
        weights = weights + basis.multipliers(point.weights)
        history += report.history[bool(history) :]
        p = softmax(logs)
        miss = 2 * float(np.linalg.norm(np.sqrt(p) - np.sqrt(answer.p)))  # in standard deviations, at worst
        if (report.converged and miss <= wanted) or report.n_iter >= left:
            status = "converged" if report.converged and miss <= wanted else "max_iter"
            break
        if report.converged:
            tol *= max(0.1 * wanted / miss, 0.1)
        if solver not in SCALING:
            basis = basis.under(p)
    steps = tuple(
        Step(number, solver, step.objective - _LIFT, step.log_likelihood + _LIFT, *step[4:])
        for number, step in enumerate(history)
    )
    sums = {name: getattr(steps[-1], name) for name in ("objective", "log_likelihood")}
    report = replace(report, status=status, n_iter=len(steps) - 1, history=steps, **sums)
    return Descent(p, weights, face.piece.totals(p) - face.observed, report, miss)


def _problem(basis: Basis, logs: Floats, *, non_negative: bool) -> tuple[Problem, SampleDesign]:
    face, numbers = basis.face, basis.piece().numbers
    origins = numbers.min(axis=1) * non_negative
    numbers -= origins[:, None]
    design, of_cells = SampleDesign(face.beside_cells(numbers, logs)), face.spread[len(face.numbers) :]
    spread = np.append(np.ones(len(numbers)), np.where(of_cells > 0, of_cells, 1.0))
    return Problem(design, np.append(-origins, face.shares), Prior(design.size), spread=spread), design
