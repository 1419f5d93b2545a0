"""A tagger's design, the linear-chain CRF: each sentence is a context, and its tag sequences the candidates.

The weights are those of the (input, tag) pairs, and then the transitions, from × to.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, Sparse, aligned_zeros
from maxent.core.design import Design, Moments
from maxent.designs.cells import PIECE_CELLS, block_count
from maxent.designs.lattice import Lattice, best_paths, span_of
from maxent.designs.pairs import AllPairs, ObservedPairs, Pairs, totals_by_class
from maxent.kernels.sparse_rows import SparseRows, gather, scatter
from maxent.runtime.blocks import LocalBlocks
from maxent.runtime.cached import cached_property
from maxent.runtime.threads import checkpoint

_DUAL_BYTES = 1 << 30


class Tagged(NamedTuple):
    """Sentences, end to end. None is empty."""

    matrix: Sparse
    """Tokens × inputs."""
    tags: Array
    ends: Array
    counts: Floats

    def per_token(self, values: Array) -> Array:
        return np.repeat(values, np.diff(self.ends))

    def take(self, sentences: Array) -> "Tagged":
        lengths = np.diff(self.ends)[sentences]
        ends = np.append(0, lengths.cumsum())
        tokens = np.arange(ends[-1]) + np.repeat(self.ends[sentences] - ends[:-1], lengths)
        return Tagged(self.matrix[tokens], self.tags[tokens], ends, self.counts[sentences])

    @property
    def followers(self) -> Array:
        """The tokens that are not the first of their sentences."""
        return np.delete(np.arange(len(self.tags)), self.ends[:-1])


class Marginals(NamedTuple):
    """Enough of some distributions over tag sequences to prove a lower bound."""

    tokens: Floats
    """Tokens × tags."""
    moves: Floats
    entropy: float
    """Theirs is at least this."""


class _Run(NamedTuple):
    """A few sentences, whose lattice stays in the cache."""

    tokens: slice
    rows: SparseRows
    ends: Array
    counts: Floats
    """For each token."""


class _Weights(NamedTuple):
    table: Floats
    transitions: Floats
    width: int

    def scores(self, run: _Run) -> Floats:
        scores = np.empty((len(run.counts), self.width))
        gather(run.rows, self.table, self.width, scores.reshape(-1))
        return scores[:, : len(self.transitions)]

    def lattices(self, runs: list[_Run]) -> Iterator[tuple[_Run, Lattice]]:
        for run in runs:
            checkpoint()
            yield run, Lattice(self.scores(run), self.transitions, run.ends)


class ChainDesign(Design):
    chained = True

    def __init__(self, tagged: Tagged, layout: Pairs) -> None:
        self.tagged, self.layout, self.n_tags = tagged, layout, layout.n_classes
        self.rows, ends, n_tokens = layout.rows(tagged.matrix), tagged.ends, len(tagged.tags)
        self.size = layout.size + self.n_tags**2
        self.work = (tagged.matrix.nnz + 3 * n_tokens * self.n_tags) * self.n_tags
        length, counts = max(PIECE_CELLS // span_of(self.n_tags), 256), tagged.per_token(tagged.counts)
        cuts = np.unique(ends.searchsorted(np.append(np.arange(0, n_tokens, length), n_tokens)))
        spans = ((slice(ends[a], ends[b]), ends[a : b + 1] - ends[a]) for a, b in pairwise(cuts))
        runs = [_Run(tokens, self.rows.cut(tokens), own, counts[tokens]) for tokens, own in spans]
        self.blocks = LocalBlocks([runs]).split(block_count(self.work, 4 * layout.table_size))
        self.dual_bytes = 8 * span_of(self.n_tags) * (n_tokens + len(tagged.counts) * self.n_tags)
        has_room = self.dual_bytes <= max(_DUAL_BYTES, 200 * (self.size + tagged.matrix.nnz))
        # One step serves a whole sentence, so it takes many sentences to share the work.
        many = np.average(np.diff(ends), weights=np.diff(ends)) <= max(100, n_tokens / 100)
        self.suits = "rows" if has_room and many else "gradient"

    def split(self, weights: Floats) -> tuple[Floats, Floats]:
        """Those of the pairs, and the transitions."""
        return weights[: self.layout.size], weights[self.layout.size :].reshape(self.n_tags, self.n_tags)

    def _spread(self, weights: Floats) -> _Weights:
        pairs, transitions = self.split(weights)
        return _Weights(self.layout.spread(pairs), transitions, self.layout.width)

    def joined(self, table: Floats, moves: Floats) -> Floats:
        weights = np.empty(self.size)
        self.layout.take(table, self.split(weights)[0])
        self.split(weights)[1][:] = moves
        return weights

    def _add(self, run: _Run, cells: Floats, table: Floats, *, square: bool = False) -> None:
        wide = np.zeros((len(cells), self.layout.width))
        np.multiply(cells, run.counts[:, None], out=wide[:, : self.n_tags])
        scatter(run.rows, table, self.layout.width, wide.reshape(-1), square)

    def observed(self) -> Floats:
        (matrix, tags, _, counts), later, observed = self.tagged, self.tagged.followers, np.zeros(self.size)
        (pairs, moves), counts = self.split(observed), self.tagged.per_token(counts)
        np.add.at(moves, (tags[later - 1], tags[later]), counts[later])
        totals = totals_by_class(matrix, tags, self.n_tags, counts)
        if isinstance(self.layout, AllPairs):
            totals.T.toarray(out=self.layout.as_matrix(pairs))
        else:
            totals = totals.T.tocsr()
            pairs[:] = totals[self.layout.pairs] if len(pairs) else 0.0
        return observed

    def moments(self, weights: Floats) -> Moments:
        fitted = self._spread(weights)

        def sums(runs: list[_Run]) -> tuple[Floats, Floats, float]:
            table, moves, log_partition = aligned_zeros(len(fitted.table)), 0 * fitted.transitions, 0.0
            for run, lattice in fitted.lattices(runs):
                self._add(run, lattice.marginals, table)
                moves += lattice.moves(run.counts)
                log_partition += float(lattice.log_partitions @ run.counts[run.ends[:-1]])
            return table, moves, log_partition

        table, moves, log_partition = self.blocks.sum(sums)
        return Moments(fitted, self.joined(table, moves), log_partition, 0.0)

    def diagonal(self, fitted: _Weights) -> Floats:
        """As if a sentence's tokens were independent: the true one would cost a pass for each feature."""

        def sums(runs: list[_Run]) -> tuple[Floats, Floats]:
            table, moves = aligned_zeros(len(fitted.table)), 0 * fitted.transitions
            for run, lattice in fitted.lattices(runs):
                self._add(run, lattice.marginals * np.abs(1 - lattice.marginals), table, square=True)
                moves += lattice.move_variances(run.counts)
            return table, moves

        return self.joined(*self.blocks.sum(sums))

    def hessian_product(self, fitted: _Weights, direction: Floats) -> Floats:
        way = self._spread(direction)

        def sums(runs: list[_Run]) -> tuple[Floats, Floats]:
            table, moves = aligned_zeros(len(fitted.table)), 0 * fitted.transitions
            for run, lattice in fitted.lattices(runs):
                cells, moved = lattice.slopes(way.scores(run), way.transitions, run.counts)
                self._add(run, cells, table)
                moves += moved
            return table, moves

        return self.joined(*self.blocks.sum(sums))

    def hessian_cost(self) -> float:
        return float(30 * (self.work + 30_000) * self.size + self.size**3 / 3)

    def steepest_fall(self, fitted: _Weights, direction: Floats) -> float:
        way, steepest = self._spread(direction), 0.0
        for run, lattice in fitted.lattices([run for runs in self.blocks.items for run in runs]):
            scores = way.scores(run)
            gains = (lattice.marginals * scores).sum(axis=1) + lattice.mean_moves(way.transitions)
            falls = np.add.reduceat(gains, run.ends[:-1]) + best_paths(-scores, -way.transitions, run.ends)[1]
            steepest = max(steepest, float(falls.max()))
        return steepest

    @cached_property
    def total_ranges(self) -> tuple[Floats, Floats]:
        """For each sentence, the least and the greatest f# of its tag sequences."""
        ones, runs = self._spread(np.ones(self.size)), [run for runs in self.blocks.items for run in runs]

        def extremes(sign: float) -> Floats:
            paths = (best_paths(sign * ones.scores(run), sign * ones.transitions, run.ends) for run in runs)
            return sign * np.concatenate([totals for _, totals in paths])

        return extremes(-1.0), extremes(1.0)

    def feature_total_range(self) -> tuple[float, float]:
        lows, highs = self.total_ranges
        return float(lows.min()), float(highs.max())

    def first_negative(self) -> tuple[int, int, float] | None:
        matrix = self.tagged.matrix
        for entry in np.flatnonzero(matrix.data < 0)[:1]:
            sentence = matrix.indptr[self.tagged.ends].searchsorted(entry, "right") - 1
            return int(sentence), int(matrix.indices[entry]), float(matrix.data[entry])
        return None

    def pair(self, weight: int) -> tuple[int, int]:
        """The tag before counts as one more input."""
        if weight < self.layout.size:
            return int(self.layout.pairs[0][weight]), int(self.layout.pairs[1][weight])
        before, tag = divmod(weight - self.layout.size, self.n_tags)
        return self.layout.n_inputs + before, tag

    def balanced(self, fitted: Marginals, totals: Floats, passes: int) -> tuple[Floats, float]:
        def sums(runs: list[_Run]) -> Floats:
            table = aligned_zeros(self.layout.table_size)
            for run in runs:
                self._add(run, fitted.tokens[run.tokens], table)
            return table

        return self.joined(self.blocks.sum(sums), fitted.moves), fitted.entropy

    def runaways(self, observed: Floats) -> Array:
        """A transition that is never seen, or a pair that is not and whose input is never negative."""
        matrix, unseen = self.tagged.matrix, observed <= 0
        positive = np.zeros(matrix.shape[1], bool)
        positive[matrix.indices[matrix.data > 0]] = True
        positive[matrix.indices[matrix.data < 0]] = False
        unseen[: self.layout.size] &= self.layout.per_pair(positive)
        unseen[self.layout.size :] &= len(self.tagged.followers) > 0
        return np.flatnonzero(unseen)


def layout_for(tagged: Tagged, n_tags: int, pairs: str) -> Pairs:
    """As in CRFsuite, a pair is observed wherever a token states the input, even with a value of 0."""
    if pairs == "all":
        return AllPairs(tagged.matrix.shape[1], n_tags, False)
    matrix, counted = tagged.matrix, tagged.per_token(tagged.counts > 0)
    stated = scipy.sparse.csr_array((np.ones(matrix.nnz), matrix.indices, matrix.indptr), matrix.shape)
    return ObservedPairs(totals_by_class(stated, tagged.tags, n_tags, 1.0 * counted).T.tocsr(), False)
