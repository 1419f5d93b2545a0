"""A matrix whose columns are the user's own arrays, read where they lie: any stride, and no copy.

A kernel cannot take a list of arrays without compiling again for each length and mix of types, so the
columns are passed by address.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import types

from maxent.arrays import Array, Floats
from maxent.kernels.jit import kernel
from maxent.kernels.lanes import LANES, filled, intrinsic, largest, load, maximum, total

_KINDS = [np.dtype(kind) for kind in (np.float64, np.float32, np.int64, np.int32, np.uint8, np.bool_)]
_RUN = 1024
"""Rows read from a column at a time: few enough that a row-major table stays in the cache."""


class _Places(NamedTuple):
    addresses: Array
    strides: Array
    kinds: Array
    origins: Floats
    factors: Floats


def readable(column: Array) -> Array:
    """The column itself, unless its type is an unusual one."""
    return column if column.dtype in _KINDS else column.astype(np.float64)


class StridedMatrix:
    """Entry (i, j) is `(columns[j][i] - origins[j]) * factors[j]`. A range of `rows` is a slice."""

    def __init__(self, columns: Sequence[Array], n_rows: int, origins: Floats, factors: Floats) -> None:
        assert all(column.shape == (n_rows,) for column in columns)
        self.columns, self.n_rows = columns, n_rows  # the addresses are good while these are held
        facts = [(column.ctypes.data, column.strides[0], _KINDS.index(column.dtype)) for column in columns]
        addresses, strides, kinds = np.array(facts, np.int64).reshape(-1, 3).T.copy()
        self._places = _Places(addresses, strides, kinds, np.array(origins), np.array(factors))

    def transposed(self, rows: slice, row_factors: Floats) -> Floats:
        """Columns × rows, with each row times its factor."""
        start, stop, _ = rows.indices(self.n_rows)
        out = np.empty((len(self.columns), stop - start))
        _fill(self._places, start, row_factors, out)
        return out

    def take(self, rows: Array) -> Floats:
        """Columns × the rows with these numbers."""
        values = np.array([column[rows] for column in self.columns], np.float64).reshape(-1, len(rows))
        return (values - self._places.origins[:, None]) * self._places.factors[:, None]

    def times(self, weights: Floats, rows: slice, out: Floats) -> None:
        """`out[rows] += matrix[rows] @ weights`."""
        _times(self._places, rows.start, weights, np.empty(_RUN), out[rows])

    def survey(self, rows: slice, kept: Array, anchors: Floats) -> Floats:
        """For each column, over the `kept` rows: the least and the greatest value, and the sum and the sum of
        squares about its anchor. The sums are NaN if any row, kept or not, holds NaN or an infinity."""
        out = np.repeat([[np.inf], [-np.inf], [0.0], [0.0]], len(self.columns), axis=1)
        _survey(self._places, rows.start, kept[rows], anchors, np.zeros((3, _RUN)), out)
        return out

    def totals(self, cells: Floats, rows: slice, out: Floats) -> None:
        """`out += cells[rows] @ matrix[rows]`."""
        _totals(self._places, rows.start, cells[rows], np.empty(_RUN), out)


@intrinsic
def _peek(_: Any, address: Any, offset: Any, kind: Any) -> Any:
    """The number of this kind that lies `offset` bytes from an address, as a float64."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        byte = builder.gep(builder.inttoptr(values[0], ir.IntType(8).as_pointer()), [values[1]])
        pointer = builder.bitcast(byte, context.get_data_type(kind.instance_type).as_pointer())
        return context.cast(builder, builder.load(pointer, align=1), kind.instance_type, types.float64)

    return types.float64(types.int64, types.int64, kind), generate


@kernel
def _read(places: _Places, j: int, start: int, out: Floats) -> None:
    stride, kind, origin, factor = places.strides[j], places.kinds[j], places.origins[j], places.factors[j]
    address = places.addresses[j] + start * stride
    if kind == 0 and stride == 8:  # a stride known to the compiler lets it load whole vectors
        for i in range(len(out)):
            out[i] = (_peek(address, 8 * i, np.float64) - origin) * factor
        return
    for i in range(len(out)):
        if kind == 0:
            value = _peek(address, stride * i, np.float64)
        elif kind == 1:
            value = _peek(address, stride * i, np.float32)
        elif kind == 2:
            value = _peek(address, stride * i, np.int64)
        elif kind == 3:
            value = _peek(address, stride * i, np.int32)
        else:
            value = _peek(address, stride * i, np.uint8)
        out[i] = (value - origin) * factor


@kernel
def _fill(places: _Places, start: int, row_factors: Floats, out: Floats) -> None:
    for j in range(len(out)):
        column = out[j]
        _read(places, j, start, column)
        for i in range(len(column)):
            column[i] *= row_factors[i]


@kernel
def _times(places: _Places, start: int, weights: Floats, scratch: Floats, out: Floats) -> None:
    for at in range(0, len(out), _RUN):
        sums = out[at : at + _RUN]
        run = scratch[: len(sums)]
        for j in range(len(places.kinds)):
            weight = weights[j]
            if weight != 0:
                _read(places, j, start + at, run)
                for i in range(len(run)):
                    sums[i] += weight * run[i]


@kernel
def _totals(places: _Places, start: int, cells: Floats, scratch: Floats, out: Floats) -> None:
    for at in range(0, len(cells), _RUN):
        mass = cells[at : at + _RUN]
        run, tail = scratch[: len(mass)], len(mass) // LANES * LANES
        for j in range(len(places.kinds)):
            _read(places, j, start + at, run)
            sums = filled(run, 0)
            for i in range(0, tail, LANES):
                sums += load(mass, i) * load(run, i)
            result = total(sums)
            for i in range(tail, len(run)):
                result += mass[i] * run[i]
            out[j] += result


@kernel
def _survey(places: _Places, start: int, kept: Array, anchors: Floats, scratch: Floats, out: Floats) -> None:
    run, share, barrier = scratch[0], scratch[1], scratch[2]
    for at in range(0, len(kept), _RUN):
        length = min(_RUN, len(kept) - at)
        for i in range(_RUN):
            share[i] = i < length and kept[at + i]
            barrier[i] = 0.0 if share[i] else -np.inf
        for j in range(len(anchors)):
            _read(places, j, start + at, run[:length])
            for i in range(length, min(length + LANES, _RUN)):
                run[i] = anchors[j]
            depth = height = filled(run, -np.inf)
            sums = squares = filled(run, 0)
            for i in range(0, length, LANES):
                values = load(run, i)
                depth = maximum(load(barrier, i) - values, depth)
                height = maximum(load(barrier, i) + values, height)
                deviations = (values - anchors[j]) * load(share, i)
                sums += deviations + 0 * values
                squares += deviations * deviations
            out[0, j], out[1, j] = min(out[0, j], -largest(depth)), max(out[1, j], largest(height))
            out[2, j] += total(sums)
            out[3, j] += total(squares)
