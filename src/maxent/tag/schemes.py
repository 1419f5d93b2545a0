"""How tags mark spans, and which sequences of them the training data's scheme allows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from maxent.arrays import Array, Floats
from maxent.runtime.cached import cached_property

_SPAN_TAG = re.compile(r"([BIESLUM])(?:[-_](.+))?", re.DOTALL)
_ALPHABETS = (set("BIOES"), set("BILOU"), set("BMEOS"))
_SYNONYMS = {"M": "I", "L": "E", "U": "S"}
_STRAYS = 0.25
"""A rule that more than this share of the training spans break is no rule."""

Marking = Literal["always", "between", "free"]
"""When an end of a span has its mark, B or E: always; only beside a span of its type; or by no rule."""


class Spans(NamedTuple):
    """Span i holds the tokens from `starts[i]` up to `stops[i]`, counted through all the sentences."""

    starts: Array
    stops: Array
    types: Array


def edges(ends: Array) -> tuple[Array, Array]:
    """The first and the last token of each sentence that has any."""
    filled = ends[1:] > ends[:-1]
    return ends[:-1][filled], ends[1:][filled] - 1


def _parsed(tag: Any) -> tuple[str, str]:
    """A tag's role and type. A run of a tag that belongs to no scheme is a span of its own."""
    if match := _SPAN_TAG.fullmatch(str(tag)):
        return _SYNONYMS.get(match[1], match[1]), match[2] or ""
    return ("O", "") if tag == "O" else ("I", str(tag))


class SpanTags:
    """Reads spans from any sequence of these tags, legal or not, as conlleval and seqeval do."""

    def __init__(self, tags: Sequence[Any]) -> None:
        parts = [_parsed(tag) for tag in tags]
        self.names = sorted({name for role, name in parts if role != "O"})
        """The types of span. That of a bare B or I is the empty string."""
        numbers = {name: number for number, name in enumerate(self.names)}
        self.types = np.array([-1 if role == "O" else numbers[name] for role, name in parts], np.intp)
        self.roles = np.array([role for role, _ in parts])
        self.may_go_on = (self.roles == "B") | (self.roles == "I")
        self.may_follow = (self.roles == "I") | (self.roles == "E")

    def alike(self, before: Array, after: Array) -> Array:
        """Whether two tags are in spans of one type."""
        return np.asarray((self.types[before] == self.types[after]) & (self.types[after] >= 0))

    def joined(self, before: Array, after: Array) -> Array:
        """Whether two neighbouring tags are in one span."""
        return np.asarray(self.alike(before, after) & self.may_go_on[before] & self.may_follow[after])

    def pairs(self) -> tuple[Array, Array]:
        """Every tag before every tag, to be broadcast."""
        numbers = np.arange(len(self.types))
        return numbers[:, None], numbers[None, :]

    def type_has(self, role: str) -> Array:
        """For each tag, whether its type has a tag with this role."""
        return np.isin(self.types, self.types[self.roles == role])

    def read(self, tags: Array, ends: Array) -> Spans:
        joined = np.zeros(len(tags) + 1, bool)
        joined[1:-1] = self.joined(tags[:-1], tags[1:])
        joined[ends] = False
        inside = self.types[tags] >= 0
        starts = np.flatnonzero(inside & ~joined[:-1])
        return Spans(starts, np.flatnonzero(inside & ~joined[1:]) + 1, self.types[tags[starts]])


def _look_like_a_scheme(classes: list[Any]) -> bool:
    if not all(isinstance(tag, str) and (tag == "O" or _SPAN_TAG.fullmatch(tag)) for tag in classes):
        return False
    letters = {tag[0] for tag in classes}
    if any(len(tag) > 1 for tag in classes):
        return True
    # Single letters may mean anything, as B and M do for benign and malignant, or S, M and L for sizes.
    if not any(letters <= alphabet for alphabet in _ALPHABETS):
        return False
    if letters & set("ML"):
        return "B" in letters and bool(letters & set("EL"))
    return len(letters) > 1 and (bool(letters & set("IO")) or letters >= set("BE"))


