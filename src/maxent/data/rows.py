"""What readers give: a table of text cells, or sparse rows. Each row knows where it came from."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from maxent.arrays import NamedMatrix
from maxent.errors import FileError, RowError
from maxent.wording import listed, quoted


@dataclass(frozen=True)
class Origin:
    """Where rows came from: a file, and each row's line in it (or row, record or document)."""

    file: str
    lines: Sequence[int] | Sequence[str]
    unit: str = "line"

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def place(self, row: int) -> str:
        return f"{self.file}, {self.where(row)}"

    def take(self, rows: Iterable[int]) -> "Origin":
        return Origin(self.file, [self.lines[row] for row in rows], self.unit)  # type: ignore[arg-type]

    @contextmanager
    def naming_rows(self) -> Iterator[None]:
        """Turn an error about a row into one about its place in the file."""
        try:
            yield
        except RowError as error:
            raise FileError(self.place(error.row), error.problem) from None


def name_key(name: str) -> str:
    """What two spellings of one column's name have in common."""
    return " ".join(name.casefold().split())


@dataclass(frozen=True)
class Table:
    """Columns of cells, exactly as typed. Without a header, the columns are `column1`, `column2`, ..."""

    columns: dict[str, list[str]]
    origin: Origin
    has_header: bool = True
    separator: str | None = None

    def __len__(self) -> int:
        return len(self.origin)

    def find(self, name: str) -> str | None:
        """The column that `name` means, in any letter case, or by its number if there is no header."""
        if name in self.columns:
            return name
        keys = {name_key(name)} if self.has_header else {name_key(name), f"column{name}"}
        matches = [column for column in self.columns if name_key(column) in keys]
        if len(matches) > 1:
            raise FileError(self.origin.file, f"{quoted(name)} could be any of {listed(matches)}.")
        return matches[0] if matches else None

    def require(self, name: str, wanted_by: str) -> str:
        """As `find`, for a column that must exist. `wanted_by` is the option that named it."""
        if (column := self.find(name)) is None:
            problem = f"no column {quoted(name)} for {wanted_by}. The columns are {listed(self.columns)}."
            raise FileError(self.origin.file, problem)
        return column


@dataclass(frozen=True)
class SparseRows:
    """Rows of named features, each with its label: `""` if it has none, a `ListCell` if several."""

    features: NamedMatrix
    labels: list[str]
    origin: Origin

    def __len__(self) -> int:
        return len(self.origin)
