"""Users' text in messages and reports: quoted, listed, made printable, and set in tables."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from unicodedata import category, east_asian_width

# Control characters, and the marks that reorder or break a line.
_CONTROLS = "\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"
CONTROL = re.compile(f"[{_CONTROLS}]")
_CONTROL_OR_BREAK = re.compile(f"[{_CONTROLS}\t\r\n]")
_WIDEST_CELL = 56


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


def escaped(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def printable(text: str) -> str:
    r"""`text` on one line, with each control character spelled out, as in `\x1b`."""
    return _CONTROL_OR_BREAK.sub(escaped, text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if category(c) in ("Mn", "Me", "Cf") else 1 + (east_asian_width(c) in "WF") for c in text)


def shown(value: object, width: int = _WIDEST_CELL) -> str:
    """A user's label or text as one printable line, cut to `width` columns."""
    text = printable(str(value)[: 4 * width])
    if _width(text) <= width:
        return text
    while _width(text) >= width:
        text = text[:-1]
    return text + "…"


def text_table(align: str, rows: Iterable[Sequence[object]], indent: str = "  ") -> str:
    """Rows in columns. `align` has `<` or `>` for each column."""
    cells = [[shown(cell, 200 if cell is row[-1] else _WIDEST_CELL) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, side: str, width: int) -> str:
        gap = " " * (width - _width(cell))
        return cell + gap if side == "<" else gap + cell

    return "\n".join((indent + "  ".join(map(padded, row, align, widths))).rstrip() for row in cells)


def paragraph(text: str) -> str:
    """A sentence that holds users' text, wrapped."""
    indent = "    " if text.startswith(" ") else ""
    return textwrap.fill(printable(text), 100, subsequent_indent=indent, break_on_hyphens=False)
