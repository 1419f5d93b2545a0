"""The one rule that gives a column its role: a magnitude, a category, free text or an ID."""

import re
import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from maxent.arrays import Array
from maxent.batch import Batch
from maxent.data.cells import CURRENCY, Kind, read_cell
from maxent.data.levels import level_of
from maxent.data.spelling import SECOND, evidence, remedy
from maxent.data.table import Scale, Table
from maxent.errors import RowError
from maxent.features.tokens import UNSPACED_SCRIPTS
from maxent.runtime.blocks import Blocks, LocalBlocks
from maxent.runtime.threads import parallel_map
from maxent.wording import quoted

MAGNITUDES = {"number": Kind.NUMBER, "boolean": Kind.BOOLEAN, "date": Kind.DATE, "vector": Kind.VECTOR}
LEFT_OUT = ("id", "ignore")
ROLES = (*MAGNITUDES, "category", "text", *LEFT_OUT)

_SAMPLE = 1024
_LONGEST_CLOCK = 1000 / 24
_SPACED_UNIT = re.compile("[0-9] [a-z]")
_WORTH_THREADS = 10_000
_ID_NAME = re.compile(r"(?i:index|rownames|(.*[_ .-])?(id|uuid|guid)|id[_ .-].*)|.*[a-z]I[dD]")
_COUNTER_NAME = re.compile(r"(?i)#|row.*|obs|instant|serial.*|.*(id|key|n[or]\.?|num|number)")
"""Weaker signs of an ID, which hold for a column that counts the rows."""
_CODE = re.compile(rf"(?!.*(?:{CURRENCY}))(?=.*[0-9]).*(?:[A-Z]|[0-9][-./][0-9]+[-./][0-9])")
"""Such as `12A`, `PC 17599` or `10.0.0.1`."""
_UNSPACED_PAIR = "[" + "".join(f"{chr(low)}-{chr(high)}" for low, high in UNSPACED_SCRIPTS) + "]{1,2}"


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def count_words(value: str) -> int:
    """Runs with a letter in them. In a script written without spaces, two characters make a word."""
    spaced = value if value.isascii() else re.sub(_UNSPACED_PAIR, " x ", value)
    return sum(any(map(str.isalpha, run)) for run in spaced.split())


