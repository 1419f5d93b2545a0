"""Improved iterative scaling (Della Pietra, Della Pietra and Lafferty 1997).

Each iteration solves, for every j and from the same p, with f#(i, y) = Σ_j f_j(i, y),

    Σ_i c_i Σ_y p(y | i) f_j(i, y) exp(δ_j f#(i, y)) + (w_j + δ_j - mean_j) / variance_j = observed_j

One pass gathers each feature's mass by the value of f#, so that finding the roots does not touch the data.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from maxent.arrays import Array, Floats
from maxent.core.problem import Point, Problem, safe_log
from maxent.designs.cells import CellDesign, Fitted, Layout, Piece
from maxent.designs.chain import ChainDesign
from maxent.designs.chain_totals import ByTotal
from maxent.designs.columns import Columns, by_class, columns_of
from maxent.kernels.jit import kernel
from maxent.runtime.blocks import Blocks, LocalBlocks
from maxent.solvers.base import Start
from maxent.solvers.gis import gis, scaling_step


def iis(problem: Problem, start: Start) -> Iterator[Point]:
    design = problem.design
    least, most = design.feature_total_range()
    if most - least <= 1e-14 * most:  # with f# constant, the equation is that of GIS
        yield from gis(problem, start)
    if design.chained:
        by_total = ByTotal(cast(ChainDesign, design))
        ranges = _total_ranges(by_total)

        def masses(point: Point) -> Blocks[Any]:
            return LocalBlocks([_Masses(by_total.ends, by_total.totals, by_total.masses(point.weights))])
    else:
        cells = cast(CellDesign, design)
        indexes = cells.blocks.map(_index, cells.layout, cells.ones())
        lows, highs = zip(*filter(None, indexes.gather(_block_ranges)), strict=True)
        ranges = np.minimum.reduce(lows), np.maximum.reduce(highs)

        def masses(point: Point) -> Blocks[Any]:
            return cast("Blocks[Any]", point.fitted.zip(indexes).map(_gather_masses))

    point = start.point(problem, textbook=True)
    while True:
        yield point
        step = _roots(point, masses(point), np.minimum(*ranges), ranges[1])
        point = problem.evaluate(problem.prior.clip(point.weights + step))


def _roots(point: Point, masses: "Blocks[_Masses | None]", lows: Floats, highs: Floats) -> Floats:
    """Newton's method on the log of the sum, with the prior's term kept exact.

    That log is convex in δ, so its tangent lies below it. Every step therefore lands at or above the root,
    and the steps after the first descend to it: there is nothing to overflow or to cycle.
    """
    step, open_ = np.zeros(len(point.weights)), np.ones(len(point.weights), bool)
    shift, usual = lows.copy(), np.where(highs > 0, highs, 1.0)
    for _ in range(100):
        sums, moments = masses.sum(_tilted_sums, step, shift, open_)
        log_sums = safe_log(sums)
        _tangents(sums, step, shift, usual, log_sums, moments)
        change = scaling_step(point.problem, point.weights + step, log_sums, moments)
        if not _advance(change, lows, highs, step, shift, open_):
            break
    return step


@kernel
def _tangents(
    sums: Floats, step: Floats, shift: Floats, usual: Floats, logs: Floats, moments: Floats
) -> None:
    """Undo the shift in each log of a sum, and make each moment that log's slope."""
    for j in range(len(step)):
        logs[j] += step[j] * shift[j]
        moments[j] = moments[j] / sums[j] if moments[j] > 0 else usual[j]


@kernel
def _advance(change: Floats, lows: Floats, highs: Floats, step: Floats, shift: Floats, open_: Array) -> bool:
    """Move the roots that are still open, and return whether any stays so."""
    any_open = False
    for j in range(len(step)):
        step[j] += change[j] if open_[j] else 0.0
        shift[j] = highs[j] if step[j] > 0 else lows[j]  # so that no exponent is positive
        open_[j] &= abs(change[j]) * (highs[j] - lows[j]) > 1e-6  # the error left is about its square
        any_open |= open_[j]
    return any_open


