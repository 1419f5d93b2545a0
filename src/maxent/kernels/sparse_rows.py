"""Sparse rows times a table of weights, and the transpose of that product.

A table is one flat array: the intercepts, then a row of `width` weights for each common input, then the
weights of the rare inputs, which are listed class by class. With all pairs every input is common.
`width` is 2, or a multiple of `LANES`.
"""

from typing import Any, NamedTuple

import numpy as np

from maxent.arrays import Array, Floats, Sparse
from maxent.kernels.jit import inline, kernel
from maxent.kernels.lanes import LANES, filled, load, load_pair, maximum, minimum, prefetch, store

_NONE = np.zeros(0, np.uint32)
NOWHERE = -(2**31)
"""The place of an input that has no weights."""
_AHEAD = np.uint64(24)


class SparseRows(NamedTuple):
    """CSR rows. Entries before `middle[i]` name a table row; the rest name a rare input's first weight."""

    starts: Array
    middle: Array
    stops: Array
    indices: Array
    values: Floats
    links: Array = _NONE
    """For each rare weight: twice its class, plus 1 if the next weight belongs to the same input."""

    @classmethod
    def of(cls, matrix: Sparse) -> "SparseRows":
        """A view of a CSR array, with every input common."""
        ends = matrix.indptr.astype(np.uint64)
        indices = np.ascontiguousarray(matrix.indices, np.int32).view(np.uint32)
        return cls(ends[:-1], ends[1:], ends[1:], indices, np.ascontiguousarray(matrix.data))

    def cut(self, rows: slice) -> "SparseRows":
        return SparseRows(self.starts[rows], self.middle[rows], self.stops[rows], *self[3:])


@inline
def _prefetch_weights(table: Array, base: int, width: int) -> None:
    line = 64 // table.itemsize
    for offset in (0, line, 2 * line, 3 * line):
        prefetch(table, base + min(offset, width - 1))


@inline
def _look_ahead(rows: SparseRows, i: int, entry: int, table: Array, width: int, panel: int) -> None:
    if table.itemsize == 8 and entry + _AHEAD < rows.middle[i]:
        _prefetch_weights(table, (rows.indices[entry + _AHEAD] + 1) * width + panel, width - panel)


@inline
def prefetch_row(rows: SparseRows, i: int, table: Array, width: int) -> None:
    """Start fetching the weights of a row's first entries. `_look_ahead` fetches the rest in time."""
    if width > 2:
        for entry in range(rows.starts[i], min(rows.middle[i], rows.starts[i] + _AHEAD)):
            _prefetch_weights(table, (rows.indices[entry] + 1) * width, width)
    for entry in range(rows.middle[i], rows.stops[i]):
        prefetch(rows.links, rows.indices[entry])
        prefetch(table, len(table) - len(rows.links) + rows.indices[entry])


@inline
def shrunk(sums: Any, threshold: Any) -> Any:
    """Lanes, moved towards 0 by a threshold, if there is one. It makes NaN 0 too."""
    if threshold is None:
        return sums
    return maximum(sums - threshold, 0) + minimum(sums + threshold, 0)


@inline
def _term(rows: SparseRows, entry: int, table: Array, threshold: Any) -> Any:
    sums = load_pair(table, 2 * rows.indices[np.uint64(entry)] + 2)
    return rows.values[np.uint64(entry)] * shrunk(sums, threshold)


@inline
def gather_row(
    rows: SparseRows, i: int, table: Array, width: int, out: Array, at: int, threshold: Any
) -> None:
    """`out[at : at + width] = intercepts + x_i · W`, where W is the table as `shrunk`."""
    indices, values = rows.indices, rows.values
    if width == 2:
        entry: Any = np.int64(rows.starts[i])
        stop = np.int64(rows.middle[i])
        sums = load_pair(table, 0)
        while entry + 4 <= stop:  # four terms at a time, so that additions need not wait for each other
            near = _term(rows, entry, table, threshold) + _term(rows, entry + 1, table, threshold)
            sums += near + (
                _term(rows, entry + 2, table, threshold) + _term(rows, entry + 3, table, threshold)
            )
            entry += 4
        while entry < stop:
            sums += _term(rows, entry, table, threshold)
            entry += 1
        store(out, at, sums)
    else:
        for panel in range(0, width, 4 * LANES):  # four registers of sums at a time
            left = width - panel
            a = b = c = d = filled(table, 0)
            for entry in range(rows.starts[i], rows.middle[i]):
                _look_ahead(rows, i, entry, table, width, panel)
                base = (indices[entry] + 1) * width + panel
                x = filled(table, values[entry])
                a += x * shrunk(load(table, base), threshold)
                if left > LANES:
                    b += x * shrunk(load(table, base + LANES), threshold)
                    if left > 2 * LANES:
                        c += x * shrunk(load(table, base + 2 * LANES), threshold)
                        if left > 3 * LANES:
                            d += x * shrunk(load(table, base + 3 * LANES), threshold)
            for k in range(panel, min(width, panel + 4 * LANES), LANES):
                store(out, at + k, a + load(table, k))
                a, b, c = b, c, d
    rare = table[len(table) - len(rows.links) :]
    for entry in range(rows.middle[i], rows.stops[i]):
        slot, link = np.uint64(indices[entry]), 1
        while link & 1:
            link = rows.links[slot]
            weight = rare[slot]
            if threshold is not None:
                weight -= max(min(weight, threshold), -threshold)
            out[np.uint64(at + (link >> 1))] += values[entry] * weight
            slot += np.uint64(1)