@dataclass
class Profile:
    """What a column's cells are, in the rows of positive weight. The profiles of blocks add up."""

    kinds: Array
    """How many cells there are of each `Kind`."""
    units: Counter[str]
    whole: bool
    span: tuple[float, float]
    """The least and the greatest number or date."""
    categorical: bool
    leading_zeros: bool
    shown: set[tuple[Kind, int]]
    """The `evidence` for numbers and for dates."""
    comma: RowError | None
    """About a cell like `1,5`, in a source where that might be two values."""

    @classmethod
    def of(cls, table: Table, name: str, present: Array | slice) -> Self:
        column = table.columns[name]
        cells = column.cells
        own = cells.kinds[present]
        kinds = np.array([np.count_nonzero(own == int(kind)) for kind in Kind])
        units = Counter[str]()
        if cells.units is not None:
            counts = np.bincount(cells.units[present], minlength=len(cells.unit_names)).tolist()
            units = +Counter(dict(zip(cells.unit_names[1:], counts[1:], strict=True)))
        shown = {(kind, reading) for kind in (Kind.NUMBER, Kind.DATE) for reading in evidence(cells, kind)}
        comma = None
        if (Kind.NUMBER, SECOND) in shown and not table.spelling.has_decimal_commas:
            row = int(np.argmax(np.isnan(cells.first) & (cells.kinds == Kind.NUMBER)))
            problem = f"has {quoted(column.value(row).strip())}, which may be a number or a list."
            comma = table.fault(name, row, f"{problem} {remedy(Kind.NUMBER)}, or say that it is a category.")
        shown |= set(table.spelling.stated.items())
        valued = kinds[Kind.NUMBER] or kinds[Kind.DATE]
        values = np.fmax(cells.first, cells.second)[present] if valued else np.zeros(0)
        zeros = bool(kinds[Kind.NUMBER]) and column.has_leading_zeros()
        span = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        whole = not (kinds[Kind.NUMBER] and (values > np.floor(values)).any())
        return cls(kinds, units, whole, span, column.is_categorical, zeros, shown, comma)

    def __add__(self, other: "Profile") -> "Profile":
        return Profile(
            self.kinds + other.kinds,
            self.units + other.units,
            self.whole and other.whole,
            (min(self.span[0], other.span[0]), max(self.span[1], other.span[1])),
            self.categorical or other.categorical,
            self.leading_zeros or other.leading_zeros,
            self.shown | other.shown,
            self.comma or other.comma,
        )

    @property
    def unit(self) -> str:
        """The commonest unit, if it is a sign such as $, or is commoner than none."""
        unit, count = min(self.units.items(), key=lambda item: (-item[1], item[0]), default=("", 0))
        return unit if not unit[-1:].isalpha() or count > self.kinds[Kind.NUMBER] - self.units.total() else ""

    def magnitude(self) -> tuple[str, int, int]:
        """The magnitude that fits the most cells, how many those are, and how many are of other kinds."""
        kinds = self.kinds
        numbers = kinds[Kind.NUMBER] - self.units.total() + self.units[self.unit] + kinds[Kind.BOOLEAN]
        fits = {
            "boolean": kinds[Kind.BOOLEAN],
            "number": numbers,
            "date": kinds[Kind.DATE],
            "vector": kinds[Kind.VECTOR],
        }
        role = max(fits, key=fits.__getitem__) if any(fits.values()) else "number"
        return role, fits[role], kinds[Kind.NUMBER : Kind.FAULT].sum() - fits[role]

    @property
    def coded(self) -> bool:
        """Whether the type, or a leading zero as in 02134, says that the values are no magnitudes."""
        return self.categorical or (self.leading_zeros and self.whole)

    @property
    def may_be_names(self) -> bool:
        """Whether these are whole numbers with letters, or times with no date. A few such are categories."""
        clock = self.kinds[Kind.DATE] and self.span[0] >= 0 and self.span[1] < _LONGEST_CLOCK
        return bool(clock or (self.whole and self.unit[-1:].isalpha()))

    def is_named_an_id(self, name: str) -> bool:
        counts = self.whole and float(self.span[1]) - float(self.span[0]) + 1 == self.kinds[Kind.NUMBER] >= 10
        return is_id_name(name) or bool(counts and _COUNTER_NAME.fullmatch(name))

    def scale(self, role: str) -> Scale:
        kind = MAGNITUDES[role]
        readings = [reading for of, reading in self.shown if of == kind]
        return Scale(kind, self.unit, readings[0] if len(readings) == 1 else None)


@dataclass
class Sample:
    """A column's distinct values with the smallest hashes: a fair sample, whatever the blocks."""

    values: dict[int, str]
    filled: int

    @classmethod
    def of(cls, table: Table, name: str, present: Array | slice) -> Self:
        codes, values = table.columns[name].distinct
        counts = np.bincount(codes[present], minlength=len(values))
        levels = [
            level_of(value) if count else "" for value, count in zip(values, counts.tolist(), strict=True)
        ]
        filled = np.fromiter(map(bool, levels), bool, len(levels))
        checksums = (zlib.crc32(level.encode("utf-8", "surrogatepass")) for level in levels)
        mixed = np.fromiter(checksums, np.uint64, len(levels)) * np.uint64(0x9E3779B97F4A7C15)
        hashes, firsts = np.unique(
            ((mixed ^ mixed >> 29) * np.uint64(0xBF58476D1CE4E5B9))[filled], return_index=True
        )
        kept = zip(hashes.tolist(), np.flatnonzero(filled)[firsts[:_SAMPLE]].tolist(), strict=False)
        return cls({key: levels[at][:400] for key, at in kept}, int(counts @ filled))

    def __add__(self, other: "Sample") -> "Sample":
        return Sample(
            dict(sorted((self.values | other.values).items())[:_SAMPLE]), self.filled + other.filled
        )

    @property
    def distinct_share(self) -> float:
        """Distinct values over filled cells. Past the sample's size, the largest hash kept estimates it."""
        distinct = len(self.values) if len(self.values) < _SAMPLE else _SAMPLE * 2**64 / max(self.values)
        return distinct / max(self.filled, 1)

    @property
    def various(self) -> bool:
        return self.distinct_share > 0.85


def _role_by_kind(name: str, profile: Profile, alone: bool) -> str | None:
    """The role of a column that holds one kind of magnitude, unless its name or its codes say otherwise."""
    role, fitting, others = profile.magnitude()
    named = not alone and profile.is_named_an_id(name) and role == "number" and profile.whole
    return role if fitting and not (others or profile.coded or named or profile.may_be_names) else None


