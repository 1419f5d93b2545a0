"""What runs on a worker. A shard is its share of the blocks, and one task works through it on threads."""

import math
import os
import socket
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import chain, groupby
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from maxent.options import in_command, spelling_flags
from maxent.runtime.blocks import LocalBlocks, add, even_slices
from maxent.runtime.dask import dask_module
from maxent.runtime.dask.pickled import Opened, Pickled
from maxent.runtime.threads import parallel_map, resolve_jobs, serial_blas, thread_count, threads

_KEPT_SHARE = 0.3
"""Blocks go to disk once a worker fills this much of its limit, well before Dask itself would step in."""
_OPEN_SHARE = 0.1
"""How much of the limit the blocks from disk that are in use at one time may take, where they are joined."""
_OPEN_BLOCKS = 200
"""And how many they may be, since a mapped file stays open."""
_recording = threading.Lock()

View: TypeAlias = Callable[[Sequence[Any]], Any]
"""A value, from the blocks that some shards hold for the same rows."""


@dataclass
class Shard:
    runs: list[int]
    """For each block, the number of its run: neighbouring sources that went to one worker."""
    blocks: list[Any]
    """Those on disk are `Pickled`."""
    warnings: list[Warning] = field(default_factory=list)


class Reply(NamedTuple):
    """Dask pickles this, where it would take a plain list or tuple apart."""

    values: list[Any]


def order(job: Callable[..., Any], argument: Any, n_jobs: int | None) -> Pickled:
    """A job from this file, with the settings of the thread that asks for it."""
    return Pickled((job, argument, n_jobs, np.geterr(), in_command()))


def run(order: Pickled, *inputs: Any) -> Any:
    opened: Opened = {}
    job, argument, n_jobs, float_errors, flags = order.open(opened)
    count = _worker().state.nthreads
    with (
        threads(min(resolve_jobs(n_jobs or -1, count), count)),
        serial_blas,
        np.errstate(**float_errors),
        spelling_flags() if flags else nullcontext(),
    ):
        return job(argument, inputs, opened)


def process_name() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


def _worker() -> Any:
    return dask_module("distributed").get_worker()


class _Keeper:
    """Leaves a block as it is while the worker has room, and otherwise puts it on disk."""

    def __init__(self, opened: Opened) -> None:
        import psutil

        self.opened, self.process, self.folder = opened, psutil.Process(), _worker().local_directory
        self.limit = _worker().memory_manager.memory_limit or math.inf

    def made(self, view: View, inputs: Sequence[Any]) -> Any:
        opened = dict(self.opened)
        block = view(_open(inputs, opened))
        # A block that held on to a mapped file would keep its pages in memory.
        mapped = any(isinstance(item, Pickled) for item in inputs)
        full = self.process.memory_info().rss > _KEPT_SHARE * self.limit
        return Pickled(block, self.folder, opened) if mapped or full else block

    def kept(self, block: Any) -> Any:
        return self.made(lambda _: block, ())


def _open(blocks: Sequence[Any], opened: Opened) -> list[Any]:
    return [block.open(opened) if isinstance(block, Pickled) else block for block in blocks]


def _side_by_side(shards: Sequence[Shard]) -> list[tuple[Any, ...]]:
    return list(zip(*(shard.blocks for shard in shards), strict=True))


@contextmanager
def _recorded_warnings(caller: tuple[str, int]) -> Iterator[list[warnings.WarningMessage]]:
    if caller == process_name():  # they reach it by themselves
        yield []
        return
    with _recording, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield caught


def load(reading: tuple[Any, ...], inputs: Sequence[Any], opened: Opened) -> Shard:
    (caller, function, sources, arguments), keeper = reading, _Keeper(opened)

    def read(numbered: tuple[int, Any]) -> Shard:
        blocks = list(map(keeper.kept, function(numbered[1], *inputs, *arguments)))
        return Shard([numbered[0]] * len(blocks), blocks)

    with _recorded_warnings(caller) as caught:
        shards = parallel_map(read, sources)
    return join(
        *shards, Shard([], [], [note.message for note in caught if isinstance(note.message, Warning)])
    )


def join(*shards: Shard) -> Shard:
    parts = zip(*(vars(shard).values() for shard in shards), strict=True)
    return Shard(*(list(chain(*lists)) for lists in parts))


def receipt(shard: Shard) -> Reply:
    return Reply([len(shard.blocks), shard.warnings])


def store(view: View, shards: Sequence[Shard], opened: Opened) -> Shard:
    keeper = _Keeper(opened)
    return Shard(shards[0].runs, parallel_map(lambda row: keeper.made(view, row), _side_by_side(shards)))


def regroup(_: None, shards: Sequence[Shard], opened: Opened) -> Shard:
    """Join and cut blocks that are lists, to about one a thread. Each block costs a pass a table of sums."""
    [shard], keeper, result = shards, _Keeper(opened), Shard([], [])
    sizes = [block.n_bytes for block in shard.blocks if isinstance(block, Pickled)]
    rounds = math.ceil(max(1, sum(sizes) / (_OPEN_SHARE * keeper.limit), len(sizes) / _OPEN_BLOCKS))
    places = [(at, n) for at, block in enumerate(shard.blocks) for n in range(len(_open([block], {})[0]))]
    for number, found in groupby(places, lambda place: shard.runs[place[0]]):
        run = list(found)
        for cut in even_slices(len(run), round(thread_count() * rounds * len(run) / len(places))):
            inputs = shard.blocks[run[cut.start][0] : run[cut.stop - 1][0] + 1]
            result.runs.append(number)
            result.blocks.append(keeper.made(partial(_picked, run[cut]), inputs))
    return result


def _picked(places: Sequence[tuple[int, int]], lists: Sequence[list[Any]]) -> list[Any]:
    return [lists[at - places[0][0]][n] for at, n in places]


def gather(view: View, shards: Sequence[Shard], _: Opened) -> Reply:
    """Each block's value, after its run's number."""
    values = parallel_map(lambda row: view(_open(row, {})), _side_by_side(shards))
    return Reply(list(zip(shards[0].runs, values, strict=True)))


def total(view: View, shards: Sequence[Shard], _: Opened) -> Reply:
    """The sum of the blocks' values, if there are any."""
    rows = LocalBlocks(_side_by_side(shards))
    return Reply([rows.sum(lambda row: view(_open(row, {})))] if len(rows) else [])


def values_in(replies: Iterable[Reply]) -> list[Any]:
    return [value for reply in replies for value in reply.values]


def subtotal(*replies: Reply) -> Reply:
    values = values_in(replies)  # Dask still holds them, and may run this task again
    return Reply([reduce(add, values[1:], deepcopy(values[0]))] if values else [])
