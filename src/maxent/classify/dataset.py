"""Labelled rows that have been read once, and can be encoded by any recipe: whole, or in folds."""

import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, Matrix
from maxent.batch import Batch
from maxent.classify.held_out import Criterion
from maxent.classify.regression import Schema
from maxent.designs.survey import check_matrix
from maxent.features import Draft, Encoder, Recipe
from maxent.features.corpus import Corpus
from maxent.features.encoder import InputNamer
from maxent.features.sparse import stacked
from maxent.features.table_draft import TableDraft
from maxent.features.tokens import Tokens
from maxent.runtime.blocks import Blocks, LocalBlocks
from maxent.runtime.cached import cached_property
from maxent.runtime.threads import parallel_map
from maxent.settings import Settings
from maxent.validation.folds import Folds, Rows, Shares, deal
from maxent.validation.keys import Identities, identify, name_keys

T = TypeVar("T")

_WORD_COUNTS = Recipe(("words",), "count")
"""What a text is known by when it is dealt to a fold. Counts owe nothing to the other rows."""


class Fold(NamedTuple):
    training: Blocks[Batch]
    held_out: Blocks[Batch]
    """Without class weights."""
    schema: Schema


class Encoded(NamedTuple):
    encoder: Encoder
    examples: Blocks[Batch]
    schema: Schema


@dataclass
class Dataset:
    draft: Draft
    classes: Array
    targets: Blocks[Batch]
    """Numbered, and without their rows."""
    class_factors: Floats
    settings: Settings
    multilabel: bool
    number_variance: float | None = None
    """For each `Schema`, once it is chosen."""

    @cached_property
    def class_keys(self) -> Array:
        return name_keys(map(_spelling, self.classes.tolist()))

    @cached_property
    def dealt(self) -> Folds:
        encoder, examples, _ = self._shared or self._encoded(*self.draft.encode(_WORD_COUNTS, self.targets))
        rows = identify(examples, encoder.names()).zip(self.targets).map(_rows, self.class_keys, light=True)
        for corpus in _corpora(self.draft):
            rows = rows.zip(corpus.tokens).map(_with_wordings)
        return deal(rows, self.settings.seed, multilabel=self.multilabel)

    @property
    def total_weight(self) -> float:
        """With class weights."""
        return self.targets.map(_weighted, self.class_factors, light=True).sum(_total_weight)

    @property
    def criterion(self) -> Criterion:
        return Criterion(self.class_factors, 1 / self.dealt.n_rows)

    def whole(self, recipe: Recipe) -> Encoded:
        encoder, examples, schema = self._shared or self._encoded(*self.draft.fit(recipe, self.targets))
        examples = _merged(examples, _join_batches).map(_weighted, self.class_factors, light=True)
        return Encoded(encoder, examples, replace(schema, number_variance=self.number_variance))

    def folds(self, recipe: Recipe, numbers: range) -> list[Fold]:
        """Text is weighted afresh in each fold, so that neither a held-out word nor its label is known."""
        shares = _merged(self.dealt.shares, _join_shares)
        self.draft.prepare(recipe)

        def fold(number: int) -> Fold:
            outside = self.targets.zip(self.dealt.shares).map(_outside, number, light=True)
            _, examples, schema = self._shared or self._encoded(*self.draft.encode(recipe, outside))
            dealt = _merged(examples, _join_batches).zip(shares)
            training = dealt.map(_side, number, False).map(_weighted, self.class_factors, light=True)
            held_out = dealt.map(_side, number, True)
            return Fold(training, held_out, replace(schema, number_variance=self.number_variance))

        return parallel_map(fold, numbers)

    @cached_property
    def _shared(self) -> Encoded | None:
        """Rows with no text have one encoding."""
        return None if self.draft.has_text else self._encoded(*self.draft.fit(Recipe(), self.targets))

    def _encoded(self, encoder: Encoder, matrices: Blocks[Matrix]) -> Encoded:
        name_input, standardized = InputNamer(encoder), _standardized(encoder, self.settings)
        schema = Schema(len(self.classes), standardized, name_input, _ClassNamer(self.classes))
        return Encoded(encoder, matrices.zip(self.targets).map(_with_inputs, name_input), schema)


def _spelling(label: Any) -> str:
    """One text for a label, whether it came as a text, a number or a boolean."""
    text = str(label).lower()
    with suppress(ValueError):
        return str(float(text))
    return text


