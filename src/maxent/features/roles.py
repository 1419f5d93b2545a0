"""The one rule that says whether a column is a number, a category, free text or an ID."""

import re
import zlib
from dataclasses import dataclass, field
from heapq import nsmallest
from itertools import compress
from typing import Self

import numpy as np

from maxent.arrays import Floats
from maxent.errors import RowError
from maxent.features.columns import Column, TextColumn
from maxent.features.tokens import UNSPACED_SCRIPTS

LEFT_OUT = ("id", "ignore")
ROLES = ("number", "category", "text", *LEFT_OUT)

_SAMPLE = 1024
_ID_NAME = re.compile(r"(?i:|index|unnamed: 0|rownames|(.*[_ .-])?(id|uuid|guid)|id[_ .-].*)|.*[a-z]I[dD]")
_CODE = re.compile(r"^ *0[0-9]+ *$", re.MULTILINE)
_UNSPACED_PAIR = "[" + "".join(f"{chr(low)}-{chr(high)}" for low, high in UNSPACED_SCRIPTS) + "]{1,2}"


def _count_words(value: str) -> int:
    """Runs with a letter in them. In a script written without spaces, two characters make a word."""
    spaced = value if value.isascii() else re.sub(_UNSPACED_PAIR, " x ", value)
    return sum(any(map(str.isalpha, run)) for run in spaced.split())


def _hashed(value: str) -> int:
    mixed = zlib.crc32(value.encode("utf-8", "surrogatepass")) * 0x9E3779B97F4A7C15 % 2**64
    return (mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9 % 2**64


@dataclass
class Profile:
    """What the rule needs to know of a column. Profiles of blocks add up to the profile of the whole."""

    numbers: int = 0
    words: int = 0
    """Cells that are neither a number nor missing."""
    filled: int = 0
    low: float = np.inf
    high: float = -np.inf
    total: float = 0.0
    whole: bool = True
    coded: bool = False
    """The type, or a leading zero as in 02134, says that the values are not magnitudes."""
    sample: dict[int, str] = field(default_factory=dict)
    """The distinct values with the smallest hashes: a fair sample, whatever the blocks."""
    stray: RowError | None = None

    @classmethod
    def of(cls, column: Column, row_weights: Floats) -> Self:
        values, word_rows = column.parsed()
        present = row_weights > 0
        if not present.all():
            word_rows = list(compress(word_rows, present[word_rows]))
        values = values[present & np.isfinite(values)]
        profile = cls(len(values), len(word_rows), len(values))
        if len(values):
            profile.low, profile.high = float(values.min()), float(values.max())
            profile.whole = bool((values == np.floor(values)).all()) and profile.high - profile.low < 2**62
            profile.total = values.sum() if profile.whole and abs(profile.high) < 2**62 else 0.0
        if word_rows:
            remedy = "Correct it, or say that the column is a category."
            profile.stray = column.stray_word(word_rows[0], remedy)
        if isinstance(column, TextColumn):
            digits = bool(len(values)) and profile.whole
            profile.coded = column.categorical or (digits and bool(_CODE.search("\n".join(column.cells()))))
        else:
            profile.numbers = int(present.sum())  # NaN is an error here, not a missing cell
        if word_rows or profile.coded or _ID_NAME.fullmatch(column.name):
            codes, levels = column.levels
            texts, counts = list(map(str.strip, levels)), np.bincount(codes[present], minlength=len(levels))
            hashed = {_hashed(value): value for value in compress(texts, counts.tolist()) if value}
            profile.filled = int(counts @ np.fromiter(map(bool, texts), bool, len(texts)))
            profile.sample = {key: hashed[key][:400] for key in nsmallest(_SAMPLE, hashed)}
        return profile

    def __add__(self, other: "Profile") -> "Profile":
        return Profile(
            self.numbers + other.numbers,
            self.words + other.words,
            self.filled + other.filled,
            min(self.low, other.low),
            max(self.high, other.high),
            self.total + other.total,
            self.whole and other.whole,
            self.coded or other.coded,
            dict(nsmallest(_SAMPLE, (self.sample | other.sample).items())),
            self.stray or other.stray,
        )

    @property
    def distinct_share(self) -> float:
        """Distinct values over filled cells. Past the sample's size, the largest hash kept estimates it."""
        distinct = len(self.sample) if len(self.sample) < _SAMPLE else _SAMPLE * 2**64 / max(self.sample)
        return distinct / max(self.filled, 1)

    @property
    def counts_rows(self) -> bool:
        """Whether the values are 0, 1, 2... or 1, 2, 3..., once each, and too many to be chance."""
        once_each = self.high - self.low + 1 == self.numbers == 2 * self.total / max(self.low + self.high, 1)
        return self.whole and self.numbers >= 50 and self.low in (0, 1) and once_each


def role_of(name: str, profile: Profile, *, alone: bool) -> str:
    """The column's role. One that is `alone` in its table is never left out."""
    named_id = not alone and bool(_ID_NAME.fullmatch(name))
    if not profile.numbers and not profile.words:
        return "category" if profile.sample else "ignore"
    if not profile.coded and profile.numbers > profile.words:
        if not profile.words:
            if named_id and profile.whole:
                return "id" if profile.distinct_share > 0.85 else "category"
            return "id" if profile.counts_rows and not alone else "number"
        if profile.stray and not named_id and _are_strays(profile):
            raise profile.stray
    words = float(np.mean([_count_words(value) for value in profile.sample.values()]))
    if words >= (2 if alone else 4) or (
        words >= 1.5 and profile.distinct_share > 0.6 and profile.filled >= 10
    ):
        return "text"
    if profile.distinct_share > 0.85:
        if alone:
            return "text"
        if named_id or profile.filled >= 20:
            return "id"
    return "category"


def role_in(column: Column, *, alone: bool) -> str:
    """The role of a column that is all in one piece, and whose rows weigh the same."""
    return role_of(column.name, Profile.of(column, np.ones(len(column.parsed()[0]))), alone=alone)


def _are_strays(profile: Profile) -> bool:
    """Whether the words among a column's numbers look like mistakes, not like values such as "5+"."""
    spelt = TextColumn("", list(profile.sample.values())).parsed()[1]
    rare = profile.words <= max(1, profile.numbers // 20)
    return rare or (len(spelt) <= 3 and len(profile.sample) > 20)
