"""Telling weights that grow without limit from those that only seem to, where no prior holds them.

`first` is the objective at the start of the fit, which sets the scale once the objective tends to zero.
"""

from dataclasses import replace

import numpy as np

from maxent.arrays import Array, Floats
from maxent.core.basis import ColumnBasis
from maxent.core.problem import Point, Problem
from maxent.solvers.conditioning import Conditioning

NONE = np.zeros(0, np.intp)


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


def hides_more(conditioning: Conditioning, point: Point, step: Floats, first: float, allowed: float) -> bool:
    """Whether some weight still pulls, once the probabilities that a step is emptying are empty.

    A far outlier looks like separation until it is certain, because till then it holds its weights still.
    """
    problem = point.problem
    beyond = problem.evaluate(problem.prior.clip(point.weights + 60 * step))
    if not beyond.objective <= point.objective + allowed:
        return not problem.small  # a step by conjugate gradients may be too rough to show anything
    least = 1e4 * max(point.decrement(step), 1e-14 * first)

    def pulled(there: Point, errors: Floats | float = 0.0) -> bool:
        rounding = 1e-28 * there.problem.evaluate(np.zeros(len(step))).diagonal + np.square(errors)
        return bool((np.square(there.residual) > least * there.diagonal + first * rounding).any())

    def pulled_in(basis: ColumnBasis) -> bool:
        inner = replace(problem, design=basis.design, observed=basis.observed)
        return pulled(inner.evaluate(basis.into() @ beyond.weights), basis.errors)

    # In the rows that are left, a column that was centred on its outliers is almost a constant.
    return pulled(beyond) or (
        problem.prior.bounds is None and conditioning.refine_if(beyond.weights, pulled_in)
    )
