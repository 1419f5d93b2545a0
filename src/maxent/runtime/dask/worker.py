"""What runs on a worker: one task works through the worker's whole share of the blocks, on its threads."""

import ctypes
import math
import platform
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from maxent.errors import RowError
from maxent.runtime.blocks import LocalBlocks, add, even_slices
from maxent.runtime.dask import dask_module
from maxent.runtime.dask.store import Desk, Packed, Region, Scratch, in_memory
from maxent.runtime.threads import parallel_map, serial_blas, thread_count, threads

_KEPT_SHARE = 0.3
"""Blocks go to disk once a worker fills this much of its limit, well before Dask itself would step in."""
_OPEN_SHARE = 0.1
"""How much of the limit the blocks in use at one time may take, where small ones are joined."""

Call: TypeAlias = tuple[Callable[..., Any], tuple[Any, ...]]
Step: TypeAlias = Call | Literal["load", "pair"]
"""On a stack: push the next shard's block, pair the top two, or call a function on the top one."""


class Block(NamedTuple):
    partition: int
    origin: Packed
    """Has `place(row)`, which names a row in a message."""
    value: Packed


class Shard:
    """One worker's blocks, as a single value for Dask."""

    def __init__(self, blocks: Iterable[Block], inputs: Sequence["Shard"] = ()) -> None:
        self.blocks = list(blocks)
        self._size = in_memory(self.regions().difference(*(shard.regions() for shard in inputs)))

    def regions(self) -> set[Region]:
        return {region for block in self.blocks for region in block.value.regions()}

    def __sizeof__(self) -> int:
        return self._size


class Order:
    """A task's steps and settings. They are packed, so the scheduler passes them on without looking in."""

    def __init__(self, steps: Sequence[Step], most_threads: int | None) -> None:
        self.steps, self.most_threads, self.float_errors = Desk().pack(steps), most_threads, np.geterr()


class Reply(NamedTuple):
    workers: list[str]
    """Where each shard turned out to be."""
    value: Packed


@cache
def _glibc() -> Any:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def _release_heap() -> None:
    """Storing blocks frees many arrays between the small objects that it keeps."""
    if glibc := _glibc():
        glibc.malloc_trim(0)


@cache
def tune_allocator() -> None:
    """Have glibc give back a freed table at once, but keep the room for a piece's scores.

    Left alone it would hoard tables, and as Dask sets it every piece would fault its pages in anew.
    """
    if glibc := _glibc():
        trim_threshold, mmap_threshold, mallopt = -1, -3, glibc.mallopt
        mallopt(trim_threshold, 16 << 20)
        mallopt(mmap_threshold, 4 << 20)


def _worker() -> Any:
    return dask_module("distributed").get_worker()


def _memory_limit() -> float:
    return _worker().memory_manager.memory_limit or math.inf


def _scratch() -> Scratch:
    import psutil

    _release_heap()
    process, room = psutil.Process(), _KEPT_SHARE * _memory_limit()
    return Scratch(_worker().local_directory, lambda size: process.memory_info().rss + size <= room)


class _Work:
    """An order, applied to the blocks of some shards that hold the same rows."""

    def __init__(self, order: Order, shards: Sequence[Shard]) -> None:
        self.desk = Desk()
        self.steps = self.desk.open(order.steps)
        self.runs = list(zip(*(shard.blocks for shard in shards), strict=True))

    def value(self, blocks: tuple[Block, ...], desk: Desk | None = None) -> Any:
        desk, sources, stack = desk or Desk(), iter(blocks), []
        with _naming_rows(blocks[0].origin):
            for step in self.steps:
                if step == "load":
                    stack.append(desk.open(next(sources).value))
                elif step == "pair":
                    stack[-2:] = [tuple(stack[-2:])]
                else:
                    stack[-1] = step[0](stack[-1], *step[1])
        return stack[0]

    def stored(self, blocks: tuple[Block, ...], scratch: Scratch) -> Block:
        desk = Desk(scratch, self.desk)
        return blocks[0]._replace(value=desk.pack(self.value(blocks, desk)))


