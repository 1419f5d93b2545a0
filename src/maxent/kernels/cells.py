"""Kernels over cells: one number for each candidate, with context i at `cells[ends[i] : ends[i + 1]]`."""

import math

import numpy as np

from maxent.arrays import Array, Floats
from maxent.kernels.jit import inline, kernel
from maxent.kernels.lanes import LANES, exp, filled, largest, load, load_pair, log, maximum, store, total

EXCLUDED = -1e30
"""The score of padding and of impossible candidates. It is finite, so that p · score is 0."""


@inline
def _tail(start: int, stop: int) -> int:
    """Where whole lanes end."""
    return start + (stop - start) // LANES * LANES


@inline
def _shift_and_scale(cells: Floats, start: int, stop: int, shift: float, factor: float) -> None:
    if stop - start == 2:
        store(cells, start, (load_pair(cells, start) - shift) * factor)
        return
    tail = _tail(start, stop)
    for at in range(start, tail, LANES):
        store(cells, at, (load(cells, at) - shift) * factor)
    for cell in range(np.uint64(tail), np.uint64(stop)):
        cells[cell] = (cells[cell] - shift) * factor


@inline
def _largest(cells: Floats, start: int, stop: int) -> float:
    if stop - start == 2:
        return largest(load_pair(cells, start))  # type: ignore[no-any-return]
    tail, tops = _tail(start, stop), filled(cells, -math.inf)
    for at in range(start, tail, LANES):
        tops = maximum(tops, load(cells, at))
    top: float = largest(tops)
    for cell in range(np.uint64(tail), np.uint64(stop)):
        top = max(top, cells[cell])
    return top


@inline
def _dot(cells: Floats, p: Floats, start: int, stop: int, weighted: bool) -> float:
    """Σ p · cells, or Σ cells if not `weighted`."""
    if stop - start == 2:
        pair = load_pair(cells, start)
        return total(pair * load_pair(p, start) if weighted else pair)  # type: ignore[no-any-return]
    tail, sums = _tail(start, stop), filled(cells, 0)
    for at in range(start, tail, LANES):
        sums += load(cells, at) * load(p, at) if weighted else load(cells, at)
    result: float = total(sums)
    for cell in range(np.uint64(tail), np.uint64(stop)):
        result += cells[cell] * p[cell] if weighted else cells[cell]
    return result


@kernel
def softmax(cells: Floats, ends: Array, counts: Floats) -> float:
    """Turn scores into probabilities, in place, and return Σ_i counts_i log Z_i."""
    log_partition = 0.0
    for i in range(len(counts)):
        start, stop = ends[i], ends[i + 1]
        top = _largest(cells, start, stop)
        _shift_and_scale(cells, start, stop, top, 1.0)
        log_partition += counts[i] * top

    tail = _tail(0, len(cells))  # one flat loop keeps the lanes full, however small the contexts
    for at in range(0, tail, LANES):
        store(cells, at, exp(load(cells, at)))
    for at in range(tail, len(cells)):
        cells[at] = math.exp(cells[at])

    product = 1.0  # of the Z in a run of equal counts, which saves a log for each
    for i in range(len(counts)):
        start, stop = ends[i], ends[i + 1]
        partition = _dot(cells, cells, start, stop, False)
        _shift_and_scale(cells, start, stop, 0.0, 1 / partition)
        product *= partition
        if product > 1e100 or i + 1 == len(counts) or counts[i + 1] != counts[i]:
            log_partition += counts[i] * math.log(product)
            product = 1.0
    return log_partition


@kernel
def centre(cells: Floats, p: Floats, ends: Array) -> None:
    """Subtract from each context's cells their mean under p, in place."""
    for i in range(len(ends) - 1):
        start, stop = ends[i], ends[i + 1]
        _shift_and_scale(cells, start, stop, _dot(cells, p, start, stop, True), 1.0)


@kernel
def scale(cells: Floats, ends: Array, factors: Floats) -> None:
    """Multiply each context's cells by its factor, in place."""
    for i in range(len(factors)):
        _shift_and_scale(cells, ends[i], ends[i + 1], 0.0, factors[i])


@kernel
def cross_entropy(mass: Floats, p: Floats) -> float:
    """-Σ mass · log p."""
    tail, sums = _tail(0, len(p)), filled(p, 0)
    for at in range(0, tail, LANES):
        sums += load(mass, at) * log(load(p, at))
    result = total(sums)
    for at in range(tail, len(p)):
        if mass[at] > 0:
            result += mass[at] * math.log(p[at])
    return -float(result)
