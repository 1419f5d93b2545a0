"""The workers of one fit, and the tasks that are sent to them."""

import math
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from maxent.runtime.dask import dask_module, worker
from maxent.runtime.dask.worker import Order, Reply, Step

WAIT_FOR_WORKERS = 60
"""Seconds."""
DIRECT_WORKERS = 8
"""With more, weights go out and sums come back through one worker in each group."""
_PATIENCE = 1
_DEATH = (
    "most likely for lack of memory. "
    'Allow more, or use smaller partitions, a higher min_count or pairs="observed".'
)


class Graph:
    """Tasks, each with the worker that should run it."""

    def __init__(self) -> None:
        self.tasks: dict[str, Any] = {}
        self.places: dict[Any, str] = {}

    def add(self, place: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """A reference to the new task, which later ones may take as an argument, as they may a future."""
        spec = dask_module("dask.task_spec")
        key = f"maxent_{function.__name__}-{uuid.uuid4().hex}"
        self.tasks[key], self.places[key] = spec.Task(key, function, *arguments), place
        return spec.TaskRef(key)


class Crew:
    """Each worker is the home of one shard of the rows, so a pass is one task a worker.

    A home is a preference: if its worker is lost, Dask rebuilds the shard elsewhere, and that is its home.
    """

    def __init__(
        self, client: Any, most_threads: int | None = None, check: Callable[[], None] | None = None
    ) -> None:
        """`check` is called after each round of tasks, and may raise an error to end the fit."""
        if client.asynchronous:
            raise ValueError("Training waits for each pass, so it needs a Client with asynchronous=False.")
        self.client, self.most_threads, self.check = client, most_threads, check
        if not client.nthreads():
            try:
                client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS)
            except TimeoutError:
                address = client.scheduler.address
                raise TimeoutError(
                    f"No worker joined the scheduler at {address} in {WAIT_FOR_WORKERS} s. "
                    f"Start some with: dask worker {address}"
                ) from None
        self.homes: list[str] = sorted(client.nthreads())
        self._present = set(self.homes)
        # With a queue of tasks at one worker, another would steal some, and the rows would follow them.
        self._turn = threading.Lock()

    def _finish(self, graph: Graph, wanted: Sequence[Any], upstream: Mapping[Any, Any] | None = None) -> Any:
        """Futures for the wanted tasks, once all are done. The first failure among them is raised."""
        layers = dask_module("dask.highlevelgraph")
        hints = {"workers": graph.places.get, "allow_other_workers": True}
        layer = layers.MaterializedLayer({**(upstream or {}), **graph.tasks}, annotations=hints)
        # The weights travel in the graph, where they outlive any worker.
        with dask_module("dask").config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            whole = layers.HighLevelGraph({"maxent": layer}, {"maxent": set()})
            futures = self.client.get(whole, [task.key for task in wanted], sync=False)
        for future in futures:
            self._wait_for(future)
            if future.status != "finished":
                future.result()
        return futures

    def _wait_for(self, future: Any) -> None:
        # A wait that timed out would leave a traceback, whose cycle keeps the pass's tables in memory.
        finished = threading.Semaphore(0)
        while not future.done():
            future.add_done_callback(lambda _: finished.release())
            while not finished.acquire(timeout=_PATIENCE):
                self._require_survivor()

    def _require_survivor(self) -> None:
        """Dask moves a lost worker's tasks to one that is there, but never to one that joins later."""
        present = set(self.client.nthreads())
        if present.isdisjoint(self._present):
            raise ChildProcessError(f"Every worker died, {_DEATH}")
        self._present = present

    def keep(self, graph: Graph, wanted: Sequence[Any], upstream: Mapping[Any, Any] | None = None) -> Any:
        """Futures for results that stay on the workers. A failure is raised here, not at their first use."""
        with self._running():
            return self._finish(graph, wanted, upstream)

    def store(self, task: Callable[..., Any], steps: Sequence[Step], sources: Sequence[Any]) -> Any:
        graph = Graph()
        return self.keep(graph, self._spread(graph, task, steps, sources))

    def ask(self, task: Callable[..., Reply], steps: Sequence[Step], sources: Sequence[Any]) -> Any:
        """The sum of every worker's reply."""
        graph = Graph()
        replies = self._spread(graph, task, steps, sources)
        if groups := self._groups():
            replies = [graph.add(self.homes[group][0], worker.merge, *replies[group]) for group in groups]
        with self._running():
            replies = self.client.gather(self._finish(graph, replies))
            self.homes = [address for reply in replies for address in reply.workers]
            self._present.update(self.homes)
        return worker.added(replies)

    def _groups(self) -> list[slice]:
        count, size = len(self.homes), math.isqrt(len(self.homes) - 1) + 1
        return [slice(at, at + size) for at in range(0, count, size)] if count > DIRECT_WORKERS else []

    def _spread(
        self, graph: Graph, task: Callable[..., Any], steps: Sequence[Step], sources: Sequence[Any]
    ) -> list[Any]:
        order = Order(steps, self.most_threads)
        orders = [order] * len(self.homes)
        for group in self._groups():
            orders[group] = [graph.add(self.homes[group][0], worker.relay, order)] * len(orders[group])
        return [
            graph.add(home, task, *arguments)
            for home, *arguments in zip(self.homes, orders, *sources, strict=True)
        ]

    @contextmanager
    def _running(self) -> Iterator[None]:
        distributed = dask_module("distributed")
        try:
            with self._turn:
                yield
                if self.check:
                    self.check()
        except distributed.KilledWorker:
            raise ChildProcessError(f"A worker died each time it took up the same rows, {_DEATH}") from None
        except (CancelledError, distributed.client.ClosedClientError) as error:
            raise ConnectionError(f"The scheduler was lost, or cancelled the fit: {error}") from None
