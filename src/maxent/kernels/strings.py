"""An exact table that numbers byte strings in order of first appearance, without making Python objects.

Strings are spans `buffer[start:end]` of a byte array. The table is open-addressed, and a slot is two words:

    short string:  bytes 0-7   |  number << 32  +  (length + 1) << 24  +  bytes 8-10
    long string:   its hash    |  number << 32  +  0xFF << 24

So most strings are matched in the slot itself, with one cache miss, which is prefetched a batch ahead.
"""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from maxent.arrays import Array
from maxent.kernels.jit import inline, kernel
from maxent.kernels.lanes import prefetch

_BATCH = 64
_SHORT = 11
_LONG_TAG = np.uint64(0xFF << 24)
_TAG_BITS = np.uint64(0xFFFFFFFF)
_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@intrinsic  # type: ignore[untyped-decorator]
def _load_word(_: Any, buffer: Any, position: Any) -> Any:
    """The eight bytes from `position` on, as a little-endian word."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        return builder.load(
            builder.bitcast(builder.gep(data, [values[1]]), ir.IntType(64).as_pointer()), align=1
        )

    return types.uint64(buffer, types.int64), generate


@inline
def _word(buffer: Array, start: int, end: int) -> Any:
    """The first eight bytes of `buffer[start:end]`, padded with zeros."""
    if start + 8 <= buffer.size:
        half = np.uint64(4 * max(0, min(8, end - start)))  # a shift by 64 is undefined, so shift twice
        return _load_word(buffer, start) & ~(np.uint64(0xFFFFFFFFFFFFFFFF) << half << half)
    word = np.uint64(0)
    while end > start:
        end -= 1
        word = word << np.uint64(8) | np.uint64(buffer[end])
    return word


@inline
def _mix(word: Any) -> Any:
    word = (word ^ word >> _HALF) * _ODD
    return word ^ word >> _HALF


@kernel
def _number(
    buffer: Array,
    starts: Array,
    ends: Array,
    numbers: Array,
    slots: Array,
    heap: Array,
    offsets: Array,
    count: int,
    insert: bool,
    keys: Array,
) -> tuple[int, int]:
    """Number the spans until the table is full. Returns how many were done, and the table's new size."""
    mask = np.uint64(slots.size - 2)
    for first in range(0, starts.size, _BATCH):
        size = min(_BATCH, starts.size - first)
        for k in range(size):
            start, end = starts[first + k], ends[first + k]
            head = _word(buffer, start, end)
            if end - start <= _SHORT:
                tag = _word(buffer, start + 8, end) | np.uint64(end - start + 1 << 24)
            else:
                tag = _LONG_TAG
                for position in range(start + 8, end, 8):
                    head = _mix(head) + _word(buffer, position, end)
            slot = _mix(_mix(head) + tag) & mask
            keys[3 * k], keys[3 * k + 1], keys[3 * k + 2] = head, tag, slot
            prefetch(slots, slot)
        for k in range(size):
            start, end = starts[first + k], ends[first + k]
            head, tag, slot = keys[3 * k], keys[3 * k + 1], keys[3 * k + 2]
            number = -1
            while True:
                entry = slots[slot + np.uint64(1)]
                if entry == 0:
                    break
                if slots[slot] == head and entry & _TAG_BITS == tag:
                    number = np.int64(entry >> _HALF)  # type: ignore[assignment]
                    if tag != _LONG_TAG:
                        break
                    position, stop, other = offsets[number], offsets[number + 1], start
                    if stop - position == end - start:
                        while other < end and _word(heap, position, stop) == _word(buffer, other, end):
                            position += 8
                            other += 8
                        if other >= end:
                            break
                    number = -1
                slot = slot + np.uint64(2) & mask
            if number < 0 and insert:
                used = offsets[count]
                if count + 1 == offsets.size or used + end - start > heap.size:
                    return first + k, count
                for step in range(end - start):
                    heap[np.uint64(used + step)] = buffer[np.uint64(start + step)]
                slots[slot], slots[slot + np.uint64(1)] = head, np.uint64(count) << _HALF | tag
                number = count
                count += 1
                offsets[count] = used + end - start
            numbers[first + k] = number
    return starts.size, count


