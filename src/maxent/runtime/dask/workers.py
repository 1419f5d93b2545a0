"""The workers of one fit, and `Blocks` that live on them.

Each worker holds one shard of the blocks as a future, so a pass is one task a worker. If a worker is lost,
Dask rebuilds its shard on another, from the tasks that made it.
"""

import math
import threading
import uuid
import warnings
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial, reduce
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import Any, TypeAlias, TypeVar, cast

from maxent.runtime.blocks import Blocks, add
from maxent.runtime.dask import dask_module, shards
from maxent.runtime.dask.shards import View

T = TypeVar("T")
U = TypeVar("U")
_Placed: TypeAlias = tuple[Sequence[str], Any]
"""A task, after the address of its worker if that is known."""

WAIT_FOR_WORKERS = 60
"""Seconds."""
DIRECT_WORKERS = 8
"""With more, workers pass the weights to each other, and add up their sums in groups."""
_DEATH = "most likely for lack of memory. Allow more, or use smaller partitions or a smaller model."


def homes_for(sizes: Sequence[float], holders: Sequence[Sequence[str]], workers: list[str]) -> list[str]:
    """A worker for each source, so that all get about the same total size.

    A source stays with one of its `holders` while that has room. The rest are dealt out in runs.
    """
    fair, loads, homes = sum(sizes) / len(workers), dict.fromkeys(workers, 0.0), {}
    for number, size in enumerate(sizes):
        holder = min(loads.keys() & holders[number], key=loads.__getitem__, default=None)
        if holder and loads[holder] <= max(fair - size / 2, 0):
            homes[number] = holder
            loads[holder] += size
    ends, dealt = list(accumulate(max(fair - load, 0) for load in loads.values()))[:-1], 0.0
    for number, size in enumerate(sizes):
        if number not in homes:
            homes[number] = workers[bisect_left(ends, dealt + size / 2)]
            dealt += size
    return [homes[number] for number in range(len(sizes))]


def _task(home: Sequence[str], function: Callable[..., Any], *arguments: Any) -> Any:
    """A delayed call, which goes to another worker only if its home is lost."""
    dask, name = dask_module("dask"), f"maxent_{function.__name__}"
    with dask.annotate(workers=list(home), allow_other_workers=True):
        return dask.delayed(function, name=name)(*arguments, dask_key_name=f"{name}-{uuid.uuid4().hex}")


def _itself(value: T) -> T:
    return value