def _rows(block: tuple[Identities, Batch], class_keys: Array) -> Rows:
    identities, batch = block
    wordings = np.zeros(len(batch), np.uint64)
    if batch.targets.ndim == 1:
        return Rows(*identities, wordings, class_keys[batch.targets], batch.weights)
    (members, labels), strata = np.nonzero(batch.targets), np.zeros(len(batch), np.uint64)
    np.add.at(strata, members, class_keys[labels])
    return Rows(*identities, wordings, strata, batch.weights)


def _corpora(draft: Draft) -> list[Corpus]:
    if isinstance(draft, TableDraft):
        return list(draft.corpora.values())
    return [draft] if isinstance(draft, Corpus) else []


def _with_wordings(block: tuple[Rows, list[Tokens]]) -> Rows:
    rows, parts = block
    digests = [
        zlib.crc32(tokens.buffer.data[start:stop])
        for tokens in parts
        for start, stop in pairwise(tokens.edges.tolist())
    ]
    return rows._replace(wordings=rows.wordings + np.array(digests, np.uint64))


def _merged(blocks: Blocks[T], join: Callable[[Sequence[T]], T]) -> Blocks[T]:
    """Blocks in memory as one, so that many small files fit as one file does."""
    return (
        LocalBlocks([join(blocks.items)]) if isinstance(blocks, LocalBlocks) and len(blocks) > 1 else blocks
    )


def _join_batches(batches: Sequence[Batch]) -> Batch:
    matrices = [batch.rows for batch in batches]
    dense = all(isinstance(matrix, np.ndarray) for matrix in matrices)
    return Batch(
        np.concatenate(matrices) if dense else stacked(list(map(scipy.sparse.csr_array, matrices))),
        np.concatenate([batch.targets for batch in batches]),
        np.concatenate([batch.weights for batch in batches]),
    )


def _join_shares(shares: Sequence[Shares]) -> Shares:
    return Shares(*map(np.concatenate, zip(*shares, strict=True)))


def _weighted(batch: Batch, class_factors: Floats) -> Batch:
    return (
        replace(batch, weights=batch.weights * class_factors[batch.targets])
        if batch.targets.ndim == 1
        else batch
    )


def _total_weight(batch: Batch) -> float:
    return float(batch.weights.sum())


def _with_inputs(block: tuple[Matrix, Batch], name_input: InputNamer) -> Batch:
    matrix, targets = block
    with targets.origin.naming_rows():
        check_matrix(matrix, name_input)
    return Batch(matrix, targets.targets, targets.weights)


def _outside(block: tuple[Batch, Shares], fold: int) -> Batch:
    targets, shares = block
    return replace(targets, weights=targets.weights * shares.side(fold, held_out=False))


def _side(block: tuple[Batch, Shares], fold: int, held_out: bool) -> Batch:
    """In an order of their own, and with equal rows as one, since where a rough fit stops depends on both."""
    examples, shares = block
    weights = examples.weights * shares.side(fold, held_out)
    rows = np.flatnonzero(weights)
    rows = rows[np.argsort(shares.kinds[rows])]
    new = np.ones(len(rows), bool)
    if len(later := np.flatnonzero(np.diff(shares.kinds[rows]) == 0) + 1):
        # Rows of one kind may yet differ, in bits that their keys leave out.
        before, after = examples.take(rows[later - 1]), examples.take(rows[later])
        others = (before.targets != after.targets).reshape(len(later), -1).any(axis=1)
        new[later] = others | ((before.rows != after.rows).sum(axis=1) > 0)
    totals = np.add.reduceat(weights[rows], np.flatnonzero(new))
    return replace(examples.take(rows[new]), weights=totals)


def _standardized(encoder: Encoder, settings: Settings) -> Array | None:
    """The inputs whose prior is in units of their spread. Asked for outright, it is all if none is dense."""
    automatic = isinstance(settings.standardize, str)
    if not (settings.tuned if automatic else settings.standardize):
        return None
    numeric = np.flatnonzero(encoder.numeric)
    return numeric if automatic or len(numeric) else np.arange(encoder.n_inputs)


class _ClassNamer:
    def __init__(self, classes: Array) -> None:
        self.classes = classes

    def __call__(self, number: int) -> str:
        return f'"{self.classes[number]}"'