def _marking(marked: Array, weights: Floats, strays: float) -> Marking:
    """From whether each span has its mark, at an end where it touches no other of its type."""
    share = np.average(marked, weights=weights)
    return "always" if share >= 1 - strays else "between" if share <= strays else "free"


@dataclass(frozen=True)
class Scheme:
    """IOB2 always marks starts, IOE2 stops, and BIOES, BILOU and BMES both. IOB1 and IOE1 mark neither."""

    classes: tuple[str, ...]
    starts: Marking
    stops: Marking

    @classmethod
    def of(cls, classes: Array, tags: Array, ends: Array, counts: Floats | None = None) -> "Scheme | None":
        """The scheme that training tags follow, or None if they mark no spans. A sentence has a count."""
        if not _look_like_a_scheme(names := classes.tolist()):
            return None
        reader = SpanTags(names)
        spans, roles = reader.read(tags, ends), set(reader.roles.tolist())
        if not len(spans.starts):
            return None
        touching = np.zeros(len(tags) + 1, bool)
        touching[1:-1] = reader.alike(tags[:-1], tags[1:])
        touching[ends] = False
        firsts = spans.starts[~touching[spans.starts]]
        lasts = spans.stops[~touching[spans.stops]] - 1
        weights = np.ones(len(tags)) if counts is None else np.repeat(counts, np.diff(ends))
        # With B and E but no S, a span of one token has to do without one of its marks.
        strays = 0.0 if roles >= set("BE") and "S" not in roles else _STRAYS
        starts = _marking(~reader.may_follow[tags[firsts]], weights[firsts], strays)
        stops = _marking(~reader.may_go_on[tags[lasts]], weights[lasts], strays)
        if reader.names == [""] and starts == stops == "free":
            return None
        return cls(tuple(names), starts, stops)

    @cached_property
    def reader(self) -> SpanTags:
        return SpanTags(self.classes)

    @property
    def name(self) -> str:
        letters = {tag[0] for tag in self.classes}
        if letters & set("LU"):
            return "BILOU"
        if "M" in letters or (letters >= set("BE") and not letters & set("IO")):
            return "BMES"
        if "S" in letters or letters >= set("BE"):
            return "BIOES"
        family, marking = ("IOE", self.stops) if "E" in letters else ("IOB", self.starts)
        return family + {"always": "2", "between": "1", "free": ""}[marking]

    @cached_property
    def penalties(self) -> tuple[Floats, Floats, Floats]:
        """0 or -inf for each first tag, each transition and each last tag.

        A rule binds a type only if the type has the tags to obey it, so that every tag can be reached.
        """
        reader = self.reader
        joined, alike = reader.joined(*reader.pairs()), reader.alike(*reader.pairs())

        def bound(marking: Marking, mark: str, unmarked: Array) -> tuple[Array, Array]:
            """The tags that need a neighbour on one side, and the pairs that are such neighbours."""
            if marking == "always":
                return unmarked & reader.type_has(mark), joined
            return (reader.roles == mark) & reader.type_has("I") & (marking == "between"), alike

        not_first, may_precede = bound(self.starts, "B", reader.may_follow)
        not_last, may_succeed = bound(self.stops, "E", reader.may_go_on)
        forbidden = (not_first & ~may_precede) | (not_last[:, None] & ~may_succeed)
        first, transitions, last = (np.where(no, -np.inf, 0.0) for no in (not_first, forbidden, not_last))
        return first, transitions, last

    def state(self) -> dict[str, Any]:
        return {"starts": self.starts, "stops": self.stops}

    @classmethod
    def restore(cls, state: dict[str, Any], classes: Array) -> "Scheme":
        markings = state["starts"], state["stops"]
        if not _look_like_a_scheme(classes.tolist()) or not set(markings) <= set(get_args(Marking)):
            raise ValueError("its scheme does not fit its tags")
        return cls(tuple(classes.tolist()), *markings)
