"""The errors and warnings that callers may want to tell apart."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_row_namer: ContextVar[Callable[[int], str]] = ContextVar("row_namer", default="Row {}".format)


@contextmanager
def naming_rows(place: Callable[[int], str]) -> Iterator[None]:
    """A `RowError` made here says `place(row)`, even if it is raised later and in another process."""
    token = _row_namer.set(place)
    try:
        yield
    finally:
        _row_namer.reset(token)


class FitWarning(UserWarning):
    """A fit ended without reaching a verified optimum."""


class RowError(ValueError):
    """Bad input in one row, counted from 0. A caller that read a file can name the line instead."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row = row
        self.problem = problem
        self.place = _row_namer.get()(row)

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"


class InfeasibleError(ValueError):
    """No distribution meets the `constraints`, of which none can be spared."""

    def __init__(self, message: str, constraints: list[str]) -> None:
        super().__init__(message, constraints)
        self.constraints = constraints

    def __str__(self) -> str:
        return str(self.args[0])
