"""The array types that the layers pass to each other."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Sparse: TypeAlias = Any
"""A SciPy CSR array of float64."""
Matrix: TypeAlias = Any
"""Rows × inputs, in float64: a NumPy array or a SciPy CSR array."""

CACHE_LINE = 64


def aligned_zeros(length: int, dtype: Any = np.float64) -> Array:
    """Zeros that start on a cache line, so that no load of lanes straddles two."""
    buffer = np.zeros(length + CACHE_LINE, dtype)
    start = -buffer.ctypes.data % CACHE_LINE // buffer.itemsize if length > 4096 else 0
    return buffer[start : start + length]


@dataclass(frozen=True)
class NamedMatrix:
    """Sparse rows whose columns are known by name, not by position."""

    matrix: Sparse
    names: list[str]

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def __getitem__(self, rows: Array) -> "NamedMatrix":
        return NamedMatrix(self.matrix[rows], self.names)
