"""Plain lines of text, cut into tokens like those that a tagger was trained on."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Self
from unicodedata import category

from maxent.data.documents import TEXT, read_lines
from maxent.data.passage import Passage
from maxent.data.source import Source

_CLITIC = re.compile(r"(n't|'[^\W\d_]{1,2})")
_ELISION = re.compile(r"[^\W\d_]{1,6}'")
_ABBREVIATION = re.compile(r"([^\W\d_]{1,5}\.)+")
_HYPHENATED = re.compile(r"\w-\w")


def _kind(character: str) -> str:
    """`a` for what words are made of, in any script; `0` for a digit; a space; or the mark itself."""
    if character.isspace():
        return " "
    if character.isdigit():
        return "0"
    return "a" if category(character)[0] in "LMN" or character in "_\u200c\u200d" else character


def _plain(text: str) -> str:
    return text.replace("’", "'")


@dataclass(frozen=True)
class Splitting:
    """By default: words, numbers and marks of punctuation."""

    characters: bool = False
    hyphens: bool = True
    """Whether `well-known` is one token."""
    pieces: Sequence[str] = ()
    """Training's tokens such as `n't`, `'s`, `l'` and `Mr.`"""

    @classmethod
    def of(cls, words: Iterable[str]) -> Self:
        counts = Counter(words)
        if sum(n for word, n in counts.items() if len(word) == 1) >= 0.9 * counts.total():
            return cls(characters=True)
        hyphenated = sum(n for word, n in counts.items() if _HYPHENATED.search(word))
        pieces = {_plain(word).lower() for word in counts if "'" in _plain(word)}
        pieces = {piece for piece in pieces if _CLITIC.fullmatch(piece) or _ELISION.fullmatch(piece)}
        pieces |= {w for w, n in counts.items() if _ABBREVIATION.fullmatch(w) and n > counts[w[:-1]]}
        return cls(False, hyphenated >= counts["-"], sorted(pieces))

    def split(self, lines: Iterable[str]) -> list[list[str]]:
        if self.characters:
            return [list("".join(line.split())) for line in lines]
        pieces, joiners = set(self.pieces), "'’" + "-" * self.hyphens
        token = re.compile(rf"[a0]+(?:(?:[{joiners}]|\.(?=a\.)|(?<=0)[.,:/](?=0))[a0]+)*|(\S)\1*")
        sentences = []
        for line in lines:
            kinds = line.translate({ord(character): _kind(character) for character in set(line)})
            tokens, done = [], 0
            while match := token.search(kinds, done):
                start, done = match.span()
                word = line[start:done]
                if kinds[done : done + 1] == "." and (f"{word}." in pieces or "a.a" in match[0]):
                    word, done = f"{word}.", done + 1
                tokens += _parted(word, pieces)
            sentences.append(tokens)
        return sentences


def _parted(word: str, pieces: set[str]) -> list[str]:
    """`don't` as `do` and `n't`, or `l'eau` as `l'` and `eau`, if training had such pieces."""
    plain = _plain(word)
    first, last = plain.find("'"), plain.rfind("'")
    for cut in (last - 1, last):
        if cut > 0 and plain[cut:].lower() in pieces:
            return [word[:cut], word[cut:]]
    if 0 < first < len(word) - 1 and plain[: first + 1].lower() in pieces:
        return [word[: first + 1], word[first + 1 :]]
    return [word]


def read_text(source: Source, splitting: Splitting) -> Iterator[Passage]:
    """Each line is a sentence, even a blank one."""
    for table in read_lines(source):
        sentences = splitting.split(table.columns[TEXT].texts())
        ends = list(accumulate(map(len, sentences), initial=0))
        yield Passage({TEXT: list(chain.from_iterable(sentences))}, ends, table.origin)
