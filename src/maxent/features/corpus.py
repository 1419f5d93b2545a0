"""Fitting a text encoder: texts are split and counted once, then weighted for each recipe and fold."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from maxent.arrays import Array, Floats, Matrix, Sparse
from maxent.batch import Batch
from maxent.features.encoder import Draft, Encoder, frequent
from maxent.features.recipes import FAMILIES, Family, Recipe
from maxent.features.sparse import holders, renumbered, side_by_side, stacked
from maxent.features.tally import Tally
from maxent.features.terms import count_terms
from maxent.features.text import TextEncoder, Vocabulary, chunks, family_lengths, tokenize
from maxent.features.tokens import Tokenizer, Tokens
from maxent.features.weighting import class_holders, information, inverse_frequency, weigh
from maxent.kernels.strings import StringTable
from maxent.runtime.blocks import Blocks
from maxent.runtime.threads import checkpoint, parallel_map


class _Counted(NamedTuple):
    """Every term of a family that is in enough rows, and its count in each row."""

    terms: StringTable
    counts: Blocks[Sparse]


def _compact_tokens(texts: Sequence[str], tokenizer: Tokenizer | None) -> Tokens:
    return Tokens(*(array.copy() for array in tokenize(texts, tokenizer)))


def _split_block(texts: Sequence[str], tokenizer: Tokenizer | None) -> list[Tokens]:
    if tokenizer:  # a user's function need not be safe on threads
        return [tokenize(part, tokenizer) for part in chunks(texts)]
    return parallel_map(_compact_tokens, chunks(texts), None)


def _length(block: tuple[Sequence[str], Floats]) -> tuple[float, float]:
    texts, row_weights = block
    return float(row_weights @ np.fromiter(map(len, texts), np.float64, len(texts))), float(row_weights.sum())


def _count_block(block: list[Tokens], family: Family) -> tuple[StringTable, Sparse]:
    table, parts = StringTable(), []
    for tokens in block:
        checkpoint()
        parts.append(count_terms(tokens, family, table, grow=True))
    return table, stacked(parts)


def _whole_rows(row_weights: Floats) -> Floats:
    """As evidence about a term, a row counts at least once, so that weights which sum to 1 lose no terms."""
    return np.where(row_weights > 0, np.maximum(row_weights, 1), 0)


def _local_terms(block: tuple[tuple[StringTable, Sparse], Floats]) -> Tally:
    (table, counts), row_weights = block
    whole = _whole_rows(row_weights)
    weighted = holders(counts, row_weights)
    unweighted = (whole == row_weights).all()
    return Tally(table, np.array([weighted, weighted if unweighted else holders(counts, whole)]))


def _with_terms(block: tuple[StringTable, Sparse], terms: StringTable) -> Sparse:
    table, counts = block
    return renumbered(counts, terms.find(*table.spans()), len(terms))


def _selected(table: StringTable, kept: Array) -> StringTable:
    buffer, starts, ends = table.spans()
    return table if kept.all() else StringTable.of(buffer, starts[kept], ends[kept])


def _frequencies(block: tuple[Sparse, Floats]) -> tuple[Floats, float]:
    counts, row_weights = block
    whole = _whole_rows(row_weights)
    return holders(counts, whole), float(whole.sum())


def _class_count(labels: Any) -> int:
    return int(labels.max(initial=0)) + 1 if labels.ndim == 1 else int(labels.shape[1])


def _by_class(block: tuple[tuple[Sparse, Floats], Any], n_classes: int) -> tuple[Sparse, Floats]:
    (counts, row_weights), labels = block
    return class_holders(counts, _whole_rows(row_weights), labels, n_classes)


def _weigh_block(counts: Sparse, kept: Array, weighting: str, scales: Floats, length: float) -> Sparse:
    if not kept.all():
        counts = renumbered(counts, np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32), len(scales))
    return weigh(counts, weighting, scales, length)


def _listed(matrix: Matrix) -> list[Matrix]:
    return [matrix]


def _appended(block: tuple[list[Matrix], Matrix]) -> list[Matrix]:
    return [*block[0], block[1]]


def zip_all(parts: Sequence[Blocks[Matrix]]) -> Blocks[list[Matrix]]:
    """For each block of rows, the list of its parts."""
    joined = parts[0].map(_listed, light=True)
    for part in parts[1:]:
        joined = joined.zip(part).map(_appended, light=True)
    return joined


class Corpus(Draft):
    has_text = True

    def __init__(
        self, texts: Blocks[Any], row_weights: Blocks[Floats], min_count: float, tokenizer: Tokenizer | None
    ) -> None:
        self.row_weights, self.min_count, self.tokenizer = row_weights, min_count, tokenizer
        self.tokens = texts.map(_split_block, tokenizer)
        characters, n_rows = texts.zip(row_weights).sum(_length)
        self.text_length = characters / n_rows if n_rows else 0.0
        self.counted: dict[str, _Counted] = {}
        self._largest_counts = [0.0]

    @property
    def largest_count(self) -> float:  # type: ignore[override]
        return max(self._largest_counts)

    def prepare(self, recipe: Recipe) -> None:
        new = [name for name in recipe.families if name not in self.counted]
        self.counted |= zip(new, parallel_map(self._count, [FAMILIES[name] for name in new]), strict=True)

    def count_terms(self, recipe: Recipe) -> int:
        self.prepare(recipe)
        return sum(len(self.counted[name].terms) for name in recipe.families)

    def encode(self, recipe: Recipe, targets: Blocks[Batch]) -> tuple[Encoder, Blocks[Matrix]]:
        def fit(item: tuple[str, float]) -> tuple[Vocabulary, Blocks[Sparse]]:
            return self._fit_family(*item, recipe.weighting, row_weights, labels)

        labels, row_weights = (targets.map(attrgetter(name), light=True) for name in ("targets", "weights"))
        self.prepare(recipe)
        fitted = parallel_map(fit, list(zip(recipe.families, family_lengths(recipe), strict=True)))
        encoder = TextEncoder(recipe, [vocabulary for vocabulary, _ in fitted], self.tokenizer)
        return encoder, zip_all([matrices for _, matrices in fitted]).map(side_by_side)

    def _count(self, family: Family) -> _Counted:
        local = self.tokens.map(_count_block, family)
        tally = local.zip(self.row_weights).sum(_local_terms)
        table, (weighted, whole) = tally.table(), tally.sums
        self._largest_counts.append(float(weighted.max(initial=0)))
        terms = _selected(table, frequent(weighted, self.min_count) & (whole >= family.min_rows))
        return _Counted(terms, local.map(_with_terms, terms))

    def _fit_family(
        self,
        name: str,
        length: float,
        weighting: str,
        row_weights: Blocks[Floats],
        labels: Blocks[Any] | None,
    ) -> tuple[Vocabulary, Blocks[Sparse]]:
        terms, counts = self.counted[name]
        weighted = counts.zip(row_weights)
        frequencies, n_rows = weighted.sum(_frequencies)
        scales = inverse_frequency(frequencies, n_rows)
        if weighting == "entropy":
            if labels is None:
                raise ValueError("Entropy weighting needs the labels.")
            by_class = weighted.zip(labels).sum(_by_class, max(labels.gather(_class_count)))
            scales = np.sqrt(scales * information(*by_class))
        kept = frequencies >= FAMILIES[name].min_rows
        vocabulary = Vocabulary(_selected(terms, kept), scales[kept], length)
        return vocabulary, counts.map(_weigh_block, kept, weighting, vocabulary.scales, length)
