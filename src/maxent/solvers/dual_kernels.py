"""The compiled loops of dual coordinate ascent. `maxent.solvers.dual` gives the method."""

from typing import Any, NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.kernels.jit import inline, kernel
from maxent.kernels.lanes import (
    LANES,
    exp,
    filled,
    largest,
    load,
    load_pair,
    log,
    maximum,
    minimum,
    prefetch,
    store,
    total,
)
from maxent.kernels.sparse_rows import SparseRows, gather_row, prefetch_row, scatter_row

FLOOR = 1e-25
"""No probability falls below this."""
PADDING = -1e9
"""The score of a padding lane. Times `FLOOR` it is still negligible."""


class State(NamedTuple):
    """All but `counts` have the table's precision. Rows of `p` and of scratch space have `span` lanes."""

    rows: SparseRows
    labels: Array
    counts: Floats
    norms: Array
    """|x_i|²: one number for each row, or with observed pairs one for each cell."""
    table: Array
    sums: Array
    """The table before soft thresholding. Without an L1 term it is the table itself."""
    p: Array
    stiffness: Array
    """For each class, the variance times the square of the intercept's constant input."""
    imbalance: Array
    """Class totals, observed less expected."""
    variance: float
    threshold: float
    width: int
    span: int


@inline
def _norms(state: State, i: int, k: int) -> Array:
    if len(state.norms) == len(state.labels):
        return filled(state.norms, state.norms[i])  # type: ignore[no-any-return]
    return load(state.norms, i * state.span + k)  # type: ignore[no-any-return]


@inline
def _prefetch(state: State, order: Array, visit: int) -> None:
    """Rows come in random order, so ask early for a row's bounds, then its entries, then its weights."""
    rows, last = state.rows, len(order) - 1
    i = order[min(visit + 6, last)]
    prefetch(rows.starts, i)
    prefetch(rows.middle, i)
    prefetch(rows.stops, i)
    prefetch(state.counts, i)
    prefetch(state.norms, i)
    i = order[min(visit + 3, last)]
    for entry in range(rows.starts[i], min(rows.stops[i], rows.starts[i] + np.uint64(256)), 8):
        prefetch(rows.indices, entry)
        prefetch(rows.values, entry)
    for k in range(0, state.span, 16):
        prefetch(state.p, i * state.span + k)
    prefetch_row(rows, order[min(visit + 1, last)], state.table, state.width)


@inline
def _shrunk(sums: Any, threshold: float) -> Any:
    return sums - minimum(maximum(sums, -threshold), threshold)


@kernel
def _threshold_row(state: State, i: int) -> None:
    """Bring the weights of a row's inputs up to date with their sums."""
    rows, table, sums, threshold = state.rows, state.table, state.sums, state.threshold
    for entry in range(rows.starts[i], rows.middle[i]):
        base = (rows.indices[entry] + 1) * state.width
        if state.width == 2:
            store(table, base, _shrunk(load_pair(sums, base), threshold))
        else:
            for k in range(base, base + state.width, LANES):
                store(table, k, _shrunk(load(sums, k), threshold))
    first = len(table) - len(rows.links)
    for entry in range(rows.middle[i], rows.stops[i]):
        slot, more = first + np.int64(rows.indices[entry]), True
        while more:
            table[slot] = sums[slot] - min(max(sums[slot], -threshold), threshold)
            slot, more = slot + 1, rows.links[slot - first] & 1 == 1


