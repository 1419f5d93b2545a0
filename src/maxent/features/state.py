"""Checked reading of an encoder's saved state, which may come from a damaged file."""

from typing import Any, TypeVar

import numpy as np

from maxent.arrays import Array
from maxent.kernels.strings import StringTable

T = TypeVar("T")


def damaged(key: str) -> ValueError:
    return ValueError(f'The encoder\'s "{key}" is missing or damaged.')


def field(state: Any, key: str, kind: type[T]) -> T:
    value = state.get(key) if isinstance(state, dict) else None
    if not isinstance(value, kind):
        raise damaged(key)
    return value


def vector(state: Any, key: str, dtype: Any, length: int | None = None) -> Array:
    """A finite vector, as a copy that has the layout which the kernels are compiled for."""
    array = field(state, key, np.ndarray)
    if array.dtype != dtype or array.ndim != 1 or length not in (None, len(array)):
        raise damaged(key)
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise damaged(key)
    return np.array(array)


def strings_state(buffer: Array, starts: Array, ends: Array) -> dict[str, Array]:
    """Strings that lie end to end in `buffer`."""
    return {"utf8": buffer, "lengths": (ends - starts).astype(np.uint32)}


def restore_spans(state: Any, key: str) -> tuple[Array, Array, Array]:
    saved = field(state, key, dict)
    buffer, lengths = vector(saved, "utf8", np.uint8), vector(saved, "lengths", np.uint32)
    ends = np.cumsum(lengths, dtype=np.int64)
    if lengths.sum(dtype=np.int64) != len(buffer):
        raise damaged(key)
    return buffer, ends - lengths, ends


def restore_table(state: Any, key: str) -> StringTable:
    spans = restore_spans(state, key)
    table = StringTable.of(*spans)
    if len(table) != len(spans[1]):
        raise damaged(key)
    return table
