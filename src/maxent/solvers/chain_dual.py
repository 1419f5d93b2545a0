"""Dual ascent on a chain, a sentence at a time (after Le Priol, Piché and Lacoste-Julien 2018).

Each sentence keeps the marginals μ of some distribution over its tag sequences, and a lower bound H on that
distribution's entropy. The weights are variance · (observed - expected under μ), moved towards 0 by
variance · l1. A visit finds the model's own marginals ν and their entropy, and mixes a share γ of them in:

    g = log Z - H - scores · μ,    γ = min(1, g / (variance · c · |counts of ν - μ|²))

g is the sentence's part of the duality gap. Entropy is concave, so the mixed H is still a lower bound.
"""

from typing import Any, cast

import numpy as np

from maxent.arrays import Array, Floats, aligned_zeros
from maxent.core.problem import Problem
from maxent.designs.chain import ChainDesign, Marginals, Tagged
from maxent.designs.lattice import blank_steps, span_of, trellis_for
from maxent.designs.pairs import ObservedPairs
from maxent.kernels.chain import PADDING
from maxent.kernels.sparse_rows import SparseRows
from maxent.runtime.blocks import even_slices
from maxent.runtime.cached import cached_property
from maxent.runtime.threads import checkpoint, parallel_map
from maxent.solvers.base import GAP_FOR_RESIDUALS, Start
from maxent.solvers.chain_kernels import ChainState, Repeats, Room, find_repeats, measure, penalty, sweep

_ROUNDS, _ROUND = 8, 0.4
"""An iteration draws sentences so many times, and each time so much of a pass."""
_CARE = 0.2
_SENTENCE_COST = 3
"""In tokens."""


def _repeats(design: ChainDesign) -> Repeats:
    matrix, ends = design.tagged.matrix, design.tagged.ends
    links, values = np.empty(matrix.nnz, np.int32), np.empty(matrix.nnz)
    repeats = Repeats(np.zeros(len(ends), np.uint64), links, values, np.empty(matrix.shape[0]))
    find_repeats(SparseRows.of(matrix), ends, np.zeros(matrix.shape[1], np.int32), repeats)
    return repeats


def _blank(design: ChainDesign, dtype: Any, repeats: Repeats) -> ChainState:
    (_, tags, ends, counts), layout, span = design.tagged, design.layout, span_of(design.n_tags)
    table, size = aligned_zeros(layout.table_size, dtype), design.n_tags * span
    if isinstance(layout, ObservedPairs):
        table[layout.width :], table[layout.positions] = np.nan, 0.0
    return ChainState(
        design.rows, ends, tags, counts, repeats, table, aligned_zeros(size),
        aligned_zeros(len(tags) * span), aligned_zeros(len(counts) * size), np.zeros(len(counts)),
        1.0, 0.0, layout.width,
    )  # fmt: skip


def _precision(tagged: Tagged, variance: float, tol: float) -> Any:
    """For the table. The marginals, and so the proof, are in float64 either way."""
    largest = max(tagged.matrix.data.max(initial=1.0), -tagged.matrix.data.min(initial=0.0))
    roomy = tol >= 1e-6 and variance * float(tagged.counts.max()) * largest**2 < 1e7 * tol
    return np.float32 if roomy and variance > 1e-10 else np.float64


