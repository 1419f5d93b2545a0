"""A thread pool for kernels that release the GIL."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")

_limit: ContextVar[int | None] = ContextVar("threads", default=None)
_failures: ContextVar[Sequence[BaseException]] = ContextVar("failures", default=())


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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

    futures = [_pool().submit(copy_context().run, work) for _ in range(helpers)]
    try:
        copy_context().run(work)
        for future in futures:
            if not future.cancel():
                future.result()
    except BaseException as interrupt:
        failures.insert(0, interrupt)
    if failures:
        raise failures[0]
    return results


class _SerialBlas:
    """Holds BLAS to one thread while any fit runs, so that sums do not depend on the thread count."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._libraries: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._libraries is None:
                import scipy.linalg  # noqa: F401  (its own BLAS must be loaded to be found)
                from threadpoolctl import ThreadpoolController

                self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
            if not self._users:
                self._before = [library.num_threads for library in self._libraries]
                for library in self._libraries:
                    library.set_num_threads(1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                for library, count in zip(self._libraries, self._before, strict=True):
                    library.set_num_threads(count)


serial_blas = _SerialBlas()
