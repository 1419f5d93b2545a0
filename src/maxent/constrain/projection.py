"""The distribution nearest to the base, in KL divergence, among those that meet the constraints.

A target on the boundary of what is possible forces some rows to zero, and its multiplier is infinite. Those
rows are found and left out, so that the rest is an ordinary problem with a finite optimum.
"""

from typing import NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.constrain.conflicts import find_conflict, out_of_range
from maxent.constrain.report import ConstraintReport, Target
from maxent.constrain.system import Extent, System, numeral, piece_of, scale_factors
from maxent.core.linalg import conjugate_gradients, factorise
from maxent.core.problem import Point, Problem
from maxent.core.report import Report, Step
from maxent.errors import InfeasibleError
from maxent.options import spelled
from maxent.runtime.threads import serial_blas, threads
from maxent.settings import Settings
from maxent.solvers import solve
from maxent.solvers.plan import SCALING

_ROUNDING = 1e-14
"""A target this near to the end of its range, relatively, is at it."""


class Projection(NamedTuple):
    probabilities: Floats
    weights: Floats
    """The multipliers, in the user's units."""
    report: ConstraintReport


class _Face(NamedTuple):
    """The rows that can have weight, and for each feature the sign of its multiplier if that is infinite."""

    kept: Array
    extent: Extent
    signs: Floats


class _Unmet(Exception):
    """The constraints were not met. The argument is the solver's report, if it has one."""


def project(system: System, settings: Settings) -> Projection:
    """Meet each constraint to `settings.tol` of its feature's spread, or raise an error that says why not."""
    with threads(settings.n_jobs), serial_blas:
        kept = system.base > 0
        whole = _Face(kept, system.extent(kept), np.zeros(len(system.targets)))
        for feature in np.flatnonzero(_outside(system, whole.extent))[:1]:
            raise out_of_range(system, whole.extent, feature)
        try:
            return _project(system, _at_ends(system, whole), settings)
        except _Unmet as unmet:
            raise find_conflict(system, whole.extent) or _failure(system, *unmet.args) from None


def _outside(system: System, extent: Extent) -> Array:
    low, high, _ = extent
    return (system.targets < low - _ROUNDING * np.abs(low)) | (
        system.targets > high + _ROUNDING * np.abs(high)
    )


def _narrowed(system: System, face: _Face, kept: Array, signs: Floats) -> _Face:
    if not kept.any() or _outside(system, extent := system.extent(kept)).any():
        raise _Unmet
    return _Face(kept, extent, np.where(face.signs, face.signs, signs))


def _at_ends(system: System, face: _Face) -> _Face:
    """Keep only the rows at the end of a feature's range, wherever that end is the target."""
    while True:
        low, high, spread = face.extent
        at_low, at_high = (np.abs(system.targets - end) <= _ROUNDING * np.abs(end) for end in (low, high))
        signs = (at_high.astype(np.float64) - at_low) * (spread > 0)
        if not signs.any():
            return face
        kept = face.kept.copy()
        for feature in np.flatnonzero(signs[: len(system.means)]).tolist():
            kept &= system.means[feature].values == (high if signs[feature] > 0 else low)[feature]
        for owner, margin in enumerate(system.margins, len(system.means)):
            kept &= (signs[system.owners == owner] >= 0)[margin.codes]
        if np.array_equal(kept, face.kept):  # a share within rounding of 1, beside others that are not 0
            return face
        face = _narrowed(system, face, kept, signs)


def _fit(system: System, face: _Face, settings: Settings, solver: str) -> tuple[Point, Report]:
    def watch(step: Step) -> None:
        # Any distribution that meets the constraints bounds the objective below, by H(p) + E log base >= 1.
        if not step.objective > 0.999:
            raise _Unmet

    problem = system.problem(face.kept, face.extent, non_negative=solver in SCALING)
    max_iter = settings.max_iter if solver == settings.solver else None
    point, report = solve(problem, solver, tol=settings.tol, max_iter=max_iter, watch=watch)
    if not report.converged:
        raise _Unmet(report, point.residual)
    return point, report


