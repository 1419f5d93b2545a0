"""The encoder of raw text."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from maxent.arrays import Floats, Sparse
from maxent.data.cells import is_missing
from maxent.data.levels import text_of
from maxent.data.table import Table
from maxent.errors import RowError
from maxent.features.encoder import Encoder
from maxent.features.forms import form_of, settled, wrong_form
from maxent.features.recipes import FAMILIES, Recipe
from maxent.features.sparse import side_by_side, stacked
from maxent.features.state import damaged, field, restore_table, strings_state, vector
from maxent.features.terms import count_terms
from maxent.features.tokens import Tokenizer, Tokens, split, split_with
from maxent.features.weighting import weigh
from maxent.kernels.strings import StringTable
from maxent.runtime.threads import parallel_map

_CHUNK = 1 << 17
"""Characters handled at a time, so that their terms stay in the processor's cache."""


def checked_texts(texts: list[Any]) -> list[str]:
    """Each row is a string, or is missing, as an empty cell of a frame is."""
    if set(map(type, texts)) <= {str}:
        return texts
    for row, text in enumerate(texts):
        if not (isinstance(text, str) or is_missing(text)):
            raise RowError(
                row, f"expected a string, but got {text!r:.40}.{' Decode it.' * isinstance(text, bytes)}"
            )
    return list(map(text_of, texts))


def chunks(texts: Sequence[str]) -> list[Sequence[str]]:
    """The rows, in runs of about `_CHUNK` characters."""
    cuts, size = [0], 0
    for row, text in enumerate(texts):
        if size > _CHUNK:
            cuts.append(row)
            size = 0
        size += len(text)
    return [texts[start:stop] for start, stop in pairwise([*cuts, len(texts)])]


def tokenize(texts: Sequence[str], tokenizer: Tokenizer | None) -> Tokens:
    return split(texts) if tokenizer is None else split_with(tokenizer, texts)


class Vocabulary(NamedTuple):
    """The terms of one family, with the scale of each, and the length that they give a row."""

    terms: StringTable
    scales: Floats
    length: float


def family_lengths(recipe: Recipe) -> list[float]:
    """The length of each family's part of a row, such that a whole row has length 1."""
    shares = [FAMILIES[family].share for family in recipe.families]
    return [math.sqrt(share / sum(shares)) for share in shares]


def _absent_tokenizer(_: str) -> list[str]:
    raise ValueError(
        "This model was trained with its own tokenizer, and a model file holds no code. "
        "Load it in Python with maxent.load(path, tokenizer=...)."
    )


class TextEncoder(Encoder):
    """One input for each term of each family in the recipe."""

    kind = "text"
    recipe: Recipe

    def __init__(self, recipe: Recipe, vocabularies: list[Vocabulary], tokenizer: Tokenizer | None) -> None:
        self.recipe, self.vocabularies, self.tokenizer = recipe, vocabularies, tokenizer
        self.n_inputs = sum(len(vocabulary.scales) for vocabulary in vocabularies)

    @property
    def takes_text(self) -> bool:
        return True

    def names(self) -> list[str]:
        return [
            name
            for family, vocabulary in zip(self.recipe.families, self.vocabularies, strict=True)
            for name in map(FAMILIES[family].name_format.format, vocabulary.terms.strings())
        ]

    def encode(self, rows: Any) -> Sparse:
        rows = settled(rows)
        if not (type(rows) is list and rows and type(rows[0]) is str):
            if isinstance(rows, Table) and len(rows.columns) == 1:
                rows = next(iter(rows.columns.values())).texts()
            elif form_of(rows) not in ("text", None):
                raise wrong_form("a list of strings", rows)
        parts = chunks(checked_texts(rows))
        if len(parts) == 1 or self.tokenizer:  # a user's function need not be safe on threads
            return stacked([self._encode(part) for part in parts])
        return stacked(parallel_map(self._encode, parts))

    def _encode(self, texts: Sequence[str]) -> Sparse:
        tokens = tokenize(texts, self.tokenizer)
        parts = []
        for family, (terms, scales, length) in zip(self.recipe.families, self.vocabularies, strict=True):
            counts = count_terms(tokens, FAMILIES[family], terms, grow=False)
            parts.append(weigh(counts, self.recipe.weighting, scales, length))
        return parts[0] if len(parts) == 1 else side_by_side(parts)

    def state(self) -> dict[str, Any]:
        families = [
            {"terms": strings_state(*terms.spans()), "scales": scales, "length": length}
            for terms, scales, length in self.vocabularies
        ]
        own_tokenizer = self.tokenizer is not None
        return {
            "kind": self.kind,
            "recipe": str(self.recipe),
            "families": families,
            "tokenizer": own_tokenizer,
        }

    @classmethod
    def restore(cls, state: dict[str, Any], tokenizer: Tokenizer | None) -> Self:
        recipe, families = Recipe.parse(field(state, "recipe", str)), field(state, "families", list)
        if len(families) != len(recipe.families):
            raise damaged("families")
        vocabularies = []
        for saved in families:
            terms, length = restore_table(saved, "terms"), field(saved, "length", float)
            if not 0 < length <= 1:
                raise damaged("length")
            vocabularies.append(Vocabulary(terms, vector(saved, "scales", np.float64, len(terms)), length))
        if field(state, "tokenizer", bool):
            return cls(recipe, vocabularies, tokenizer or _absent_tokenizer)
        if tokenizer is not None:
            raise ValueError("This model was trained with the built-in tokenizer, so it cannot use another.")
        return cls(recipe, vocabularies, None)
