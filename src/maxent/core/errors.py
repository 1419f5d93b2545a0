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


class InfeasibleError(ValueError):
    """No distribution meets the `constraints`, of which none can be spared."""

    def __init__(self, message: str, constraints: list[str]) -> None:
        super().__init__(message, constraints)
        self.constraints = constraints

    def __str__(self) -> str:
        return str(self.args[0])
