"""Some whole sentences of a file, with all that is needed to write them back."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from maxent.batch import Origin

_SPAN_TAG = re.compile(r"O|[BIESLUM](-.+)?")


@dataclass(frozen=True)
class Passage:
    columns: dict[str, Sequence[Any]]
    """Each has a value for each token."""
    ends: list[int]
    """Sentence i has the tokens from `ends[i]` to `ends[i + 1]`."""
    origin: Origin
    """The line on which each sentence starts."""
    text: Sequence[Any] = ()
    """What was read: every line with its end, or every JSON record."""
    places: Sequence[int] = ()
    """Where each token's line is in `text`, if a token has a line."""

    def __len__(self) -> int:
        return len(self.ends) - 1


def look_like_spans(tags: Iterable[Any]) -> bool:
    """Whether nearly all are like `O` and `B-X`. Bare letters are not enough: they may be grades."""
    tags = list(tags)
    marks = [tag for tag in tags if isinstance(tag, str) and _SPAN_TAG.fullmatch(tag)]
    inside = any(tag.startswith(("B-", "I-")) for tag in marks) or set(marks) == {"B", "I", "O"}
    return inside and len(marks) >= 0.9 * len(tags)
