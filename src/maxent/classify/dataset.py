"""Labelled rows that have been read once, and can be encoded by any recipe: whole, or in folds."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from maxent.arrays import Array, Floats, Matrix
from maxent.batch import Batch
from maxent.classify.regression import Schema
from maxent.classify.tuning import N_FOLDS, Fold, fold_numbers
from maxent.designs.survey import check_matrix
from maxent.features import Draft, Encoder, Recipe
from maxent.features.encoder import InputNamer
from maxent.runtime.blocks import Blocks
from maxent.runtime.cached import cached_property
from maxent.runtime.threads import parallel_map
from maxent.settings import Settings

_ENOUGH_HELD_OUT = 4000
"""Folds beyond those that hold this many rows are not fitted."""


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

    @cached_property
    def n_rows(self) -> int:
        return self.targets.map(_weighted, self.class_factors, light=True).sum(_n_rows)

    def whole(self, recipe: Recipe) -> Encoded:
        return self._encoded(*self.draft.fit(recipe, self.targets))

    def folds(self, recipe: Recipe) -> list[Fold]:
        """Text is weighted afresh in each fold, so that neither a held-out word nor its label is known."""
        numbers = self.targets.map(_weighted, self.class_factors, light=True).map(
            fold_numbers, self.settings.seed
        )
        shared = None if self.draft.has_text else self.whole(recipe)
        self.draft.prepare(recipe)

        def fold(number: int) -> Fold:
            training = self.targets.zip(numbers).map(_outside, number)
            _, examples, schema = shared or self._encoded(*self.draft.encode(recipe, training))
            numbered = examples.zip(numbers)
            return Fold(numbered.map(_part, number, False), numbered.map(_part, number, True), schema)

        wanted = math.ceil(_ENOUGH_HELD_OUT * N_FOLDS / self.n_rows)
        return parallel_map(fold, range(min(max(wanted, 2), N_FOLDS, self.n_rows)))

    def _encoded(self, encoder: Encoder, matrices: Blocks[Matrix]) -> Encoded:
        name_input, standardized = InputNamer(encoder), _standardized(encoder, self.settings)
        schema = Schema(len(self.classes), standardized, name_input, _ClassNamer(self.classes))
        return Encoded(
            encoder, matrices.zip(self.targets).map(_with_inputs, self.class_factors, name_input), schema
        )


def _weighted(batch: Batch, class_factors: Floats) -> Batch:
    return (
        replace(batch, weights=batch.weights * class_factors[batch.targets])
        if batch.targets.ndim == 1
        else batch
    )


def _with_inputs(block: tuple[Matrix, Batch], class_factors: Floats, name_input: InputNamer) -> Batch:
    matrix, targets = block
    with targets.origin.naming_rows():
        check_matrix(matrix, name_input)
    return _weighted(Batch(matrix, targets.targets, targets.weights), class_factors)


def _outside(block: tuple[Batch, Array], fold: int) -> Batch:
    targets, numbers = block
    return replace(targets, weights=np.where(numbers == fold, 0.0, targets.weights))


def _n_rows(examples: Batch) -> int:
    return int(np.count_nonzero(examples.weights))


def _part(block: tuple[Batch, Array], fold: int, held_out: bool) -> Batch:
    examples, numbers = block
    return examples.take(np.flatnonzero((numbers == fold) == held_out))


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
