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


@dataclass(frozen=True)
class NamedMatrix:
    """Sparse rows whose columns are known by name, not by position."""

    matrix: Sparse
    names: list[str]

    def __len__(self) -> int:
        return int(self.matrix.shape[0])
