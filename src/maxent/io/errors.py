"""What a reader says about a file that is broken, ambiguous or surprising."""

import warnings
from collections.abc import Iterable


class FileError(ValueError):
    """A file cannot be read. The message gives the file, the place, the cause and the remedy."""

    def __init__(self, place: str, problem: str, line: int | None = None) -> None:
        super().__init__(place, problem, line)
        self.place = place if line is None else f"{place}, line {line}"
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"


class ReadWarning(UserWarning):
    """A file was read, but in a way that the user should know about."""


def warn(place: str, note: str) -> None:
    warnings.warn(f"{place}: {note}", ReadWarning, stacklevel=2)


def quoted(text: str) -> str:
    """A user's text, cut to fit in a message."""
    return f'"{text}"' if len(text) <= 50 else f'"{text[:47]}..."'


def listed(names: Iterable[str], limit: int = 12) -> str:
    """Users' names, as many as fit in a message."""
    names = list(names)
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(quoted, names[:limit])) + rest


def counted(count: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
