"""Plain-text tables for reports."""

import textwrap
from collections.abc import Iterable, Sequence
from unicodedata import category, east_asian_width

from maxent.io.writers import printable

_WIDEST_CELL = 56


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
