"""A dense matrix, in either order, times a narrow table.

BLAS spends longer packing such a product than multiplying, so it is used only for wide tables.
"""

from typing import Any

import numpy as np

from maxent.arrays import Floats
from maxent.kernels.jit import inline, kernel
from maxent.kernels.lanes import LANES, load, load_pair, store

_WIDEST = 32


def add_product(
    matrix: Floats, rows: slice, table: Floats, width: int, out: Floats, transpose: bool, square: bool
) -> None:
    """`out += x @ table`, where x is `matrix[rows]`, squared or transposed if asked. Both are flat."""
    x = matrix[rows].T if transpose else matrix[rows]
    if width > _WIDEST:
        out += ((x * x if square else x) @ table.reshape(-1, width)).reshape(-1)
    else:
        first, (down, across) = rows.start * matrix.strides[0] // 8, x.strides
        flat = matrix.ravel("K")[first:]
        _add_product(flat, x.shape, (down // 8, across // 8), table, width, out, square)


@inline
def _value(flat: Floats, at: int, square: bool) -> Any:
    value = flat[np.uint64(at)]
    return value * value if square else value


@kernel
def _add_product(
    flat: Floats,
    shape: tuple[int, int],
    strides: tuple[int, int],
    table: Floats,
    width: int,
    out: Floats,
    square: bool,
) -> None:
    """Four rows share each load from the table. At the end, the last row stands in for those missing."""
    (n_rows, n_columns), (down, across) = shape, strides
    for i in range(0, n_rows, 4):
        i1, i2, i3 = min(i + 1, n_rows - 1), min(i + 2, n_rows - 1), min(i + 3, n_rows - 1)
        if width == 2:
            p, q = load_pair(out, 2 * i), load_pair(out, 2 * i1)
            r, s = load_pair(out, 2 * i2), load_pair(out, 2 * i3)
            for j in range(n_columns):
                pair = load_pair(table, 2 * j)
                p += pair * _value(flat, i * down + j * across, square)
                q += pair * _value(flat, i1 * down + j * across, square)
                r += pair * _value(flat, i2 * down + j * across, square)
                s += pair * _value(flat, i3 * down + j * across, square)
            for row, sums in ((i, p), (i1, q), (i2, r), (i3, s)):
                store(out, 2 * row, sums)
            continue
        for k in range(0, width, LANES):
            a, b = load(out, i * width + k), load(out, i1 * width + k)
            c, d = load(out, i2 * width + k), load(out, i3 * width + k)
            for j in range(n_columns):
                lanes = load(table, j * width + k)
                a += lanes * _value(flat, i * down + j * across, square)
                b += lanes * _value(flat, i1 * down + j * across, square)
                c += lanes * _value(flat, i2 * down + j * across, square)
                d += lanes * _value(flat, i3 * down + j * across, square)
            for row, totals in ((i, a), (i1, b), (i2, c), (i3, d)):
                store(out, row * width + k, totals)
