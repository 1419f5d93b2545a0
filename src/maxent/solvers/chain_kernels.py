"""The compiled part of dual ascent on a chain."""

from typing import Any, NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.kernels.chain import PADDING, Steps, Trellis, go_backward, go_forward, moves_from, prepare
from maxent.kernels.jit import inline, kernel
from maxent.kernels.lanes import LANES, filled, load, maximum, prefetch, store, total
from maxent.kernels.sparse_rows import SparseRows, gather_row, prefetch_row, scatter_row, shrunk

_AHEAD = 3
"""The tokens by which fetching weights runs ahead of using them."""


class Repeats(NamedTuple):
    """For each sentence, the entries of the inputs that several of its tokens hold, input by input."""

    ends: Array
    links: Array
    """Twice the token's place in its sentence, plus 1 if the next entry is of the same input."""
    values: Array
    lone: Floats
    """For each token, the sum of the squares of its other entries."""


class ChainState(NamedTuple):
    rows: SparseRows
    ends: Array
    tags: Array
    counts: Floats
    repeats: Repeats
    table: Array
    """variance · (observed - expected) for the pairs, and NaN where there is no pair."""
    transitions: Floats
    """The same for the transitions."""
    marginals: Floats
    moves: Floats
    """For each sentence, its expected number of each transition."""
    entropies: Floats
    variance: float
    threshold: float
    width: int


class Room(NamedTuple):
    """For the work on one sentence."""

    steps: Steps
    trellis: Trellis
    transitions: Floats
    moves: Floats
    cells: Array
    """Tokens × width, in the table's precision."""


@kernel
def find_repeats(rows: SparseRows, ends: Array, slots: Array, out: Repeats) -> None:
    """`slots` starts as a zero for each input. It holds a count, or ~ the place of the next entry."""
    used = 0
    for sentence in range(len(ends) - 1):
        first, stop = ends[sentence], ends[sentence + 1]
        for entry in range(rows.starts[first], rows.stops[stop - 1]):
            slots[rows.indices[entry]] += 1
        for token in range(first, stop):
            lone = 0.0
            for entry in range(rows.starts[token], rows.stops[token]):
                j, value = rows.indices[entry], rows.values[entry]
                count, slots[j] = slots[j], 0
                if count == 1:
                    lone += value * value
                    continue
                place = ~count
                if count > 1:
                    place, used = used, used + count
                    out.links[place : used - 1] = 1
                    out.links[used - 1] = 0
                slots[j] = ~(place + 1) if out.links[place] else 0
                out.links[place] += 2 * (token - first)
                out.values[place] = value
            out.lone[token] = lone
        out.ends[sentence + 1] = used


@inline
def _prepare(state: ChainState, room: Room) -> Any:
    n_tags, span = room.steps.n_tags, room.steps.span
    for at in range(0, n_tags * span, LANES):
        store(room.transitions, at, shrunk(load(state.transitions, at), state.threshold))
    for i in range(n_tags):
        for j in range(n_tags, span):
            room.transitions[np.uint64(i * span + j)] = PADDING
    return prepare(room.transitions, room.steps)


@inline
def _score(state: ChainState, room: Room, first: int, length: int, following: int, threshold: Any) -> None:
    n_tags, span, width = room.steps.n_tags, room.steps.span, state.width
    for t in range(length):
        ahead = t + _AHEAD
        ahead = first + ahead if ahead < length else min(following + ahead - length, len(state.tags) - 1)
        prefetch_row(state.rows, ahead, state.table, width)
        gather_row(state.rows, first + t, state.table, width, room.cells, t * width, threshold)
    for t in range(length):
        for k in range(n_tags):
            room.trellis.scores[np.uint64(t * span + k)] = room.cells[np.uint64(t * width + k)]


