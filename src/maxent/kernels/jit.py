"""The one Numba policy: how kernels are compiled and cached."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _stamp() -> str:
    """A digest of the files in `core/` that hold compiled code, which kernels anywhere may inline."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    compiled = b"".join(source for source in sources if b"@inline" in source or b"@intrinsic" in source)
    return hashlib.sha256(compiled).hexdigest()


class _StampedCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache sees only the kernel's own file, and not whether indices are checked."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return (*super()._index_key(signature, codegen), _stamp(), numba.config.BOUNDSCHECK)


def _compile(function: Function, **options: Any) -> Any:
    # Only fused multiply-add is allowed: full fastmath would assume that -inf never occurs.
    return numba.njit(function, nogil=True, error_model="numpy", fastmath={"contract"}, _nrt=False, **options)


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls. It releases the GIL and cannot allocate: pass it its outputs."""
    compiled = _compile(function, no_cfunc_wrapper=True)
    with contextlib.suppress(RuntimeError):  # no folder is writable, so each process compiles afresh
        compiled._cache = _StampedCache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a helper that only kernels call. It lives in its caller's file, or in `core/`."""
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
