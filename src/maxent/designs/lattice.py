"""The distribution over each sentence's tag sequences, given the tokens' scores and the transitions."""

import numpy as np

from maxent.arrays import Array, Floats, aligned_zeros
from maxent.kernels.chain import PADDING, Steps, Trellis, differentiate, forward_backward, viterbi
from maxent.kernels.lanes import LANES
from maxent.runtime.cached import cached_property


def span_of(n_tags: int) -> int:
    return -(-n_tags // LANES) * LANES


def padded(rows: Floats, padding: float) -> Floats:
    """The rows as the kernels read them."""
    n_rows, n_tags = rows.shape
    wide = aligned_zeros(n_rows * span_of(n_tags)).reshape(n_rows, span_of(n_tags))
    wide[:, :n_tags], wide[:, n_tags:] = rows, padding
    return wide.reshape(-1)


def blank_steps(n_tags: int) -> Steps:
    span = span_of(n_tags)
    return Steps(n_tags, span, aligned_zeros(n_tags * span), aligned_zeros(n_tags * span))


def trellis_for(scores: Floats) -> Trellis:
    return Trellis(scores, *(aligned_zeros(len(scores)) for _ in range(3)))


def best_paths(scores: Floats, transitions: Floats, ends: Array) -> tuple[Array, Floats]:
    """Each token's tag on its sentence's best path, and each path's score. Any score may be -inf."""
    room = np.empty(int(np.diff(ends).max(initial=0)) * span_of(len(transitions)))
    tags, totals = np.empty(len(scores), np.int32), np.empty(len(ends) - 1)
    viterbi(padded(transitions, -np.inf), np.ascontiguousarray(scores), ends, room, tags, totals)
    return tags, totals


class Lattice:
    """`scores` is tokens × tags, and `transitions` is from × to. Sentence i starts at `ends[i]`."""

    def __init__(self, scores: Floats, transitions: Floats, ends: Array) -> None:
        self.ends, self._steps = ends, blank_steps(len(transitions))
        self._trellis, self.log_partitions = trellis_for(padded(scores, PADDING)), np.empty(len(ends) - 1)
        forward_backward(padded(transitions, PADDING), self._steps, self._trellis, ends, self.log_partitions)

    def _rows(self, flat: Floats) -> Floats:
        return flat.reshape(-1, self._steps.span)[:, : self._steps.n_tags]

    @property
    def forward(self) -> Floats:
        """The probability of each token's tags, given only the scores up to it."""
        return self._rows(self._trellis.forward)

    @cached_property
    def marginals(self) -> Floats:
        return self.forward * self._rows(self._trellis.backward)

    def _moves(self, before: Floats, after: Floats, counts: Floats) -> Floats:
        shares = counts.copy()
        shares[self.ends[:-1][self.ends[:-1] < len(shares)]] = 0.0  # nothing moves to a first token
        sums = self._rows(before)[:-1].T @ (self._rows(after) * shares[:, None])[1:]
        return np.asarray(sums * self._rows(self._steps.factors))

    def moves(self, counts: Floats) -> Floats:
        """The expected number of each transition. Each token counts as often as its sentence: `counts`."""
        return self._moves(self._trellis.forward, self._trellis.arrivals, counts)

    def move_variances(self, counts: Floats) -> Floats:
        """Σ q (1 - q) over the marginals q that `moves` adds up."""
        trellis, factors = self._trellis, self._rows(self._steps.factors)
        squares = factors * self._moves(trellis.forward**2, np.minimum(trellis.arrivals, 1e100) ** 2, counts)
        return np.abs(self.moves(counts) - squares)

    def mean_moves(self, values: Floats) -> Floats:
        """For each token, the expected value of the transition to it."""
        means, flows = np.zeros(len(self.forward)), self._rows(self._steps.factors) * values
        means[1:] = ((self.forward[:-1] @ flows) * self._rows(self._trellis.arrivals)[1:]).sum(axis=1)
        means[self.ends[:-1][self.ends[:-1] < len(means)]] = 0.0
        return means

    def slopes(self, scores: Floats, transitions: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """The derivatives of `marginals` and of `moves`, as the scores and transitions move that way."""
        steps, trellis, change = self._steps, self._trellis, trellis_for(padded(scores, 0.0))
        factors = self._rows(steps.factors) * transitions
        slopes = steps._replace(factors=padded(factors, 0.0), transposed=padded(factors.T, 0.0))
        differentiate(steps, slopes, trellis, self.ends, change)
        moves = self._moves(change.forward, trellis.arrivals, counts) + self.moves(counts) * transitions
        return (
            self._rows(change.forward * trellis.backward + trellis.forward * change.backward),
            moves + self._moves(trellis.forward, change.arrivals, counts),
        )


def path_losses(scores: Floats, transitions: Floats, ends: Array, tags: Array) -> Floats:
    """-log p(tags | sentence) for each sentence. None is empty."""
    moves = transitions[np.roll(tags, 1), tags]
    moves[ends[:-1]] = 0.0
    totals = np.add.reduceat(scores[np.arange(len(tags)), tags] + moves, ends[:-1])
    return np.maximum(Lattice(scores, transitions, ends).log_partitions - totals, 0.0)
