"""The built-in features of words, and of tuples of a word and more columns."""

from operator import countOf
from typing import Any, Self

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, Sparse
from maxent.designs.linear import Linear
from maxent.features.cues import EDGE, are_cues, find_cues
from maxent.features.sentences import Sentences, TokenEncoder, sentence_error
from maxent.features.sparse import common_first, csr
from maxent.features.state import damaged, field, restore_table, strings_state, vector
from maxent.features.templates import MAX_COLUMNS, REACH, Form, templates
from maxent.kernels.jit import kernel
from maxent.kernels.strings import StringTable

_WINDOW = 2 * REACH + 1
_MANY = 2000
"""So many tokens repeat enough words to pay for scoring those apart."""


@kernel
def _list_inputs(
    cues: Array, places: Array, features: Array, inputs: Array, indices: Array, ends: Array
) -> None:
    used = 0
    for token in range(len(places)):
        for feature in range(len(features)):
            kind, offset = features[feature, 0], features[feature, 1]
            cue = cues[np.uint64(places[token] + offset), np.uint64(kind)]
            number = inputs[np.uint64((cue + 1) * _WINDOW + REACH + offset)]
            indices[np.uint64(used)] = number
            used += number >= 0
        ends[token + 1] = used


@kernel
def _add_rows(rows: Floats, numbers: Array, sums: Floats) -> None:
    """`sums += rows[numbers]`."""
    for token in range(len(numbers)):
        for tag in range(sums.shape[1]):
            sums[token, tag] += rows[np.uint64(numbers[token]), tag]


def _entries(cues: Array, places: Array, features: Array, inputs: Array) -> tuple[Array, Array]:
    """The inputs at the places, end to end, and where each place's end."""
    indices, ends = np.empty(len(places) * len(features), np.int32), np.zeros(len(places) + 1, np.int64)
    _list_inputs(cues, places, features, inputs, indices, ends)
    return indices[: ends[-1]], ends


class WordEncoder(TokenEncoder):
    """Input i is the cue c at the offset d, where `slots[i] = (c + 1) * _WINDOW + REACH + d`.

    `characters` says that most tokens in training were single characters, so that a sentence may be a string.
    """

    kind = "words"

    def __init__(self, n_columns: int, characters: bool, cues: StringTable, slots: Array) -> None:
        self.n_columns, self.n_inputs = n_columns, len(slots)
        self._characters, self._cues, self._slots = characters, cues, slots
        self._templates = templates(n_columns)
        self._inputs = np.full((len(cues) + 1) * _WINDOW, -1, np.int32)
        self._inputs[slots] = np.arange(len(slots))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.n_columns, self._characters, self._cues, self._slots)

    @classmethod
    def fit(cls, sentences: Sentences) -> tuple[Self, Sparse]:
        if (n_columns := sentences.n_columns or 1) > MAX_COLUMNS:
            problem = f"has {n_columns:,} columns, but the most is {MAX_COLUMNS:,}."
            raise sentences.error(0, f"{problem} Make each token a dict of features.")
        table, layout = StringTable(), templates(n_columns)
        table.add(np.zeros(0, np.uint8), np.zeros(1, np.int64), np.zeros(1, np.int64))
        cues = find_cues(sentences, layout, table.add)
        every = np.arange((len(table) + 1) * _WINDOW, dtype=np.int32)
        every[: 2 * _WINDOW] = -1  # cue 0 is the empty key
        indices, ends = _entries(cues.numbers, cues.places, layout.features, every)
        del cues
        slots, numbers = common_first(indices, len(every))
        characters = 2 * countOf(map(len, sentences.tokens), 1) > len(sentences.tokens)
        encoder = cls(n_columns, characters, table, slots.astype(np.int32))
        indices = numbers[indices]
        return encoder, csr(np.ones(len(indices)), indices, ends, len(slots))

    def check(self, sentences: Sentences) -> None:
        super().check(sentences)
        if sentences.first_string is not None and not self._characters:
            problem = "it is a string, which is read as characters, but the model was trained on words."
            remedy = 'Pass a list of words for each sentence, even for a single one: [["A", "dog"]].'
            raise sentence_error(sentences.first_string, f"{problem} {remedy}")

    def encode(self, sentences: Sentences) -> Sparse:
        self.check(sentences)
        if not sentences.tokens:
            return scipy.sparse.csr_array((0, self.n_inputs))
        cues = find_cues(sentences, self._templates, self._cues.find)
        return self._matrix(cues.numbers, cues.places, self._templates.features)

    def scores(self, sentences: Sentences, linear: Linear) -> Floats:
        """A word's own weights are summed once, however often it comes."""
        if len(sentences.tokens) < _MANY:
            return super().scores(sentences, linear)
        self.check(sentences)
        cues = find_cues(sentences, self._templates, self._cues.find)
        own = self._matrix(cues.spellings, np.arange(len(cues.spellings)), self._templates.own)
        scores = linear.scores(self._matrix(cues.numbers, cues.places, self._templates.context))
        _add_rows(linear.scores(own) - linear.intercept, cues.words, scores)
        return scores

    def _matrix(self, cues: Array, places: Array, features: Array) -> Sparse:
        indices, ends = _entries(cues, places, features, self._inputs)
        return csr(np.ones(len(indices)), indices, ends, self.n_inputs)

    def name(self, number: int) -> str:
        row, slot = divmod(int(self._slots[number]), _WINDOW)
        return self._cue_name(row - 1, slot - REACH)

    def _cue_name(self, cue: int, offset: int) -> str:
        key, spellings = self._cues.bytes_of(cue), self._templates.spellings
        kind = int.from_bytes(key[:2], "little")
        if kind >= len(spellings):
            parts = self._templates.runs[kind - len(spellings)].parts
            cues = np.frombuffer(key[2:], np.int32).tolist()
            return " & ".join(
                self._cue_name(c, offset + step) for c, (_, step) in zip(cues, parts, strict=True)
            )
        name, _, form, _ = spellings[kind]
        if form == Form.NOTHING:
            return name
        edge = "<START>" if offset < 0 else "<END>"
        value = edge if key[2:] == EDGE else key[2:].decode("utf-8", "replace")
        return f"{name}[{offset:+}]={value}" if offset else f"{name}={value}"

    def state(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "n_columns": self.n_columns,
            "characters": self._characters,
            "cues": strings_state(*self._cues.spans()),
            "slots": self._slots,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        if not 1 <= (n_columns := field(state, "n_columns", int)) <= MAX_COLUMNS:
            raise damaged("n_columns")
        cues, slots = restore_table(state, "cues"), vector(state, "slots", np.int32)
        if not are_cues(cues, templates(n_columns)):
            raise damaged("cues")
        if ((slots < 2 * _WINDOW) | (slots >= (len(cues) + 1) * _WINDOW)).any():
            raise damaged("slots")
        encoder = cls(n_columns, field(state, "characters", bool), cues, slots)
        if np.count_nonzero(encoder._inputs >= 0) != len(slots):
            raise damaged("slots")
        return encoder
