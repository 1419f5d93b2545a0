"""How a worker keeps a block: pickled once, with its arrays in memory or in a scratch file.

Dask's own spilling drops the least recently used value, which in a repeated pass is the one needed soonest,
and writes it again each time. Here a block is written once and then mapped. Most steps of training hand on
their input's arrays untouched, and those are referred to, not stored again.
"""

import mmap
import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from maxent.arrays import Array
from maxent.runtime.dask import dask_module

_LINE = 64
_LEAST_SHARED = 1 << 12
"""A smaller array stays inside the pickle."""
_LEAST_MAPPED = 1 << 18
"""A smaller region is read, since each map holds a file open."""


def _address(data: Array) -> int:
    return int(data.__array_interface__["data"][0])


def _aligned(size: int) -> Array:
    """Bytes that start on a cache line, as the kernels' tables do."""
    buffer = np.empty(size + _LINE, np.uint8)
    start = -_address(buffer) % _LINE
    return buffer[start : start + size]


class Region:
    """A run of bytes in memory."""

    shareable = True
    """Whether a change to the bytes is seen by the next reader."""

    def __init__(self, data: Array) -> None:
        self.data, self.size = data, len(data)

    def read(self) -> Array:
        return self.data

    def __reduce__(self) -> Any:
        return _Received, (self.read(),)


class _Received(Region):
    """Bytes from another process. They are put right at first use, so the scheduler never copies them."""

    def read(self) -> Array:
        data = self.data
        if _address(data) % _LINE or not data.flags.writeable:  # a kernel would compile anew for read-only
            data = _aligned(self.size)
            data[:] = self.data
            self.data = data
        return data

    def __reduce__(self) -> Any:
        return _Received, (self.data,)


class Scratch:
    """A file that only grows. It is removed with the last region in it."""

    def __init__(self, folder: str, has_room: Callable[[int], bool]) -> None:
        self.folder, self.has_room = folder, has_room
        self.path: Path | None = None
        self._lock = threading.Lock()

    def append(self, parts: list[Array]) -> tuple[Region, list[int]]:
        """One region that holds all the parts, and where each starts in it."""
        starts = []
        with self._lock:
            if self.path is None:
                descriptor, name = tempfile.mkstemp(prefix="maxent-", dir=self.folder)
                os.close(descriptor)
                self.path = Path(name)
                weakref.finalize(self, self.path.unlink, missing_ok=True)
            try:
                with self.path.open("ab") as file:
                    file.write(bytes(-file.tell() % mmap.ALLOCATIONGRANULARITY))
                    offset = file.tell()
                    for part in parts:
                        file.write(bytes(-file.tell() % _LINE))
                        starts.append(file.tell() - offset)
                        file.write(part.data)
                    return _FileRegion(self, offset, file.tell() - offset), starts
            except OSError as error:
                problem = f"Rows that do not fit in memory cannot be written to {self.folder}"
                raise OSError(f"{problem} ({error.strerror}). Set TMPDIR to a larger disk.") from None


class _FileRegion(Region):
    def __init__(self, scratch: Scratch, offset: int, size: int) -> None:
        self.scratch, self.offset, self.size = scratch, offset, size
        self.shareable = size >= _LEAST_MAPPED

    def read(self) -> Array:
        assert self.scratch.path
        with self.scratch.path.open("r+b", buffering=0) as file:
            if self.shareable:
                return np.frombuffer(mmap.mmap(file.fileno(), self.size, offset=self.offset), np.uint8)
            file.seek(self.offset)
            file.readinto((data := _aligned(self.size)).data)
            return data


class Span(NamedTuple):
    region: Region
    start: int
    stop: int


class Packed:
    """A value as its pickle and then its arrays; or a dict as its packed values, to be opened one by one."""

    def __init__(self, spans: list[Span], entries: dict[Any, "Packed"] | None = None) -> None:
        self.spans, self.entries = spans, entries

    def regions(self) -> set[Region]:
        inner = (packed.regions() for packed in (self.entries or {}).values())
        return {span.region for span in self.spans}.union(*inner)


def in_memory(regions: set[Region]) -> int:
    """The bytes of these regions that are not on disk."""
    return sum(region.size for region in regions if not isinstance(region, _FileRegion))


class Desk:
    """Opens packed values, and packs what is made from them without copying the arrays that they share."""

    def __init__(self, scratch: Scratch | None = None, shared: "Desk | None" = None) -> None:
        self.scratch = scratch
        self._open: dict[Region, tuple[Array, int]] = dict(shared._open) if shared else {}

    def open(self, packed: Packed) -> Any:
        if packed.entries is not None:
            return _Entries(packed.entries, self)
        pickled, *buffers = (self._read(region)[start:stop].data for region, start, stop in packed.spans)
        return pickle.loads(pickled, buffers=buffers)

    def _read(self, region: Region) -> Array:
        if region not in self._open:
            data = region.read()
            self._open[region] = data, _address(data)
        return self._open[region][0]

    def pack(self, value: Any) -> Packed:
        if type(value) is dict:  # a step that wants one column of a wide table should not pay for all
            return Packed([], {key: self._pack(item) for key, item in value.items()})
        return self._pack(value)

    def _pack(self, value: Any) -> Packed:
        parts: list[Array] = []

        def in_band(buffer: pickle.PickleBuffer) -> bool:
            if (raw := buffer.raw()).nbytes >= _LEAST_SHARED:
                parts.append(np.frombuffer(raw, np.uint8))
            return raw.nbytes < _LEAST_SHARED

        pickled = dask_module("cloudpickle").dumps(value, 5, in_band)
        parts.insert(0, np.frombuffer(pickled, np.uint8))
        spans, fresh = self._locate(parts)
        if self.scratch and not self.scratch.has_room(sum(region.size for region in fresh)):
            written, starts = self.scratch.append([region.data for region in fresh])
            moved = dict(zip(fresh, starts, strict=True))
            spans = [
                Span(written, moved[region] + start, moved[region] + stop) if region in moved else span
                for span in spans
                for region, start, stop in [span]
            ]
        return Packed(spans)

    def _locate(self, parts: list[Array]) -> tuple[list[Span], list[Region]]:
        """Each part's place in a region that is open or in a larger part; and the regions that are new."""
        known = [(region, address) for region, (_, address) in self._open.items() if region.shareable]
        spans: dict[int, Span] = {}
        fresh = []
        for number in sorted(range(len(parts)), key=lambda number: -len(parts[number])):
            address, size = _address(parts[number]), len(parts[number])
            holders = (pair for pair in known if 0 <= address - pair[1] <= pair[0].size - size)
            if (holder := next(holders, None)) is None:
                known.append(holder := (Region(parts[number]), address))
                fresh.append(holder[0])
            spans[number] = Span(holder[0], address - holder[1], address - holder[1] + size)
        return [spans[number] for number in range(len(parts))], fresh


class _Entries(Mapping[Any, Any]):
    def __init__(self, entries: dict[Any, Packed], desk: Desk) -> None:
        self._entries, self._desk = entries, desk

    def __getitem__(self, key: Any) -> Any:
        return self._desk.open(self._entries[key])

    def __iter__(self) -> Iterator[Any]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __reduce__(self) -> Any:
        return dict, (dict(self),)
