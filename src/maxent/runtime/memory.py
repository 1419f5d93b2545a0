"""Refusing at once a job that cannot fit in memory."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import NamedTuple

from maxent.runtime import cgroups

_ALWAYS_FITS = 1 << 26
"""Asking would slow a smaller job."""


class Budget(NamedTuple):
    """What `--memory-limit` allows this process and its workers together."""

    n_bytes: int
    n_tables: int
    """The copies of a model's weights that the workers hold, or that are on their way."""


_budget: ContextVar[Budget | None] = ContextVar("budget", default=None)


@contextmanager
def keeping_to(budget: Budget) -> Iterator[None]:
    token = _budget.set(budget)
    try:
        yield
    finally:
        _budget.reset(token)


def bytes_in_use() -> int:
    """The resident bytes of this process and all that it has started."""
    import psutil

    own, total = psutil.Process(), 0
    for process in (own, *own.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def available_bytes() -> int:
    """What this process may still take: the least that the machine, its cgroups and `ulimit` leave."""
    import psutil

    room, process = [psutil.virtual_memory().available, cgroups.free_memory()], psutil.Process()
    if psutil.LINUX:
        used = process.memory_info()
        for resource, size in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                room.append(limit - size)
    return max(int(min(room)), 0)


def require_memory(needed: float, what: str, remedy: str, table: int = 0) -> None:
    """`table` is the size of a model's weights, if workers will have to exchange them."""
    if budget := _budget.get():
        needed += budget.n_tables * table
    if needed <= _ALWAYS_FITS or not _shortage(needed):
        return
    _give_back()
    if shortage := _shortage(needed):
        raise ValueError(f"{what} needs about {_size(needed)} of memory, and {shortage}. {remedy}")


def _shortage(needed: float) -> str | None:
    if (budget := _budget.get()) and needed > (left := max(budget.n_bytes - bytes_in_use(), 0)):
        return f"--memory-limit leaves {_size(left)}"
    return f"{_size(available)} is available" if needed > (available := available_bytes()) else None


def _give_back() -> None:
    """glibc keeps what an earlier fit freed. The next would use it again, so it must not count as taken."""
    gc.collect()
    with suppress(AttributeError, OSError, TypeError):  # another C library
        ctypes.CDLL(None).malloc_trim(0)


def _size(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.0f} MB"