class ChainAscent:
    """It may take over the arrays of `start.previous`, a fit under another prior or to fewer sentences."""

    state: ChainState

    def __init__(self, problem: Problem, start: Start) -> None:
        self.design = design = cast(ChainDesign, problem.design)
        tagged, masked = design.tagged, isinstance(design.layout, ObservedPairs)
        variance, threshold = float(problem.prior.variance), float(problem.prior.variance * problem.prior.l1)
        dtype, self.unvisited = _precision(tagged, variance, start.tol), tagged.counts > 0
        earlier = start.previous.ascent if isinstance(start.previous, ChainIterate) else None
        earlier = earlier if earlier and earlier.design.tagged.matrix is tagged.matrix else None
        if earlier and (earlier.design is design or not masked):
            state, ratio = earlier.state, earlier.state.variance / variance
            share = min(ratio, 1.0)  # that keeps the weights, if the prior is weaker
            for part in (state.marginals, state.moves, state.entropies):
                part *= share
            for part in (state.table, state.transitions):
                part *= share / ratio
            self.unvisited &= state.counts == 0
            state = state._replace(table=state.table.astype(dtype, copy=False), counts=tagged.counts)
        else:
            state, share = _blank(design, dtype, earlier.state.repeats if earlier else _repeats(design)), 0.0
        self.state = state._replace(variance=variance, threshold=threshold)
        self.threshold = dtype(threshold) if masked or threshold else None
        self.tol, self.gaps = start.tol, np.zeros(len(tagged.counts))
        self.costs = np.diff(tagged.ends) + _SENTENCE_COST
        self.room = self._room()
        self._add_true_tags(1 - share)

    def _add_true_tags(self, share: float) -> None:
        state, tagged, span = self.state, self.design.tagged, self.room.steps.span
        tags, later = tagged.tags, tagged.followers
        owners = tagged.per_token(np.arange(len(tagged.counts)))[later]
        state.marginals[np.arange(len(tags)) * span + tags] += share
        np.add.at(state.moves, (owners * self.design.n_tags + tags[later - 1]) * span + tags[later], share)

    def _room(self) -> Room:
        steps, longest = blank_steps(self.design.n_tags), int(self.costs.max())
        trellis = trellis_for(np.full(longest * steps.span, PADDING))
        cells = aligned_zeros(longest * self.state.width, self.state.table.dtype)
        return Room(steps, trellis, np.zeros_like(steps.factors), np.zeros_like(steps.factors), cells)

    def _measure_some(self, some: slice) -> float:
        return measure(self.state, self._room(), some.start, some.stop, self.threshold, self.gaps)

    def measure(self) -> "ChainIterate":
        state, parts = self.state, even_slices(len(self.gaps), min(8, self.design.work // 5_000_000))
        loss = sum(parallel_map(self._measure_some, parts))
        price = penalty(state.table, state.threshold) + penalty(state.transitions, state.threshold)
        objective = loss + price / state.variance
        self.enough = self.tol * min(objective, GAP_FOR_RESIDUALS)
        entropy = float(state.entropies @ state.counts)
        return ChainIterate(self, objective, -loss, entropy, float(self.gaps.sum()))

    def _visit(self, order: Array, care: float = 1.0) -> None:
        for part in even_slices(len(order), self.design.work // 500_000_000):
            checkpoint()
            sweep(self.state, self.room, order[part], self.threshold, care, self.gaps)

    def _draw(self, passes: float, random: np.random.Generator) -> Array:
        """Sentences in proportion to their gaps, for their cost."""
        rates = self.gaps / self.costs * (passes * self.costs.sum() / max(self.gaps.sum(), 1e-300))
        visits = (rates + random.random(len(rates))).astype(np.intp)
        return random.permutation(np.repeat(np.arange(len(rates)), visits))

    def improve(self, random: np.random.Generator) -> None:
        """Visit every sentence once, and from then on draw them."""
        self._visit(random.permutation(np.flatnonzero(self.unvisited)))
        self.unvisited[:] = False
        for _ in range(_ROUNDS):
            self._visit(self._draw(_ROUND, random))
            if self.gaps.sum() <= self.enough:
                break
        # Each full step jolts the weights that all the sentences share. Some short ones let them settle.
        self._visit(self._draw(_ROUND / 2, random), _CARE)


class ChainIterate:
    """The ascent's present state. The next update changes its arrays."""

    def __init__(
        self, ascent: ChainAscent, objective: float, log_likelihood: float, entropy: float, gap: float
    ) -> None:
        self.ascent, self.objective, self.log_likelihood = ascent, objective, log_likelihood
        self.entropy, self.gap = entropy, gap

    @cached_property
    def weights(self) -> Floats:
        state, design = self.ascent.state, self.ascent.design
        sums = design.joined(state.table, state.transitions.reshape(design.n_tags, -1)[:, : design.n_tags])
        return sums - sums.clip(-state.threshold, state.threshold) if state.threshold else sums

    def distributions(self) -> Marginals:
        state, n_tags = self.ascent.state, self.ascent.design.n_tags
        moves = (state.counts @ state.moves.reshape(len(state.counts), -1)).reshape(n_tags, -1)[:, :n_tags]
        return Marginals(state.marginals.reshape(len(state.tags), -1)[:, :n_tags], moves, self.entropy)
