"""Dual coordinate ascent: maximise the entropy directly, a row at a time (Yu, Huang and Lin 2011).

Each row keeps a distribution p_i, and W = variance · Σ_i c_i x_i (label_i - p_i)ᵀ. With scores s and
a = variance · c_i |x_i|², a row's best p solves  log p_k + a p_k = s_k + a p_old,k - ν,  Σ_k p_k = 1.
With an L1 term too, W is that sum moved towards 0 by variance · l1 (Shalev-Shwartz and Zhang 2014).

Intercepts have no prior, so the class totals must match exactly. An augmented Lagrangian enforces that:
within a pass the intercepts act as weights on a constant input, and between passes they are its multipliers.
"""

import math
from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats
from maxent.batch import Batch
from maxent.core.problem import Problem
from maxent.designs.cells import Piece
from maxent.designs.labels import LabelDesign
from maxent.designs.pairs import ObservedPairs, Pairs
from maxent.kernels.cells import scale
from maxent.kernels.lanes import LANES, aligned_zeros
from maxent.kernels.sparse_rows import gather
from maxent.runtime.blocks import Blocks, LocalBlocks, even_slices
from maxent.runtime.cached import cached_property
from maxent.runtime.threads import checkpoint, parallel_map
from maxent.solvers.base import Estimate, Start
from maxent.solvers.chain_dual import ChainAscent
from maxent.solvers.dual_kernels import FLOOR, PADDING, State, measure, square_norms, sweep

_SKIPPED = 0.002
"""A row is skipped if it holds less than this much of the gap, for its cost, than the average row."""
_PASSES = 3
"""The most work in one iteration, in passes over all the rows."""
_ROW_COST, _CALL_COST = 30, 3000
"""In entries of the matrix."""


def dual(problem: Problem, start: Start) -> Iterator[Estimate]:
    ascent = ChainAscent(problem, start) if problem.design.chained else _Ascent(problem, start)
    random = np.random.default_rng(start.seed)
    best, idle = math.inf, 0
    while idle < 30:
        iterate = ascent.measure()
        yield iterate
        best, idle = (iterate.gap, 0) if iterate.gap < best else (best, idle + 1)
        ascent.improve(random)


