"""Generalised iterative scaling (Darroch and Ratcliff 1972), with no correction feature."""

import math
from collections.abc import Iterator

import numpy as np

from maxent.arrays import Floats
from maxent.core.problem import Point, Problem, safe_log
from maxent.kernels.jit import kernel
from maxent.solvers.base import Start


def gis(problem: Problem, start: Start) -> Iterator[Point]:
    """Add the δ_j that solves  expected_j exp(δ_j M) + (w_j + δ_j - mean_j) / variance_j = observed_j."""
    _, most = problem.design.feature_total_range()  # M, the largest f#, keeps the bound valid for every row
    point = start.point(problem, textbook=True)
    while True:
        yield point
        step = scaling_step(problem, point.weights, safe_log(point.expected), most or 1.0)
        point = problem.evaluate(problem.prior.clip(point.weights + step))


def scaling_step(problem: Problem, weights: Floats, log_expected: Floats, total: float | Floats) -> Floats:
    """The δ that solves  exp(log_expected + δ total) + (weights + δ - mean) / variance = observed."""
    step: Floats = (problem.log_observed - log_expected) / total
    prior = problem.prior
    if not prior.flat:
        size = prior.size
        precision = np.full(size, prior.precision)
        room = problem.observed[:size] - (weights[:size] - prior.mean) * precision
        _solve_with_prior(log_expected, np.full(len(step), total), precision, room, step)
    return step


@kernel
def _solve_with_prior(
    log_expected: Floats, total: Floats, precision: Floats, room: Floats, step: Floats
) -> None:
    """Solve  exp(log_expected + δ total) + δ precision = room  wherever precision > 0.

    With u = exp(log_expected + δ total) / slope and slope = precision / total, that is u + log u = level.
    """
    for j in range(len(room)):
        if precision[j] > 0:
            slope = precision[j] / total[j]
            origin = log_expected[j] - math.log(slope)  # log u at δ = 0
            level = origin + room[j] / slope
            # exp(z) + z is convex, so Halley's method needs only a start that is not far above the root.
            z = math.log(level - math.log(level)) if level > 1 else level - math.exp(level) / 2.7
            for _ in range(20):
                u = math.exp(z)
                excess = u + z - level
                change = excess / (u + 1 - excess * u / (2 * u + 2))
                z -= change
                if abs(change) < 1e-5:  # the error after this step is its cube
                    break
            step[j] = (z - origin) / total[j]
