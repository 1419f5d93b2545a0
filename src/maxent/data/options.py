"""The formats, and the options that settle how a file is read."""

from dataclasses import dataclass, fields, replace
from typing import Literal, Self, TypeAlias

Format: TypeAlias = Literal[
    "csv", "tsv", "jsonl", "json", "parquet", "xlsx", "folder", "events", "libsvm", "fasttext", "lines"
]
LabelPosition: TypeAlias = Literal["first", "last", "none"]

DELIMITED = frozenset({"csv", "tsv"})
SPARSE = frozenset({"events", "libsvm"})
BINARY = frozenset({"parquet", "xlsx"})
RECORDS = frozenset({"jsonl", "json"})
DOCUMENTS = frozenset({"folder", "fasttext", "lines"})
"""Formats with one text a row, whose columns get their names from the reader."""

_GRIDS = DELIMITED | {"xlsx"}
_APPLIES_TO = {
    "encoding": DELIMITED | SPARSE | RECORDS | DOCUMENTS,
    "separator": DELIMITED,
    "quotes": DELIMITED,
    "header": _GRIDS,
    "skip": _GRIDS,
    "decimal": _GRIDS | RECORDS | BINARY,
    "sheet": {"xlsx"},
    "label_separator": _GRIDS | RECORDS | BINARY,
    "label_position": {"events"},
    "real_values": {"events"},
}


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a file. `None` leaves the matter to the file."""

    format: Format | None = None
    encoding: str | None = None
    separator: str | None = None
    quotes: bool | None = None
    header: bool | None = None
    skip: int | None = None
    decimal: str | None = None
    sheet: str | None = None
    label_separator: str | None = None
    label_position: LabelPosition | None = None
    real_values: bool | None = None

    def __post_init__(self) -> None:
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except LookupError:
                raise ValueError(
                    f'--encoding "{self.encoding}" is not known. Try cp1252 or utf-16.'
                ) from None
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise ValueError(f'--separator is one character, or "tab", but got "{self.separator}".')
        if self.decimal not in (None, ".", ","):
            raise ValueError(f'--decimal is "." or ",", but got "{self.decimal}".')
        if self.label_separator == "":
            raise ValueError("--label-separator is empty.")
        if self.skip is not None and self.skip < 0:
            raise ValueError(f"--skip counts lines, but got {self.skip}.")

    def given(self) -> dict[str, object]:
        """The options that are set."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value is not None}

    def misfits(self, format: Format) -> list[str]:
        """The options that are set, but mean nothing in `format`."""
        return [name for name in self.given() if name != "format" and format not in _APPLIES_TO[name]]

    def suited_to(self, format: Format) -> Self:
        """Without the options that mean nothing in `format`."""
        return replace(self, **dict.fromkeys(self.misfits(format)))

    def over(self, defaults: Self) -> Self:
        """These options, with `defaults` for the ones that are not set."""
        return replace(defaults, **self.given())  # type: ignore[arg-type]
