"""Coordinate descent on a working set, with a Newton step for each weight (Yuan, Ho and Lin 2012).

An iteration minimises the local quadratic plus the L1 term one weight at a time, keeping the scores up to
date. Soft thresholding gives exact zeros. If that proves slow and the set is small, it is solved all at once.
"""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple, cast

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats
from maxent.core.active_set import MOST_KINKED, kinked_step
from maxent.core.linalg import Factor
from maxent.core.problem import Point, Problem
from maxent.designs.cells import CellDesign, Fitted, Layout, Piece
from maxent.designs.columns import Columns, by_class, columns_of
from maxent.kernels.jit import kernel
from maxent.runtime.blocks import LocalBlocks
from maxent.runtime.threads import checkpoint
from maxent.solvers.base import Start
from maxent.solvers.line_search import line_search

_SLOW = 25
"""Sweeps finish an ordinary fit in fewer iterations than this."""
_MOST_HELD = 8
"""A weight that an outlier holds back for longer has too far to go, and needs Newton's method."""


class _WorkingSet(NamedTuple):
    """The chosen weights' place in the design, and their terms of the local model."""

    inputs: Array
    classes: Array
    gradient: Floats
    precision: Floats
    l1: Floats
    low: Floats
    high: Floats
    start: Floats
    weights: Floats
    residual: Floats
    damping: Floats
    curvature: Floats


def cd(problem: Problem, start: Start) -> Iterator[Point]:
    design = cast(CellDesign, problem.design)
    blocks = cast("LocalBlocks[list[Piece]]", design.blocks)
    columns = columns_of([piece for block in blocks.items for piece in block])
    random = np.random.default_rng(start.seed)
    point: Point | None = start.point(problem)
    iterations, held = count(), 0
    while point is not None:
        yield point
        chosen = _choose(point)
        working = _working_set(point, chosen, design.layout)
        fitted = cast("LocalBlocks[Fitted]", point.fitted)
        p = by_class([p for block in fitted.items for _, p in block], columns)
        _curvatures(columns, working, p)
        held = held + 1 if _held_back(working) else 0
        if next(iterations) >= _SLOW and len(chosen) <= MOST_KINKED and not held:
            _minimise_at_once(columns, working, p)
        else:
            _minimise_by_sweeps(columns, working, p, random)
        direction = np.zeros(len(point.weights))
        direction[chosen] = step = working.weights - working.start
        promised = working.gradient @ step + working.l1 @ (np.abs(working.weights) - np.abs(working.start))
        if held > _MOST_HELD and -promised < start.tol * point.objective:
            return
        point = line_search(point, direction, float(promised))


def _held_back(working: _WorkingSet) -> bool:
    """Whether a far outlier has made some weight's steps tiny, so that an exact one would gain nothing."""
    damping = working.damping - working.precision
    return bool((damping > 1e4 * (working.curvature - damping)).any())


def _choose(point: Point) -> Array:
    """The weights in use, and under L1 as many again of those that pull hardest to be."""
    if not point.problem.prior.sparse:
        return np.arange(len(point.weights))
    used = np.flatnonzero(point.weights != 0)
    waiting = np.flatnonzero((point.residual != 0) & (point.weights == 0))
    room = max(len(used), 2000)
    if len(waiting) > room:
        waiting = waiting[np.argpartition(-np.abs(point.residual[waiting]), room)[:room]]
    return np.union1d(used, waiting)


def _working_set(point: Point, chosen: Array, layout: Layout) -> _WorkingSet:
    prior = point.problem.prior
    penalised = chosen[: np.searchsorted(chosen, prior.size)]

    def term(values: float | Floats, for_intercepts: float) -> Floats:
        result = np.full(len(chosen), for_intercepts)
        result[: len(penalised)] = np.broadcast_to(values, prior.size)[penalised]
        return result

    low, high = prior.bounds or (-np.inf, np.inf)
    inputs, classes = (part[chosen].astype(np.uint32) for part in layout.pairs)
    terms = term(prior.precision, 0.0), term(prior.l1, 0.0), term(low, -np.inf), term(high, np.inf)
    weights = point.weights[chosen]
    return _WorkingSet(
        inputs,
        classes,
        point.gradient[chosen],
        *terms,
        weights,
        weights.copy(),
        point.residual[chosen],
        *np.empty((2, len(chosen))),
    )


