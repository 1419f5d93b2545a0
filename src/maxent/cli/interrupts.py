"""What Ctrl-C does."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def on_interrupt(handler: Any, number: int = signal.SIGINT) -> Iterator[None]:
    before = signal.getsignal(number)
    if threading.current_thread() is not threading.main_thread() or before in (signal.SIG_IGN, None):
        yield
        return
    signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


@contextmanager
def cleaning_up() -> Iterator[None]:
    """Here Ctrl-C and SIGTERM raise `KeyboardInterrupt`, so that half-written and scratch files are removed.

    Everywhere else they end the process directly, since a compiled loop would not notice it.
    """
    with on_interrupt(signal.default_int_handler), on_interrupt(signal.default_int_handler, signal.SIGTERM):
        yield
