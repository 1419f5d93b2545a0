"""A proof of how far a fit can be from its optimum.

Any row distributions p whose class totals match the data's give a lower bound on the objective: their
entropy, less the prior's price for the mismatch in the other features (`Prior.lower_bound`).
"""

from typing import Any

import numpy as np

from maxent.core.problem import Point

MOST_INTERCEPTS = 4096
"""Matching the class totals solves a system of this size."""


def lower_bound(point: Point, distributions: Any = None) -> float:
    """The bound from some distributions, by default `point.fitted`. It may be -inf."""
    problem, design = point.problem, point.problem.design
    if distributions is None:
        if not design.n_intercepts:
            return unbalanced_bound(point)
        distributions = point.fitted
    balanced = design.balanced(distributions, problem.observed[problem.prior.size :])
    if balanced is None:
        return -np.inf
    expected, entropy = balanced
    return problem.prior.lower_bound(entropy, np.subtract(problem.observed, expected, out=expected))


def unbalanced_bound(point: Point) -> float:
    """The bound that the point's own distributions would give if their class totals matched."""
    problem = point.problem
    entropy = point.entropy + point.log_base - problem.observed_log_base
    return problem.prior.lower_bound(entropy, problem.observed - point.expected)