def pack(strings: Iterable[str]) -> tuple[Array, Array, Array]:
    """Strings as UTF-8 spans: `(buffer, starts, ends)`."""
    encoded = [string.encode("utf-8", "surrogatepass") for string in strings]
    offsets = np.fromiter(accumulate(map(len, encoded), initial=0), np.int64, len(encoded) + 1)
    return np.frombuffer(b"".join(encoded), np.uint8), offsets[:-1], offsets[1:]


def unpack(buffer: Array, starts: Array, ends: Array) -> list[str]:
    """UTF-8 spans as strings."""
    text, spans = buffer.tobytes(), zip(starts.tolist(), ends.tolist(), strict=True)
    return [text[start:end].decode("utf-8", "surrogatepass") for start, end in spans]


class StringTable:
    """Distinct byte strings, numbered from 0. Threads may `find` together, but only one may `add`.

    `buffer` is a contiguous uint8 array. `starts` and `ends` are contiguous int64 arrays whose spans lie
    inside it, which is the caller's to ensure. To merge tables, `renumbered = one.add(*other.spans())`.
    """

    def __init__(self, capacity: int = 256) -> None:
        self._count = 0
        self._heap = np.empty(8 * capacity, np.uint8)
        self._reserve(capacity)

    @classmethod
    def of(cls, buffer: Array, starts: Array, ends: Array) -> Self:
        """The table of these spans."""
        table = cls(len(starts))
        table.add(buffer, starts, ends)
        return table

    def __len__(self) -> int:
        return self._count

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, self.spans()

    def add(self, buffer: Array, starts: Array, ends: Array) -> Array:
        """The int32 number of each span. Spans that are new get the next numbers."""
        numbers = np.empty(len(starts), np.int32)
        done = 0
        while True:
            done += self._run(buffer, starts[done:], ends[done:], numbers[done:], insert=True)
            if done == len(starts):
                return numbers
            if self._count + 1 == len(self._offsets):
                spans = self.spans()
                self._reserve(self._count * (4 if self._count < 1 << 20 else 2))
                self._run(*spans, np.empty(len(spans[1]), np.int32), insert=True)
            else:
                room = np.empty(len(self._heap) + ends[done] - starts[done], np.uint8)
                self._heap = np.concatenate([self._heap, room])

    def find(self, buffer: Array, starts: Array, ends: Array) -> Array:
        """The int32 number of each span, or -1 if it is not in the table."""
        numbers = np.empty(len(starts), np.int32)
        self._run(buffer, starts, ends, numbers, insert=False)
        return numbers

    def spans(self) -> tuple[Array, Array, Array]:
        """The strings in order, end to end in one buffer: `(buffer, starts, ends)`."""
        offsets = self._offsets[: self._count + 1]
        return self._heap[: offsets[-1]], offsets[:-1], offsets[1:]

    def bytes_of(self, number: int) -> bytes:
        return self._heap[self._offsets[number] : self._offsets[number + 1]].tobytes()

    def strings(self) -> list[str]:
        """The strings in order, decoded as UTF-8."""
        return unpack(*self.spans())

    def _reserve(self, capacity: int) -> None:
        """Empty the table, with room for `capacity` strings in at most half of the slots."""
        capacity = 1 << max(capacity - 1, 1).bit_length()
        self._slots = np.zeros(4 * capacity, np.uint64)
        self._offsets = np.zeros(capacity + 1, np.int64)
        self._count = 0

    def _run(self, buffer: Array, starts: Array, ends: Array, numbers: Array, *, insert: bool) -> int:
        if buffer.flags.writeable:  # read-only and writable arrays would each compile the kernel
            buffer = buffer.view()
            buffer.flags.writeable = False
        table = self._slots, self._heap, self._offsets, self._count
        done, self._count = _number(
            buffer, starts, ends, numbers, *table, insert, np.empty(3 * _BATCH, np.uint64)
        )
        return done
