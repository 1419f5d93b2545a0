"""Proofs of how far a fit can be from its optimum.

Any row distributions p whose class totals match the data's give a lower bound on the objective: their
entropy, less the prior's price for the mismatch in the other features (`Prior.lower_bound`).
"""

import math
from typing import Any

import numpy as np

from maxent.arrays import Floats
from maxent.core.curvature import centred
from maxent.core.problem import Point

_SAFE_FALL = 0.99
"""A fall of 1 empties a probability."""


def lower_bound(point: Point, passes: int, distributions: Any = None) -> float:
    """The bound from some distributions, by default `point.fitted`, in about so many passes. Or -inf."""
    problem, design = point.problem, point.problem.design
    if distributions is None:
        if not design.n_intercepts:
            return unbalanced_bound(point)
        distributions = point.fitted
    balanced = design.balanced(distributions, problem.observed[problem.prior.size :], passes)
    if balanced is None:
        return -math.inf
    expected, entropy = balanced
    return problem.prior.lower_bound(entropy, np.subtract(problem.observed, expected, out=expected))


def unbalanced_bound(point: Point) -> float:
    """The bound that the point's own distributions would give if their class totals matched."""
    problem = point.problem
    entropy = point.entropy + point.log_base - problem.observed_log_base
    return problem.prior.lower_bound(entropy, problem.observed - point.expected)


def newton_gap(point: Point) -> float:
    """The gap to the bound from p (1 + δ), where δ is the first-order change in log p under Newton's step.

    Those distributions have just the mismatch that the prior allows, even if it allows none. Since their
    divergence from p is at most Σ p δ², the gap is at most the step's decrement. It is inf if the step was
    not found exactly, or if it would make a probability negative, as it always does under separation.
    """
    _, exact = point.own_step
    return point.own_decrement if exact and point.own_fall < _SAFE_FALL else math.inf


def stepped_bound(point: Point, step: Floats, surplus: Floats) -> float:
    """The bound from p (1 + δ), whose `observed - expected` is `surplus`, and 0 for the intercepts."""
    problem, design = point.problem, point.problem.design
    if not design.steepest_fall(point.fitted, step) < _SAFE_FALL:
        return -math.inf
    divergence = float(step @ design.hessian_product(point.fitted, step))
    entropy = float(point.weights[: len(surplus)] @ surplus) - point.log_likelihood - divergence
    return problem.prior.lower_bound(entropy, surplus)


def iterated_gap(point: Point) -> float:
    """As `newton_gap`, by conjugate gradients, under a Gaussian prior that prices what they leave undone."""
    design, prior = point.problem.design, point.problem.prior
    if not prior.gaussian or prior.sparse or prior.bounds is not None:
        return math.inf
    step = point.approximate_newton_step(1e-16, 1000)
    if not design.steepest_fall(point.fitted, step) < _SAFE_FALL:
        return math.inf
    image, shifts = point.hessian_product(step), design.shifts()
    left = np.square(centred(point.gradient + image, shifts))
    if (left > 1e-24 * point.magnitude * point.diagonal)[prior.size :].any():
        return math.inf
    shift = (point.weights - centred(point.weights, shifts))[: prior.size]
    prices = left[: prior.size] * prior.variance + shift**2 * prior.precision
    return float(step @ image + prices.sum() / 2)
