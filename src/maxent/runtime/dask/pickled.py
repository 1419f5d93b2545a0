"""Values whose arrays are kept beside their pickle: in memory, or in files that are mapped when needed.

Dask's own spilling drops the least recently used value, which in a repeated pass is the one needed soonest,
and writes it again each time. Most steps of training also hand on their input's arrays untouched. So an
array is written once, and later values refer to it.
"""

import pickle
import uuid
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from maxent.arrays import CACHE_LINE, Array, aligned_zeros
from maxent.runtime.dask import dask_module

_SMALL = 4096
"""An array of fewer bytes stays inside the pickle."""


class _ScratchFile:
    """It is removed with the last value that refers to it."""

    def __init__(self, folder: str) -> None:
        self.path = Path(folder, f"maxent-{uuid.uuid4().hex}")
        weakref.finalize(self, self.path.unlink, missing_ok=True)


class _Span(NamedTuple):
    file: _ScratchFile
    at: slice


Opened: TypeAlias = dict[tuple[int, int], tuple[Array, "Array | _Span"]]
"""By address and length: bytes in use, held so that the address stays theirs, and where they are kept."""


def _key(data: Array) -> tuple[int, int]:
    return data.__array_interface__["data"][0], len(data)


def _usable(data: Array) -> Array:
    """Kernels are slower on bytes that are off a cache line, and compile anew for read-only ones."""
    if data.flags.writeable and not _key(data)[0] % CACHE_LINE:
        return data
    copy = aligned_zeros(len(data), np.uint8)
    copy[:] = data
    return copy


def _write(parts: Iterable[Array], folder: str) -> list[_Span]:
    scratch, spans = _ScratchFile(folder), []
    try:
        with scratch.path.open("wb") as file:
            for part in parts:
                start = file.seek(file.tell() + -file.tell() % CACHE_LINE)
                spans.append(_Span(scratch, slice(start, start + file.write(part.data))))
    except OSError as error:
        problem = f"Rows that do not fit in memory cannot be written to {folder}"
        raise OSError(f"{problem} ({error.strerror}). Set TMPDIR to a larger disk.") from None
    return spans


class Pickled:
    def __init__(self, value: Any, folder: str | None = None, opened: Opened | None = None) -> None:
        """With a `folder`, whatever is not among the `opened` arrays is written there."""
        arrays: list[Array] = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes >= _SMALL:
                arrays.append(np.frombuffer(buffer.raw(), np.uint8))
            return buffer.raw().nbytes < _SMALL

        arrays.append(np.frombuffer(dask_module("cloudpickle").dumps(value, 5, stays_inside), np.uint8))
        kept = {key: part for key, (_, part) in (opened or {}).items()}
        new = {_key(array): array for array in arrays if _key(array) not in kept}
        kept.update(zip(new, _write(new.values(), folder) if folder else new.values(), strict=True))
        self._parts = [kept[_key(array)] for array in arrays]
        self.n_bytes = sum(length for _, length in set(map(_key, arrays)))

    def _arrays(self) -> list[Array]:
        files = {part.file for part in self._parts if isinstance(part, _Span)}
        maps = {file: np.asarray(np.memmap(file.path, mode="r+")) for file in files}
        return [
            maps[part.file][part.at] if isinstance(part, _Span) else _usable(part) for part in self._parts
        ]

    def open(self, opened: Opened) -> Any:
        """The value. Its arrays are added to `opened`."""
        *arrays, data = self._arrays()
        for array, part in zip(arrays, self._parts, strict=False):
            opened[_key(array)] = array, part if isinstance(part, _Span) else array
        return pickle.loads(data.data, buffers=[array.data for array in arrays])

    def __getstate__(self) -> dict[str, Any]:
        """A file is of no use on another worker, so its bytes go instead."""
        on_disk = any(isinstance(part, _Span) for part in self._parts)
        return {**vars(self), "_parts": self._arrays() if on_disk else self._parts}
