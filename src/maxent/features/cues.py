"""The cues at each place of some sentences, as numbers.

A cue's key is its kind, in two bytes, and then a spelling's UTF-8 or the int32 number of each part of a run.
The empty key stands for no cue. The sentences lie end to end, with `REACH` places of `EDGE` around each.
"""

import unicodedata
from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from maxent.arrays import Array
from maxent.features.sentences import Sentences
from maxent.features.templates import LONGEST_AFFIX, REACH, Form, Templates
from maxent.kernels.jit import kernel
from maxent.kernels.strings import StringTable

EDGE = b"\xff"
"""What lies outside a sentence. It is not UTF-8, so no word is spelt so."""
_SHAPE = int(Form.SHAPE)
_UTF8 = "utf-8", "surrogatepass"
_FEW = 100
"""So few tokens are spelt sooner than their repeats are found."""

Numberer = Callable[[Array, Array, Array], Array]
"""A `StringTable`'s `add` or `find`."""


class _Shapes(dict[int, str]):
    """What stands for each character in a word's shape. Punctuation and symbols stand for themselves."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        shape = {"Lu": "X", "Lt": "X", "Ll": "x", "Nd": "d"}.get(category)
        if shape is None and character.isnumeric():
            shape = "n"
        elif shape is None and category[0] in "LM":
            script = unicodedata.name(character, "")[:8]
            shape = {"HIRAGANA": "h", "KATAKANA": "k"}.get(script, "a")
        return self.setdefault(code, shape or character)


_SHAPES = _Shapes()


@kernel
def _spell(text: Array, bounds: Array, rules: Array, keys: Array, ends: Array) -> None:
    """The key of each word by each rule. Form f of word w follows the NUL at `bounds[f * n_words + w]`."""
    n_words, used = (len(ends) - 1) // len(rules), 0
    for word in range(n_words):
        for rule in range(len(rules)):
            kind, form, cut = rules[rule, 0], rules[rule, 1], rules[rule, 2]
            start, stop = bounds[form * n_words + word] + 1, bounds[form * n_words + word + 1]
            at, left = start if cut > 0 else stop, abs(cut)
            while left and at != (stop if cut > 0 else start):
                at += 1 if cut > 0 else -1
                left -= text[np.uint64(at)] & 0xC0 != 0x80  # a character starts here
            # A single character is no affix of itself, or each token of Chinese would have three twins.
            if not left and not (abs(cut) == 1 and (at == start or at == stop)):  # noqa: SIM109
                start, stop = at if cut < 0 else start, at if cut > 0 else stop
                keys[np.uint64(used)], keys[np.uint64(used + 1)] = kind & 255, kind >> 8
                used += 2
                for at in range(start, stop):
                    byte = keys[np.uint64(used)] = text[np.uint64(at)]
                    used += form != _SHAPE or byte != text[np.uint64(at - 1)] or byte > 127
            ends[np.uint64(word * len(rules) + rule + 1)] = used


@kernel
def _join(cues: Array, parts: Array, keys: Array, ends: Array) -> None:
    """The key of each run at each place. Here `keys` is uint16, though `ends` counts bytes."""
    used, first_kind = 0, cues.shape[1] - len(parts)
    for place in range(len(cues)):
        for run in range(len(parts)):
            keys[np.uint64(used)] = first_kind + run
            used += 1
            for part in range(parts.shape[1]):
                if parts[run, part, 0] >= 0:
                    other = min(place + parts[run, part, 1], len(cues) - 1)
                    cue = cues[np.uint64(other), np.uint64(parts[run, part, 0])]
                    keys[np.uint64(used)], keys[np.uint64(used + 1)] = cue & 65535, cue >> 16
                    used += 2
            ends[np.uint64(place * len(parts) + run + 1)] = 2 * used


def _column_text(sentences: Sentences, column: int) -> str:
    """Each token's value in a column, with a NUL between them. A value's own NUL becomes U+FFFD."""
    values = sentences.tokens
    if isinstance(values[0], tuple):
        values = list(map(itemgetter(column), values))
    try:
        text = "\0".join(values)
    except TypeError:
        odd = next(i for i, value in enumerate(values) if not isinstance(value, str))
        problem = f"has {values[odd]!r:.40} in column {column}, but a column must hold strings."
        raise sentences.error(odd, f"{problem} To give numbers, make each token a dict.") from None
    if text.count("\0") >= len(values):
        return "\0".join(value.replace("\0", "\ufffd") for value in values)
    return text


def _split(*parts: bytes) -> tuple[Array, Array]:
    """The parts with a NUL before, between and after them, and where every NUL lies."""
    text = np.frombuffer(b"\0".join([b"", *parts, b""]), np.uint8)
    return text, (text == 0).nonzero()[0]


def _distinct(text: str) -> tuple[Array, int, str]:
    """The number of each value in a column's text; how many distinct ones there are; and their text."""
    utf8, bounds = _split(text.encode(*_UTF8))
    if len(bounds) <= _FEW:
        return np.arange(len(bounds) - 1, dtype=np.int32), len(bounds) - 1, text
    table = StringTable(min(len(bounds) // 2, 1 << 14))
    numbers = table.add(utf8, bounds[:-1], bounds[1:])
    return numbers, len(table), table.spans()[0][1:].tobytes().decode(*_UTF8)


def _spellings(text: str, n_words: int, rules: Array, number: Numberer) -> Array:
    """The number of each cue, for the words of a column's text and then `EDGE`, by each rule."""
    text = unicodedata.normalize("NFC", text)
    forms = [text.encode(*_UTF8), EDGE]
    if len(rules) > 1:
        for form in text.lower(), text.translate(_SHAPES):
            forms += form.encode(*_UTF8), EDGE
        forms.append(bytes(n_words))
    utf8, bounds = _split(*forms)
    ends = np.zeros((n_words + 1) * len(rules) + 1, np.int64)
    # No form is spelt out whole twice, and a character of an affix takes at most four bytes.
    keys = np.empty(len(utf8) + len(ends) * (2 + 4 * LONGEST_AFFIX), np.uint8)
    _spell(utf8, bounds, rules, keys, ends)
    return number(keys, ends[:-1], ends[1:]).reshape(-1, len(rules))


class Cues(NamedTuple):
    numbers: Array
    """Places × kinds, in int32. A cue that is not known is -1."""
    places: Array
    """Where each token lies."""
    words: Array
    """The number of each token's word."""
    spellings: Array
    """As `numbers`, for each word: the kinds that spell it."""


def find_cues(sentences: Sentences, templates: Templates, number: Numberer) -> Cues:
    """There must be a token."""
    ends, n_tokens = sentences.ends, len(sentences.tokens)
    places = np.arange(n_tokens) + np.arange(REACH, REACH * len(ends), REACH).repeat(ends[1:] - ends[:-1])
    cues = np.empty((n_tokens + REACH * len(ends), templates.n_kinds), np.int32)
    columns = []
    for column, rules in enumerate(templates.rules):
        numbers, n_words, text = _distinct(_column_text(sentences, column))
        spellings = _spellings(text, n_words, rules, number)
        columns.append((numbers, spellings))
        at = np.full(len(cues), n_words)
        at[places] = numbers
        cues[:, rules[0, 0] : rules[-1, 0] + 1] = spellings.take(at, axis=0)
    n_runs = len(templates.parts)
    keys, key_ends = np.empty(7 * len(cues) * n_runs, np.uint16), np.zeros(len(cues) * n_runs + 1, np.int64)
    _join(cues, templates.parts, keys, key_ends)
    cues[:, -n_runs:] = number(keys.view(np.uint8), key_ends[:-1], key_ends[1:]).reshape(-1, n_runs)
    return Cues(cues, places, *columns[0])


def are_cues(table: StringTable, templates: Templates) -> bool:
    """Whether these are the empty key, and then keys such as `find_cues` makes."""
    buffer, starts, ends = table.spans()
    if not len(starts) or ends[0] or (ends - starts)[1:].min(initial=2) < 2:
        return False
    kinds = np.append(-1, buffer[starts[1:]] + 256 * buffer[starts[1:] + 1].astype(np.int32))
    for kind in range(len(templates.spellings), templates.n_kinds):
        parts, runs = templates.parts[kind - len(templates.spellings), :, 0], np.flatnonzero(kinds == kind)
        size = 4 * np.count_nonzero(parts >= 0)
        if (ends[runs] - starts[runs] != 2 + size).any():
            return False
        cues = buffer[starts[runs, None] + np.arange(2, 2 + size)].view(np.uint32)
        if (cues >= len(kinds)).any() or (kinds[cues] != parts[parts >= 0]).any():
            return False
    return bool(kinds.max() < templates.n_kinds)
