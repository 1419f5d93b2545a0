"""The formats, and the options that settle how a file is read."""

import codecs
from dataclasses import dataclass, replace
from typing import Any, Self

from maxent.options import COUNT, SWITCH, TEXT, Rule, check, one_of, option

DELIMITED = frozenset({"csv", "tsv"})
GRIDS = DELIMITED | {"xlsx"}
RECORDS = frozenset({"jsonl", "json"})
SPARSE = frozenset({"events", "libsvm"})
DOCUMENTS = frozenset({"folder", "fasttext", "lines"})
"""Formats with one text a row, whose columns get their names from the reader."""
SENTENCES = ("conll", "conllu", "tokens")
"""A tagger's formats. The last is JSON Lines with lists of tokens and of tags."""
FORMATS = (
    *("csv", "tsv", "jsonl", "json", "parquet", "xlsx", "arff"),
    *("folder", "events", "libsvm", "fasttext", "lines"),
    *SENTENCES,
)
_TABLES = GRIDS | RECORDS | {"parquet", "arff"}
_APPLIES_TO = {
    "format": FORMATS,
    "encoding": set(FORMATS) - {"parquet", "xlsx"},
    "separator": DELIMITED,
    "quotes": DELIMITED,
    "header": GRIDS,
    "skip": GRIDS,
    "decimal": _TABLES,
    "dates": _TABLES,
    "sheet": {"xlsx"},
    "label_separator": _TABLES,
    "label_position": {"events"},
    "real_values": {"events"},
}


def _is_encoding(name: Any) -> bool:
    try:
        return isinstance(codecs.getincrementaldecoder(name)().decode(b""), str)
    except (LookupError, TypeError):
        return False


_ENCODING = Rule(_is_encoding, "an encoding, such as cp1252 or utf-16", "NAME", str)
_SEPARATOR = Rule(
    lambda value: isinstance(value, str) and len(value) == 1 and value not in '"\r\n',
    'one character, or "tab"',
    "CHAR",
    lambda text: "\t" if text in ("tab", "\\t") else text,
)
_DECIMAL = one_of(".", ",")._replace(wanted='"." or ","', metavar="CHAR")


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a file. `None` leaves the matter to the file."""

    format: str | None = option(None, one_of(*FORMATS), f"One of {', '.join(FORMATS)}.")
    encoding: str | None = option(None, _ENCODING, "If it is not UTF-8: cp1252, utf-16, gb18030...")
    separator: str | None = option(None, _SEPARATOR, "The character between cells, or tab.")
    quotes: bool | None = option(None, SWITCH, "Whether quote marks enclose cells.")
    header: bool | None = option(None, SWITCH, "Whether the first row holds names.")
    skip: int | None = option(None, COUNT, "Lines to leave out above the header.")
    decimal: str | None = option(None, _DECIMAL, "The decimal mark: a point or a comma.")
    dates: str | None = option(None, one_of("day-first", "month-first"), "day-first or month-first.")
    sheet: str | None = option(None, TEXT._replace(metavar="NAME"), "The worksheet to read.")
    label_separator: str | None = option(None, TEXT, "What joins several labels in one cell.")
    label_position: str | None = option(
        None, one_of("first", "last", "none"), "In events: first, last or none."
    )
    real_values: bool | None = option(None, SWITCH, "In events: whether name=1.5 gives a value.")

    def __post_init__(self) -> None:
        check(self)

    def given(self) -> dict[str, Any]:
        """The options that are set."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def misfits(self, format: str) -> list[str]:
        """The options that are set, but mean nothing in `format`."""
        return [name for name in self.given() if format not in _APPLIES_TO[name]]

    def suited_to(self, format: str) -> Self:
        """Without the options that mean nothing in `format`."""
        return replace(self, **dict.fromkeys(self.misfits(format)))

    def only(self, *names: str) -> Self:
        return type(self)(**{name: getattr(self, name) for name in names})

    def shape(self) -> Self:
        """The options that say where the rows are, and not how they are spelled."""
        return self.only("format", "header", "skip", "sheet")

    def over(self, defaults: Self) -> Self:
        """These options, with `defaults` for the ones that are not set."""
        return replace(defaults, **self.given())


UNSTATED = ReadOptions()
