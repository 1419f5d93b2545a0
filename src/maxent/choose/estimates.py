"""A choice model's weights, with their standard errors and the criteria for comparing models."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, cast

import numpy as np

from maxent.arrays import Array, Floats
from maxent.choose.covariance import TooLarge, variances_and_rank
from maxent.choose.sets import ChoiceSets
from maxent.core.curvature import Curvature
from maxent.core.problem import Point, Problem
from maxent.core.report import Report
from maxent.designs.candidates import CandidateDesign
from maxent.solvers import Fit
from maxent.solvers.conditioning import DOUBTFUL, Conditioning
from maxent.solvers.line_search import line_search
from maxent.wording import counted, paragraph, text_table

_MOST_FACTORISED = 2_000
"""Up to so many weights, the whole Hessian is formed without a look at its structure."""
_NO_ERRORS, _NO_COUNT = "There are no standard errors.", "There is no count of parameters, AIC or BIC."
_SETTLED = 5e-3


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """It prints as a table. The log-likelihood leaves out the prior."""

    names: list[str]
    weights: Floats
    standard_errors: Floats
    """From the Hessian, with the prior's. NaN where there is none, and then the weight's note says why."""
    notes: list[str]
    n_parameters: int | None
    """How many the data determine. None if there are too many to tell, and then the AIC and BIC are NaN."""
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
        return self._criterion(2.0)

    @property
    def bic(self) -> float:
        return self._criterion(math.log(self.n_choices))

    def _criterion(self, price: float) -> float:
        return math.nan if self.n_parameters is None else price * self.n_parameters - 2 * self.log_likelihood

    def require_standard_errors(self) -> Floats:
        """Refuse if the model was too large to have any."""
        for remark in self.remarks:
            if remark.startswith(_NO_ERRORS):
                raise ValueError(remark)
        return self.standard_errors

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
        fit = f"Log-likelihood {self.log_likelihood:.6f}"
        if self.n_parameters is not None:
            fit += f", AIC {self.aic:.4f}, BIC {self.bic:.4f}"
            sizes += f", {counted(self.n_parameters, 'parameter')}"
        lines = [
            text_table("<>>>><", [("feature", "weight", "std. error", "z", "p", ""), *rows]),
            "",
            fit,
            sizes,
            *map(paragraph, [*self.remarks, self.report.message]),
        ]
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


class Uncertainty(NamedTuple):
    standard_errors: Floats
    notes: list[str]
    """Why a standard error is missing."""
    n_parameters: int | None
    remarks: list[str]


def uncertainty(fit: Fit, reference: Array) -> Uncertainty:
    (point, report), size = fit, len(reference)
    given = point.problem.given or point.problem
    low, high = given.prior.bounds or (np.full(size, -np.inf), np.full(size, np.inf))
    errors, at_bound = np.full(size, np.nan), (point.weights <= low) | (point.weights >= high)
    notes = np.select([reference, low == high, at_bound], ["reference", "fixed", "at its bound"], "").astype(
        object
    )
    inside, estimated = ~(reference | at_bound), ~reference & (low < high)
    n_parameters, remarks = int(estimated.sum()) if given.prior.gaussian else None, []
    if diverged := report.status == "unbounded":  # the Hessian describes no optimum
        notes[[given.name_feature(weight) in report.diverging for weight in range(size)]] = "diverges"
    try:
        if inside.any() and not diverged:
            squares, rank = _variances(_sharpened(point) if report.converged else point, inside)
            errors[inside] = np.sqrt(squares[inside])
            notes[inside & np.isnan(squares)] = "not identified"
            if np.array_equal(inside, estimated) and report.converged and n_parameters is None:
                n_parameters = rank
        if n_parameters is None:
            _, n_parameters = variances_and_rank(given, _probabilities(given, None), estimated)
    except TooLarge as reason:
        lacking = [_NO_ERRORS] * bool(np.isnan(errors).all()) + [_NO_COUNT] * (n_parameters is None)
        remarks.append(" ".join([*lacking, str(reason)]))
    return Uncertainty(errors, notes.tolist(), n_parameters, remarks)


def _step(point: Point) -> Floats | None:
    """Newton's step, unless it would leave the Hessian as it is."""
    design = point.problem.design
    if design.size <= _MOST_FACTORISED:
        step, exact = point.own_step
        return step if exact and point.own_fall > _SETTLED else None
    step = point.approximate_newton_step(1e-6, 100)
    return step if design.steepest_fall(point.fitted, step) > _SETTLED else None


def _sharpened(point: Point) -> Point:
    """Nearer the optimum, while that changes the Hessian: a tiny probability may count for much in it."""
    if point.problem.prior.kinked and not point.problem.small:
        return point
    # A change of basis rounds the rows, which can hide a step. From the chosen candidate it rounds less.
    if point.problem.given is None and _step(point) is None:
        return point
    given = point.problem.given or point.problem
    design, observed = cast(CandidateDesign, given.design).from_the_chosen()
    conditioning = Conditioning(replace(given, design=design, observed=observed), 1e-4)
    point = conditioning.problem.evaluate(point.weights)
    for _ in range(60):
        if design.size <= _MOST_FACTORISED:
            point = conditioning.with_sound_curvature(point)
        step = _step(point)
        if step is None or not (following := line_search(point, step, -point.decrement(step))):
            break
        point = following
    return point


def _probabilities(problem: Problem, weights: Floats | None) -> Floats:
    """With no weights, every available candidate is as likely as the others."""
    design = cast(CandidateDesign, problem.design)
    offsets = np.zeros(len(design.chosen)) if design.offsets is None else design.offsets
    scores = (
        np.where(np.isinf(offsets), offsets, 0.0) if weights is None else design.features @ weights + offsets
    )
    return ChoiceSets(design.ends).probabilities(scores)


def _variances(point: Point, free: Array) -> tuple[Floats, int]:
    """The diagonal of the free weights' inverse Hessian, and its rank. An undetermined weight gets NaN."""
    given = point.problem.given or point.problem
    if point.problem is given and given.design.size <= _MOST_FACTORISED:
        curvature = (
            point.curvature if free.all() else Curvature(given.design, point.fitted, given.prior, free)
        )
        if curvature.factor.least_pivot >= DOUBTFUL:
            squares = curvature.variances()
            return np.where(squares > 0, squares, np.nan), curvature.factor.rank
    return variances_and_rank(given, _probabilities(given, point.weights), free)