class _Ascent:
    def __init__(self, problem: Problem, start: Start) -> None:
        self.design = design = cast(LabelDesign, problem.design)
        batch = _joined(cast("LocalBlocks[Batch]", design.batches))
        self.layout = layout = _updatable(design.layout)
        self.class_totals = np.bincount(batch.targets, batch.weights, layout.n_classes)
        rows, variance, self.unit = layout.rows(batch.rows), problem.prior.variance, None
        if isinstance(variance, np.ndarray):  # scale the inputs, so that every variance is 1
            self.unit, scales = np.sqrt(variance), np.ones(layout.n_inputs)
            scales[layout.pairs[0][: layout.n_pairs]] = self.unit
            rows, variance = layout.rows(batch.rows @ scipy.sparse.diags_array(scales)), 1.0
        # Standardising scales both terms alike, so every input has one threshold.
        thresholds = problem.prior.l1 * (variance if self.unit is None else self.unit)
        threshold = float(np.max(thresholds, initial=0.0))
        n_rows, span = design.n_rows, max(layout.width, LANES)
        norms = np.empty(n_rows)
        square_norms(rows, norms)
        self.typical_a = variance * float(batch.weights @ norms) / float(batch.weights.sum())
        # float32 resolves a probability to 1e-7, and so a score to 1e-7 a.
        roomy = start.tol >= 1e-6 and variance * float((batch.weights * norms).max()) < 1e9 * start.tol
        roomy &= design.work > 500_000  # or it would save less time than compiling for both types takes
        self.dtype = dtype = np.float32 if roomy and self.typical_a > 1e-10 else np.float64
        if isinstance(layout, ObservedPairs):
            norms = _norms_by_class(layout, rows, span, dtype)
        labels = batch.targets.astype(np.uint32)
        p = aligned_zeros(n_rows * span, dtype)
        table = aligned_zeros(layout.table_size, dtype)
        sums = aligned_zeros(layout.table_size, dtype) if threshold else table
        stiffness, imbalance = np.zeros((2, span), dtype)
        counts = np.ascontiguousarray(batch.weights)
        self.state = State(
            rows, labels, counts, norms.astype(dtype, copy=False), table, sums, p, stiffness, imbalance,
            float(variance), threshold, layout.width, span,
        )  # fmt: skip
        self.costs = (rows.stops - rows.starts).astype(np.int32) + _ROW_COST
        self.gaps = np.empty(n_rows)
        self.blank = False
        self._begin(start.previous)

    def _begin(self, previous: Any) -> None:
        """Start from p = label and W = 0, or keep the W of a fit under a stronger prior."""
        state, n_classes = self.state, self.layout.n_classes
        p, rows = state.p.reshape(-1, state.span), np.arange(len(state.labels))
        earlier = previous.ascent if isinstance(previous, DualIterate) else None
        ratio = 0.0 if earlier is None else earlier.typical_a / max(self.typical_a, 1e-300)
        if earlier is not None and 0 < ratio <= 1 and earlier.state.table.shape == state.table.shape:
            state.sums[:] = earlier.state.sums
            if self.unit is not None:
                state.sums[state.width :] *= math.sqrt(ratio)
            if state.threshold:
                state.table[:] = state.sums - state.sums.clip(-state.threshold, state.threshold)
            state.table[: state.width] = earlier.state.table[: state.width]
            np.multiply(earlier.state.p, ratio, out=state.p)
            p[rows, state.labels] += 1 - ratio
        else:
            self.blank = True
            p[rows, state.labels] = 1.0
            state.table[: self.layout.n_intercepts] = np.log(self.class_totals / self.class_totals.mean())[
                : self.layout.n_intercepts
            ]
            state.table[n_classes : state.width] = PADDING
        np.maximum(state.p, FLOOR, out=state.p)

    def _scratch(self) -> Array:
        scratch = np.zeros(5 * self.state.span, self.dtype)
        scratch[self.state.width : self.state.span] = PADDING
        return scratch

    def _measure_rows(self, rows: slice) -> Floats:
        state, scratch = self.state, self._scratch()
        span = state.span
        if self.blank:  # W is zero, so the entries need not be read
            state = state._replace(
                rows=state.rows._replace(middle=state.rows.starts, stops=state.rows.starts)
            )
        scratch[span : 2 * span] = scratch[:span]
        scratch[span : span + state.width] = state.table[: state.width]
        sums = measure(state, rows.start, rows.stop, scratch, self.gaps)
        return np.concatenate([sums, scratch[2 * span : 4 * span]])

    def measure(self) -> "DualIterate":
        state, n_classes = self.state, self.layout.n_intercepts
        n_rows = len(state.labels)
        parts = even_slices(n_rows, max(n_rows // 8192 * 2, min(4, self.design.work // 500_000) * 2))
        sums = np.sum(parallel_map(self._measure_rows, parts), axis=0)
        loss, entropy, penalty = sums[:3].tolist()
        if state.threshold:
            penalty += state.threshold / state.variance * float(np.abs(state.table[state.width :]).sum())
        imbalance, curvature = sums[3:].reshape(2, -1)[:, :n_classes]
        gap = max(float(self.gaps.sum()), 0.0)
        if n_classes:
            totals = self.class_totals
            guess = 0.1 * totals / (1 + 0.1 * self.typical_a)
            curvature = np.where(curvature > 1e-12 * totals, curvature, guess)
            state.imbalance[:n_classes] = imbalance
            # An intercept's curvature is the rows' own, or less where common inputs can stand in for it.
            compliance = 1 / curvature + 0.01 * self.typical_a
            state.stiffness[:n_classes] = 5 * compliance
            gap += float(imbalance**2 @ (compliance + 0.1 * self.typical_a)) / 2
        return DualIterate(self, loss + penalty / 2, -loss, entropy, gap)

    def improve(self, random: np.random.Generator) -> None:
        """Visit the rows that hold the duality gap; then revisit those still further off than average.

        Under a weak prior, a few conflicting rows need hundreds of visits and the rest only a few.
        """
        state, scratch, gaps = self.state, self._scratch(), self.gaps
        n_intercepts, whole = self.layout.n_intercepts, int(self.costs.sum())
        state.table[:n_intercepts] += (state.stiffness * state.imbalance)[:n_intercepts]
        density, self.blank = gaps.sum() / whole, False
        order = np.flatnonzero(gaps >= _SKIPPED * density * self.costs)
        random.shuffle(order)
        budget = _PASSES * max(whole, 10 * _CALL_COST)
        while budget > 0 and len(order):
            costs = self.costs[order]
            cost = int(costs.sum())
            for part in even_slices(len(order), cost * state.span // 200_000_000):
                checkpoint()
                sweep(state, order[part], scratch, gaps)
            budget -= cost + _CALL_COST
            order = order[gaps[order] > density * costs]


class DualIterate:
    """The ascent's present state, measured in the table's precision. The next update changes its arrays."""

    def __init__(
        self, ascent: _Ascent, objective: float, log_likelihood: float, entropy: float, gap: float
    ) -> None:
        self.ascent, self.objective, self.log_likelihood, self.entropy = (
            ascent,
            objective,
            log_likelihood,
            entropy,
        )
        self.gap = gap

    @cached_property
    def weights(self) -> Floats:
        ascent = self.ascent
        weights = ascent.layout.collect(ascent.state.table)
        if ascent.unit is not None:
            weights[: ascent.layout.n_pairs] *= ascent.unit
        return weights

    def distributions(self) -> Blocks[Any]:
        state, blocks = self.ascent.state, cast("LocalBlocks[list[Piece]]", self.ascent.design.blocks)
        p = state.p.reshape(-1, state.span)[:, : state.width]
        sizes = [sum(len(piece.counts) for piece in block) for block in blocks.items]
        parts = np.split(p, np.cumsum(sizes)[:-1])
        return LocalBlocks(
            [
                _Distributions(*pair, self.ascent.layout.n_classes)
                for pair in zip(blocks.items, parts, strict=True)
            ]
        )


class _Distributions:
    """A block's p in float64, with rows that sum to 1 at that precision."""

    def __init__(self, pieces: list[Piece], p: Array, n_classes: int) -> None:
        self.pieces, self.p, self.n_classes = pieces, p, n_classes

    def __iter__(self) -> Iterator[tuple[Piece, Floats]]:
        start = 0
        for piece in self.pieces:
            p = self.p[start : start + len(piece.counts)].astype(np.float64)
            p[:, self.n_classes :] = 0.0
            scale(p.reshape(-1), piece.ends, 1 / (p @ np.ones(p.shape[1])))
            start += len(p)
            yield piece, p.reshape(-1)


def _joined(blocks: LocalBlocks[Batch]) -> Batch:
    matrices, labels, counts = zip(*((b.rows, b.targets, b.weights) for b in blocks.items), strict=True)
    matrices = tuple(scipy.sparse.csr_array(m) if isinstance(m, np.ndarray) else m for m in matrices)
    if len(matrices) == 1:
        return Batch(matrices[0], labels[0], counts[0])
    return Batch(scipy.sparse.vstack(matrices, format="csr"), np.concatenate(labels), np.concatenate(counts))


def _updatable(layout: Pairs) -> Pairs:
    """The same weights, in a table with no room for pairs that do not exist."""
    if isinstance(layout, ObservedPairs):
        return ObservedPairs(layout.as_matrix(np.ones(layout.n_pairs)), bool(layout.n_intercepts), fill=False)
    return layout


def _norms_by_class(layout: Pairs, rows: Any, span: int, dtype: Any) -> Array:
    """For each row and class, the sum of the squared inputs that have a weight for that class."""
    ones = layout.spread(np.r_[np.ones(layout.n_pairs), np.zeros(layout.n_intercepts)])
    squared, norms = rows._replace(values=rows.values**2), np.zeros((len(rows.starts), span), dtype)
    for part in even_slices(len(norms), norms.size // 100_000):
        cells = np.empty((part.stop - part.start, layout.width))
        gather(squared.cut(part), ones, layout.width, cells.reshape(-1))
        norms[part, : layout.width] = cells
    return norms.reshape(-1)
