"""Clients: for a cluster that is running, or for one that lasts as long as a fit."""

import asyncio
import logging
import os
import re
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import resource_tracker
from typing import Any

from maxent.options import spelled
from maxent.runtime.dask import dask_module
from maxent.runtime.dask.workers import Workers
from maxent.runtime.memory import Budget, available_bytes, bytes_in_use, keeping_to
from maxent.runtime.threads import thread_count, threads

CONNECT_SECONDS = 10
LEAST_MEMORY = 800_000_000
"""This process and one worker, with room to compile the kernels and to hold a few blocks."""
_OWN_MEMORY = 300_000_000
_WORKER_MEMORY = 500_000_000
_LOOPBACK = "127.0.0.1"

_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.active-memory-manager.start": False,
    # With no dashboard to show them, these measurements would only take a twentieth of each core.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.worker.memory.monitor-interval": "250ms",
    # Dask would keep its last thousand messages of under 1 MB, and each pass's holds the weights.
    "distributed.admin.low-level-log-length": 0,
    # Shards put themselves on disk. A worker that paused for memory would have nothing to free.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
    # glibc is to give back a freed table at once, but keep the room for a piece's scores. Arrow uses it too.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 4 << 20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 1 << 20,
    "distributed.nanny.pre-spawn-environ.ARROW_DEFAULT_MEMORY_POOL": "system",
}
_PROCESS_SETTINGS = {
    "distributed.scheduler.allowed-failures": 1,
    "distributed.scheduler.worker-ttl": None,  # a laptop may sleep
    "distributed.worker.memory.terminate": 1.0,
}


def parse_memory(text: str) -> int:
    """Bytes, from a size such as 2GB or 1.5GiB."""
    size = 0
    if re.fullmatch(r"[\d.]+ ?[kmgt]i?b?", text.strip(), re.IGNORECASE):
        with suppress(ValueError):
            size = dask_module("dask.utils").parse_bytes(text)
    if not size:
        raise ValueError(f'--memory-limit is a size with a unit, such as 2GB, not "{text}".')
    if size < LEAST_MEMORY:
        raise ValueError(f"--memory-limit must be at least {LEAST_MEMORY // 10**6}MB, not {text}.")
    return size


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`."""
    try:
        client = dask_module("distributed").Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        reason = f"it did not answer in {CONNECT_SECONDS} s" if isinstance(error, OSError) else error
        raise ConnectionError(
            f"Cannot reach a Dask scheduler at {address}: {reason}. "
            "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
        ) from None
    with client:
        yield client


@contextmanager
def temporary(settings: dict[str, Any], **options: Any) -> Iterator[Any]:
    """A client of a new cluster, which listens only on loopback and leaves no files behind."""
    distributed = dask_module("distributed")
    with ExitStack() as stack:
        folder = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="maxent-", ignore_cleanup_errors=True)
        )
        stack.callback(_restore_environment, dict(os.environ))  # Dask sets its workers' variables here
        settings = {**_SETTINGS, **settings, "temporary-directory": folder}
        stack.enter_context(dask_module("dask").config.set(settings))
        # Dask always opens a port for HTTP. With no routes, it serves nothing.
        no_dashboard = {"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
        with _uninterrupted():
            cluster = distributed.LocalCluster(
                host=_LOOPBACK,
                protocol="tcp",
                dashboard_address=None,
                scheduler_kwargs=no_dashboard,
                silence_logs=logging.CRITICAL,
                **options,
            )
            stack.enter_context(cluster)
            if cluster.processes:
                stack.callback(cluster.sync, _stop_at_once, cluster)
            client = stack.enter_context(
                distributed.Client(cluster, set_as_default=False, direct_to_workers=True)
            )
        yield client


async def _stop_at_once(cluster: Any) -> None:
    """The workers hold nothing worth saving, so a task that is under way is not waited for."""
    import psutil

    for nanny in cluster.workers.values():
        nanny.close_gracefully()  # or it would start another worker
        if nanny.is_alive():
            with suppress(psutil.NoSuchProcess, TimeoutError):
                psutil.Process(nanny.pid).kill()
                await asyncio.wait_for(nanny.finished(), 2)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C, since a cluster that has half started cannot be closed. New workers never see it."""
    if threading.current_thread() is not threading.main_thread() or not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # starting it would clear the mask
    received: list[int] = []
    numbers = signal.SIGINT, signal.SIGTERM
    handlers = [signal.signal(number, lambda number, _: received.append(number)) for number in numbers]
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])


def _restore_environment(before: dict[str, str]) -> None:
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before)


@contextmanager
def within(memory_limit: int, n_threads: int, most_workers: int) -> Iterator[Any]:
    """A client of worker processes on this machine, which share the limit with this process."""
    theirs = memory_limit - max(_OWN_MEMORY, memory_limit // 3)
    fitting = max(1, min(n_threads, most_workers, theirs // _WORKER_MEMORY))
    n_workers = max(range(1, fitting + 1), key=lambda count: (n_threads // count * count, count))
    each = theirs // n_workers
    threads_each = min(n_threads // n_workers, each // (_WORKER_MEMORY // 2))
    options = {"n_workers": n_workers, "threads_per_worker": threads_each, "memory_limit": each}
    with temporary(_PROCESS_SETTINGS, processes=True, **options) as client:
        yield client


def memory_check(limit: int) -> Callable[[], None]:
    """Dask holds each worker to its share. This catches what no estimate foresaw in this process."""
    due = 0.0

    def check() -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + 1
            if (used := bytes_in_use()) > limit:
                raise MemoryError(
                    f"The fit has reached {used / 1e9:.2f} GB, and the limit is {limit / 1e9:.2f} GB. "
                    f"The vocabulary must fit in it too: raise --memory-limit or {spelled('min_count')}."
                )

    return check


@contextmanager
def active() -> Iterator[Any]:
    """The client in use, or else one whose single worker is this process."""
    try:
        client = dask_module("distributed").get_client()
    except ValueError:
        client = None
    if client is not None:
        yield client
        return
    with temporary({}, processes=False, n_workers=1, threads_per_worker=thread_count()) as client:
        yield client


@contextmanager
def workers_for(
    scheduler: str | None, memory_limit: str | None, n_jobs: int | None, n_sources: int
) -> Iterator[Workers]:
    """The scheduler's workers; or else new ones, within the limit or most of the free memory.

    New workers and their files are removed on any exception, so a command makes its signals raise one.
    """
    if scheduler is not None and memory_limit is not None:
        raise ValueError(
            "A scheduler's workers have their own memory limits, so --memory-limit cannot apply."
        )
    if scheduler is not None:
        with connected(scheduler) as client:
            yield Workers(client, n_jobs)
        return
    free = max(LEAST_MEMORY, available_bytes() * 3 // 4)
    limit = free if memory_limit is None else parse_memory(memory_limit)
    with threads(n_jobs):
        n_threads = thread_count()
    with within(limit, n_threads, n_sources) as client:
        n_tables = sum(6 + 2 * count for count in client.nthreads().values())
        with keeping_to(Budget(limit, n_tables)):
            yield Workers(client, check=memory_check(limit))