def _minimise_at_once(columns: Columns, working: _WorkingSet, p: Floats) -> None:
    n_rows, parts = len(columns.contexts), (columns.values, columns.rows, columns.ends)
    entries = scipy.sparse.csc_array(parts, (n_rows, len(columns.ends) - 1))[:, working.inputs].tocoo()
    rows, weights = entries.row, entries.col
    cells = working.classes[weights].astype(np.intp) * n_rows + rows
    values = entries.data * np.sqrt(columns.counts[rows])
    roots = scipy.sparse.csr_array((values * np.sqrt(p[cells]), (cells, weights)), (len(p), entries.shape[1]))
    means = scipy.sparse.csr_array((values * p[cells], (columns.contexts[rows], weights)), entries.shape)
    factor = Factor((roots.T @ roots - means.T @ means).toarray() + np.diag(working.damping))
    target = factor.halfway(working.gradient)
    step, _ = kinked_step(factor.root(), target, working.start, working.l1, working.low, working.high)
    working.weights[:] += step


def _minimise_by_sweeps(
    columns: Columns, working: _WorkingSet, p: Floats, random: np.random.Generator
) -> None:
    changes, means = np.zeros(len(p)), np.zeros(columns.contexts[-1] + 1)
    costs = np.diff(columns.ends)[working.inputs] + 20.0
    gains, first = np.zeros(len(costs)), None
    for _ in range(50):
        # One class at a time keeps its cells in the cache.
        order = np.argsort(
            random.permutation(working.classes.max() + 1)[working.classes] + random.random(len(costs))
        )
        checkpoint()
        _sweep(columns, working, order, p, changes, means, gains)
        gain, budget = gains.sum(), costs.sum()
        first = gain if first is None else first
        if gain <= 3e-3 * first:
            return
        worthwhile = 0.5 * gain / budget * costs
        while budget > 0 and len(order := order[gains[order] > worthwhile[order]]):
            _sweep(columns, working, order, p, changes, means, gains)
            budget -= costs[order].sum() + 3000


@kernel
def _curvatures(columns: Columns, working: _WorkingSet, p: Floats) -> None:
    """The Hessian's diagonal, Σ_i c_i (E f² - (E f)²). A column's rows come context by context."""
    for j in range(len(working.weights)):
        first_cell = working.classes[j] * np.uint64(len(columns.contexts))
        stop = columns.ends[working.inputs[j] + 1]
        squares = curvature = mean = reach = 0.0
        for entry in range(columns.ends[working.inputs[j]], stop):
            row = columns.rows[entry]
            share = p[first_cell + row] * columns.values[entry]
            squares += columns.counts[row] * share * columns.values[entry]
            mean += share
            reach = max(reach, abs(columns.values[entry]))
            following = entry + np.uint64(1)
            if following == stop or columns.contexts[columns.rows[following]] != columns.contexts[row]:
                curvature -= columns.counts[row] * mean * mean
                mean = 0.0
        # The quadratic holds only while scores move a little. This bounds a step, and fades at the optimum.
        working.damping[j] = working.precision[j] + 0.3 * reach * abs(working.residual[j])
        working.curvature[j] = max(curvature + squares, 1e-12 * squares) + working.damping[j]


@kernel
def _sweep(
    columns: Columns,
    working: _WorkingSet,
    order: Array,
    p: Floats,
    changes: Floats,
    means: Floats,
    gains: Floats,
) -> None:
    """Update each weight once. `changes` are the scores' changes so far, and `means` their means under p."""
    for j in order:
        curvature, weight = working.curvature[j], working.weights[j]
        if not curvature > 0:
            continue
        first_cell = working.classes[j] * np.uint64(len(columns.contexts))
        start, stop = columns.ends[working.inputs[j]], columns.ends[working.inputs[j] + 1]
        slope = working.gradient[j] + working.damping[j] * (weight - working.start[j])
        for entry in range(start, stop):
            row = columns.rows[entry]
            relative = changes[first_cell + row] - means[columns.contexts[row]]
            slope += columns.counts[row] * p[first_cell + row] * columns.values[entry] * relative
        target, threshold = weight - slope / curvature, working.l1[j] / curvature
        target -= min(max(target, -threshold), threshold)
        target = min(max(target, working.low[j]), working.high[j])
        step = target - weight
        working.weights[j], gains[j] = target, curvature * step * step
        if step != 0:
            for entry in range(start, stop):
                row = columns.rows[entry]
                changes[first_cell + row] += step * columns.values[entry]
                means[columns.contexts[row]] += step * columns.values[entry] * p[first_cell + row]
