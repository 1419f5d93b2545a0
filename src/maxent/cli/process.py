"""How a command ends: one line for an error, silence for a closed pipe, and at once for Ctrl-C."""

import atexit
import gc
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from maxent.cli.console import say
from maxent.options import spelling_flags
from maxent.runtime.extras import MissingExtra


@contextmanager
def _on_interrupt(handler: Any, number: int = signal.SIGINT) -> Iterator[None]:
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
    with _on_interrupt(signal.default_int_handler), _on_interrupt(signal.default_int_handler, signal.SIGTERM):
        yield


def _describe(error: Exception) -> str | None:
    """The message for an error that the user can put right."""
    if hasattr(error, "format_message"):  # a usage error, whose class Typer does not export
        command = getattr(getattr(error, "ctx", None), "command_path", "maxent")
        return f"{' '.join(error.format_message().split()).rstrip('.')}. See `{command} --help`."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, ValueError | MemoryError | MissingExtra | OSError):
        return str(error) or "There is not enough memory."
    return None


def run(command: Callable[[], int | None]) -> int:
    """Run a command as the whole of the process's work, and return the exit status."""
    # Imports and cells make many objects and no garbage. Searching them costs a fifth of a short run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    with _on_interrupt(signal.SIG_DFL), warnings.catch_warnings(), spelling_flags():
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        try:
            status = command()
            sys.stdout.flush()
        except KeyboardInterrupt:
            return 128 + signal.SIGINT
        except (BrokenPipeError, SystemExit) as error:  # Typer turns the one into the other
            if isinstance(error, SystemExit) and not isinstance(error.__context__, BrokenPipeError):
                raise
            with suppress(OSError):  # or Python would try the pipe again as it exits
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        except Exception as error:
            if (message := _describe(error)) is None:
                raise
            say(f"error: {message}")
            return int(getattr(error, "exit_code", 1))
    return status or 0