@contextmanager
def _naming_rows(origin: Packed) -> Iterator[None]:
    try:
        yield
    except RowError:
        with Desk().open(origin).naming_rows():
            raise


@contextmanager
def _working(order: Order, shards: Sequence[Shard] = ()) -> Iterator[_Work]:
    tune_allocator()
    count = _worker().state.nthreads
    wanted = order.most_threads or count
    wanted = min(wanted, count) if wanted > 0 else max(1, count + 1 + wanted)
    with threads(wanted), serial_blas, np.errstate(**order.float_errors):
        yield _Work(order, shards)


def load(order: Order, *sources: tuple[int, Any]) -> Shard:
    """Blocks from numbered sources. The order's one call turns a source into values with their origins."""
    scratch = _scratch()

    def read(numbered: tuple[int, Any], call: Call) -> list[Block]:
        (number, source), (function, arguments) = numbered, call
        return [
            Block(number, Desk(scratch).pack(origin), Desk(scratch).pack(value))
            for value, origin in function(number, source, *arguments)
        ]

    with _working(order) as work:
        return Shard(block for blocks in parallel_map(read, sources, work.steps[0]) for block in blocks)


def join(*shards: Shard) -> Shard:
    return Shard(block for shard in shards for block in shard.blocks)


def store(order: Order, *shards: Shard) -> Shard:
    with _working(order, shards) as work:
        return Shard(parallel_map(work.stored, work.runs, _scratch()), shards)


def regroup(order: Order, shard: Shard) -> Shard:
    """Join and cut blocks that are lists, to about one a thread. Each block costs a pass a table of sums."""
    with _working(order):
        n_threads = thread_count()
    sizes = [sum(region.size for region in block.value.regions()) for block in shard.blocks]
    rounds = max(1, math.ceil(sum(sizes) / (_OPEN_SHARE * _memory_limit())))
    groups = _neighbours(shard.blocks, sizes, sum(sizes) / (n_threads * rounds))
    scratch, blocks = _scratch(), list[Block]()
    for group in groups:
        desk = Desk(scratch)
        elements = [element for block in group for element in desk.open(block.value)]
        cuts = even_slices(len(elements), n_threads // len(groups))
        blocks += [group[0]._replace(value=desk.pack(elements[cut])) for cut in cuts]
    _release_heap()
    return Shard(blocks, [shard])


def _neighbours(blocks: list[Block], sizes: list[int], target: float) -> list[list[Block]]:
    """Runs of about `target` bytes, in which the rows follow one another."""
    groups: list[list[Block]] = []
    filled = 0
    for block, size in zip(blocks, sizes, strict=True):
        if not groups or block.partition > groups[-1][-1].partition + 1 or filled + size / 2 > target:
            groups.append([])
            filled = 0
        groups[-1].append(block)
        filled += size
    return groups


def gather(order: Order, *shards: Shard) -> Reply:
    """Each block's value, with its partition's number."""
    with _working(order, shards) as work:
        values = parallel_map(work.value, work.runs)
    numbered = [(blocks[0].partition, value) for blocks, value in zip(work.runs, values, strict=True)]
    return Reply([_worker().address], Desk().pack(numbered))


def total(order: Order, *shards: Shard) -> Reply:
    """The sum of the blocks' values, or None if there are no blocks."""
    with _working(order, shards) as work:
        value = LocalBlocks(work.runs).sum(work.value) if work.runs else None
    return Reply([_worker().address], Desk().pack(value))


def added(replies: Sequence[Reply], copy: Callable[[Any], Any] = lambda value: value) -> Any:
    """The sum of the replies, which overwrites the first value or its `copy`."""
    result = None
    for reply in replies:
        if (value := Desk().open(reply.value)) is not None:
            result = copy(value) if result is None else add(result, value)
    return result


def merge(*replies: Reply) -> Reply:
    value = added(replies, deepcopy)  # Dask still holds the replies, and may run this task again
    return Reply([worker for reply in replies for worker in reply.workers], Desk().pack(value))


def relay(order: Order) -> Order:
    return order
