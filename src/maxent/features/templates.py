"""Which built-in features a token has.

A *cue* is something that holds at one place in a sentence: a spelling of the word or of another column, or a
run of such spellings that starts there. A feature is a cue at an offset from the token. Model files number
the kinds of cue as they are listed here, so another list needs another `WordEncoder.kind`.
"""

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

REACH = 2
"""No feature looks further from its token than this."""
MAX_COLUMNS = 1000


class Form(IntEnum):
    WRITTEN = 0
    LOWER = 1
    SHAPE = 2
    NOTHING = 3


class WordCue(NamedTuple):
    name: str
    offsets: tuple[int, ...]
    form: Form = Form.WRITTEN
    cut: int = 0
    """The characters in a prefix, or minus those in a suffix. A word with fewer has no such affix."""


class Run(NamedTuple):
    parts: tuple[tuple[str, int], ...]
    """The name of each spelling, and how far it lies after the first."""
    offsets: tuple[int, ...]


def _run(name: str, length: int, *offsets: int) -> Run:
    return Run(tuple((name, step) for step in range(length)), offsets)


WORD = [
    WordCue("constant", (0,), Form.NOTHING),
    WordCue("written", (0,)),
    WordCue("word", (-1, 0, 1), Form.LOWER),
    WordCue("shape", (0,), Form.SHAPE),
    *(WordCue(f"prefix{n}", (0,), Form.LOWER, n) for n in (1, 2, 3, 4, 5)),
    *(WordCue(f"suffix{n}", (0,), Form.LOWER, -n) for n in (1, 2, 3, 4, 5, 6)),
]
WORD_RUNS = [_run("word", 2, -1, 0), _run("shape", 2, -1, 0)]
LONGEST_AFFIX = max(abs(spelling.cut) for spelling in WORD)


def _column(name: str) -> tuple[WordCue, list[Run]]:
    runs = [_run(name, 2, -2, -1, 0, 1), _run(name, 3, -2, -1, 0), Run((("word", 0), (name, 0)), (0,))]
    return WordCue(name, (-2, -1, 0, 1, 2)), runs


class Templates:
    """The kinds of cue, for tokens of some number of columns: the word's spellings, each column, the runs."""

    def __init__(self, n_columns: int) -> None:
        columns = [_column(f"column{number}") for number in range(1, n_columns)]
        self.spellings = WORD + [spelling for spelling, _ in columns]
        self.runs = WORD_RUNS + [run for _, runs in columns for run in runs]
        cues: list[WordCue | Run] = [*self.spellings, *self.runs]
        self.n_kinds = len(cues)
        self.features = np.array([(kind, at) for kind, cue in enumerate(cues) for at in cue.offsets])
        """The kind and offset of each feature."""
        own = (self.features[:, 0] < len(WORD)) & (self.features[:, 1] == 0)
        self.own, self.context = self.features[own], self.features[~own]
        """The features that depend on the token's word alone, and the rest."""
        rules = np.array([(kind, each.form, each.cut) for kind, each in enumerate(self.spellings)])
        self.rules = np.split(rules, range(len(WORD), len(rules)))
        """For each column: the kind, form and cut of its spellings."""
        kinds = {spelling.name: kind for kind, spelling in enumerate(self.spellings)}
        self.parts = np.full((len(self.runs), 3, 2), -1)
        """For each run: the kind and step of its parts, and then -1."""
        for parts, run in zip(self.parts, self.runs, strict=True):
            parts[: len(run.parts)] = [(kinds[name], step) for name, step in run.parts]


templates = lru_cache(maxsize=16)(Templates)