@inline
def scatter_row(
    rows: SparseRows, i: int, table: Array, width: int, cells: Array, at: int, square: bool
) -> None:
    """`W += x_i ⊗ cells[at : at + width]`, or the same with x_i squared. The intercepts are left alone."""
    indices, values = rows.indices, rows.values
    if width == 2:
        pair = load_pair(cells, at)
        for entry in range(rows.starts[i], rows.middle[i]):
            base = 2 * indices[entry] + 2
            store(
                table, base, load_pair(table, base) + pair * (values[entry] ** 2 if square else values[entry])
            )
    else:
        for panel in range(0, width, 4 * LANES):
            left, last = width - panel, at + width - LANES
            a, b = load(cells, at + panel), load(cells, min(at + panel + LANES, last))
            c, d = (
                load(cells, min(at + panel + 2 * LANES, last)),
                load(cells, min(at + panel + 3 * LANES, last)),
            )
            for entry in range(rows.starts[i], rows.middle[i]):
                _look_ahead(rows, i, entry, table, width, panel)
                base = (indices[entry] + 1) * width + panel
                x = filled(table, values[entry] ** 2 if square else values[entry])
                store(table, base, load(table, base) + x * a)
                if left > LANES:
                    store(table, base + LANES, load(table, base + LANES) + x * b)
                    if left > 2 * LANES:
                        store(table, base + 2 * LANES, load(table, base + 2 * LANES) + x * c)
                        if left > 3 * LANES:
                            store(table, base + 3 * LANES, load(table, base + 3 * LANES) + x * d)
    rare = table[len(table) - len(rows.links) :]
    for entry in range(rows.middle[i], rows.stops[i]):
        slot, link, value = np.uint64(indices[entry]), 1, values[entry] ** 2 if square else values[entry]
        while link & 1:
            link = rows.links[slot]
            rare[slot] += value * cells[np.uint64(at + (link >> 1))]
            slot += np.uint64(1)


@kernel
def gather(rows: SparseRows, table: Floats, width: int, scores: Floats) -> None:
    for i in range(len(rows.starts)):
        prefetch_row(rows, min(i + 1, len(rows.starts) - 1), table, width)
        gather_row(rows, i, table, width, scores, i * width, None)


@kernel
def scatter(rows: SparseRows, table: Floats, width: int, cells: Floats, square: bool) -> None:
    first = second = 0.0
    for i in range(len(rows.starts)):
        prefetch_row(rows, min(i + 1, len(rows.starts) - 1), table, width)
        scatter_row(rows, i, table, width, cells, i * width, square)
        if width == 2:
            first += cells[np.uint64(2 * i)]
            second += cells[np.uint64(2 * i + 1)]
        else:
            for k in range(0, width, LANES):
                store(table, k, load(table, k) + load(cells, i * width + k))
    table[0] += first
    table[1] += second


@kernel
def put_common_first(rows: SparseRows, place: Array, out: SparseRows) -> None:
    """Renumber entries by `place`: a common input's table row, or ~ a rare input's first weight."""
    for i in range(len(rows.starts)):
        at = np.int64(rows.starts[i])
        for common in (True, False):
            for entry in range(rows.starts[i], rows.stops[i]):
                number = place[rows.indices[entry]]
                if (number >= 0) == common and number != NOWHERE:
                    out.indices[at], out.values[at] = number if common else ~number, rows.values[entry]
                    at += 1
            (out.middle if common else out.stops)[i] = at


@kernel
def add_half_gram(rows: SparseRows, factors: Floats, half: Floats) -> None:
    """Add to `half` a matrix H such that H + Hᵀ = Σ factor · x xᵀ, where x is a row followed by a 1."""
    last = np.uint64(len(half) - 1)
    for i in range(len(factors)):
        stop = rows.stops[i]
        for entry in range(rows.starts[i], stop):
            line, value = half[rows.indices[entry]], factors[i] * rows.values[entry]
            line[rows.indices[entry]] += value * rows.values[entry] / 2
            line[last] += value
            for other in range(entry + np.uint64(1), stop):
                line[rows.indices[other]] += value * rows.values[other]
        half[last, last] += factors[i] / 2