class _Index(NamedTuple):
    """A block's features. Feature j meets the values `totals[ends[j] : ends[j + 1]]` of f#."""

    columns: Columns
    inputs: Array
    classes: Array
    levels: Array
    """For each cell, the rank of its f# among the distinct values."""
    n_levels: int
    ends: Array
    ranks: Array
    totals: Floats


class _Masses(NamedTuple):
    ends: Array
    totals: Floats
    masses: Floats


def _index(pieces: list[Piece], layout: Layout, ones: Floats) -> _Index | None:
    if not pieces:
        return None
    columns = columns_of(pieces)
    totals = np.nan_to_num(by_class([piece.scores(ones) for piece in pieces], columns))
    values, levels = np.unique(totals, return_inverse=True)
    inputs, classes = (part.astype(np.uint32) for part in layout.pairs)
    ends, ranks = np.zeros(layout.size + 1, np.uint64), np.zeros(0, np.uint32)
    index = _Index(columns, inputs, classes, levels.astype(np.uint32), len(values), ends, ranks, values)
    _list_levels(index, np.full(len(values), -1))  # counts them
    index = index._replace(ranks=np.empty(ends[-1], np.uint32))
    _list_levels(index, np.full(len(values), -1))
    return index._replace(totals=values[index.ranks])


def _block_ranges(index: _Index | None) -> tuple[Floats, Floats] | None:
    return index and _total_ranges(index)


def _total_ranges(index: _Index | ByTotal) -> tuple[Floats, Floats]:
    lows, highs = np.full(len(index.ends) - 1, np.inf), np.zeros(len(index.ends) - 1)
    used = np.flatnonzero(np.diff(index.ends))
    starts = index.ends[used].astype(np.intp)
    lows[used], highs[used] = (
        np.minimum.reduceat(index.totals, starts),
        np.maximum.reduceat(index.totals, starts),
    )
    return lows, highs


def _gather_masses(pair: tuple[Fitted, _Index | None]) -> _Masses | None:
    block, index = pair
    if index is None:
        return None
    masses = np.empty(len(index.totals))
    mass = by_class([piece.weigh(p) for piece, p in block], index.columns)
    _sum_by_level(index, mass, np.zeros(index.n_levels), masses)
    return _Masses(index.ends, index.totals, masses)


def _tilted_sums(masses: _Masses | None, step: Floats, shift: Floats, open_: Array) -> tuple[Floats, Floats]:
    sums, moments = np.zeros((2, len(step)))
    if masses is not None:
        _sum_tilted(masses, step, shift, open_, sums, moments)
    return sums, moments


@kernel
def _list_levels(index: _Index, last_seen: Array) -> None:
    columns, found = index.columns, 0
    for j in range(len(index.inputs)):
        first_cell = index.classes[j] * np.uint64(len(columns.contexts))
        for entry in range(columns.ends[index.inputs[j]], columns.ends[index.inputs[j] + 1]):
            level = index.levels[first_cell + columns.rows[entry]]
            if last_seen[level] != j:
                last_seen[level] = j
                if found < len(index.ranks):
                    index.ranks[found] = level
                found += 1
        index.ends[j + 1] = found


@kernel
def _sum_by_level(index: _Index, mass: Floats, scratch: Floats, masses: Floats) -> None:
    columns = index.columns
    for j in range(len(index.inputs)):
        first_cell = index.classes[j] * np.uint64(len(columns.contexts))
        for entry in range(columns.ends[index.inputs[j]], columns.ends[index.inputs[j] + 1]):
            cell = first_cell + columns.rows[entry]
            scratch[index.levels[cell]] += mass[cell] * columns.values[entry]
        for group in range(index.ends[j], index.ends[j + 1]):
            masses[group] = scratch[index.ranks[group]]
            scratch[index.ranks[group]] = 0.0


@kernel
def _sum_tilted(
    groups: _Masses, step: Floats, shift: Floats, open_: Array, sums: Floats, moments: Floats
) -> None:
    for j in range(len(step)):
        if open_[j]:
            for group in range(groups.ends[j], groups.ends[j + 1]):
                term = groups.masses[group]
                if step[j] != 0:
                    term *= math.exp(step[j] * (groups.totals[group] - shift[j]))
                sums[j] += term
                moments[j] += term * groups.totals[group]
