"""The errors and warnings that callers may want to tell apart."""

import warnings


class FitWarning(UserWarning):
    """A fit ended without reaching a verified optimum."""


class ReadWarning(UserWarning):
    """Rows were read, but in a way that the user should know about."""


def warn(place: str, note: str) -> None:
    warnings.warn(f"{place}: {note}" if place else note[0].upper() + note[1:], ReadWarning, stacklevel=2)


class RowError(ValueError):
    """Bad input in one row, counted from 0. An `Origin` gives it a `place`, such as a file's line."""

    def __init__(self, row: int, problem: str, place: str | None = None) -> None:
        super().__init__(row, problem, place)
        self.row, self.problem, self.place = row, problem, place

    def __str__(self) -> str:
        return f"{self.place or f'Row {self.row}'}: {self.problem}"


class FileError(ValueError):
    """A file cannot be read. The message gives the file, any line, the cause and the remedy."""

    def __init__(self, place: str, problem: str, line: int | None = None) -> None:
        super().__init__(place, problem, line)
        self.place = place if line is None else f"{place}, line {line}"
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"


class NoRows(FileError):
    """A file is empty, which is no fault if it is one of many."""

    def __init__(self, place: str, *_: object) -> None:
        super().__init__(place, "there are no rows.")


class InfeasibleError(ValueError):
    """No distribution meets the `constraints`, of which none can be spared."""

    def __init__(self, message: str, constraints: list[str]) -> None:
        super().__init__(message, constraints)
        self.constraints = constraints

    def __str__(self) -> str:
        return str(self.args[0])
