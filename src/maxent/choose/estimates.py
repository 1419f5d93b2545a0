"""A choice model's weights, with their standard errors and the criteria for comparing models."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from maxent.arrays import Array, Floats
from maxent.core.basis import basis_for, rebased, refined
from maxent.core.curvature import Curvature
from maxent.core.problem import Point
from maxent.core.report import Report
from maxent.designs.candidates import CandidateDesign
from maxent.solvers import Fit
from maxent.solvers.conditioning import DOUBTFUL, Conditioning
from maxent.solvers.line_search import line_search
from maxent.wording import counted, paragraph, text_table

MOST_STANDARD_ERRORS = 2_000
"""Standard errors need the whole Hessian, so they are given for at most this many weights."""
_SETTLED = 5e-3


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """It prints as a table. The log-likelihood leaves out the prior."""

    names: list[str]
    weights: Floats
    standard_errors: Floats
    """From the Hessian, with the prior's. NaN where there is none, and then the weight's note says why."""
    notes: list[str]
    n_parameters: int
    n_choices: float
    """The sum of the counts, which is the sample size in the BIC."""
    n_groups: int
    remarks: list[str]
    report: Report

    @property
    def log_likelihood(self) -> float:
        return self.report.log_likelihood

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return self.n_parameters * math.log(self.n_choices) - 2 * self.log_likelihood

    def _rows(self) -> list[tuple[str, float, float, str]]:
        return list(
            zip(self.names, self.weights.tolist(), self.standard_errors.tolist(), self.notes, strict=True)
        )

    def __str__(self) -> str:
        def tested(weight: float, error: float) -> tuple[str, str, str]:
            if not error > 0:
                return "", "", ""
            p = math.erfc(abs(weight / error) / math.sqrt(2))
            return f"{error:#.6g}", f"{weight / error:.2f}", f"{p:.4f}" if p >= 1e-4 else "<0.0001"

        rows = [(name, f"{w + 0.0:#.6g}", *tested(w, error), note) for name, w, error, note in self._rows()]
        sizes = f"{self.n_choices:,.10g} choices in {counted(self.n_groups, 'group')}"
        lines = [
            text_table("<>>>><", [("feature", "weight", "std. error", "z", "p", ""), *rows]),
            "",
            f"Log-likelihood {self.log_likelihood:.6f}, AIC {self.aic:.4f}, BIC {self.bic:.4f}",
            f"{sizes}, {counted(self.n_parameters, 'parameter')}",
            *map(paragraph, [*self.remarks, self.report.message]),
        ]
        if len(self.names) > MOST_STANDARD_ERRORS:
            lines.append(f"Standard errors are given for at most {MOST_STANDARD_ERRORS:,} weights.")
        return "\n".join(lines)

    __repr__ = __str__

    def to_json(self) -> dict[str, Any]:
        keys = "name", "weight", "standard_error", "note"
        sums = "log_likelihood", "aic", "bic", "n_parameters", "n_choices", "n_groups", "remarks"
        return {
            "features": [dict(zip(keys, row, strict=True)) for row in self._rows()],
            **{name: getattr(self, name) for name in sums},
            **{
                name: getattr(self.report, name)
                for name in ("objective", "converged", "status", "solver", "n_iter")
            },
        }

    def state(self) -> dict[str, Any]:
        return {**vars(self), "names": None, "report": self.report.state()}

    @classmethod
    def restore(cls, state: dict[str, Any], names: list[str]) -> Self:
        summary = cls(**{**state, "names": names, "report": Report.restore(state["report"])})
        for values in (summary.weights, summary.standard_errors):
            if (
                values.shape != (len(names),)
                or values.dtype != np.float64
                or len(summary.notes) != len(names)
            ):
                raise ValueError("its weights do not match its features")
        if not np.isfinite(summary.weights).all():
            raise ValueError("a weight is not finite")
        return summary


def uncertainty(fit: Fit, reference: Array) -> tuple[Floats, list[str], int]:
    """The standard errors, why any is missing, and the number of parameters."""
    (point, report), size = fit, len(reference)
    low, high = point.problem.prior.bounds or (np.full(size, -np.inf), np.full(size, np.inf))
    errors, at_bound = np.full(size, np.nan), (point.weights <= low) | (point.weights >= high)
    notes = np.select([reference, low == high, at_bound], ["reference", "fixed", "at its bound"], "").astype(
        object
    )
    inside, estimated = ~(reference | at_bound), ~reference & (low < high)
    diverged, n_parameters = report.status == "unbounded", int(estimated.sum())
    if diverged:  # the Hessian describes no optimum
        notes[[point.problem.name_feature(weight) in report.diverging for weight in range(size)]] = "diverges"
    if size > MOST_STANDARD_ERRORS:
        idle = estimated & ((point.problem.given or point.problem).evaluate(np.zeros(size)).diagonal == 0)
        notes[idle] = "not identified"
        return errors, notes.tolist(), n_parameters - int(idle.sum())
    if inside.any() and not diverged:
        squares, rank = _variances(_sharpened(point) if report.converged else point, inside)
        errors[inside] = np.sqrt(squares[inside])
        notes[inside & np.isnan(squares)] = "not identified"
        if np.array_equal(inside, estimated):
            return errors, notes.tolist(), rank
    if estimated.any() and (basis := basis_for(point.problem.given or point.problem, estimated)):
        n_parameters = int(np.count_nonzero(basis.lengths))
    return errors, notes.tolist(), n_parameters


def _sharpened(point: Point) -> Point:
    """Nearer the optimum, while that changes the Hessian: a tiny probability may count for much in it."""
    if point.problem.prior.kinked and not point.problem.small:
        return point
    if not (point.own_step[1] and point.own_fall > _SETTLED):
        return point
    given = point.problem.given or point.problem
    design, observed = cast(CandidateDesign, given.design).from_the_chosen()
    conditioning = Conditioning(replace(given, design=design, observed=observed), 1e-4)
    point = conditioning.problem.evaluate(point.weights)
    for _ in range(60):
        point = conditioning.with_sound_curvature(point)
        step, exact = point.own_step
        moving = exact and point.own_fall > _SETTLED
        if not (moving and (following := line_search(point, step, -point.decrement(step)))):
            break
        point = following
    return point


def _variances(point: Point, free: Array) -> tuple[Floats, int]:
    """The diagonal of the free weights' inverse Hessian, and its rank. An undetermined weight gets NaN."""
    given, undetermined = point.problem.given or point.problem, np.zeros(len(free), bool)
    if point.problem is given:
        curvature = (
            point.curvature if free.all() else Curvature(given.design, point.fitted, given.prior, free)
        )
        if curvature.factor.least_pivot >= DOUBTFUL:
            squares = curvature.variances()
            return np.where(squares > 0, squares, np.nan), curvature.factor.rank
    basis = basis_for(given, free)
    if basis is not None:
        undetermined[basis.columns] = basis.flat_directions.any(axis=1)
    basis = refined(given, basis, point.weights, free) or basis
    problem = given if basis is None else rebased(given, basis)
    curvature = Curvature(problem.design, problem.evaluate(point.weights).fitted, given.prior, free)
    return np.where(undetermined, np.nan, curvature.variances()), curvature.factor.rank
