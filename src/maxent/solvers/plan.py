"""The solvers by name: what each can do, what it needs, and which ones `auto` tries."""

from typing import NamedTuple, cast

import numpy as np

from maxent.core.problem import Problem
from maxent.designs.chain import ChainDesign
from maxent.options import spelled
from maxent.solvers import bfgs, cd, dual, gis, iis, lbfgs, newton
from maxent.solvers.base import Solver


class Entry(NamedTuple):
    run: Solver
    cap: int
    """The most iterations when `max_iter` is not given."""
    any_basis: bool = False
    """Whether it asks the design only for sums, and so can work in another basis."""


SOLVERS = {
    "iis": Entry(iis.iis, 10_000),
    "gis": Entry(gis.gis, 10_000),
    "cd": Entry(cd.cd, 500),
    "lbfgs": Entry(lbfgs.lbfgs, 10_000, True),
    "bfgs": Entry(bfgs.bfgs, 10_000, True),
    "newton": Entry(newton.newton, 500, True),
    "dual": Entry(dual.dual, 1_000),
}
SCALING = ("iis", "gis")

_TINY_WORK, _TINY_HESSIAN = 30_000, 3e6
_DUAL_THRESHOLD = 30
"""Beyond this variance · l1, so few weights are in use that `dual` takes steps far too cautious."""


def plan(problem: Problem, solver: str) -> list[str]:
    """The solvers to run in turn, each taking over if the one before stalls."""
    if solver != "auto":
        if reason := _obstacle(problem, solver):
            raise ValueError(f"{spelled('solver', solver)} {reason}")
        return [solver]
    design = problem.design
    by_rows = design.suits == "rows" and not (is_tiny(problem) or _obstacle(problem, "dual"))
    if problem.prior.sparse:
        by_rows = by_rows and bool(np.median(problem.prior.l1 * problem.prior.variance) <= _DUAL_THRESHOLD)
        if not design.lists_cells:
            return ["dual"] * by_rows + ["lbfgs"] * design.chained + ["newton"]
        solvers = ["dual"] * by_rows + [*plan(problem, "cd"), "newton"]
        # A Hessian that costs a few passes is cheaper than the many sweeps that correlated columns need.
        many_rows = newton.factorises(problem) and design.work > max(1e5, 10 * design.size**2)
        return solvers[-1:] if many_rows and problem.passes_per_hessian <= 25 else solvers
    if design.suits == "hessian" or is_tiny(problem):
        return ["newton"]
    return ["dual"] * by_rows + ["lbfgs"] * (design.chained or not by_rows) + ["newton"]


def patience(problem: Problem, solver: str) -> int:
    """The next solver takes over if the gap fails to halve in so many iterations."""
    if solver == "cd":  # smoothing takes thousands of passes over all the weights
        return 6 if newton.factorises(problem) else 30
    if solver == "lbfgs" and problem.prior.sparse:  # its bound lags far behind its objective
        return 3000
    return 12 if solver == "dual" else 60


def is_tiny(problem: Problem) -> bool:
    """Whether running Newton's method to full precision is nearly free."""
    design = problem.design
    if design.chained:  # its Hessian takes a pass for each weight
        return False
    if design.suits == "hessian":
        return problem.small or design.work <= _TINY_WORK
    return design.hessian_cost() <= _TINY_HESSIAN or design.work <= _TINY_WORK


def _obstacle(problem: Problem, solver: str) -> str | None:
    design, prior = problem.design, problem.prior
    if prior.sparse and solver not in ("cd", "newton", "dual") and not (solver == "lbfgs" and design.chained):
        return f"cannot handle an L1 term. Use {spelled('solver', 'auto')}."
    remedy = f"Set {spelled('l1', 0)}." if prior.sparse else f"Use {spelled('solver', 'auto')}."
    if solver in ("cd", "dual") and not design.in_memory:
        return f"needs all the rows in memory, and these are in partitions. {remedy}"
    if solver == "iis" and design.chained:
        if not np.allclose(*cast(ChainDesign, design).total_ranges, rtol=1e-12, atol=0):
            remedy = f"Use {spelled('pairs', 'all')}, or {spelled('solver', 'gis')}."
            return f"needs each sentence's feature total to be the same for all its tags. {remedy}"
    elif solver in ("cd", "iis") and not design.lists_cells:
        remedy = f"Use {spelled('solver', 'auto')}."
        return f"needs every candidate listed, and this model does not list them. {remedy}"
    if solver == "dual":
        if not (design.labelled or design.chained):
            return f"fits only classifiers on rows of inputs, and taggers. Use {spelled('solver', 'auto')}."
        if not prior.gaussian:
            return f"needs a finite prior variance. Set one, or use {spelled('solver', 'auto')}."
    if solver == "bfgs" and design.size > bfgs.MOST_WEIGHTS:
        return (
            f"keeps a matrix of weights × weights, so it takes at most {bfgs.MOST_WEIGHTS:,} weights, "
            f"and this model has {design.size:,}. Use {spelled('solver', 'lbfgs')}."
        )
    return _scaling_obstacle(problem) if solver in SCALING else None


def _scaling_obstacle(problem: Problem) -> str | None:
    design, prior = problem.design, problem.prior
    if negative := design.first_negative():
        row, column, value = negative
        name, place = problem.name_column(column), "some token" if design.chained else f"row {row}"
        remedy = f"Use {spelled('solver', 'auto')}."
        return f"needs non-negative features, but {name} is {value:g} in {place}. {remedy}"
    free = (
        np.isinf(prior.variance)
        if prior.bounds is None
        else np.isinf(prior.variance) & np.isinf(prior.bounds[0])
    )
    unseen = np.flatnonzero((problem.observed[: prior.size] <= 0) & free)
    if len(unseen):
        unseen = unseen[problem.evaluate(problem.origin()).expected[unseen] > 0]
    if len(unseen):
        remedy = spelled("pairs", "observed") if design.labelled else spelled("solver", "auto")
        name = problem.name_feature(int(unseen[0]))
        return (
            f"has no finite step for {name}, which is never observed. Use {remedy}, or set a prior variance."
        )
    return None
