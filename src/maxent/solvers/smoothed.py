"""Newton's method under an L1 term, when the Hessian is too large to form (Fountoulakis and Gondzio 2016).

Each |l1 w| becomes the hyperbola √(softness² + (l1 w)²), and the softness falls towards 0. Its curvature
comes from a running estimate of its slope, which lets a step cross a corner. No weight is ever held still,
so dependent columns need no search among the corners.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from maxent.arrays import Array, Floats
from maxent.core.curvature import centred
from maxent.core.duality import lower_bound, stepped_bound
from maxent.core.linalg import Operator, conjugate_gradients
from maxent.core.prior import Prior
from maxent.core.problem import Point, Problem
from maxent.solvers.base import Start
from maxent.solvers.line_search import line_search


@dataclass(frozen=True)
class _Softened(Prior):
    price: float | Floats = 0.0
    softness: float = 1.0

    def hyperbola(self, weights: Floats) -> tuple[Floats, Floats]:
        """Its heights, and its slopes as shares of `price`."""
        costs = self.price * weights[: self.size]
        heights = np.hypot(self.softness, costs)
        return heights, costs / heights

    def smooth_part(self, weights: Floats, gradient: Floats) -> float:
        heights, slopes = self.hyperbola(weights)
        gradient[: self.size] += self.price * slopes
        return super().smooth_part(weights, gradient) + float(np.sum(heights - self.softness))


def smoothed(problem: Problem, start: Start) -> Iterator[Point]:
    prior, point = problem.prior, start.point(problem)
    yield point
    weights, floor, failures = point.weights, -math.inf, 0
    # From zero, sharp corners would send the first steps far out, to where the rows have no curvature left.
    softness = max(prior.l1_part(weights) or point.objective, 0.1 * start.tol * point.objective) / prior.size
    signs = np.zeros(prior.size)
    while failures < 3 and softness > 1e-20 * point.objective / prior.size:
        soft = _Softened(prior.size, prior.variance, prior.mean, price=prior.l1, softness=softness)
        here = replace(problem, prior=soft).evaluate(weights)
        heights, slopes = soft.hyperbola(weights)
        bends = (1 - signs * slopes) * prior.l1 / heights
        model = _Quadratic(here, bends * prior.l1)
        step = model.step(0.01, 250)
        following = _descend(here, step)
        weights, failures = (weights, failures + 1) if following is None else (following.weights, 0)
        blur = float(np.sum(heights * np.abs(slopes) * (1 - np.abs(slopes))))  # the gap that softness leaves
        point, allowed = problem.evaluate(weights), start.tol * point.objective
        if following is None or here.decrement(step) < 0.1 * max(blur, 0.1 * allowed):
            sharper = softness / 5
            if blur < allowed:
                floor = max(floor, lower_bound(point, 8))
            if blur < allowed < point.objective - floor:
                step = model.step(1e-20, 2000)
                if model.is_solved_by(step):
                    pull = prior.l1 * (slopes + bends * step[: prior.size])
                    pull += prior.precision * (here.weights + step - prior.mean)[: prior.size]
                    pull += model.beyond_rounding(step)[: prior.size]
                    floor = max(floor, stepped_bound(problem.evaluate(here.weights), step, pull))
                # The exact step may see a direction that the rough one missed. Sharper corners would bar it.
                further = _descend(here, step)
                if further and further.objective < (following or here).objective - here.rounding:
                    weights, point = further.weights, problem.evaluate(further.weights)
                    if here.objective - further.objective > 0.1 * blur:
                        sharper = softness
            softness = sharper
        signs = np.clip(slopes + bends * (weights - here.weights)[: prior.size], -1.0, 1.0)
        point = problem.evaluate(_with_zeros(point))
        point.floor = floor
        yield point


def _descend(point: Point, step: Floats) -> Point | None:
    """The line search, but never to weights so large that their objective is lost in rounding."""
    found = line_search(point, step)
    if found is None or found.rounding > 1e3 * point.rounding + 1e-9 * point.objective:
        return None
    # By convexity, no more can be gained than the slope promises.
    most = point.decrement(found.weights - point.weights) + 1e-6 * point.objective
    return found if point.objective - found.objective <= most else None


def _with_zeros(point: Point) -> Floats:
    """The weights, with 0 for each whose best value is 0 while the others stay as they are."""
    size, weights = point.problem.prior.size, point.weights.copy()
    pulls = (point.diagonal * weights - point.gradient)[:size]
    weights[:size][np.abs(pulls) <= point.problem.prior.l1] = 0.0
    return weights


class _Quadratic:
    """The local model at a point, with more curvature for each penalised weight."""

    def __init__(self, point: Point, curvatures: Floats) -> None:
        design, prior = point.problem.design, point.problem.prior
        self.point, self.design, self.shifts = point, design, design.shifts()
        self.added = np.append(curvatures + prior.precision, np.zeros(design.size - prior.size))
        # Nothing but the prior holds a shift, so rounding in the rows' sums must not push it.
        of_rows = point.expected - point.problem.observed
        self.target = of_rows - centred(of_rows, self.shifts) - point.gradient
        self.precondition = plain = _block_inverse(design.diagonal(point.fitted), self.added, self.shifts)
        if (found := design.orthogonal_axes(point.fitted)) is not None:
            axes, diagonal = found
            shifts = self.shifts if design.references is None else None  # or the axes have left them out
            along, back = _block_inverse(diagonal, self.added @ axes.power(2), shifts), axes.T.tocsr()
            self.precondition = lambda vector: plain(vector) + axes @ along(back @ vector)

    def product(self, direction: Floats) -> Floats:
        image = self.design.hessian_product(self.point.fitted, centred(direction, self.shifts))
        return centred(image, self.shifts) + self.added * direction

    def step(self, forcing: float, max_steps: int) -> Floats:
        return conjugate_gradients(
            self.product, self.precondition, self.target, forcing=forcing, max_steps=max_steps
        )

    def beyond_rounding(self, step: Floats) -> Floats:
        """What a step leaves undone. The preconditioner misses it among classes that an outlier ties."""
        left = self.target - self.product(step)
        rounding = 1e-13 * np.sqrt(self.point.diagonal * self.point.magnitude)
        return np.asarray(left - np.clip(left, -rounding, rounding))

    def is_solved_by(self, step: Floats) -> bool:
        left = self.target - self.product(step)
        return bool(left @ self.precondition(left) <= 1e-20 * self.point.magnitude)


def _block_inverse(diagonal: Floats, added: Floats, shifts: Array | None) -> Operator:
    """The inverse of diag(h + added), less h hᵀ / Σ h in each shift, along which the loss is flat."""
    inverse = 1 / np.where(diagonal + added > 0, diagonal + added, np.inf)
    if shifts is None:
        return inverse.__mul__
    shares = (diagonal * inverse)[shifts]
    stiffness = (shares * added[shifts]).sum(axis=1)
    give = 1 / np.where(stiffness > 0, stiffness + 1e-12 * diagonal[shifts].sum(axis=1), np.inf)

    def solve(vector: Floats) -> Floats:
        solution = vector * inverse
        solution[shifts] += shares * (give * np.einsum("ij,ij->i", shares, vector[shifts]))[:, None]
        return solution

    return solve
