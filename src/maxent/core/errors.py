"""The errors and warnings that callers may want to tell apart."""


class FitWarning(UserWarning):
    """A fit ended without reaching a verified optimum."""


class RowError(ValueError):
    """Bad input in one row, counted from 0. A caller that read a file can name the line instead."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row = row
        self.problem = problem

    def __str__(self) -> str:
        return f"Row {self.row}: {self.problem}"