class Workers:
    def __init__(
        self, client: Any, n_jobs: int | None = None, check: Callable[[], None] | None = None
    ) -> None:
        """`n_jobs` caps each worker's threads. `check` follows each round of tasks, and may end the fit."""
        if client.asynchronous:
            raise ValueError("Training waits for each pass, so it needs a Client with asynchronous=False.")
        try:
            client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS)
        except TimeoutError:
            address = client.scheduler.address
            raise TimeoutError(
                f"No worker joined the scheduler at {address} in {WAIT_FOR_WORKERS} s. "
                f"Start some with: dask worker {address}"
            ) from None
        self.client, self.n_jobs, self.check = client, n_jobs, check
        self._present = set(client.nthreads())
        # With a queue of tasks at one worker, another would steal some, and the rows would follow them.
        self._turn = threading.Lock()

    def load(
        self,
        function: Callable[..., Iterable[T]],
        sources: Sequence[Any],
        *arguments: Any,
        sizes: Sequence[float] | None = None,
        inputs: Sequence[Sequence[Any]] = (),
    ) -> Blocks[T]:
        """The blocks that `function(source, *arguments)` yields on the workers, in the order of the sources.

        `sizes` are for sharing the sources out evenly. If a worker is lost, its sources are read again.
        Each source may have `inputs`, which come before the `arguments`. The first is a delayed value.
        """
        numbers = range(len(sources))
        # A persisted collection's keys are its name and then a partition's number.
        futures = self.client.futures_of(inputs[0][0]) if inputs else []
        held = {key[1:2]: at for key, at in self.client.who_has(futures).items()} if futures else {}
        holders = [held.get((n,), ()) for n in numbers]
        homes = homes_for(sizes or [1] * len(sources), holders, sorted(self.client.nthreads()))
        runs = [0, *accumulate(before != home for before, home in pairwise(homes))]

        def reading(home: str, own: list[int], *values: Any) -> Any:
            job = shards.process_name(), function, [(runs[n], sources[n]) for n in own], arguments
            return _task([home], shards.run, shards.order(shards.load, job, self.n_jobs), *values)

        def shard(home: str) -> Any:
            own = [n for n in numbers if homes[n] == home]
            if inputs:  # a task for each, so that they are not all in memory at once
                return _task([home], shards.join, *(reading(home, [n], *inputs[n]) for n in own))
            return reading(home, own)

        return self._keep([([home], shard(home)) for home in dict.fromkeys(homes)])

    def store(self, job: Callable[..., Any], view: View | None, stored: Sequence[Any]) -> "DaskBlocks[Any]":
        return self._keep(self._spread(job, view, stored))

    def ask(self, job: Callable[..., Any], view: View, stored: Sequence[Any]) -> list[Any]:
        """The values in every worker's reply."""
        placed = self._spread(job, view, stored)
        if job is shards.total and len(placed) > DIRECT_WORKERS:
            size = math.isqrt(len(placed) - 1) + 1
            groups = (zip(*placed[at : at + size], strict=True) for at in range(0, len(placed), size))
            placed = [(homes[0], _task(homes[0], shards.subtotal, *tasks)) for homes, tasks in groups]
        return shards.values_in(self._compute([task for _, task in placed])[0])

    def _spread(self, job: Callable[..., Any], view: View | None, stored: Sequence[Any]) -> list[_Placed]:
        """A task beside each shard. `stored` has lists of futures, with one for each shard."""
        order, held = shards.order(job, view, self.n_jobs), self.client.who_has(stored[0])
        homes = [held.get(future.key, ())[:1] for future in stored[0]]
        if len(homes) > DIRECT_WORKERS:
            order = _task(homes[0], _itself, order)
        return [
            (home, _task(home, shards.run, order, *own)) for home, *own in zip(homes, *stored, strict=True)
        ]

    def _keep(self, placed: Sequence[_Placed]) -> "DaskBlocks[Any]":
        """Shards that stay on the workers. Their errors and warnings are raised here, not at first use."""
        receipts = [_task(home, shards.receipt, task) for home, task in placed]
        replies, futures = self._compute(receipts, [task for _, task in placed])
        for warning in (warning for reply in replies for warning in reply.values[1]):
            warnings.warn(warning, stacklevel=3)
        return DaskBlocks(self, [futures], sum(reply.values[0] for reply in replies))

    def _compute(self, fetched: list[Any], kept: Sequence[Any] = ()) -> tuple[list[Any], list[Any]]:
        """The results of some tasks, and futures for others. The first failure among them is raised."""
        distributed = dask_module("distributed")
        # The weights travel in the graph, where they outlive any worker.
        quiet = {"distributed.admin.large-graph-warning-threshold": "1 PB"}
        try:
            with self._turn:
                with dask_module("dask").config.set(quiet):
                    futures = self.client.compute([*fetched, *kept], optimize_graph=False)
                for future in futures:
                    self._wait_for(future)
                results = self.client.gather(futures[: len(fetched)])
        except distributed.KilledWorker:
            raise ChildProcessError(f"A worker died each time it took up the same rows, {_DEATH}") from None
        except (CancelledError, distributed.client.ClosedClientError) as error:
            raise ConnectionError(f"The scheduler was lost, or cancelled the fit: {error}") from None
        if self.check:
            self.check()
        return results, futures[len(fetched) :]

    def _wait_for(self, future: Any) -> None:
        # A wait that timed out would leave a traceback, whose cycle keeps the pass's tables in memory.
        finished = threading.Semaphore(0)
        while not future.done():
            future.add_done_callback(lambda _: finished.release())
            while not finished.acquire(timeout=1):
                # Dask moves a lost worker's tasks to one that is there, but never to one that joins later.
                before, self._present = self._present, set(self.client.nthreads())
                if self._present.isdisjoint(before):
                    raise ChildProcessError(f"Every worker died, {_DEATH}")
        if future.status != "finished":
            future.result()


def _then(view: View, function: Callable[..., Any], arguments: Sequence[Any], blocks: Sequence[Any]) -> Any:
    return function(view(blocks), *arguments)


def _both(left: View, right: View, n_left: int, blocks: Sequence[Any]) -> tuple[Any, Any]:
    return left(blocks[:n_left]), right(blocks[n_left:])


@dataclass(eq=False)
class DaskBlocks(Blocks[T]):
    """A `view` of stored blocks, which is made afresh in each task that needs it."""

    workers: Workers
    stored: list[list[Any]]
    length: int
    view: View = itemgetter(0)

    def __len__(self) -> int:
        return self.length

    def map(self, function: Callable[..., U], *arguments: Any, light: bool = False) -> Blocks[U]:
        view = partial(_then, self.view, function, arguments)
        if light:
            return DaskBlocks(self.workers, self.stored, self.length, view)
        return self.workers.store(shards.store, view, self.stored)

    def split(self: "DaskBlocks[list[U]]", parts: int) -> Blocks[list[U]]:
        """Each worker cuts its own share to suit its threads and its memory, whatever `parts` is."""
        if self.view is not DaskBlocks.view:
            return self.map(_itself).split(parts)
        return self.workers.store(shards.regroup, None, self.stored)

    def zip(self, other: Blocks[U]) -> Blocks[tuple[T, U]]:
        assert isinstance(other, DaskBlocks) and other.workers is self.workers
        view = partial(_both, self.view, other.view, len(self.stored))
        return DaskBlocks(self.workers, self.stored + other.stored, self.length, view)

    def gather(self, function: Callable[..., U], *arguments: Any) -> list[U]:
        numbered = self.workers.ask(
            shards.gather, partial(_then, self.view, function, arguments), self.stored
        )
        return [value for _, value in sorted(numbered, key=itemgetter(0))]

    def sum(self, function: Callable[..., U], *arguments: Any) -> U:
        sums = self.workers.ask(shards.total, partial(_then, self.view, function, arguments), self.stored)
        return cast("U", reduce(add, sums) if sums else None)
