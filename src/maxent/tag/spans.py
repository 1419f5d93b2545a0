"""The probability that a sequence of tags holds exactly a given span."""

from typing import NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.designs.lattice import Lattice
from maxent.kernels.jit import inline, kernel
from maxent.tag.schemes import Spans, SpanTags


class Span(NamedTuple):
    """The tokens `sentence[start:stop]`."""

    start: int
    stop: int
    type: str
    probability: float


@inline
def _step_back(
    mass: Floats, forward: Floats, factors: Floats, joined: Array, members: Array, before: Floats
) -> None:
    """before[i] = Σ_j mass[j] · p(tag i before | tag j), over the pairs that are in one span."""
    for i in members:
        before[i] = 0.0
    for j in members:
        total = 0.0
        for i in range(len(forward)):
            total += forward[i] * factors[j, i]
        for i in members:
            if joined[i, j] and total > 0:
                before[i] += mass[j] * (forward[i] * factors[j, i] / total)


@kernel
def _walk_back(
    spans: Spans,
    at_edge: Array,
    marginals: Floats,
    forward: Floats,
    factors: Floats,
    joined: Array,
    by_type: Array,
    type_ends: Array,
    work: Floats,
    out: Floats,
) -> None:
    mass, before = work[0], work[1]
    for span in range(len(out)):
        start, stop, kind = spans.starts[span], spans.stops[span], spans.types[span]
        members = by_type[type_ends[kind] : type_ends[kind + 1]]
        for i in members:
            mass[i] = marginals[stop - 1, i]
        if not at_edge[stop]:  # less the sequences in which the span goes on
            _step_back(marginals[stop], forward[stop - 1], factors, joined, members, before)
            for i in members:
                mass[i] -= before[i]
        for token in range(stop - 1, start, -1):
            _step_back(mass, forward[token - 1], factors, joined, members, before)
            for i in members:
                mass[i] = before[i]
        if not at_edge[start]:  # less those in which it began earlier
            _step_back(mass, forward[start - 1], factors, joined, members, before)
            for i in members:
                mass[i] -= before[i]
        total = 0.0
        for i in members:
            total += mass[i]
        out[span] = min(max(total, 0.0), 1.0)


def span_probabilities(
    reader: SpanTags, spans: Spans, scores: Floats, transitions: Floats, ends: Array
) -> Floats:
    """Summed over every way of tagging a span, such as `B I` and `I I` after an `O`."""
    lattice = Lattice(scores, transitions, ends)
    at_edge = np.zeros(len(scores) + 1, bool)
    at_edge[ends] = True
    by_type = np.argsort(reader.types)
    out = np.empty(len(spans.starts))
    _walk_back(
        spans,
        at_edge,
        np.ascontiguousarray(lattice.marginals),
        np.ascontiguousarray(lattice.forward),
        np.ascontiguousarray(np.exp(transitions - transitions.max(axis=0)).T),
        reader.joined(*reader.pairs()),
        by_type,
        np.searchsorted(reader.types[by_type], np.arange(len(reader.names) + 1)),
        np.empty((2, len(transitions))),
        out,
    )
    return out