def _project(system: System, face: _Face, settings: Settings) -> Projection:
    # Only Newton's method gets near enough to a boundary to tell it, so it goes first for any solver.
    leader = settings.solver if settings.solver in ("auto", "newton") else "auto"
    point, report = _fit(system, face, settings, leader)
    while len(system.constraints) > 1:
        try:
            if (smaller := _smaller_face(system, face, point)) is None:
                break
            (point, report), face = _fit(system, smaller, settings, leader), smaller
        except _Unmet:
            break  # those rows are light, but needed
    if leader != settings.solver:
        point, report = _fit(system, face, settings, settings.solver)

    low, _, spread = face.extent
    achieved = np.where(spread > 0, system.targets + point.gradient * spread, low)
    targets = zip(*((values * system.units).tolist() for values in (system.targets, achieved)), strict=True)
    verdict = ConstraintReport(
        **vars(report),
        targets=tuple(Target(name, *pair) for name, pair in zip(system.names, targets, strict=True)),
        boundary=tuple(system.names[feature] for feature in np.flatnonzero(face.signs)),
        n_excluded=int(np.count_nonzero(system.base) - np.count_nonzero(face.kept)),
    )
    weights = np.where(
        face.signs, np.copysign(np.inf, face.signs), point.weights * scale_factors(face.extent)
    )
    return Projection(_probabilities(point), weights, verdict)


def _probabilities(point: Point) -> Floats:
    (p,) = point.fitted.gather(lambda block: next(cells for _, cells in block))
    return np.asarray(p)


def _smaller_face(system: System, face: _Face, point: Point) -> _Face | None:
    """The face that a fit is running towards, if its targets are on the boundary only together."""
    problem, p = point.problem, _probabilities(point)
    piece = piece_of(problem)
    change = piece.scores(point.newton_step if problem.small else point.approximate_newton_step(1e-4, 250))
    lasting = (p > 1e-11) & (change - p @ change > -0.5)  # the next Newton step would empty the others
    if np.array_equal(lasting, face.kept):
        return None
    normal = _flat_part(system.problem(lasting, face.extent), point.weights)
    heights = piece.scores(normal)
    heights -= heights[p.argmax()]
    # The weights have run off along the normal, until the rows off the face scored far below those on it.
    below = face.kept & (heights < -1e-3)
    if not below.any() or heights.max(where=face.kept, initial=0.0) > 1e-3:
        return None
    for owner in range(len(system.means), len(system.constraints)):  # a constant on a margin changes nothing
        cells = (system.owners == owner) & (piece.factors > 0)
        if cells.any():
            normal[cells] -= (
                np.quantile((normal * piece.factors)[cells], 0.5, method="higher") / piece.factors[cells]
            )
    signs = np.sign(normal) * (np.abs(normal) > 1e-6 * np.abs(normal).max())
    return _at_ends(system, _narrowed(system, face, face.kept & ~below, signs))


def _flat_part(problem: Problem, weights: Floats) -> Floats:
    """The weights, less whatever makes the scores of the problem's rows differ."""
    point = problem.evaluate(problem.origin())
    image = point.hessian_product(weights)
    if problem.small:
        return weights - factorise(point.hessian)(image)
    product, guess = point.hessian_product, point.preconditioner()
    return weights - conjugate_gradients(product, guess, image, forcing=1e-20, max_steps=1000)


def _failure(system: System, report: Report | None = None, residual: Floats | None = None) -> ValueError:
    """For constraints that were not met, though no conflict among them could be proved."""
    if report is None or residual is None:
        names = [constraint.name for constraint in system.constraints]
        return InfeasibleError(
            f"{system.subject} meets {', '.join(names):.200}: they are just out of reach.", names
        )
    worst = int(np.abs(residual).argmax())
    remedy = (
        f"Raise {spelled('max_iter')}, or use {spelled('solver', 'auto')}."
        if report.status == "max_iter"
        else "The features are nearly dependent, or the targets only just possible. Drop one, or raise tol."
    )
    return ValueError(
        f"After {report.n_iter:,} iterations of {report.solver}, {system.stated(worst)} is still missed by "
        f"{numeral(abs(residual[worst]), 2)} of its feature's spread. {remedy}"
    )