@inline
def _fetch(array: Array, start: int, stop: int) -> None:
    for at in range(start, stop, 64 // array.itemsize):
        prefetch(array, at)


@inline
def _fetch_rows(state: ChainState, sentence: int) -> None:
    start, stop = state.rows.starts[state.ends[sentence]], state.rows.stops[state.ends[sentence + 1] - 1]
    _fetch(state.rows.indices, start, stop)
    _fetch(state.rows.values, start, stop)


@inline
def _dot(some: Floats, others: Floats, at: int, length: int) -> Any:
    even = odd = filled(some, 0)
    for k in range(0, length, LANES):
        even, odd = odd, even + load(some, k) * load(others, at + k)
    return total(even + odd)


@inline
def _gap(state: ChainState, room: Room, sentence: int, log_partition: float) -> Any:
    first, span, size = state.ends[sentence], room.steps.span, len(room.moves)
    mean = _dot(room.trellis.scores, state.marginals, first * span, (state.ends[sentence + 1] - first) * span)
    mean += _dot(room.transitions, state.moves, sentence * size, size)
    return max(log_partition - state.entropies[sentence] - mean, 0.0)


@kernel
def measure(state: ChainState, room: Room, start: int, stop: int, threshold: Any, gaps: Floats) -> float:
    """Each sentence's share of the duality gap. Return their loss."""
    shift, span, loss = _prepare(state, room), room.steps.span, 0.0
    for sentence in range(start, stop):
        if not state.counts[sentence]:
            continue
        first, length = state.ends[sentence], state.ends[sentence + 1] - state.ends[sentence]
        _score(state, room, first, length, state.ends[min(sentence + 1, stop - 1)], threshold)
        surprise = go_forward(room.steps, shift, room.trellis, 0, length)
        gaps[sentence] = state.counts[sentence] * _gap(state, room, sentence, surprise)
        for t in range(length):
            tag = state.tags[first + t]
            surprise -= room.trellis.scores[t * span + tag]
            surprise -= room.transitions[state.tags[first + t - 1] * span + tag] if t else 0.0
        loss += state.counts[sentence] * surprise
    return loss


@kernel
def penalty(sums: Array, threshold: float) -> float:
    """The prior's price for the weights that these sums make, times its variance."""
    whole, price = len(sums) // LANES * LANES, 0.0
    for first in range(0, whole, 64 * LANES):  # short sums, since they may be in float32
        part = filled(sums, 0)
        for at in range(first, min(first + 64 * LANES, whole), LANES):
            size = maximum(maximum(load(sums, at), 0 - load(sums, at)) - threshold, 0)
            part += size * (size / 2 + threshold)
        price += total(part)
    for at in range(whole, len(sums)):
        rest = abs(sums[at]) - threshold
        price += rest * (rest / 2 + threshold) if rest > 0 else 0.0
    return price


@inline
def _repeated_norm(repeats: Repeats, sentence: int, changes: Floats, span: int) -> Any:
    """Σ_j |Σ_t x_tj changes_t|², over the repeated inputs."""
    squares = filled(changes, 0)
    for panel in range(0, span, 3 * LANES):
        left = span - panel
        a = b = c = filled(changes, 0)
        for entry in range(repeats.ends[sentence], repeats.ends[sentence + 1]):
            link, x = repeats.links[entry], repeats.values[entry]
            at, more = (link >> 1) * span + panel, np.float64(link & 1)
            a += x * load(changes, at)
            square = a * a
            if left > LANES:
                b += x * load(changes, at + LANES)
                square += b * b
                if left > 2 * LANES:
                    c += x * load(changes, at + 2 * LANES)
                    square += c * c
            squares += (1 - more) * square
            a, b, c = a * more, b * more, c * more
    return total(squares)


@kernel
def sweep(state: ChainState, room: Room, order: Array, threshold: Any, care: float, gaps: Floats) -> None:
    """Move each sentence's marginals towards the model's, by `care` times the full step.

    `gaps` gets its share before the move.
    """
    steps, trellis, width, size = room.steps, room.trellis, state.width, len(room.moves)
    n_tags, span, changes = steps.n_tags, steps.span, trellis.backward
    for turn in range(len(order)):
        sentence = order[turn]
        first, length = state.ends[sentence], state.ends[sentence + 1] - state.ends[sentence]
        following = order[min(turn + 1, len(order) - 1)]
        _fetch_rows(state, following)
        shift = _prepare(state, room)
        _score(state, room, first, length, state.ends[following], threshold)
        _fetch(state.moves, sentence * size, (sentence + 1) * size)
        _fetch(state.marginals, first * span, (first + length) * span)
        log_partition = go_forward(steps, shift, trellis, 0, length)
        go_backward(steps, trellis, 0, length)
        gap = _gap(state, room, sentence, log_partition)

        mean = squares = filled(changes, 0)
        for i in range(n_tags):
            for k in range(0, span, LANES):
                moves = moves_from(steps, trellis.forward, trellis.arrivals, 0, length, i, k)
                mean += moves * load(room.transitions, i * span + k)
                moves = moves - load(state.moves, sentence * size + i * span + k)
                squares += moves * moves
                store(room.moves, i * span + k, moves)
        for t in range(length):
            for at in range(t * span, (t + 1) * span, LANES):
                p = load(trellis.forward, at) * load(trellis.backward, at)
                mean += p * load(trellis.scores, at)
                p = p - load(state.marginals, first * span + at)
                squares += state.repeats.lone[first + t] * (p * p)
                store(changes, at, p)
        pull = state.variance * state.counts[sentence]
        curvature = pull * (total(squares) + _repeated_norm(state.repeats, sentence, changes, span))
        step = care * (min(1.0, gap / curvature) if curvature > 0 else 1.0)

        gaps[sentence] = state.counts[sentence] * gap
        state.entropies[sentence] += step * (log_partition - total(mean) - state.entropies[sentence])
        for at in range(0, size, LANES):
            moves, own = step * load(room.moves, at), sentence * size + at
            store(state.moves, own, load(state.moves, own) + moves)
            store(state.transitions, at, load(state.transitions, at) - pull * moves)
        for at in range(0, length * span, LANES):
            own = first * span + at
            store(state.marginals, own, load(state.marginals, own) + step * load(changes, at))
        for t in range(length):
            for k in range(width):
                room.cells[np.uint64(t * width + k)] = -pull * step * changes[np.uint64(t * span + k)]
        for t in range(length):
            scatter_row(state.rows, first + t, state.table, width, room.cells, t * width, False)
