"""Holding BLAS to one thread while any fit runs, so that sums do not depend on the thread count."""

import os
import threading
from collections.abc import Callable
from functools import cache
from typing import Any


@cache
def _libraries() -> tuple[list[Any], list[Any]]:
    """Those with one limit for the process, and those with one for each thread."""
    import scipy.linalg  # noqa: F401  (its own BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    found = ThreadpoolController().select(user_api="blas").lib_controllers
    own = [
        lib for lib in found if lib.internal_api == "mkl" or getattr(lib, "threading_layer", "") == "openmp"
    ]
    return [library for library in found if library not in own], own


def _set(library: Any, count: int) -> None:
    # threadpoolctl 3.8 ignores all threads but the first that set OpenBLAS's limit, until that is cleared.
    clear = getattr(library, "clear_controlling_thread", lambda force: None)
    clear(force=True)
    library.set_num_threads(count)
    clear(force=True)


def _limit(libraries: list[Any]) -> list[tuple[Any, int]]:
    """Set each to one thread, and return what to restore."""
    before = [(library, count) for library in libraries if (count := library.num_threads) != 1]
    for library, _ in before:
        _set(library, 1)
    return before


def _restore(before: list[tuple[Any, int]]) -> None:
    while before:
        _set(*before.pop())


class _Thread(threading.local):
    depth = 0
    before: list[tuple[Any, int]]


class _SerialBlas:
    def __init__(self) -> None:
        self._lock, self._thread, self._n_threads = threading.Lock(), _Thread(), 0
        self._before: list[tuple[Any, int]] = []
        if hasattr(os, "register_at_fork"):
            lock = self._lock
            os.register_at_fork(
                before=lock.acquire, after_in_parent=lock.release, after_in_child=self._forked
            )

    def __enter__(self) -> None:
        if not self._thread.depth:
            with self._lock:
                shared, own = _libraries()
                if not self._n_threads:
                    self._before = _limit(shared)
                self._thread.before = _limit(own)
                self._n_threads += 1
        self._thread.depth += 1

    def __exit__(self, *_: object) -> None:
        self._thread.depth -= 1
        if not self._thread.depth:
            with self._lock:
                self._n_threads -= 1
                _restore(self._thread.before)
                if not self._n_threads:
                    _restore(self._before)

    def _forked(self) -> None:
        """The other threads' fits do not go on in the child."""
        self._lock.release()
        self._n_threads = min(self._thread.depth, 1)
        if not self._n_threads:
            _restore(self._before)

    def as_here(self, work: Callable[[], None]) -> Callable[[], None]:
        """`work` for another thread, under the limit that this one has."""

        def serially() -> None:
            with self:
                work()

        return serially if self._thread.depth and _libraries()[1] else work


serial_blas = _SerialBlas()