@kernel
def sweep(state: State, order: Array, scratch: Array, gaps: Floats) -> None:
    """Give each row in turn its best distribution, and note in `gaps` about how far off it was."""
    span, p_all = state.span, state.p
    scores, a, p, h, r = 0, span, 2 * span, 3 * span, 4 * span  # places in `scratch`
    for visit in range(len(order)):
        i = order[visit]
        _prefetch(state, order, visit)
        count, old = state.counts[i], i * span
        gather_row(state.rows, i, state.table, state.width, scratch, scores, None)
        for k in range(0, span, LANES):
            store(scratch, a + k, (_norms(state, i, k) * state.variance + load(state.stiffness, k)) * count)
            store(scratch, p + k, load(p_all, old + k))

        # Newton's method on  log p + a p = s + a p_old - ν,  Σ p = 1.
        unit, gain, gap = 1.0, 0.0, 0.0
        for step in range(12):
            weight = pull = filled(scratch, 0)
            for k in range(0, span, LANES):
                pk, ak = maximum(load(scratch, p + k) * unit, FLOOR), load(scratch, a + k)
                hk = 1 / (ak * pk + 1)
                rk = load(scratch, scores + k) + ak * (load(p_all, old + k) - pk) - log(pk)
                store(scratch, p + k, pk)
                store(scratch, h + k, hk)
                store(scratch, r + k, rk)
                weight += pk * hk
                pull += pk * hk * rk
            nu = total(pull) / total(weight)
            mass = progress = distance = filled(scratch, 0)
            for k in range(0, span, LANES):
                pk, excess = load(scratch, p + k), load(scratch, r + k) - nu
                # A step up in log p overshoots where a p matters. Both candidates bound the root from above.
                cap = pk + maximum(excess, 0) / (load(scratch, a + k) + 1e-6)
                new = minimum(pk * exp(excess * load(scratch, h + k)), cap)
                store(scratch, p + k, new)
                mass += new
                progress += (new - pk) * excess
                distance += (new - pk) * excess * (load(scratch, a + k) * pk + 1)
            unit, step_gain = 1 / total(mass), total(progress)
            if step == 0:
                gain, gap = step_gain, total(distance) / 2
            if abs(unit - 1) < 1e-2 and step_gain < 0.02 * gain + 1e-2:
                break
        gaps[i] = count * gap

        for k in range(0, span, LANES):
            new = maximum(load(scratch, p + k) * unit, FLOOR)
            moved = (load(p_all, old + k) - new) * count
            store(p_all, old + k, new)
            store(scratch, p + k, moved * state.variance)
            store(scratch, r + k, moved * load(state.stiffness, k))
            store(state.imbalance, k, load(state.imbalance, k) + moved)
        if state.width == 2:
            store(state.table, 0, load_pair(state.table, 0) + load_pair(scratch, r))
        else:
            for k in range(0, span, LANES):
                store(state.table, k, load(state.table, k) + load(scratch, r + k))
        scatter_row(state.rows, i, state.sums, state.width, scratch, p, False)
        if state.threshold > 0:
            _threshold_row(state, i)


@kernel
def measure(state: State, start: int, stop: int, scratch: Array, gaps: Floats) -> tuple[float, float, float]:
    """Score some rows. Return their loss, their model entropy and their share of |W|² / variance + l1 |W|₁.

    `gaps` gets each row's c KL(p ‖ model). `scratch` starts with room for scores, and then holds the
    intercepts; after those it sums each class's imbalance, and its curvature once the weights have adapted.
    """
    span = state.span
    intercepts, imbalance, curvature = span, 2 * span, 3 * span
    loss = entropy = penalty = 0.0
    for i in range(start, stop):
        count, label = state.counts[i], state.labels[i]
        prefetch_row(state.rows, min(i + 1, stop - 1), state.table, state.width)
        gather_row(state.rows, i, state.table, state.width, scratch, 0, None)
        tops = filled(scratch, PADDING)
        for k in range(0, span, LANES):
            tops = maximum(tops, load(scratch, k))
        top, own = largest(tops), scratch[label] - scratch[intercepts + label]
        partition = mean = divergence = inner = filled(scratch, 0)
        for k in range(0, span, LANES):
            p, shifted = load(state.p, i * span + k), load(scratch, k) - top
            e = exp(shifted)
            partition += e
            mean += e * shifted
            divergence += p * (log(p) - shifted)
            inner += p * (own - load(scratch, k) + load(scratch, intercepts + k))
            spread = p * (1 - p) * count
            store(scratch, imbalance + k, load(scratch, imbalance + k) - p * count)
            adapted = spread / (spread * _norms(state, i, k) * state.variance + 1)
            store(scratch, curvature + k, load(scratch, curvature + k) + adapted)
        scratch[imbalance + label] += count
        z = np.float64(total(partition))
        log_z = np.log(z)
        loss += count * (log_z + top - scratch[label])
        entropy += count * (log_z - total(mean) / z)
        penalty += count * total(inner)
        gaps[i] = count * (total(divergence) + log_z)
    return loss, entropy, penalty


@kernel
def square_norms(rows: SparseRows, norms: Array) -> None:
    for i in range(len(norms)):
        entry, stop = np.int64(rows.starts[i]), np.int64(rows.stops[i])
        squares = filled(rows.values, 0)
        while entry + LANES <= stop:
            squares += load(rows.values, entry) * load(rows.values, entry)
            entry += LANES
        norms[i] = total(squares)
        for rest in range(entry, stop):
            norms[i] += rows.values[rest] ** 2
