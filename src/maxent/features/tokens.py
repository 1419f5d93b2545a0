"""Splitting text into tokens, in any script.

Text is normalised (NFKC, then case folding). A token is then a run of letters and digits, or a single
character of any other visible kind: punctuation, an emoji, or a character of a script that is written
without spaces. Combining marks stay with the character before them.
"""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from maxent.arrays import Array
from maxent.kernels.jit import kernel
from maxent.kernels.strings import pack

Tokenizer: TypeAlias = Callable[[str], Iterable[str]]

_UNKNOWN, _LETTER, _SPACE, _SYMBOL, _UNSPACED, _MARK, _INVISIBLE = range(7)
UNSPACED_SCRIPTS = (
    (0x0E00, 0x0FFF),  # Thai, Lao, Tibetan
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x312F),  # kana, Bopomofo
    (0x31F0, 0x31FF),
    (0x3400, 0xA4CF),  # Han, Yi
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFF),
)
_PAGE = 64
_kinds = np.zeros(0x110000, np.uint8)
"""The kind of each code point. Looking up all of them takes 0.3 s, so pages are filled as text needs them."""
_wanted = np.zeros(len(_kinds) // _PAGE, np.bool_)


def _kind(point: int) -> int:
    category = unicodedata.category(chr(point))
    if category[0] in "LN" or point == ord("_"):
        return _UNSPACED if any(low <= point <= high for low, high in UNSPACED_SCRIPTS) else _LETTER
    if category[0] == "Z" or category == "Cc" or point == 0x200B:  # the zero-width space
        return _SPACE
    if category in ("Cf", "Cs") or 0xFE00 <= point <= 0xFE0F:  # joiners, soft hyphens, variation selectors
        return _INVISIBLE
    return _MARK if category[0] == "M" else _SYMBOL


def _fill_page(page: int) -> None:
    points = range(page * _PAGE, (page + 1) * _PAGE)
    _kinds[points.start : points.stop] = [_kind(point) for point in points]


_fill_page(0)
_fill_page(1)


class Tokens(NamedTuple):
    """Texts rewritten as their tokens, with a space at each end and wherever one would be written.

    So a run of tokens is one span of `buffer`. Text i has the tokens `rows[i]` to `rows[i + 1]`, and the
    bytes `edges[i]` to `edges[i + 1]`.
    """

    buffer: Array
    starts: Array
    ends: Array
    rows: Array
    edges: Array


@kernel
def _split(
    text: Array,
    text_ends: Array,
    kinds: Array,
    wanted: Array,
    buffer: Array,
    starts: Array,
    ends: Array,
    rows: Array,
    edges: Array,
) -> tuple[int, int, bool]:
    """Fill the `Tokens`. Returns their bytes, their number, and whether a page of kinds is `wanted`."""
    one = np.uint64(1)
    at = used = count = np.uint64(0)
    incomplete = False
    for row in range(len(text_ends)):
        rows[row], edges[row] = count, used
        first = count
        previous = last_token = _SPACE
        while at < np.uint64(text_ends[row]):
            point, size = np.int64(text[at]), one
            if point >= 0xC0:
                size = np.uint64(2 + (point >= 0xE0) + (point >= 0xF0))
                point &= 0x7F >> np.int64(size)
                for step in range(one, size):
                    point = point << 6 | text[at + step] & 0x3F
            kind = kinds[np.uint64(point)]
            if kind == _SPACE:
                previous = _SPACE
            elif kind == _UNKNOWN:
                wanted[point // _PAGE] = incomplete = True
            elif kind != _INVISIBLE:
                if not (kind == previous == _LETTER or (kind == _MARK and previous != _SPACE)):
                    if not kind == last_token == _UNSPACED:
                        buffer[used] = 32
                        used += one
                    starts[count] = used
                    count += one
                    previous = last_token = kind
                buffer[used] = text[at]
                if size > one:
                    for step in range(one, size):
                        buffer[used + step] = text[at + step]
                used += size
                ends[count - one] = used
            at += size
        if count > first:
            buffer[used] = 32
            used += one
    rows[len(text_ends)], edges[len(text_ends)] = count, used
    return int(used), int(count), incomplete


def split(texts: Sequence[str]) -> Tokens:
    """The built-in tokeniser."""
    text, _, text_ends = pack([unicodedata.normalize("NFKC", text).casefold() for text in texts])
    size = len(text)
    buffer, starts, ends = np.empty(3 * size, np.uint8), np.empty(size, np.int64), np.empty(size, np.int64)
    rows, edges = np.empty(len(texts) + 1, np.int64), np.empty(len(texts) + 1, np.int64)
    while True:
        used, count, incomplete = _split(text, text_ends, _kinds, _wanted, buffer, starts, ends, rows, edges)
        if not incomplete:
            return Tokens(buffer[:used], starts[:count], ends[:count], rows, edges)
        for page in np.flatnonzero(_wanted & (_kinds[_PAGE - 1 :: _PAGE] == _UNKNOWN)).tolist():
            _fill_page(page)


def split_with(tokenizer: Tokenizer, texts: Sequence[str]) -> Tokens:
    """A user's tokens, exactly as given."""
    lists = []
    for text in texts:
        found = tokenizer(text)
        tokens = list(found) if isinstance(found, Iterable) and not isinstance(found, str) else None
        if tokens is None or not all(isinstance(token, str) for token in tokens):
            raise ValueError(f"The tokenizer must return a list of strings, but it returned {found!r:.60}.")
        lists.append(tokens)
    _, starts, ends = pack(chain.from_iterable(lists))
    buffer, _, text_ends = pack(f" {' '.join(tokens)} " if tokens else "" for tokens in lists)
    rows, edges = np.cumsum([0, *map(len, lists)]), np.concatenate([[0], text_ends])
    lengths = ends - starts
    spaced = np.concatenate([[0], np.cumsum(lengths + 1)])
    starts = spaced[:-1] + 1 + np.repeat(edges[:-1] - spaced[rows[:-1]], np.diff(rows))
    return Tokens(buffer.copy(), starts, starts + lengths, rows, edges)
