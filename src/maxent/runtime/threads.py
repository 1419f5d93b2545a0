"""A thread pool for kernels that release the GIL."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from maxent.runtime.blas import serial_blas as serial_blas
from maxent.runtime.cgroups import cpu_quota

T = TypeVar("T")
U = TypeVar("U")

_limit: ContextVar[int | None] = ContextVar("threads", default=None)
_failures: ContextVar[Sequence[BaseException]] = ContextVar("failures", default=())


def _cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(count, cpu_quota()))


def thread_count() -> int:
    """The threads that work may use here: `n_jobs`, or every core up to the cap that joblib sets."""
    if limit := _limit.get():
        return limit
    caps = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"))
    return max(1, min([_cores(), *(int(cap) for cap in caps if cap.isdigit())]))


def resolve_jobs(n_jobs: int, cores: int) -> int:
    """As in joblib, -1 is every core and -2 all but one."""
    return n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs)


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Set the thread count for a block of code."""
    token = _limit.set(resolve_jobs(n_jobs, _cores()) if n_jobs else thread_count())
    try:
        yield
    finally:
        _limit.reset(token)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(_cores(), 4), thread_name_prefix="maxent")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def checkpoint() -> None:
    """Abandon a long task once another in its `parallel_map` has failed, or the user has pressed Ctrl-C."""
    if _failures.get():
        raise CancelledError


def parallel_map(function: Callable[..., U], items: Sequence[T], *arguments: Any) -> list[U]:
    """`[function(item, *arguments) for item in items]` on threads. A nested call stays on its thread."""
    helpers = min(thread_count(), len(items)) - 1 if len(items) > 1 else 0
    if not helpers:
        return [function(item, *arguments) for item in items]
    results: list[Any] = [None] * len(items)
    queue = iter(range(len(items)))
    failures: list[BaseException] = []

    def work() -> None:
        _limit.set(1)
        _failures.set(failures)
        try:
            for index in queue:
                checkpoint()
                results[index] = function(items[index], *arguments)
        except BaseException as failure:
            failures.append(failure)

    futures = []
    try:
        try:
            for _ in range(helpers):
                futures.append(_pool().submit(copy_context().run, serial_blas.as_here(work)))
        except RuntimeError as error:  # once the main thread has ended, the pool takes no more work
            if "shutdown" not in str(error):
                raise
        copy_context().run(work)
        for future in futures:
            if not future.cancel():
                future.result()
    except BaseException as interrupt:
        failures.insert(0, interrupt)
    if failures:
        raise failures[0]
    return results
