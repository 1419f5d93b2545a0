"""Sums and maxima over all the tag sequences of a sentence.

Every array is flat, with a row of `span` numbers for each token or tag. `span` is a multiple of `LANES`.
The sums are kept in range by dividing each token's by their total (Rabiner 1989), so they take no logs.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.kernels.jit import inline, kernel
from maxent.kernels.lanes import LANES, exp, filled, largest, load, maximum, store, total

PADDING = -1e300
"""The score of a tag that only fills a row."""
REACH = 250.0
"""A transition counts as no worse than the best by this much. Then no sum can overflow or vanish."""


class Steps(NamedTuple):
    """The transitions, as `prepare` leaves them."""

    n_tags: int
    span: int
    factors: Floats
    """exp(T - shift), from each tag."""
    transposed: Floats
    """The same, to each tag."""


class Trellis(NamedTuple):
    """A token's marginals are `forward · backward`."""

    scores: Floats
    forward: Floats
    backward: Floats
    arrivals: Floats
    """Moving from tag i to j at token t has the chance forward[t - 1, i] factors[i, j] arrivals[t, j]."""


@inline
def prepare(transitions: Floats, steps: Steps) -> Any:
    """Fill `steps` from transitions that have `PADDING`. Return the shift."""
    n_tags, span, most = steps.n_tags, steps.span, filled(transitions, PADDING)
    for at in range(0, n_tags * span, LANES):
        most = maximum(most, load(transitions, at))
    shift = largest(most)
    for at in range(0, n_tags * span, LANES):
        store(steps.factors, at, exp(maximum(load(transitions, at) - shift, -REACH)))
    for i in range(n_tags):
        for j in range(n_tags):
            steps.transposed[np.uint64(j * span + i)] = steps.factors[np.uint64(i * span + j)]
    return shift


@inline
def _times(vector: Floats, at: int, matrix: Floats, k: int, steps: Steps) -> Any:
    """Columns k and on of `vector[at:] @ matrix`."""
    even = odd = filled(matrix, 0)
    span = steps.span
    for i in range(0, steps.n_tags - 1, 2):  # two sums, so that additions need not wait for each other
        even += vector[np.uint64(at + i)] * load(matrix, i * span + k)
        odd += vector[np.uint64(at + i + 1)] * load(matrix, (i + 1) * span + k)
    if steps.n_tags & 1:
        even += vector[np.uint64(at + steps.n_tags - 1)] * load(matrix, (steps.n_tags - 1) * span + k)
    return even + odd


@inline
def go_forward(steps: Steps, shift: float, trellis: Trellis, first: int, stop: int) -> float:
    """log Z for the tokens from `first` to `stop`."""
    span, (scores, forward, _, arrivals) = steps.span, trellis
    log_partition, product = shift * max(stop - first - 1, 0), 1.0
    for at in range(first * span, stop * span, span):
        most, sums = load(scores, at), filled(scores, 0)
        for k in range(LANES, span, LANES):
            most = maximum(most, load(scores, at + k))
        top = largest(most)
        for k in range(0, span, LANES):
            reached = exp(load(scores, at + k) - top)
            store(arrivals, at + k, reached)
            if at > first * span:
                reached = reached * _times(forward, at - span, steps.factors, k, steps)
            store(forward, at + k, reached)
            sums += reached
        mass = total(sums)
        inverse = 1 / mass
        for k in range(at, at + span, LANES):
            store(forward, k, load(forward, k) * inverse)
            store(arrivals, k, load(arrivals, k) * inverse)
        log_partition += top
        product *= mass
        if not 1e-150 < product < 1e150:
            log_partition, product = log_partition + math.log(product), 1.0
    return log_partition + math.log(product)


@inline
def go_backward(steps: Steps, trellis: Trellis, first: int, stop: int) -> None:
    span, (_, _, backward, arrivals) = steps.span, trellis
    for at in range((stop - 1) * span, (first - 1) * span, -span):
        for k in range(0, span, LANES):
            rest = filled(backward, 1)
            if at < (stop - 1) * span:
                rest = _times(arrivals, at + span, steps.transposed, k, steps)
            store(backward, at + k, rest)
            store(arrivals, at + k, load(arrivals, at + k) * rest)


