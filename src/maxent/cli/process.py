"""How a command ends: one line for an error, silence for a closed pipe, and at once for Ctrl-C."""

import atexit
import errno
import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType

from maxent.cli.console import say
from maxent.cli.interrupts import on_interrupt
from maxent.options import spelling_flags
from maxent.runtime.extras import MissingExtra


def spare_pandas() -> None:
    """PyArrow would import any installed pandas, which is slow, only to ask whether a list is a series.

    It looks once, and does without a pandas that is too old.
    """
    if "pandas" not in sys.modules:
        import pyarrow

        sys.modules["pandas"] = stand_in = ModuleType("pandas")
        vars(stand_in)["__version__"] = "0"
        try:
            with warnings.catch_warnings(action="ignore"):
                pyarrow.array([])
        finally:
            del sys.modules["pandas"]


def _describe(error: Exception) -> str | None:
    """The message for an error that the user can put right."""
    if hasattr(error, "format_message"):  # a usage error, whose class Typer does not export
        command = getattr(getattr(error, "ctx", None), "command_path", "maxent")
        return f"{' '.join(error.format_message().split()).rstrip('.')}. See `{command} --help`."
    if isinstance(error, OSError) and error.strerror:
        unwritten = "standard output: " * (error.errno in (errno.ENOSPC, errno.EBADF))
        return f"{error.filename}: {error.strerror}." if error.filename else f"{unwritten}{error.strerror}."
    if isinstance(error, ValueError | MemoryError | MissingExtra | OSError):
        return str(error) or "There is not enough memory."
    return None


def _drop_output() -> None:
    """Or Python would try again to write it, as it exits."""
    with suppress(OSError, AttributeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def run(command: Callable[[], int | None]) -> int:
    """Run a command as the whole of the process's work, and return the exit status."""
    # Imports and cells make many objects and no garbage. Searching them costs a fifth of a short run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    with on_interrupt(signal.SIG_DFL), warnings.catch_warnings(), spelling_flags():
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        try:
            if sys.stdout is None:
                raise OSError(errno.EBADF, "it is closed")
            status = command()
            sys.stdout.flush()
        except KeyboardInterrupt:
            return 128 + signal.SIGINT
        except (BrokenPipeError, SystemExit) as error:  # Typer turns the one into the other
            if isinstance(error, SystemExit) and not isinstance(error.__context__, BrokenPipeError):
                raise
            _drop_output()
            return 141
        except Exception as error:
            if (message := _describe(error)) is None:
                raise
            say(f"error: {message}")
            if isinstance(error, OSError) and error.errno and not error.filename:
                _drop_output()
            return int(getattr(error, "exit_code", 1))
    return status or 0
