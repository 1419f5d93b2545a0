"""The cues at each place of some sentences, as numbers.

A cue's key is its kind, in two bytes, and then a spelling's UTF-8 or the int32 number of each part of a run.
The empty key stands for no cue. The sentences lie end to end, with `REACH` places of `EDGE` around each.
"""

import unicodedata
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate, repeat
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from maxent.arrays import Array
from maxent.data.column import numbered
from maxent.features.sentences import Sentences
from maxent.features.templates import REACH, Form, Templates
from maxent.kernels.jit import kernel

EDGE = "\u2000"
"""What lies outside a sentence. No word is spelt so, since NFC replaces this character."""
_SHAPE = int(Form.SHAPE)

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
def _spell(text: Array, characters: Array, bounds: Array, rules: Array, keys: Array, ends: Array) -> None:
    """The key of each word by each rule.

    Character c starts at byte `characters[c]`, and form f of word w at character `bounds[f * n_words + w]`.
    """
    n_words, used = (len(ends) - 1) // len(rules), 0
    for word in range(n_words):
        for rule in range(len(rules)):
            kind, form, cut = rules[rule, 0], rules[rule, 1], rules[rule, 2]
            first, last = bounds[form * n_words + word], bounds[form * n_words + word + 1]
            if cut == 0 or abs(cut) < last - first:
                start = characters[last + cut if cut < 0 else first]
                keys[used], keys[used + 1] = kind & 255, kind >> 8
                used += 2
                for at in range(start, characters[first + cut if cut > 0 else last]):
                    byte = text[np.uint64(at)]
                    if form != _SHAPE or at == start or byte != text[at - 1] or byte > 127:
                        keys[np.uint64(used)] = byte
                        used += 1
            ends[word * len(rules) + rule + 1] = used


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


def _distinct(sentences: Sentences, column: int) -> tuple[Array, list[str]]:
    """The number of each token's value in a column, and the distinct values in NFC, with `EDGE` last."""
    tokens: Any = sentences.tokens
    with suppress(TypeError):
        values = map(itemgetter(column), tokens) if tokens and isinstance(tokens[0], tuple) else tokens
        numbers, distinct = numbered(values, len(tokens))
        return numbers, [*(unicodedata.normalize("NFC", word) for word in distinct), EDGE]
    odd = next(i for i, token in enumerate(tokens) if not isinstance(token[column], str))
    problem = f"has {tokens[odd][column]!r:.40} in column {column}, but a column must hold strings."
    raise sentences.error(odd, f"{problem} To give numbers, make each token a dict of features.")


def _spellings(words: list[str], rules: Array, number: Numberer) -> Array:
    """Words × rules: the number of each cue."""
    text, lengths = "".join(words), list(map(len, words))
    if len(rules) > 1:
        lower = list(map(str.lower, words))
        text = "".join([text, *lower, text.translate(_SHAPES)])
        lengths = [*lengths, *map(len, lower), *lengths, *repeat(0, len(words))]
    utf8 = np.frombuffer((text + " ").encode("utf-8", "surrogatepass"), np.uint8)
    characters = ((utf8 & 0xC0) != 0x80).nonzero()[0]
    bounds = np.fromiter(accumulate(lengths, initial=0), np.int64, len(lengths) + 1)
    ends = np.zeros(len(words) * len(rules) + 1, np.int64)
    # No form is spelt out whole twice, and a character of an affix takes at most four bytes.
    keys = np.empty(len(utf8) + len(ends) * (2 + 4 * int(np.abs(rules[:, 2]).max())), np.uint8)
    _spell(utf8, characters, bounds, rules, keys, ends)
    return number(keys, ends[:-1], ends[1:]).reshape(len(words), len(rules))


class Cues(NamedTuple):
    numbers: Array
    """Places × kinds, in int32. A cue that is not known is -1."""
    places: Array
    """Where each token lies."""


def find_cues(sentences: Sentences, templates: Templates, number: Numberer) -> Cues:
    ends, n_tokens = sentences.ends, len(sentences.tokens)
    places = np.arange(n_tokens) + np.arange(REACH, REACH * len(ends), REACH).repeat(ends[1:] - ends[:-1])
    cues = np.empty((n_tokens + REACH * len(ends), templates.n_kinds), np.int32)
    for column, rules in enumerate(templates.rules):
        numbers, words = _distinct(sentences, column)
        at = np.full(len(cues), len(words) - 1)
        at[places] = numbers
        cues[:, rules[0, 0] : rules[-1, 0] + 1] = _spellings(words, rules, number).take(at, axis=0)
    n_runs = len(templates.parts)
    keys, key_ends = np.empty(7 * len(cues) * n_runs, np.uint16), np.zeros(len(cues) * n_runs + 1, np.int64)
    _join(cues, templates.parts, keys, key_ends)
    cues[:, -n_runs:] = number(keys.view(np.uint8), key_ends[:-1], key_ends[1:]).reshape(-1, n_runs)
    return Cues(cues, places)