@inline
def moves_from(steps: Steps, before: Floats, after: Floats, first: int, stop: int, i: int, k: int) -> Any:
    """Σ_t before[t - 1, i] factors[i, j] after[t, j], for j from k on."""
    span = steps.span
    even = odd = filled(after, 0)
    at = (first + 1) * span
    while at + span < stop * span:
        even += before[np.uint64(at - span + i)] * load(after, at + k)
        odd += before[np.uint64(at + i)] * load(after, at + span + k)
        at += 2 * span
    if at < stop * span:
        even += before[np.uint64(at - span + i)] * load(after, at + k)
    return (even + odd) * load(steps.factors, i * span + k)


@kernel
def forward_backward(
    transitions: Floats, steps: Steps, trellis: Trellis, ends: Array, log_partitions: Floats
) -> None:
    shift = prepare(transitions, steps)
    for i in range(len(ends) - 1):
        log_partitions[i] = go_forward(steps, shift, trellis, ends[i], ends[i + 1])
        go_backward(steps, trellis, ends[i], ends[i + 1])


@kernel
def differentiate(steps: Steps, slopes: Steps, trellis: Trellis, ends: Array, change: Trellis) -> None:
    """The derivative of a trellis, given those of its scores and of the factors, which are the `slopes`.

    `change.scores` comes back less the derivative of the log of each token's total.
    """
    span, (_, forward, backward, arrivals) = steps.span, trellis
    for i in range(len(ends) - 1):
        first, stop = ends[i] * span, ends[i + 1] * span
        for at in range(first, stop, span):
            sums = filled(forward, 0)
            for k in range(0, span, LANES):
                moved = load(forward, at + k) * load(change.scores, at + k)
                if at > first:
                    flow = _times(change.forward, at - span, steps.factors, k, steps)
                    flow += _times(forward, at - span, slopes.factors, k, steps)
                    moved += flow * (load(arrivals, at + k) / maximum(load(backward, at + k), 1e-300))
                store(change.forward, at + k, moved)
                sums += moved
            mean = total(sums)
            for k in range(at, at + span, LANES):
                store(change.forward, k, load(change.forward, k) - mean * load(forward, k))
                store(change.scores, k, load(change.scores, k) - mean)
        for at in range(stop - span, first - span, -span):
            for k in range(0, span, LANES):
                rest = filled(forward, 0)
                if at < stop - span:
                    rest = _times(change.arrivals, at + span, steps.transposed, k, steps)
                    rest += _times(arrivals, at + span, slopes.transposed, k, steps)
                store(change.backward, at + k, rest)
                relative = load(change.scores, at + k) + rest / maximum(load(backward, at + k), 1e-300)
                store(change.arrivals, at + k, load(arrivals, at + k) * relative)


@kernel
def viterbi(
    transitions: Floats, scores: Floats, ends: Array, best: Floats, tags: Array, totals: Floats
) -> None:
    """`scores` is tokens × tags. `best` is room for the longest sentence. Padding is -inf."""
    n_tags = scores.shape[1]
    span = len(transitions) // n_tags
    for sentence in range(len(ends) - 1):
        first, length = ends[sentence], ends[sentence + 1] - ends[sentence]
        for t in range(length):
            at = t * span
            for k in range(0, span, LANES):
                even = odd = filled(best, -math.inf if t else 0.0)
                for i in range(0, n_tags if t else 0, 2):
                    other = min(i + 1, n_tags - 1)
                    even = maximum(best[np.uint64(at - span + i)] + load(transitions, i * span + k), even)
                    odd = maximum(
                        best[np.uint64(at - span + other)] + load(transitions, other * span + k), odd
                    )
                store(best, at + k, maximum(even, odd))
            for j in range(n_tags):
                best[np.uint64(at + j)] += scores[np.uint64(first + t), np.uint64(j)]
        totals[sentence], following = 0.0, 0
        for t in range(length - 1, -1, -1):
            top, chosen = -math.inf, 0
            for i in range(n_tags):
                onward = transitions[np.uint64(i * span + following)] if t < length - 1 else 0.0
                value = best[np.uint64(t * span + i)] + onward
                if value > top:
                    top, chosen = value, i
            if t == length - 1:
                totals[sentence] = top
            tags[first + t] = following = chosen
