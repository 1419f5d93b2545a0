"""The one Numba policy: how kernels are compiled and cached."""

import contextlib
import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _stamp() -> str:
    """A digest of the files here that hold compiled code, which kernels anywhere may inline."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    compiled = b"".join(source for source in sources if b"@inline" in source or b"@intrinsic" in source)
    return hashlib.sha256(compiled).hexdigest()


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache, which has no public hook for either of two things that it lacks.

    It sees only the kernel's own file, and not whether indices are checked. And a file that cannot be read
    or written ends the program, where compiling afresh would do.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            found = super().load_overload((signature, _stamp(), numba.config.BOUNDSCHECK), context)
        except Exception:  # unpickling a damaged file can raise anything
            return self._forget()
        # Two processes that save at once can give one file to two signatures.
        return found if found is None or found.signature.args == tuple(signature) else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload((signature, _stamp(), numba.config.BOUNDSCHECK), compiled)
        except Exception:  # the index may now name a file of older code
            self._forget()

    def _forget(self) -> None:
        with contextlib.suppress(OSError):
            self.flush()


class _Compiling(event.Listener):  # type: ignore[misc]
    """Holds a lock while Numba holds its own. A fork waits for it, or the child could never load a kernel."""

    lock = threading.RLock()

    def on_start(self, _: Any) -> None:
        self.lock.acquire()

    def on_end(self, _: Any) -> None:
        with contextlib.suppress(RuntimeError):  # it had started before this file was imported
            self.lock.release()


event.register("numba:compiler_lock", _Compiling())
if hasattr(os, "register_at_fork"):
    _lock = _Compiling.lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def _compile(function: Function, **options: Any) -> Any:
    # Only fused multiply-add is allowed: full fastmath would assume that -inf never occurs.
    # `_nrt` has no public twin. With it on, an inlined helper counts references to each array it is given.
    return numba.njit(function, nogil=True, error_model="numpy", fastmath={"contract"}, _nrt=False, **options)


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls. It releases the GIL and cannot allocate: pass it its outputs."""
    compiled = _compile(function, no_cfunc_wrapper=True)
    with contextlib.suppress(RuntimeError):  # no folder is writable, so each process compiles afresh
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a helper that only kernels call. It lives in its caller's file, or in this package."""
    compiled = _compile(function, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
    return cast(Function, compiled)


@contextlib.contextmanager
def on_first_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once, if a kernel that is not in the cache starts to compile."""
    pending = [notify]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            if pending:
                pending.pop()()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
