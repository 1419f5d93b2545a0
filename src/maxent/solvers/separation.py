"""Telling weights that grow without limit from those that only seem to, where no prior holds them.

`first` is the objective at the start of the fit, which sets the scale once the objective tends to zero.
"""

from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from maxent.arrays import Array, Floats
from maxent.core.basis import ColumnBasis
from maxent.core.linalg import conjugate_gradients
from maxent.core.problem import Point, Problem
from maxent.solvers.conditioning import Conditioning

Finding: TypeAlias = Literal["separated", "unfinished", "look again"]

NONE = np.zeros(0, np.intp)
_FEW = 0.01
"""Rows that hold less than this share of the first objective are few."""


def _free(problem: Problem) -> bool:
    return problem.prior.flat and problem.prior.bounds is None


def runaways(problem: Problem) -> Array:
    """Weights that can be seen to diverge before any fitting."""
    return problem.design.runaways(problem.observed) if _free(problem) and problem.spread is None else NONE


def leading(given: Problem, step: Floats) -> Array:
    """The weights that carry a step, judged by how much they move the scores."""
    moves = np.abs(step) * np.sqrt(given.evaluate(np.zeros(len(step))).diagonal)
    moves = moves[: given.prior.size] if moves[: given.prior.size].any() else moves
    found = np.flatnonzero(moves > 0.05 * moves.max())
    return found[np.argsort(-moves[found], kind="stable")]


def _certain(point: Point, first: float) -> bool:
    """Whether every row is."""
    return abs(point.objective) < min(point.rounding, 1e-9 * first)


def hidden_fall(point: Point, basis: ColumnBasis | None) -> float:
    """How much of a probability's fall could have been cancelled by rounding, in the sums or the rows."""
    design = point.problem.design
    errors = design.slope_errors(point.problem.observed)
    if basis is not None:
        errors = errors + basis.errors * abs(point.objective) ** 0.5
    if point.curvature.noise(errors) <= 1e-20 * abs(point.objective):
        return 0.0
    stray = point.curvature.stray(errors)
    return max(design.steepest_fall(point.fitted, way * stray) for way in (1, -1))


def complete(point: Point, first: float) -> bool:
    """Whether the weights get every row right, so that longer ones leave no loss at all."""
    return _free(point.problem) and _certain(point.problem.evaluate(8 * point.weights), first)


def escaped(given: Problem, point: Point, first: float) -> Array:
    """Weights that have made all their rows certain, beyond a step's notice, and could go on for ever."""
    problem, weights = point.problem, point.weights
    if not _free(problem):
        return NONE
    if _certain(point, first):
        return leading(given, weights)
    if not (idle := (point.diagonal * weights**2 <= 1e-16 * point.objective) & (weights != 0)).any():
        return NONE
    idle &= point.diagonal < 1e-16 * problem.evaluate(np.zeros(len(weights))).diagonal
    far = problem.evaluate(np.where(idle, 1e6 * weights, weights))
    return np.flatnonzero(idle) if far.objective <= point.objective + far.rounding else NONE


def _unopposed(point: Point) -> Floats:
    """The part of the weights that moves no score that is still in doubt."""
    problem, way = point.problem, point.weights
    scales = problem.evaluate(np.zeros(len(way))).diagonal
    inverse = 1 / np.where(scales > 0, scales, np.inf)

    def opposed(there: Point, damping: float) -> Floats:
        return conjugate_gradients(
            lambda vector: there.hessian_product(vector) + damping * scales * vector,
            lambda vector: inverse * vector,
            there.hessian_product(way),
            forcing=1e-14,
            max_steps=300,
        )

    # Farther on, the rows that are becoming certain have lost what curvature they had.
    for length, damping in (1, 1e-9), (8, 1e-14):
        way = way - opposed(problem.evaluate(point.weights + length * way), damping)
    return way


def examine(conditioning: Conditioning, point: Point, step: Floats, first: float, allowed: float) -> Finding:
    """Whether some weight still pulls, once the probabilities that a step is emptying are empty.

    A far outlier looks like separation until it is certain, because till then it holds its weights still.
    If nothing pulls, but a better basis or the whole Hessian might show more, `conditioning` takes that.
    """
    problem, least = point.problem, 1e4 * max(point.decrement(step), 1e-14 * first)

    def along(way: Floats) -> Point | None:
        there = problem.evaluate(problem.prior.clip(point.weights + 60 * way))
        return there if there.objective <= point.objective + allowed else None

    def pulled(there: Point, errors: Floats | float = 0.0) -> bool:
        rounding = 1e-28 * there.problem.evaluate(np.zeros(len(step))).diagonal + np.square(errors)
        return bool((np.square(there.residual) > least * there.diagonal + first * rounding).any())

    beyond, dear = along(step), conditioning.given.hard or not problem.small
    if (beyond is None and not problem.small) or (dear and point.objective < _FEW * first):
        # A step by conjugate gradients may be too rough to show anything. The weights may show the way.
        way = _unopposed(point)
        if problem.design.steepest_fall(point.fitted, way) > 1 and (there := along(way)):
            beyond = there
            if _free(problem) and problem.evaluate(60 * way).objective < _FEW * first:
                return "unfinished" if pulled(beyond) else "separated"  # so many rows are no outliers
    if beyond is None:  # some row stands in the way, unless the step is only noise
        noise = max(1e-16 * first, problem.design.resolution(point.weights))
        return "separated" if problem.small and point.decrement(step) <= noise else "unfinished"
    if pulled(beyond):
        return "unfinished"
    weights = beyond.weights

    def pulled_in(basis: ColumnBasis) -> bool:
        inner = replace(problem, design=basis.design, observed=basis.observed)
        return pulled(inner.evaluate(basis.into() @ weights), basis.errors)

    # In the rows that are left, a column that was centred on its outliers is almost a constant.
    if problem.prior.bounds is None and conditioning.refine_if(weights, pulled_in):
        return "unfinished"
    return (
        "look again" if not problem.small and conditioning.improve(point.weights, stuck=True) else "separated"
    )
