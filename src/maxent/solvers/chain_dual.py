"""Dual ascent on a chain, a sentence at a time (after Le Priol, Piché and Lacoste-Julien 2018)."""

from typing import cast

import numpy as np

from maxent.arrays import Floats, aligned_zeros
from maxent.core.problem import Problem
from maxent.designs.chain import ChainDesign, Marginals
from maxent.designs.lattice import blank_steps, span_of, trellis_for
from maxent.designs.pairs import ObservedPairs
from maxent.kernels.chain import PADDING
from maxent.kernels.sparse_rows import SparseRows
from maxent.runtime.blocks import even_slices
from maxent.runtime.cached import cached_property
from maxent.runtime.threads import parallel_map
from maxent.solvers.base import Start
from maxent.solvers.chain_kernels import Repeats, Room, State, find_repeats, measure, sweep


def _repeats(design: ChainDesign) -> Repeats:
    matrix, ends = design.tagged.matrix, design.tagged.ends
    links, values = np.empty(matrix.nnz, np.int32), np.empty(matrix.nnz, np.float32)
    repeats = Repeats(np.zeros(len(ends), np.uint64), links, values, np.empty(matrix.shape[0]))
    find_repeats(SparseRows.of(matrix), ends, np.zeros(matrix.shape[1], np.int32), repeats)
    return repeats


class ChainAscent:
    def __init__(self, problem: Problem, start: Start) -> None:
        self.design = design = cast(ChainDesign, problem.design)
        tagged, layout, n_tags, span = design.tagged, design.layout, design.n_tags, span_of(design.n_tags)
        variance, n_sentences = float(problem.prior.variance), len(tagged.counts)
        dtype = np.float32 if start.tol >= 1e-6 else np.float64
        table = aligned_zeros(layout.table_size, dtype)
        if masked := isinstance(layout, ObservedPairs):
            table[layout.width :], table[layout.positions] = np.nan, 0.0
        threshold = variance * float(problem.prior.l1)
        self.threshold = dtype(threshold) if masked or threshold else None
        marginals, moves = aligned_zeros(len(tagged.tags) * span), aligned_zeros(n_sentences * n_tags * span)
        tags, later = tagged.tags, tagged.followers
        marginals.reshape(-1, span)[np.arange(len(tags)), tags] = 1.0
        owners = tagged.per_token(np.arange(n_sentences))[later]
        np.add.at(moves, (owners * n_tags + tags[later - 1]) * span + tags[later], 1.0)
        self.state = State(
            design.rows, tagged.ends, tags, tagged.counts, _repeats(design), table, aligned_zeros(n_tags * span),
            marginals, moves, np.zeros(n_sentences), variance, threshold, layout.width,
        )  # fmt: skip
        self.gaps, self.costs = np.empty(n_sentences), np.diff(tagged.ends) + 3
        self.room = self._room()

    def _room(self) -> Room:
        steps, longest = blank_steps(self.design.n_tags), int(self.costs.max())
        trellis = trellis_for(aligned_zeros(longest * steps.span))
        trellis.scores[:] = PADDING
        cells = aligned_zeros(longest * self.state.width, self.state.table.dtype)
        return Room(steps, trellis, np.zeros_like(steps.factors), np.zeros_like(steps.factors), cells)

    def weights(self) -> Floats:
        state, design = self.state, self.design
        sums = design.joined(state.table, state.transitions.reshape(design.n_tags, -1)[:, : design.n_tags])
        return sums - sums.clip(-state.threshold, state.threshold) if state.threshold else sums

    def measure(self) -> "ChainIterate":
        state = self.state

        def part(some: slice) -> float:
            return measure(state, self._room(), some.start, some.stop, self.threshold, self.gaps)

        loss = sum(parallel_map(part, even_slices(len(self.gaps), min(8, self.design.work // 2_000_000))))
        weights = self.weights()
        penalty = (weights @ weights / 2 + state.threshold * np.abs(weights).sum()) / state.variance
        entropy = float(state.entropies @ state.counts)
        return ChainIterate(self, loss + penalty, -loss, entropy, float(self.gaps.sum()))

    def improve(self, random: np.random.Generator) -> None:
        sweep(self.state, self.room, random.permutation(len(self.gaps)), self.threshold, self.gaps)


class ChainIterate:
    def __init__(
        self, ascent: ChainAscent, objective: float, log_likelihood: float, entropy: float, gap: float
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
        return self.ascent.weights()

    def distributions(self) -> Marginals:
        state, n_tags = self.ascent.state, self.ascent.design.n_tags
        moves = (state.counts @ state.moves.reshape(len(state.counts), -1)).reshape(n_tags, -1)[:, :n_tags]
        return Marginals(state.marginals.reshape(len(state.tags), -1)[:, :n_tags], moves, self.entropy)
