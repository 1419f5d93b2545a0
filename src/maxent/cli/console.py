"""What commands write: results to standard output or a file, and progress and notes to standard error."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from maxent.data.writers import json_text
from maxent.wording import printable


def say(note: str) -> None:
    """One line on standard error."""
    if sys.stderr:
        print(printable(note), file=sys.stderr, flush=True)


def print_json(value: object, indent: int | None = 2) -> None:
    print(json_text(value, indent))


@contextmanager
def announcing_compilation() -> Iterator[None]:
    from maxent.kernels.jit import on_first_compile

    with on_first_compile(lambda: say("Compiling for this machine. Later runs will start at once.")):
        yield


@contextmanager
def progress(first: str) -> Iterator[Callable[[str], None]]:
    """A function that shows how the work is going, on one line, if standard error is a terminal."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as line:
        console.show_cursor()  # Ctrl-C leaves no chance to bring it back
        task = line.add_task(printable(first), total=None)
        yield lambda text: line.update(task, description=printable(text))


@contextmanager
def output(path: Path | None) -> Iterator[TextIO]:
    """Standard output, or a file that takes the place of `path` only once it is complete."""
    if path is None or str(path) == "-":
        yield sys.stdout
        return
    from maxent.cli.interrupts import cleaning_up
    from maxent.data.atomic import replacing

    with cleaning_up(), replacing(path) as file:
        stream = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        try:
            yield stream
        finally:
            stream.detach()
