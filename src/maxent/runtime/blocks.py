"""The seam for every pass over the rows: a function mapped over blocks, with the results summed or joined.

Blocks are cut by the data alone and summed in order, so a result does not depend on the thread count.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, ClassVar, Generic, TypeVar, cast

from maxent.runtime.threads import parallel_map

T = TypeVar("T")
U = TypeVar("U")


class Blocks(ABC, Generic[T]):
    """Blocks of rows, wherever they live. Functions and arguments must be picklable."""

    in_memory: ClassVar[bool] = False
    """Whether the blocks are in this process's memory."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def map(self, function: Callable[..., U], *arguments: Any, light: bool = False) -> "Blocks[U]":
        """`function(block, *arguments)` for each block. The results stay where the blocks are.

        A `light` function only wraps its block: it is not worth a thread, nor its result worth storing.
        """

    def split(self: "Blocks[list[U]]", parts: int) -> "Blocks[list[U]]":
        """Cut blocks that are lists into `parts` blocks in all, where that gives threads more to share."""
        return self

    @abstractmethod
    def zip(self, other: "Blocks[U]") -> "Blocks[tuple[T, U]]":
        """Pair each block with the one that holds the same rows in `other`."""

    @abstractmethod
    def gather(self, function: Callable[..., U], *arguments: Any) -> list[U]:
        """`function(block, *arguments)` for each block, brought to the caller in order."""

    @abstractmethod
    def sum(self, function: Callable[..., U], *arguments: Any) -> U:
        """The results combined by `add`. The function returns fresh values, which may be overwritten."""


class LocalBlocks(Blocks[T]):
    """Blocks in this process's memory, worked on by threads."""

    in_memory = True

    def __init__(self, items: Sequence[T]) -> None:
        self.items = items

    def __len__(self) -> int:
        return len(self.items)

    def map(self, function: Callable[..., U], *arguments: Any, light: bool = False) -> "LocalBlocks[U]":
        if light:
            return LocalBlocks([function(item, *arguments) for item in self.items])
        return LocalBlocks(self.gather(function, *arguments))

    def split(self: "LocalBlocks[list[U]]", parts: int) -> "LocalBlocks[list[U]]":
        joined = [element for item in self.items for element in item]
        return LocalBlocks([joined[part] for part in even_slices(len(joined), parts)])

    def zip(self, other: Blocks[U]) -> "LocalBlocks[tuple[T, U]]":
        assert isinstance(other, LocalBlocks)
        return LocalBlocks(list(zip(self.items, other.items, strict=True)))

    def gather(self, function: Callable[..., U], *arguments: Any) -> list[U]:
        return parallel_map(function, self.items, *arguments)

    def sum(self, function: Callable[..., U], *arguments: Any) -> U:
        if len(self.items) == 1:
            return function(self.items[0], *arguments)
        sums: list[Any] = []
        waiting: dict[int, U] = {}
        lock, upcoming = threading.Lock(), [0]

        def contribute(index: int) -> None:  # adds parts as soon as their turn comes, so that few are alive
            waiting[index] = function(self.items[index], *arguments)
            with lock:
                while upcoming[0] in waiting:
                    part = waiting.pop(upcoming[0])
                    sums[:] = [add(sums[0], part) if sums else part]
                    upcoming[0] += 1

        parallel_map(contribute, range(len(self.items)))
        return cast("U", sums[0])


def add(total: Any, part: Any) -> Any:
    """`total + part`, in place where possible, and item by item for tuples."""
    if isinstance(total, tuple):
        return tuple(map(add, total, part))
    total += part
    return total


def even_slices(length: int, count: int) -> list[slice]:
    """Cut `range(length)` into `count` nearly equal slices, or fewer if some would be empty."""
    count = max(1, min(count, length))
    return [slice(*ends) for ends in pairwise(length * part // count for part in range(count + 1))]