def _are_magnitudes(profile: Profile, sample: Sample) -> bool:
    """Whether any odd cells look like mistakes, which should be named, and not like codes or categories."""
    (_, fitting, others), values = profile.magnitude(), sample.values.values()
    many = len(values) > 20
    if profile.may_be_names and not (many or any(map(_SPACED_UNIT.search, values))):
        return False  # 2G and 3G, 1 North and 2 North, or 09:00 and 13:00
    cells = zip(values, map(read_cell, values), strict=True)
    odd = [value for value, cell in cells if cell.kind == Kind.WORD or cell.unit not in ("", profile.unit)]
    if fitting > others and (others <= max(1, fitting // 20) or (many and len(odd) <= 3)):
        return True
    if not many or (profile.whole and 2 * sum(bool(_CODE.match(value)) for value in odd) > len(odd)):
        return False
    amounts = 10 * profile.units.total() > 9 * sample.filled
    ranks = profile.whole and sample.distinct_share < 0.5
    return bool((fitting > others and sample.various) or (amounts and not ranks))


def _role_by_sample(name: str, profile: Profile, sample: Sample, alone: bool) -> str:
    if not profile.kinds[Kind.NUMBER :].any() and len(sample.values) < 2:
        return "ignore"
    (role, _, others), named = profile.magnitude(), not alone and profile.is_named_an_id(name)
    values = sample.values.values()
    if profile.kinds[Kind.FAULT] > others:
        return role
    if role != "boolean" and not (profile.coded or named) and _are_magnitudes(profile, sample):
        return role
    words = float(np.mean([count_words(value) for value in values]))
    if words >= (2 if alone else 4) or (words >= 1.5 and sample.distinct_share > 0.6 and sample.filled >= 10):
        return "text"
    if sample.various and (alone or named or sample.filled >= 20):
        return "text" if alone else "id"
    return "category"


def _fillers(batch: Batch) -> set[str]:
    return set(batch.rows.fillers())


def _summaries(batch: Batch, summary: type[Profile] | type[Sample], names: list[str]) -> tuple[object, ...]:
    present = slice(None) if batch.weights.all() else batch.weights > 0
    table = batch.rows.matched(names, complete=True)
    spread = parallel_map if len(table) >= _WORTH_THREADS else map
    return tuple(spread(lambda name: summary.of(table, name, present), names))


def assign_roles(
    batches: Blocks[Batch], names: list[str], stated: Mapping[str, str], expect_text: bool = False
) -> dict[str, tuple[str, Scale]]:
    """Each column's role, and the scale of a magnitude. The batches' rows are tables.

    With `expect_text`, the only column of words is text, however short they are.
    """
    fillers = set.intersection(*batches.gather(_fillers))
    roles = dict(stated)
    if not all(name in fillers or roles.get(name) in LEFT_OUT for name in names):
        roles = dict.fromkeys(fillers, "ignore") | roles
    alone = sum(roles.get(name) not in LEFT_OUT for name in names) == 1

    def summarise(summary: type[Profile] | type[Sample], some: list[str]) -> dict[str, object]:
        return dict(zip(some, batches.sum(_summaries, summary, some), strict=True)) if some else {}

    profiles: dict[str, Profile] = summarise(
        Profile, [n for n in names if roles.get(n, "number") in MAGNITUDES]
    )  # type: ignore[assignment]
    for name, profile in profiles.items():
        if roles.get(name) == "number":
            roles[name] = profile.magnitude()[0]
        elif name not in roles and (role := _role_by_kind(name, profile, alone)):
            roles[name] = role
    samples: dict[str, Sample] = summarise(Sample, [name for name in names if name not in roles])  # type: ignore[assignment]
    roles |= {name: _role_by_sample(name, profiles[name], sample, alone) for name, sample in samples.items()}
    worded = [name for name in samples if roles[name] == "category" and profiles[name].kinds[Kind.WORD]]
    if expect_text and "text" not in roles.values() and len(worded) == 1:
        roles[worded[0]] = "text"
    for name, profile in profiles.items():
        if profile.comma and roles[name] == "number" and name not in stated:
            raise profile.comma
    return {
        name: (roles[name], profiles[name].scale(roles[name]) if roles[name] in MAGNITUDES else Scale())
        for name in names
    }


def roles_in(table: Table, stated: Mapping[str, str]) -> dict[str, tuple[str, Scale]]:
    """As `assign_roles`, for one table whose rows weigh the same."""
    ones = np.ones(len(table))
    return assign_roles(LocalBlocks([Batch(table, ones, ones)]), list(table.columns), stated)
